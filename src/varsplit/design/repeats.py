r"""The power of the default analysis where it has no closed form, from seeded repeats of the study.

REML's variances do not depend on the means, so one set of repeats serves every size of effect. In each, the estimated
effect is the one that known variances would give, plus an error from having estimated them. The first part is normal
and independent of all the rest, so it is drawn afresh many times for each fit, and few fits are needed.
"""

from dataclasses import dataclass

import numpy as np

from varsplit.analysis.hypotheses import fixed_hypotheses
from varsplit.analysis.inference import Inference
from varsplit.design.draws import Population
from varsplit.design.f_power import critical_value
from varsplit.errors import VarsplitError
from varsplit.model.arrays import Floats
from varsplit.model.dense import invert_positive
from varsplit.model.estimate import estimate_reduced
from varsplit.model.likelihood import Likelihood

SEED = 0
DRAWS_PER_FIT = 32
BATCH_ENTRIES = 2_000_000


@dataclass(frozen=True)
class Repeats:
    """With the effect multiplied by `size`, F is `noise + size * cross + size**2 * signal`: a row for each fit."""

    noise: Floats
    cross: Floats
    signal: Floats
    num_df: int
    den_df: Floats

    def power(self, sizes: Floats, alpha: float) -> Floats:
        """A fit that failed counts as not significant."""
        critical = critical_value(self.num_df, self.den_df, alpha)[:, None]
        return np.array([np.mean(self.noise + size * self.cross + size**2 * self.signal > critical) for size in sizes])

    def size_for(self, power: float, alpha: float, guess: float) -> float:
        """The multiple of the effect that has this power."""
        from scipy.optimize import brentq

        def excess(size: float) -> float:
            return float(self.power(np.array([size]), alpha)[0]) - power

        if excess(0) >= 0 or excess(1e4 * guess) < 0:
            raise VarsplitError(
                f'A simulation cannot resolve a power of {power:g} in this design. Use `method="moments"`, or ask '
                "for a power such as 0.8."
            )
        return brentq(excess, 0, 1e4 * guess, xtol=1e-6 * guess)


def fits_needed(num_df: int, den_df: float) -> int:
    """Enough for a Monte Carlo error near 0.005. The power varies between fits with an SD near 0.55 √(df₁/df₂)."""
    return int(np.clip(12_000 * num_df / den_df, 400, 5_000))


def repeat(likelihood: Likelihood, theta: Floats, term: str, means: Floats, fits: int) -> Repeats:
    """The Kenward–Roger test of a term in `fits` simulated studies with these variances and means."""
    structure, rng = likelihood.structure, np.random.default_rng(SEED)
    population, L = Population(structure, theta, means), fixed_hypotheses(structure.fixed)[term]
    nominal = structure.covariance.from_user(theta)[None]
    truth = likelihood.evaluate(nominal, likelihood.reduce(means[None]), "reml")
    effect, spread = L @ truth.beta[0], np.linalg.cholesky(L @ truth.covariance[0] @ L.T)

    batch, parts = max(1, BATCH_ENTRIES // likelihood.entries), []
    for runs in np.diff([*range(0, fits, batch), fits]):
        responses = likelihood.reduce(population.draw(rng, runs))
        # A survey would take most of the time, and changes too few fits to move the power.
        inference = Inference(estimate_reduced(likelihood, responses, "reml", thorough=False), "kenward-roger")
        known = likelihood.evaluate(np.repeat(nominal, runs, axis=0), responses, "reml", exact=False)
        test, estimated = inference.f_test(L, term), inference.beta @ L.T
        # F is a quadratic form in the estimated effect. Kenward and Roger's scaling of it is read from the test.
        form = invert_positive(L @ inference.covariance @ L.T)[0]
        form *= (test.F / np.einsum("ri,rij,rj->r", estimated, form, estimated))[:, None, None]
        form[~inference.estimates.converged] = np.nan
        fresh = rng.standard_normal((runs, DRAWS_PER_FIT // 2, len(L))) @ spread.T
        errors = (estimated - known.beta @ L.T)[:, None] + np.hstack([fresh, -fresh])
        weighted = errors @ form
        parts.append(((weighted * errors).sum(axis=2), 2 * weighted @ effect, form @ effect @ effect, test.den_df))
    noise, cross, signal, den_df = map(np.concatenate, zip(*parts, strict=True))
    return Repeats(noise, cross, signal[:, None], len(L), den_df)
