"""Climbing the likelihood of many responses at once, each at its own pace (chapters 5 and 7)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from varsplit.model.arrays import Floats, Ints, Mask
from varsplit.model.covariance import Covariance
from varsplit.model.likelihood import Likelihood, Point, Responses
from varsplit.model.steps import Coordinates, newton_step, project, steadied

MOST_EVALUATIONS = 200
MOST_AVERAGE_EVALUATIONS = 30  # the average information can crawl along a boundary, or for a factor with few levels
NEWTON_TOLERANCE = 2e-8  # on the next step, relative to θ
AVERAGE_TOLERANCE = 5e-7  # average-information steps gain a fixed number of digits each, and are costly
ROUND_OFF_GAIN = 1e-6  # a promised gain below this may be lost in the round-off of the log-likelihood
STALLED_GAIN, STALLED_RATIO = 1e-9, 0.8  # a gain this small that has stopped falling is the score's own round-off
MOST_GAIN_LEFT = 1e-3  # short steps that still promise more than this are heading for a singular V, not a maximum
LEAST_RESIDUAL = 1e-14  # relative to the largest variance; below it, σ² is on its way to zero
SHORTENING, SHORTEST = 0.4, 1e-10  # a step that goes downhill is cut by the first, until it is below the second


@dataclass(frozen=True)
class Summit:
    """Where each search ended. `steps` holds the searches that moved in each round, with their θ and loglik."""

    point: Point
    converged: Mask
    steps: list[tuple[Ints, Floats, Floats]]

    def path(self, search: int) -> list[tuple[Floats, float]]:
        """θ and the log-likelihood after each step of one search."""
        places = ((theta, loglik, np.flatnonzero(rows == search)) for rows, theta, loglik in self.steps)
        return [(theta[at[0]], float(loglik[at[0]])) for theta, loglik, at in places if len(at)]


def foothold(likelihood: Likelihood, theta: Floats, responses: Responses, method: str, exact: bool) -> Point:
    """The likelihood as a search needs it: with the `exact` information, or else a stand-in for it."""
    point = likelihood.evaluate(theta, responses, method, exact)
    if exact:
        return point
    with np.errstate(all="ignore"):
        return replace(point, average=steadied(likelihood.structure.covariance, point))


def maximise(
    covariance: Covariance,
    evaluate: Callable[[Floats, Ints, bool], Point],
    start: Floats,
    exact: bool,
    to_beat: Floats | None = None,
) -> Summit:
    """Maximise from each row of `start`. `evaluate(theta, rows, exact)` gives the `foothold` of those responses.

    Without `exact`, the steps use the average information, for as long as that serves. A search gives up if it levels
    out below `to_beat`.
    """
    count = len(start)
    rows = np.arange(count)
    best = trial = evaluate(start, rows, exact)
    step, share, gain = np.zeros_like(start), np.ones(count), np.full(count, np.inf)
    converged, running = np.zeros(count, dtype=bool), _is_finite(best)
    accepted, steps = running.copy(), list[tuple[Ints, Floats, Floats]]()
    for evaluation in range(MOST_EVALUATIONS if exact else MOST_AVERAGE_EVALUATIONS):
        if accepted.any():
            moved, point = rows[accepted], trial if accepted.all() else trial.take(accepted)
            if point is not best:
                best.put(moved, point)
            steps.append((moved, point.theta.copy(), point.loglik.copy()))
            with np.errstate(all="ignore"):
                step[moved], promised, size = newton_step(Coordinates(covariance, point), point, exact, evaluation == 0)
            is_level = np.abs(promised) < MOST_GAIN_LEFT
            has_stalled = (np.abs(promised) < STALLED_GAIN) & (promised > STALLED_RATIO * gain[moved])
            converged[moved] = (is_level & (size < (NEWTON_TOLERANCE if exact else AVERAGE_TOLERANCE))) | has_stalled
            gain[moved], share[moved] = promised, 1
            running[moved] &= np.isfinite(size) & _has_residual(covariance, point.theta)
            if to_beat is not None:
                running[moved] &= ~is_level | (point.loglik > to_beat[moved])
        rows = np.flatnonzero(running & ~converged & (share > SHORTEST))
        if not len(rows):
            break
        trial = evaluate(project(covariance, best.theta[rows] + share[rows, None] * step[rows]), rows, exact)
        allowance = np.where(gain[rows] < ROUND_OFF_GAIN, 10 * ROUND_OFF_GAIN, 0)
        accepted = _is_finite(trial) & (trial.loglik >= best.loglik[rows] - allowance)
        share[rows[~accepted]] *= SHORTENING
    if not exact and len(left := np.flatnonzero(running & ~converged)):
        rivals = None if to_beat is None else to_beat[left]
        rest = maximise(
            covariance, lambda theta, at, _: evaluate(theta, left[at], True), best.theta[left], True, rivals
        )
        best.put(left, evaluate(rest.point.theta, left, False))
        converged[left] = rest.converged
        steps += [(left[at], theta, loglik) for at, theta, loglik in rest.steps[1:]]
    return Summit(best, converged & running, steps)


def _has_residual(covariance: Covariance, theta: Floats) -> Mask:
    return covariance.residual_variance(theta) > LEAST_RESIDUAL * theta[:, covariance.is_variance].max(axis=1)


def _is_finite(point: Point) -> Mask:
    return np.isfinite(point.loglik + point.score.sum(axis=1) + point.average.sum(axis=(1, 2)))
