"""One Newton step that keeps θ a valid covariance.

A variance may not fall below zero, and a correlation stays between its bounds. A random slope's covariance matrix is
first turned to its own eigenvectors. There its constraint is that of single variances: no eigenvalue may fall below
zero, and a correlation of ±1 is an eigenvalue of zero. docs/engine.md has the details.
"""

import numpy as np

from varsplit.model.arrays import Floats, Mask
from varsplit.model.covariance import Covariance
from varsplit.model.dense import RIDGE, solve
from varsplit.model.likelihood import Point
from varsplit.model.random_terms import as_matrix, as_parameters, entries, parameter_map

OPEN_SHARE = 0.97  # one step goes at most this share of the way to a bound that cannot be reached, as σ² = 0 or φ = 1
# A residual variance that accounts for fewer df than this counts as zero. Going on to zero could add only half as much
# to the log-likelihood, and its information would be lost in round-off.
VANISHED_DF = 1e-4
NULL_EIGENVALUE = 1e-13  # relative to the largest: round-off
NULL_BESIDE_RESIDUAL = 1e-15  # an eigenvalue with this share of σ² does not change V
NEAR = 2  # the summit is near once the squared scores, in standard errors, add up to less than this
CONCAVE = 1e-9  # the least eigenvalue of the normalised observed information at which Newton's step is trusted
FLAT_STRETCH = 3  # how much longer the step is made where the likelihood is not concave
NEAR_RATIO = 0.5  # a quadratic form whose log is within this of its expectation's needs no correction
YARDSTICK_SHARE = 0.01  # of its standard error: the size that a parameter at its bound is taken to have
TINY = 1e-300  # stands in for zero in a divisor


def vanished(covariance: Covariance, point: Point) -> Mask:
    """The residual variances that have all but reached zero, because the random terms can account for every row."""
    is_residual = covariance.is_variance & ~covariance.may_be_zero
    return is_residual & (np.abs(point.theta * point.traces) < VANISHED_DF)


class Coordinates:
    """Coordinates around a point, with θ = turn @ position, in which each constraint bounds one coordinate.

    `held` marks the coordinates that stay on the boundary, and `bend` is the curvature that the boundary adds.
    """

    def __init__(self, covariance: Covariance, point: Point) -> None:
        count, k = point.theta.shape
        self.covariance = covariance
        self.turn: Floats | None = None
        self.position, self.score = point.theta, point.score
        self.held, self.bend = np.zeros((count, k), dtype=bool), np.zeros((count, k))
        if covariance.matrices:
            self.turn = np.tile(np.eye(k), (count, 1, 1))
            self.position, self.score = point.theta.copy(), point.score.copy()
            for q, at in covariance.matrices:
                self._turn_matrix(self.turn, q, at)
        at_zero = (covariance.may_be_zero & (self.position == 0)) | vanished(covariance, point)
        self.held |= at_zero & (self.score <= 0)

    def _turn_matrix(self, turn: Floats, q: int, at: slice) -> None:
        values, vectors = np.linalg.eigh(as_matrix(self.position[:, at], q))
        null = values <= NULL_EIGENVALUE * values[:, -1:]
        if on_boundary := null.any():
            values[null] = 0
            vectors = vectors @ _steepest_among(null, vectors, self.score[:, at])
        turn[:, at, at] = parameter_map(vectors)
        variances, covariances = slice(at.start, at.start + q), slice(at.start + q, at.stop)
        self.position[:, variances], self.position[:, covariances] = values, 0
        self.score[:, at] = score = np.einsum("ra,rab->rb", self.score[:, at], turn[:, at, at])
        if not on_boundary:
            return

        rows, columns = (index[q:] for index in entries(q))  # of each covariance; the eigenvalues ascend
        # Two directions with no variance can have no covariance.
        self.held[:, covariances] = null[:, columns]
        # If only one has none, a covariance u drags its variance up to u²/(the other's), at a cost in likelihood.
        only_one = null[:, rows] & ~null[:, columns]
        cost = np.maximum(-score[:, rows], 0)
        self.bend[:, covariances] = only_one * 2 * cost / np.where(only_one, values[:, columns], 1)

    def between(self, chosen: Mask) -> Mask:
        """The covariances whose two variances are both chosen."""
        result = np.zeros_like(chosen)
        for q, at in self.covariance.matrices:
            rows, columns = entries(q)
            result[:, at] = chosen[:, at][:, rows] & chosen[:, at][:, columns] & (rows != columns)
        return result

    def curvature(self, information: Floats) -> Floats:
        if self.turn is None:
            return information
        return self.turn.mT @ information @ self.turn + self.bend[:, :, None] * np.eye(self.bend.shape[1])

    def to_theta(self, step: Floats) -> Floats:
        return step if self.turn is None else np.einsum("rab,rb->ra", self.turn, step)

    def inverse(self, information: Floats) -> Floats:
        """The inverse of the information, with the estimates that are on the boundary taken as known."""
        curvature = self.curvature(information)
        scale = _scale(curvature) * ~self.held
        inverse = (
            solve(_unit(curvature, self.held), np.eye(scale.shape[1])[None]) * scale[:, :, None] * scale[:, None, :]
        )
        return inverse if self.turn is None else self.turn @ inverse @ self.turn.mT


def _steepest_among(null: Mask, vectors: Floats, score: Floats) -> Floats:
    """Eigenvectors of zero can be any that span their space. This turns them to where the likelihood changes most."""
    q = null.shape[1]
    gradient = as_matrix(score / np.where(np.equal(*entries(q)), 1, 2), q)  # a covariance stands twice in its matrix
    among_null = vectors.mT @ gradient @ vectors * (null[:, :, None] & null[:, None, :])
    among_null /= np.abs(among_null).sum(axis=(1, 2), keepdims=True) + TINY
    # Its eigenvalues now lie within ±1. Giving the other directions 2, 3, ... leaves them as they are, and in order.
    others = np.eye(q) * (~null * (2 + np.arange(q)))[:, None, :]
    return np.linalg.eigh(among_null + others)[1]


def newton_step(axes: Coordinates, point: Point, exact: bool, first: bool) -> tuple[Floats, Floats, Floats]:
    """The step in θ, twice the gain that it promises, and its size relative to θ."""
    covariance = axes.covariance
    curvature = _exact_curvature(axes, point, first) if exact else axes.curvature(point.average)
    scale = _scale(curvature)
    lowest = (covariance.lower - axes.position) * np.where(covariance.may_be_zero, 1, OPEN_SHARE)
    highest = (covariance.upper - axes.position) * OPEN_SHARE
    unit = curvature * scale[:, :, None] * scale[:, None, :]
    step, stopped = _bounded_maximum(unit, axes.score * scale, lowest / scale, highest / scale, axes.held)
    # Take a bound as it is, without scaling it there and back, so that a variance ends at exactly zero.
    step = np.where(stopped, np.where(step > 0, highest, lowest), step * scale)
    if axes.turn is not None:
        # A covariance between two directions that both end at zero must be zero too, or the search never gets there.
        settled = step * ~axes.between(stopped | axes.held)
        step = np.where((np.vecdot(settled, axes.score) > 0)[:, None], settled, step)
    # A correlation is measured by its distance from ±1, and a covariance, which may well be zero, by its variances.
    size = np.where(covariance.is_correlation, 1 - np.abs(axes.position), np.abs(axes.position))
    for k, (i, j) in covariance.between.items():
        size[:, k] = np.sqrt(size[:, i] * size[:, j])
    yardstick = size + np.where(np.isfinite(covariance.lower), YARDSTICK_SHARE, 1) * scale
    return axes.to_theta(step), np.vecdot(step, axes.score), np.abs(step / yardstick).max(axis=1)


def project(covariance: Covariance, theta: Floats) -> Floats:
    """The nearest θ at which the random terms' covariances are valid."""
    theta = theta.copy()
    for q, at in covariance.matrices:
        values, vectors = np.linalg.eigh(as_matrix(theta[:, at], q))
        values[values < NULL_BESIDE_RESIDUAL * covariance.residual_variance(theta)[:, None]] = 0
        theta[:, at] = as_parameters(vectors * values[:, None, :] @ vectors.mT)
    return np.where(covariance.may_be_zero & (theta < 0), 0, theta)


def _exact_curvature(axes: Coordinates, point: Point, first: bool) -> Floats:
    """Fisher scoring from afar, where it is sure-footed; Newton's method close by, where it is fast."""
    expected = axes.curvature(point.expected)
    if first:  # on balanced data, one step of scoring lands on the answer
        return expected
    near = (np.square(axes.score * _scale(expected) * ~axes.held).sum(axis=1) < NEAR)[:, None, None]
    if not near.any():
        return expected
    observed = axes.curvature(point.observed)
    concave = np.linalg.eigvalsh(_unit(observed, axes.held))[:, :1, None] > CONCAVE
    return np.where(near, np.where(concave, observed, expected / FLAT_STRETCH), expected)


def steadied(covariance: Covariance, point: Point) -> Floats:
    """The average information grows with the data's quadratic forms. Undoing that gives nearly Fisher's step."""
    # The forms are positive only where D is, and a correlated residual's are not.
    positive = covariance.is_variance & (covariance.may_be_zero | (covariance.residual.unit is None))
    ratio = np.where(positive, point.traces / np.maximum(2 * point.score + point.traces, TINY), 1)
    # Near a maximum on the boundary the ratio need not be 1, and the plain average is the better guide.
    root = np.sqrt(np.where(covariance.has_slopes & (np.abs(np.log(ratio)) < NEAR_RATIO), 1, ratio))
    return point.average * root[:, :, None] * root[:, None, :]


def _scale(matrix: Floats) -> Floats:
    return 1 / np.sqrt(np.maximum(np.abs(matrix.diagonal(0, 1, 2)), TINY))


def _unit(matrix: Floats, held: Mask) -> Floats:
    """Scaled to a unit diagonal, with the held coordinates cut loose from the rest."""
    scale = _scale(matrix) * ~held
    return matrix * scale[:, :, None] * scale[:, None, :] + held[:, :, None] * np.eye(held.shape[1])


def _bounded_maximum(H: Floats, g: Floats, lowest: Floats, highest: Floats, held: Mask) -> tuple[Floats, Mask]:
    """Climb gᵀd − ½dᵀHd within bounds: head for the top, stop at the first bound met, fix it, and go on."""
    count, k = g.shape
    step, stopped, eye = np.zeros((count, k)), np.zeros((count, k), dtype=bool), np.eye(k)
    for _ in range(k + 1):
        free = ~(held | stopped)
        system = np.where(free[:, :, None] & free[:, None, :], H + RIDGE * eye, eye)
        move = solve(system, ((g - np.einsum("rab,rb->ra", H, step)) * free)[:, :, None])[:, :, 0]
        room = np.where(move < 0, lowest, highest) - step
        reach = np.divide(room, move, out=np.full((count, k), np.inf), where=move != 0)
        nearest = reach.min(axis=1, keepdims=True)
        step += np.minimum(nearest, 1) * move
        if not (nearest < 1).any():
            break
        stopped |= (nearest < 1) & (reach.argmin(axis=1)[:, None] == np.arange(k))
    return step, stopped
