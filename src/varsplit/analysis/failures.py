"""Why a search failed, read from where it was heading."""

import numpy as np

from varsplit.errors import ConvergenceError, DataError, VarsplitError
from varsplit.model.description import group_noun
from varsplit.model.estimate import Estimates
from varsplit.model.vanishing import is_displaced
from varsplit.phrases import listed

VANISHING = 1e-8  # a residual variance with this share of the largest variance was on its way to zero
NEARLY_SINGULAR = 1e-4  # and so was an eigenvalue of a unit's correlation matrix, if it is below this


def failure(estimates: Estimates, response: str) -> VarsplitError:
    """The error to raise for the first response."""
    structure, theta = estimates.structure, estimates.point.theta[0]
    covariance, residual = structure.covariance, structure.residual
    variances = theta[covariance.at_residual_variances]
    vanishing = ~(variances > VANISHING * theta[covariance.is_variance].max()) | estimates.converged[0]
    if structure.terms and is_displaced(covariance, estimates.point)[0]:
        finest = max(structure.terms, key=lambda term: term.n_groups * term.q).group
        return DataError(
            f"The random terms have so many effects that they can account for all of `{response}`, and the likelihood "
            f"is highest at a residual variance of zero. Drop a term, such as that of `{finest}`, or add replicates."
        )
    if vanishing.all():
        return DataError(
            f"The model's other terms account for all of `{response}`, so the residual variance would be zero. If the "
            "rows of a group repeat one value, keep one row for each group and drop that group's term."
        )
    if vanishing.any():
        names = [name for name, chosen in zip(residual.variance_names, vanishing, strict=True) if chosen]
        return DataError(
            f"The model's other terms account for all of `{response}` in some rows, so {listed(names)} would be zero. "
            "If those rows are all equal, as a change from baseline is at baseline, leave them out. Otherwise drop a "
            "random term, or use a residual with one variance."
        )
    if residual.unit is not None and _least_eigenvalue(estimates) < NEARLY_SINGULAR:
        units = f"{residual.unit.n_groups:,} {group_noun(residual.unit, structure.groupings, structure.fixed)}"
        remedy = "drop a random term" if structure.terms else "check for a measurement that was computed from others"
        return ConvergenceError(
            f"With `{residual.spec.text}`, the likelihood keeps rising towards correlations at which some of a unit's "
            f"residuals fix the others exactly, so it has no maximum. These {units} cannot support that structure: "
            f"use one with fewer parameters, or {remedy}."
        )
    suspects = ["a random slope"] * structure.has_slopes + ["a term with very few groups"] * bool(structure.terms)
    suspects += ["part of the residual structure"] * (not residual.is_simple)
    return ConvergenceError(
        f"The search for the variances stopped after {len(estimates.path)} steps without reaching a maximum. "
        f"The model may ask more than these data can tell: drop {', or '.join(suspects)}."
    )


def _least_eigenvalue(estimates: Estimates) -> float:
    """Of the residuals' correlation matrix: over all the times of a table, or else in the largest unit."""
    residual = estimates.structure.residual
    assert residual.unit is not None
    assert residual.times is not None
    if residual.spec.kind in ("us", "toep"):
        rows = np.unique(residual.times.codes, return_index=True)[1]
    else:
        rows = np.flatnonzero(residual.unit.codes == np.bincount(residual.unit.codes).argmax())
    theta = estimates.point.theta[:1, estimates.structure.covariance.at_residual]
    R = residual.value(theta, residual.pairs(rows[None], one_unit=True))[0, 0]
    return float(np.linalg.eigvalsh(R / np.sqrt(np.outer(np.diag(R), np.diag(R))))[0])
