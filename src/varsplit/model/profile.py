"""Profile likelihoods: the best fit that is left when one quantity is held at a value (chapter 9).

The quantity is pulled to its value by a stiff spring, −½μ(quantity − value)². Wherever the fit comes to rest is exactly
on the profile, and the tension in the spring is the profile's slope there.
"""

from dataclasses import dataclass, replace

import numpy as np

from varsplit.model.arrays import Floats, Ints, Mask
from varsplit.model.covariance import Covariance
from varsplit.model.dense import solve_scaled
from varsplit.model.estimate import Estimates
from varsplit.model.likelihood import Point
from varsplit.model.search import foothold, maximise
from varsplit.model.steps import vanished

# Of the spring, relative to the likelihood's own curvature. A stiff one needs the fewest rounds, but it can trap the
# search against the curved boundary of a covariance matrix, and then a softer one is tried.
STIFFNESSES = (1e4, 1e2, 3)
MOST_ROUNDS = 60
ROOT_TOLERANCE = 2e-3  # on the root of the deviance; one more step of Newton's method, on paper, squares it
DEVIANCE_TOLERANCE = 1e-3  # likewise, for the deviance at a given value
LONGEST_MOVE = 10  # in one round, as a multiple of the Wald margin
MOST_OF_THE_WAY = 7 / 8  # to a bound that cannot be reached, in one round
NEARLY_QUADRATIC = 0.3  # a profile whose limit is within this share of the estimate has only one branch
AT_BOUND = 1e-4  # a profile that is still low with this share of the way left has the bound itself as its limit


@dataclass(frozen=True)
class Quantities:
    """Each row is topᵀθ, divided by bottomᵀθ unless that row of `bottom` is zero. θ is the engine's."""

    top: Floats
    bottom: Floats

    def take(self, rows: Ints) -> "Quantities":
        return Quantities(self.top[rows], self.bottom[rows])

    def divisor(self, theta: Floats) -> Floats:
        return np.where(self.bottom.any(axis=1), np.vecdot(self.bottom, theta), 1)

    def value(self, theta: Floats) -> Floats:
        return np.vecdot(self.top, theta) / self.divisor(theta)

    def gradient(self, theta: Floats) -> Floats:
        return (self.top - self.value(theta)[:, None] * self.bottom) / self.divisor(theta)[:, None]


def components(estimates: Estimates, indices: Ints) -> Quantities:
    """Some of the user's parameters, before they are raised to `Covariance.powers`."""
    top = estimates.structure.covariance.standardising[1][indices]
    return Quantities(top, np.zeros_like(top))


def variances_of(gradients: Floats, information: Floats) -> Floats:
    """gᵀ I⁻¹ g for several gradients of each response. Their axes are (response, quantity, parameter)."""
    return np.vecdot(gradients, solve_scaled(information, gradients.mT).mT)


def variance_of(gradient: Floats, information: Floats) -> Floats:
    return variances_of(gradient[:, None], information)[:, 0]


class Profiler:
    """Follows one profile for each row of `quantities`, of the response that `runs` gives for that row."""

    def __init__(self, estimates: Estimates, runs: Ints, quantities: Quantities) -> None:
        self._estimates, self._runs, self._quantities = estimates, runs, quantities
        self._theta, self._information = estimates.point.theta[runs], estimates.exact_point.expected[runs]
        self.value = quantities.value(self._theta)
        self.deviance, self.slope = np.zeros(len(runs)), np.zeros(len(runs))
        self.converged = np.ones(len(runs), dtype=bool)
        self.has_vanished = self._vanished(quantities, estimates.point.take(runs))

    def _vanished(self, quantities: Quantities, point: Point) -> Mask:
        """Whether each quantity is a residual variance that can fall no further."""
        return np.asarray(((quantities.top == 0) | vanished(self._estimates.structure.covariance, point)).all(axis=1))

    def restart(self, theta: Floats) -> None:
        """Jump to other values of θ, from which the next move begins."""
        self._theta, self.value[:] = theta.copy(), self._quantities.value(theta)

    def standard_error(self) -> Floats:
        return np.sqrt(variance_of(self._quantities.gradient(self._theta), self._information))

    def move(self, moving: Ints, targets: Floats) -> None:
        """Pull some of the profiles towards new values."""
        for stiffness in STIFFNESSES:
            self._pull(moving, targets, stiffness)
            stuck = ~self.converged[moving]
            if not stuck.any():
                return
            moving, targets = moving[stuck], targets[stuck]

    def _pull(self, moving: Ints, targets: Floats, stiffness: float) -> None:
        estimates, quantities, runs = self._estimates, self._quantities.take(moving), self._runs[moving]
        normal = quantities.top - targets[:, None] * quantities.bottom
        mu = stiffness / variance_of(normal, self._information[moving])
        # Aim past the target by as much as the spring gave way last time.
        give = self.slope[moving] / (2 * mu * quantities.divisor(self._theta[moving]))
        offset = targets * ~quantities.bottom.any(axis=1) + give
        spring = mu[:, None, None] * normal[:, :, None] * normal[:, None, :]

        def evaluate(theta: Floats, rows: Ints, exact: bool) -> Point:
            point = foothold(estimates.likelihood, theta, estimates.responses.take(runs[rows]), estimates.method, exact)
            stretch = np.vecdot(normal[rows], theta) - offset[rows]
            return replace(
                point,
                loglik=point.loglik - mu[rows] * stretch**2 / 2,
                score=point.score - (mu[rows] * stretch)[:, None] * normal[rows],
                average=point.average + spring[rows],
                expected=point.expected + spring[rows],
            )

        exact = estimates.likelihood.newton_is_cheap
        summit = maximise(estimates.structure.covariance, evaluate, self._theta[moving], exact)
        point, arrived = summit.point, summit.converged
        stretch, done = np.vecdot(normal, point.theta) - offset, moving[arrived]
        deviance = 2 * (estimates.loglik[runs] - point.loglik) - mu * stretch**2
        self.converged[moving], self._theta[done] = arrived, point.theta[arrived]
        self._information[done] = ((point.expected if exact else point.average) - spring)[arrived]
        self.has_vanished[done] = self._vanished(quantities, point)[arrived]
        self.value[done] = quantities.value(point.theta)[arrived]
        self.deviance[done] = np.maximum(deviance, 0)[arrived]
        self.slope[done] = (-2 * mu * stretch * quantities.divisor(point.theta))[arrived]


def profile_deviance(estimates: Estimates, component: int, values: Floats, runs: Ints | None = None) -> Floats:
    """Twice the fall in log-likelihood with a component held at a value, for each response or each of `runs`."""
    runs = np.arange(len(estimates.loglik)) if runs is None else runs
    values, deviance = np.broadcast_to(values, len(runs)), np.full(len(runs), np.nan)
    fitted = np.flatnonzero(estimates.converged[runs])
    values = values[fitted] ** (1 / estimates.structure.covariance.powers[component])
    profiler = Profiler(estimates, runs[fitted], components(estimates, np.full(len(fitted), component)))
    moving = np.arange(len(fitted))
    for _ in range(MOST_ROUNDS):
        if not len(moving):
            break
        profiler.move(moving, values[moving])
        remainder = profiler.slope * (values - profiler.value)
        moving = np.flatnonzero(profiler.converged & (np.abs(remainder) > DEVIANCE_TOLERANCE * (1 + profiler.deviance)))
    reached = profiler.deviance + profiler.slope * (values - profiler.value)
    deviance[fitted] = np.where(profiler.converged, reached, np.nan)
    return deviance


def profile_limits(estimates: Estimates, quantities: Quantities, positive: Mask, z: float) -> tuple[Floats, Floats]:
    """Where the root of each profile's deviance reaches z, below and above the estimate of the first response.

    A profile that reaches the end of its range first has that as its limit. A limit that cannot be found is NaN.
    """
    count = len(positive)
    both, side = np.tile(np.arange(count), 2), np.repeat([-1.0, 1.0], count)
    quantities, positive = quantities.take(both), positive[both]
    limits = _follow(estimates, quantities, positive, side, z)
    rows, starts = _branches(estimates, quantities, limits)
    if len(rows):
        others = _follow(estimates, quantities.take(rows), positive[rows], side[rows], z, starts)
        np.fmax.at(widest := side * limits, rows, side[rows] * others)
        limits = side * widest
    return limits[:count], limits[count:]


def _branches(estimates: Estimates, quantities: Quantities, limits: Floats) -> tuple[Ints, Floats]:
    """Other ways to reach each limit: which limit, and a θ at which one term alone has grown enough to reach it.

    With few groups, it costs less to make one variance very large than several rather large. So the profile of a sum
    has a branch for each of its terms, and the one that leaves the estimate need not be the one that goes furthest.
    """
    covariance, theta = estimates.structure.covariance, estimates.point.theta[0]
    growth = np.zeros((len(covariance.slices) + 1, len(theta)))
    for row, at in zip(growth, [*covariance.slices, covariance.at_residual], strict=True):
        row[at] = covariance.is_variance[at]
    with np.errstate(all="ignore"):
        normal = quantities.top - limits[:, None] * quantities.bottom
        amounts = (limits * ~quantities.bottom.any(axis=1) - normal @ theta)[:, None] / (normal @ growth.T)
        is_far = np.abs(limits / quantities.value(theta[None]) - 1) > NEARLY_QUADRATIC
    possible = np.isfinite(amounts) & (amounts > 0)
    rows, terms = np.nonzero(possible & (is_far & (possible.sum(axis=1) > 1))[:, None])
    return rows, theta + amounts[rows, terms, None] * growth[terms]


def _follow(
    estimates: Estimates, quantities: Quantities, positive: Mask, side: Floats, z: float, starts: Floats | None = None
) -> Floats:
    """One limit for each row. The root of the deviance is nearly a straight line, and Newton's method follows it,
    between the last values found `inside` and `outside` the interval.
    """
    profiler = Profiler(estimates, np.zeros(len(side), dtype=int), quantities)
    end, can_reach = _ends(estimates.structure.covariance, quantities, positive, side)
    value, change = profiler.value, side * z * profiler.standard_error()
    way, inside, outside = np.abs(end - value), value.copy(), np.full(len(side), np.nan)
    limits = np.where((way == 0) | (profiler.has_vanished & (side < 0)), end, np.nan)
    moving = np.isnan(limits)
    if starts is not None:
        profiler.restart(starts)
        change[:] = 0
    with np.errstate(all="ignore"):
        for _ in range(MOST_ROUNDS):
            if not moving.any():
                break
            target = _advance(value, change, positive)
            too_far = ~can_reach & ((target - value) / (end - value) > MOST_OF_THE_WAY)
            target = np.where(too_far, value + MOST_OF_THE_WAY * (end - value), target)
            strays = ~np.isnan(outside) & ~((target - inside) * (outside - target) > 0)
            target = np.where(strays, _halfway(inside, outside, positive), target)
            profiler.move(np.flatnonzero(moving), target[moving])
            moving &= profiler.converged

            root = np.sqrt(profiler.deviance)
            inside, outside = np.where(root < z, value, inside), np.where(root < z, outside, value)
            # A profile may dip or level out on its way; then keep heading outwards.
            rising = (side * profiler.slope > 0) & (root > 0)
            change = np.where(rising, (z - root) * 2 * root / profiler.slope, side * np.inf * np.sign(z - root))
            most = LONGEST_MOVE * z * profiler.standard_error()
            change = np.clip(np.nan_to_num(change), -most, most)

            found = moving & rising & (np.abs(root - z) < ROOT_TOLERANCE)
            at_zero = (target == 0) & (change <= -2 * value)  # the spring stops just short, and would go well past
            near_end = (np.abs(end - value) < AT_BOUND * way) | (profiler.has_vanished & (side < 0))
            ended = moving & (root < z) & np.where(can_reach, at_zero, near_end)
            limits = np.where(ended, end, np.where(found, value + change, limits))
            moving &= ~found & ~ended
    return np.where(side * (limits - end) > 0, end, limits)


def _ends(covariance: Covariance, quantities: Quantities, positive: Mask, side: Floats) -> tuple[Floats, Mask]:
    """The end of each quantity's range on one side, and whether it can be reached, as a residual variance's cannot."""
    involved = quantities.top != 0
    is_correlation = (involved & covariance.is_correlation).any(axis=1)
    lower = np.where(is_correlation, covariance.residual.correlation.lower, np.where(positive, 0, -np.inf))
    end = np.where(side < 0, lower, np.where(is_correlation, 1, np.inf))
    has_residual = involved[:, covariance.at_residual_variances].any(axis=1)
    return end, (end == 0) & (involved & covariance.may_be_zero).any(axis=1) & ~has_residual


def _advance(value: Floats, change: Floats, positive: Mask) -> Floats:
    """A variance moves on the log scale, where its profile is straighter, and tries zero when it heads far down."""
    ratio = change / value
    scaled = np.where(ratio < -2, 0, np.where(ratio < 1, value * np.exp(np.minimum(ratio, 1)), np.e * change))
    return np.where(positive & (value > 0), scaled, value + change)


def _halfway(inside: Floats, outside: Floats, positive: Mask) -> Floats:
    geometric = np.sqrt(np.maximum(inside, outside / 100) * np.maximum(outside, inside / 100))
    return np.where(positive, geometric, (inside + outside) / 2)
