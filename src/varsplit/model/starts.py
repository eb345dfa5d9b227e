"""Where to start the search, and where to look for a second summit.

A likelihood can have two maxima. When a covariate's slope between groups differs from its slope within them, one has
a small ratio of group to residual variance and the other a large one; a scan of that ratio finds the second. In a small
study with slopes or correlations they can be anywhere, and a survey of hundreds of places looks for them. That is
needed only if the summit is misshapen, with an observed information that is far from the expected.
"""

import numpy as np

from varsplit.model.arrays import Floats, Ints, Mask
from varsplit.model.dense import solve_scaled
from varsplit.model.likelihood import Likelihood, Point, Responses
from varsplit.model.places import places

LEAST_SHARE = 0.1  # of the total variance, which the random terms get at the start
RATIOS = np.array([0, 0.1, 0.5, 2.5, 12, 100, 3000])
MANY_GROUPS = 200
# With many groups, a fit whose total and residual variance are within these multiples of the rough ones has no rival.
AGREEING_TOTAL, AGREEING_RESIDUAL = 1.1, 1.05
LEAST_RISE = 1e-6  # in the log-likelihood; anything less may be round-off
# In simulated small studies, every lower summit had a `_misshapen` above 0.3, or above 0.85 if it was on the boundary.
MISSHAPEN, MISSHAPEN_ON_BOUNDARY = 0.2, 0.6
FEW_ROWS = 30  # with more for each residual variance, the scan is enough for a model of random intercepts
# Groups for each parameter. In simulated studies with heavy tails, a survey gained nothing at half as many or more.
AMPLE_GROUPS, AMPLE_GROUPS_WITH_SLOPES = 8, 15
FEW_GROUPS = 12  # with more, rival summits are rare and wide, and a coarser survey finds them
FINE_SURVEY, COARSE_SURVEY = (600, 12), (100, 4)  # how many places, and from how many of their peaks to climb
LEAST_BATCH = 6  # a likelihood that cannot take this many θ at once is too costly to survey


def first_start(likelihood: Likelihood, responses: Responses) -> Floats:
    """The likelihood's rough variances, with the random terms kept well away from zero."""
    shared, variances, neighbours = likelihood.rough_variances(responses)
    shared = np.maximum(shared, LEAST_SHARE * (shared + variances.min(axis=1)))
    return likelihood.structure.covariance.typical(shared, variances, neighbours)


def other_starts(
    likelihood: Likelihood, responses: Responses, method: str, found: Point, converged: Mask, thorough: bool
) -> tuple[Ints, Floats]:
    """The responses that may have a higher summit, each as often as it has a start, and those starts."""
    with np.errstate(all="ignore"):
        parts = [_scan(likelihood, responses, method, found)]
        if thorough and _is_small(likelihood):
            parts.append(_survey(likelihood, responses, method, found, converged))
    rows, starts = map(np.concatenate, zip(*parts, strict=True))
    return rows, starts


def _scan(likelihood: Likelihood, responses: Responses, method: str, found: Point) -> tuple[Ints, Floats]:
    """Multiply the random terms by each of `RATIOS`, and start again wherever the likelihood rises."""
    structure, covariance = likelihood.structure, likelihood.structure.covariance
    rows = np.arange(len(found.theta) if structure.terms else 0)
    of_terms = slice(covariance.at_residual.start)
    is_variance, sigma2 = covariance.is_variance[of_terms], covariance.residual_variance(found.theta)
    between = found.theta[:, of_terms] @ is_variance
    if len(rows) and (not likelihood.newton_is_cheap or min(term.n_groups for term in structure.terms) > MANY_GROUPS):
        shared, variances, _ = likelihood.rough_variances(responses)
        rough = variances.min(axis=1)
        rows = rows[(between + sigma2 > AGREEING_TOTAL * (shared + rough)) | (sigma2 > AGREEING_RESIDUAL * rough)]
    if not len(rows):
        return rows, found.theta[rows]
    theta, between, sigma2 = found.theta[rows], between[rows, None], sigma2[rows, None]
    # A variance at zero joins the scan, since the other summit may be where it is large.
    direction = np.nan_to_num(theta[:, of_terms] / between) + is_variance * (theta[:, of_terms] == 0)
    direction *= sigma2 / (direction @ is_variance)[:, None]
    grid = theta[:, None].repeat(len(RATIOS), axis=1)
    grid[:, :, of_terms] = RATIOS[:, None] * direction[:, None]
    starts, loglik = _rescaled(likelihood, responses, method, rows, grid)

    # Walking away from the summit, the likelihood should only fall. Compare each point with the one before it.
    ratio, summit = between / sigma2, found.loglik[rows, None]
    edge = np.full_like(summit, np.inf)
    padded = np.hstack([edge, loglik, edge])
    walking_up = np.where(np.append(-1, RATIOS[:-1]) > ratio, padded[:, :-2], summit)
    walking_down = np.where(np.append(RATIOS[1:], np.inf) < ratio, padded[:, 2:], summit)
    rises = loglik > np.where(ratio <= RATIOS, walking_up, walking_down) + LEAST_RISE
    peak = np.where(rises, loglik, -np.inf).argmax(axis=1)
    return rows[rises.any(axis=1)], starts[np.arange(len(rows)), peak][rises.any(axis=1)]


def _survey(
    likelihood: Likelihood, responses: Responses, method: str, found: Point, converged: Mask
) -> tuple[Ints, Floats]:
    """The highest peaks among many places, for the responses whose search failed or found a misshapen summit."""
    rows = np.flatnonzero(~converged | _misshapen(found))
    if not len(rows):
        return rows, found.theta[rows]
    structure = likelihood.structure
    is_tiny = min((term.n_groups for term in structure.groupings), default=structure.n) <= FEW_GROUPS
    count, climbs = FINE_SURVEY if is_tiny and likelihood.batch >= FINE_SURVEY[1] else COARSE_SURVEY
    survey = places(structure.covariance, count)
    starts, heights = _rescaled(likelihood, responses, method, rows, np.tile(survey.theta, (len(rows), 1, 1)))
    peaks = survey.peaks(heights)
    highest = np.argsort(-peaks, axis=1)[:, :climbs]
    which, rank = np.nonzero(np.isfinite(np.take_along_axis(peaks, highest, axis=1)))
    return rows[which], starts[which, highest[which, rank]]


def _is_small(likelihood: Likelihood) -> bool:
    """Whether the study may have a rival summit that the scan misses, and the further climbs cost little."""
    structure = likelihood.structure
    if not likelihood.newton_is_cheap or likelihood.batch < LEAST_BATCH:
        return False
    if structure.has_slopes or not structure.residual.is_simple:
        replicated = (np.count_nonzero(np.bincount(term.codes) > 1) for term in structure.groupings)
        ample = (AMPLE_GROUPS_WITH_SLOPES if structure.has_slopes else AMPLE_GROUPS) * len(structure.names)
        return any(count <= ample for count in replicated) or bool(
            np.bincount(structure.residual.groups).min() <= FEW_ROWS
        )
    if structure.n > FEW_ROWS or not structure.terms:
        return False
    return structure.fixed.has_covariates or any(np.ptp(np.bincount(term.codes)) for term in structure.terms)


def _misshapen(found: Point) -> Mask:
    """Whether the eigenvalues of expected⁻¹ observed are far from 1. In a balanced design they are exactly 1."""
    excess = solve_scaled(found.expected, found.observed - found.expected)
    distance = np.sqrt(np.abs((excess * excess.mT).sum(axis=(1, 2))))
    # Only on the boundary is there a score left at the summit.
    on_boundary = (np.square(found.score) > LEAST_RISE * np.einsum("raa->ra", found.expected)).any(axis=1)
    return distance > np.where(on_boundary, MISSHAPEN_ON_BOUNDARY, MISSHAPEN)


def _rescaled(
    likelihood: Likelihood, responses: Responses, method: str, rows: Ints, grid: Floats
) -> tuple[Floats, Floats]:
    """`Likelihood.rescale` at several θ for each of some responses: the axes are (response, place, parameter)."""
    starts, loglik = likelihood.rescale(grid.reshape(-1, grid.shape[2]), responses, rows.repeat(grid.shape[1]), method)
    return starts.reshape(grid.shape), np.nan_to_num(loglik.reshape(grid.shape[:2]), nan=-np.inf)
