"""The covariance of a model, V(θ) = Σ Z G Zᵀ + R, and its derivatives D_k = ∂V/∂θ_k (chapters 6 and 7).

θ lists each random term's variances and covariances, and then the residual's parameters. It has two scales. On the
engine's, slopes are standardised (see `RandomTerm.root`) and `car1` counts time in its least gap, which keeps the
search safe from round-off. `to_user` and `from_user` convert.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from varsplit.errors import LimitError, VarsplitError, suggest
from varsplit.model.arrays import Floats, Ints, Mask
from varsplit.model.random_terms import RandomTerm, as_matrix, entries, parameter_map
from varsplit.model.residual import Pairs, Residual
from varsplit.phrases import listed

MOST_DENSE_ROWS = 3_000
MOST_DENSE_ENTRIES = 250_000_000  # in all the whole derivatives together: 2 GB
# A covariance matrix that is typed in to a few digits, with a correlation of 1, may have this much negative variance.
TYPED_ROUND_OFF = 1e-8
# Keeps the derivative of a power of φ, and its square, finite and above zero.
LEAST_SLOPE = 1e-100


@dataclass(frozen=True)
class Blocks:
    """Some square blocks on the diagonal of V, ready for any θ. A short block is padded with rows of the identity."""

    of_terms: Floats  # the random terms' D_k, which do not depend on θ: (k, block, row, row)
    pairs: Pairs
    padding: Floats


@dataclass(frozen=True, eq=False)
class Covariance:
    """θ is on the engine's scale, with a row for each response, unless a method says otherwise."""

    terms: tuple[RandomTerm, ...]
    residual: Residual

    @cached_property
    def names(self) -> list[str]:
        return [name for term in self.terms for name in term.names] + self.residual.names

    @cached_property
    def slices(self) -> list[slice]:
        """Where each term's parameters stand in θ."""
        ends = np.cumsum([len(term.names) for term in self.terms], dtype=int).tolist()
        return [slice(end - len(term.names), end) for term, end in zip(self.terms, ends, strict=True)]

    @cached_property
    def at_residual(self) -> slice:
        return slice(len(self.names) - len(self.residual.names), len(self.names))

    @cached_property
    def at_residual_variances(self) -> slice:
        return slice(self.at_residual.start, self.at_residual.start + self.residual.n_variances)

    @cached_property
    def is_variance(self) -> Mask:
        """Which parameters are variances, and not covariances or correlations."""
        own = np.arange(len(self.residual.names)) < self.residual.n_variances
        return np.concatenate([*(np.equal(*entries(term.q)) for term in self.terms), own])

    @cached_property
    def is_correlation(self) -> Mask:
        """Which parameters have no units. Multiplying all the others by c multiplies V by c."""
        return (np.arange(len(self.names)) >= self.at_residual_variances.stop) & (not self.residual.is_unstructured)

    @cached_property
    def matrices(self) -> list[tuple[int, slice]]:
        """The size and the place in θ of each term that has covariances."""
        return [(term.q, at) for term, at in zip(self.terms, self.slices, strict=True) if term.q > 1]

    @cached_property
    def between(self) -> dict[int, tuple[int, int]]:
        """For the position of each covariance, the positions of its two variances."""
        matrices = self.matrices + [(self.residual.n_variances, self.at_residual)] * self.residual.is_unstructured
        return {
            at.start + k: (at.start + int(i), at.start + int(j))
            for q, at in matrices
            for k, (i, j) in enumerate(zip(*entries(q), strict=True))
            if i != j
        }

    @cached_property
    def lower(self) -> Floats:
        return np.where(self.is_variance, 0, np.where(self.is_correlation, self.residual.correlation.lower, -np.inf))

    @cached_property
    def upper(self) -> Floats:
        return np.where(self.is_correlation, self.residual.correlation.upper, np.inf)

    @cached_property
    def may_be_zero(self) -> Mask:
        """Which parameters have a lower bound of zero that they can reach. No other bound can be reached."""
        of_terms = np.arange(len(self.names)) < self.at_residual.start
        return (self.is_variance & of_terms) | (self.is_correlation & self.residual.correlation.closed)

    @cached_property
    def has_slopes(self) -> bool:
        return not all(term.is_intercept for term in self.terms)

    def term_matrices(self, theta: Floats) -> list[Floats]:
        """The q × q covariance matrix G of each term, on the scale of θ."""
        return [as_matrix(theta[..., at], term.q) for term, at in zip(self.terms, self.slices, strict=True)]

    def residual_variance(self, theta: Floats) -> Floats:
        """σ², or the least of several."""
        return theta[..., self.at_residual_variances].min(axis=-1)

    # The two scales

    @cached_property
    def standardising(self) -> tuple[Floats, Floats]:
        """The matrices that take the user's variances and covariances to the engine's, and back."""
        there, back = np.eye(len(self.names)), np.eye(len(self.names))
        for term, at in zip(self.terms, self.slices, strict=True):
            if not term.is_intercept:
                there[at, at], back[at, at] = parameter_map(term.root), parameter_map(np.linalg.inv(term.root))
        return there, back

    @cached_property
    def powers(self) -> Floats:
        """The user's parameter is the engine's to this power, which is 1 except for the φ of `car1`."""
        return np.where(self.is_correlation, self.residual.correlation.power, 1.0)

    def to_user(self, theta: Floats) -> Floats:
        return (theta @ self.standardising[1].T) ** self.powers

    def from_user(self, theta: Floats) -> Floats:
        return theta ** (1 / self.powers) @ self.standardising[0].T

    def jacobians(self, theta: Floats) -> tuple[Floats, Floats]:
        """∂(user's θ)/∂(engine's θ) at the engine's θ, and its inverse."""
        with np.errstate(divide="ignore"):
            slopes = np.clip(self.powers * theta ** (self.powers - 1), LEAST_SLOPE, 1 / LEAST_SLOPE)
        return self.standardising[1] * slopes[..., :, None], self.standardising[0] / slopes[..., None, :]

    # V and its derivatives

    def blocks(self, rows: Ints) -> Blocks:
        """`rows` has the axes (block, row), and −1 where a block is short."""
        of_terms = [term.derivatives(rows, term.standardised) for term in self.terms]
        none = np.empty((0, *rows.shape, rows.shape[1]))
        padding = (rows < 0)[:, :, None] * np.eye(rows.shape[1])
        return Blocks(np.concatenate([none, *of_terms]), self.residual.pairs(rows), padding)

    def value(self, theta: Floats, blocks: Blocks) -> Floats:
        """V, with the axes (response, block, row, row)."""
        V = self.residual.value(theta[:, self.at_residual], blocks.pairs) + blocks.padding
        return V + np.tensordot(theta[:, : self.at_residual.start], blocks.of_terms, 1) if self.terms else V

    def derivatives(self, theta: Floats, blocks: Blocks) -> Floats:
        """D_k, with the axes (response or 1, k, block, row, row)."""
        own = self.residual.derivatives(theta[:, self.at_residual], blocks.pairs)
        if not self.terms:
            return own
        return np.concatenate([np.broadcast_to(blocks.of_terms, (len(own), *blocks.of_terms.shape)), own], axis=1)

    def whole(self, theta: Floats) -> Floats:
        """The n × n matrix V at one θ on the user's scale, for looking at small layouts."""
        rows = self._all_rows(1)
        V = self.residual.value(self.from_user(theta)[None, self.at_residual], self.residual.pairs(rows))[0, 0]
        for term, at in zip(self.terms, self.slices, strict=True):
            V = V + np.tensordot(theta[at], term.derivatives(rows, term.effects)[:, 0], 1)
        return V

    def whole_derivatives(self, theta: Floats) -> list[Floats]:
        """The n × n matrices D_k, with θ and the derivatives on the user's scale."""
        rows, at, engine = self._all_rows(len(self.names)), self.at_residual, self.from_user(theta)
        own = self.residual.derivatives(engine[None, at], self.residual.pairs(rows))[0, :, 0]
        own = own * np.diag(self.jacobians(engine)[1])[at, None, None]
        return [D for term in self.terms for D in term.derivatives(rows, term.effects)[:, 0]] + list(own)

    def _all_rows(self, matrices: int) -> Ints:
        n, most = len(self.residual.groups), min(MOST_DENSE_ROWS, int(np.sqrt(MOST_DENSE_ENTRIES / matrices)))
        if n > most:
            raise LimitError(
                f"Whole covariance matrices are limited to {most:,} rows, and this table has {n:,}. "
                "Take the rows of a few groups."
            )
        return np.arange(n)[None]

    # Values of θ

    def typical(self, shared: Floats, variances: Floats, neighbours: Floats) -> Floats:
        """θ at which the terms' variances split `shared` equally. The other arguments are `Residual.typical`'s."""
        is_variance = self.is_variance[: self.at_residual.start]
        of_terms = shared[:, None] * is_variance / max(is_variance.sum(), 1)
        return np.concatenate([of_terms, self.residual.typical(variances, neighbours)], axis=1)

    def generic(self) -> Floats:
        """One θ with no coincidence in it, such as equal residual variances, that could hide information."""
        variances = 1 + np.sin(np.arange(self.residual.n_variances)) / 2
        shared = np.array([self.is_variance[: self.at_residual.start].sum()], dtype=float)
        return self.typical(shared, variances[None], np.array([0.6]))[0]

    def named(self, variances: Mapping[str, float] | pd.Series) -> Floats:
        """Named values as one θ on the user's scale, if they make a valid covariance."""
        if not isinstance(variances, Mapping | pd.Series):
            raise VarsplitError(f"Give the variances as a dict, with a value for {listed(self.names)}.")
        given = dict(variances.items())
        for name, value in given.items():
            if name not in self.names:
                raise VarsplitError(f"The model has no component `{name}`. {suggest(name, self.names)}")
            if not isinstance(value, Real) or not np.isfinite(float(value)):
                raise VarsplitError(f"The value for `{name}` must be a finite number, not {value!r}.")
        if missing := [name for name in self.names if name not in given]:
            raise VarsplitError(f"The variances lack {listed(missing)}. Give a value for each component.")
        theta = np.array([given[name] for name in self.names], dtype=float)
        self._require_bounds(theta)
        self._require_valid_matrices(theta)
        return theta

    def _require_bounds(self, theta: Floats) -> None:
        for k, (name, value) in enumerate(zip(self.names, theta, strict=True)):
            if self.lower[k] < value < self.upper[k] or (value == 0 and self.may_be_zero[k]):
                continue
            if self.is_correlation[k]:
                bounds = f"{self.lower[k]:.3g} and {self.upper[k]:g}"
                raise VarsplitError(f"`{name}` is a correlation, and must lie between {bounds} here, not {value:g}.")
            if value == 0:
                raise VarsplitError(f"The variance `{name}` is zero. Give a positive value, however small.")
            raise VarsplitError(f"The variance `{name}` is negative. Give zero or more.")

    def _require_valid_matrices(self, theta: Floats) -> None:
        for term, G in zip(self.terms, self.term_matrices(theta), strict=True):
            values = np.linalg.eigvalsh(term.root @ G @ term.root.T)
            if values[0] < -TYPED_ROUND_OFF * values[-1]:
                raise VarsplitError(
                    f"The covariances for `{term.group}` are too large for its variances, as with a correlation "
                    "beyond ±1. Bring them closer to zero."
                )
        if not self.residual.is_valid(theta[None, self.at_residual])[0]:
            raise VarsplitError(
                f"These values for `{self.residual.spec.text}` contradict one another: some combination of a unit's "
                "measurements would have a variance of zero or less. Bring the correlations closer to zero."
            )
