"""REML and ML estimates for any number of responses on one structure (chapters 3 and 5)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from varsplit.model.arrays import Floats, Ints, Mask
from varsplit.model.fast import FastLikelihood
from varsplit.model.likelihood import Likelihood, Point, Responses
from varsplit.model.plain import PlainLikelihood
from varsplit.model.search import Summit, foothold, maximise
from varsplit.model.starts import first_start, other_starts
from varsplit.model.structure import Structure
from varsplit.model.vanishing import is_lost, plain_if_needed

SAME_HEIGHT = 1e-8  # two searches that end this near in log-likelihood have found one summit


@dataclass(frozen=True, eq=False)
class Estimates:
    """The estimates for each response. `point` is in the engine's coordinates, and the properties in the user's."""

    likelihood: Likelihood
    responses: Responses
    method: str
    point: Point
    converged: Mask
    path: list[tuple[Floats, float]]

    @property
    def structure(self) -> Structure:
        return self.likelihood.structure

    @property
    def theta(self) -> Floats:
        return self.structure.covariance.to_user(self.point.theta)

    @property
    def loglik(self) -> Floats:
        return self.point.loglik

    @property
    def aic(self) -> Floats:
        return -2 * self.loglik + 2 * self._n_parameters

    @property
    def bic(self) -> Floats:
        return -2 * self.loglik + np.log(self.structure.n) * self._n_parameters

    @property
    def _n_parameters(self) -> int:
        return self.structure.fixed.p + len(self.structure.names)

    @cached_property
    def exact_point(self) -> Point:
        """The point with its expected information, which the search of a large model does without."""
        if self.likelihood.newton_is_cheap or not np.isnan(self.point.expected).all():
            return self.point
        return self.likelihood.evaluate(self.point.theta, self.responses, self.method)


def likelihood_of(structure: Structure) -> Likelihood:
    return FastLikelihood(structure) if structure.residual.is_simple else PlainLikelihood(structure)


def estimate(structure: Structure, responses: Floats, method: str = "reml") -> Estimates:
    """Fit each row of `responses`. A search that fails is marked in `converged`, and stops none of the others."""
    likelihood, responses = likelihood_of(structure), np.atleast_2d(responses)
    estimates = estimate_reduced(likelihood, likelihood.reduce(responses), method)
    failed = ~estimates.converged
    if failed.any() and (plain := plain_if_needed(likelihood, estimates.point.take(failed))):
        return estimate_reduced(plain, plain.reduce(responses), method)
    return estimates


def estimate_reduced(likelihood: Likelihood, responses: Responses, method: str, thorough: bool = True) -> Estimates:
    """Unless it is `thorough`, a small study is not surveyed for a higher summit."""

    def climb(start: Floats, chosen: Responses, to_beat: Floats | None = None) -> Summit:
        def evaluate(theta: Floats, rows: Ints, exact: bool) -> Point:
            return foothold(likelihood, theta, chosen.take(rows), method, exact)

        return maximise(likelihood.structure.covariance, evaluate, start, likelihood.newton_is_cheap, to_beat)

    summit = climb(first_start(likelihood, responses), responses)
    point, converged, path = summit.point, summit.converged, summit.path(0)
    rows, starts = other_starts(likelihood, responses, method, point, converged, thorough)
    if len(rows):
        to_beat = np.nan_to_num(point.loglik[rows], nan=-np.inf) + np.where(converged[rows], SAME_HEIGHT, -SAME_HEIGHT)
        second = climb(starts, responses.take(rows), to_beat)
        heights = np.where(second.converged, second.point.loglik, -np.inf)
        order = np.lexsort((-heights, rows))
        best = order[np.unique(rows[order], return_index=True)[1]]  # the highest new summit of each response
        better = best[heights[best] > to_beat[best]]
        point.put(rows[better], second.point.take(better))
        converged[rows[better]] = True
        path = second.path(better[0]) if len(better) and rows[better[0]] == 0 else path
    return Estimates(likelihood, responses, method, point, converged & ~is_lost(likelihood, point), path)
