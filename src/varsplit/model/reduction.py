"""Reducing the rows, once, to a few sums for each of the smallest groups (docs/engine.md).

The random terms are split into the largest chain of nested terms and the crossed terms that remain. Within each group
at the foot of the chain, the rows are rotated so that only q of them carry the chain's effects; q is 1 for random
intercepts, and that row is the group's mean times √n. The others have the variance σ² alone, so their cross-products
are all that is needed.
"""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from scipy import sparse

from varsplit.errors import LimitError
from varsplit.model.arrays import Floats, Ints
from varsplit.model.labels import group_sums, incidence
from varsplit.model.random_terms import SPANNED, RandomTerm, patterns
from varsplit.model.stacks import Columns, Parents, gram
from varsplit.model.structure import Structure
from varsplit.phrases import listed

MOST_NAMED = 6
MOST_CROSSED_EFFECTS = 12_000
MOST_ENTRIES = 4 * MOST_CROSSED_EFFECTS**2  # in one family of arrays: 4.6 GB, and a step holds about three
# Past both of these, the reduced columns are stored as a sparse matrix, unless more than a share of them is filled.
MOST_DENSE_COLUMNS, MOST_DENSE_ENTRIES = 24, 100_000
MOST_FILLED = 0.25
SPANNED_SQUARES = 1e-11  # of a column's sum of squares: what subtracting its part between groups leaves as round-off


@dataclass(frozen=True)
class ChainLevel:
    """The terms of the chain that have one grouping, as those of `(x || g)` do."""

    loadings: dict[int, Floats]  # a term's standardised effects are the chain's common effects times its loading
    parameters: Ints  # their places in θ
    E: Floats  # for each of those, the derivative of the covariance of a group's common effects
    position: Ints  # where each group stands, once the children of one parent are together
    parents: Parents | None  # how the level below lies in this one

    def covariance(self, theta: Floats) -> Floats:
        """Σ θ_a E_a, for each response."""
        return (theta[:, self.parameters] @ self.E.reshape(len(self.E), -1)).reshape(-1, *self.E.shape[1:])


@dataclass(frozen=True)
class ReducedResponses:
    """Responses after the reduction, as residuals from least squares. Every array has the responses first."""

    least_squares: Floats
    between: Floats  # (response, q, group)
    within_products: Floats  # with the columns of [Z X]
    within_squares: Floats

    def take(self, rows: Ints | slice) -> "ReducedResponses":
        return ReducedResponses(*(values[rows] for values in vars(self).values()))


def longest_chain(terms: tuple[RandomTerm, ...]) -> list[int]:
    """The terms, each nested in the next, that have the most effects between them."""
    order = sorted(range(len(terms)), key=lambda t: (terms[t].n_groups, terms[t].group))

    def weight(chain: list[int]) -> int:
        return sum(terms[t].n_groups * terms[t].q for t in chain)

    chains: list[list[int]] = []
    for t in order:
        above = [chain for chain in chains if terms[t].is_within(terms[chain[0]])]
        chains.append([t, *max(above, key=weight, default=[])])
    return max(chains, key=weight, default=[])


class Reduction:
    """The reduced form of U = [Z X], where Z holds the crossed terms: `between` by group, and `within`."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        chain = longest_chain(structure.terms)
        self.crossed = [t for t in range(len(structure.terms)) if t not in chain]
        self.n_crossed = sum(structure.terms[t].n_groups * structure.terms[t].q for t in self.crossed)
        effects, loadings = _common_effects([structure.terms[t] for t in chain], structure.n)
        self.q = effects.shape[1]
        self.levels = _levels(structure, dict(zip(chain, loadings, strict=True)))
        self._require_room()
        if chain:
            foot = structure.terms[chain[0]]
            self.codes = self.levels[0].position[foot.codes] if len(self.levels) > 1 else foot.codes
            self.n_groups = foot.n_groups
        else:
            self.codes, self.n_groups = np.zeros(structure.n, dtype=np.intp), 1
        self._rotation, self.R = _rotate(effects, self.codes, self.n_groups)
        self.within_df = structure.n - int(np.count_nonzero(np.einsum("iirg->ig", self.R)))
        self._Z = self._crossed_columns()
        self.between, self.within = self._reduce_columns()

    def _require_room(self) -> None:
        terms, counts = self.structure.terms, [len(level.parameters) for level in self.levels]
        # Each parameter of the chain, and of one crossed term at a time, has a matrix of all the crossed effects.
        matrices = sum(counts) + max((len(terms[t].names) for t in self.crossed), default=1)
        if self.n_crossed > (most := min(MOST_CROSSED_EFFECTS, int(np.sqrt(MOST_ENTRIES / matrices)))):
            named = listed(dict.fromkeys(terms[t].group for t in self.crossed), most=MOST_NAMED)
            reason = "" if most == MOST_CROSSED_EFFECTS else " for a model with so many variances and covariances"
            raise LimitError(
                f"The crossed terms ({named}) have {self.n_crossed:,} effects, and the limit is {most:,}{reason}. "
                "The largest factor and those nested with it do not count. If a factor is nested and its labels are "
                "reused, write `(1 | outer/inner)`; otherwise fit fewer terms, or a subset of their levels."
            )
        k, p = sum(len(term.names) for term in terms) + 1, self.structure.fixed.p
        groups = len(self.levels[0].position) if self.levels else 1
        carried = sum(counts) * max(sum(counts[:-1]), 1) * self.q**2 * groups
        if (entries := max(carried, (k * p) ** 2)) > MOST_ENTRIES:
            raise LimitError(
                f"With {k:,} variances and covariances, {p:,} fixed columns and {groups:,} groups, the fit would "
                f"hold {entries:,} numbers at once, and the limit is {MOST_ENTRIES:,}. Write `||` in place of `|`, "
                "or drop some random slopes."
            )

    def _crossed_columns(self) -> sparse.csr_array | None:
        terms = [self.structure.terms[t] for t in self.crossed]
        parts = [incidence(term.codes, term.n_groups, term.standardised) for term in terms]
        return sparse.hstack(parts, format="csr") if parts else None

    def _reduce_columns(self) -> tuple[Columns, Floats]:
        fixed, Z, q, groups = self.structure.fixed, self._Z, self.q, self.n_groups
        rows = (self.codes + groups * np.arange(q)[:, None]).ravel()
        width = self.n_crossed + fixed.p
        by_cell = sparse.coo_array(
            (self._rotation.ravel(), (rows, np.tile(fixed.cell, q))), shape=(q * groups, len(fixed.counts))
        )
        is_sparse = width > MOST_DENSE_COLUMNS and q * groups * width > MOST_DENSE_ENTRIES
        X = by_cell.tocsr() @ sparse.csr_array(fixed.basis) if is_sparse else by_cell @ fixed.basis
        between, total = X, fixed.gram
        if Z is not None:
            Z_between = incidence(self.codes, groups, self._rotation.T).T.tocsr() @ Z
            between = sparse.hstack([Z_between, X], format="csr") if is_sparse else np.hstack([Z_between.toarray(), X])
            ZX = Z.T @ incidence(fixed.cell, len(fixed.counts)) @ fixed.basis
            total = np.block([[(Z.T @ Z).toarray(), ZX], [ZX.T, total]])
        if is_sparse and between.nnz > MOST_FILLED * q * groups * width:
            between, is_sparse = between.toarray(), False
        if not is_sparse:
            between = between.reshape(q, groups, 1, width).transpose(0, 3, 2, 1).copy()
        within = total - gram(between, between)[0]
        # A column that the chain's effects span leaves only round-off, which a small σ² would magnify.
        spanned = np.diag(within) <= SPANNED_SQUARES * np.diag(total)
        within[spanned] = within[:, spanned] = 0
        self._spanned = spanned
        return between, within

    def reduce(self, responses: Floats) -> ReducedResponses:
        """Reduce each row of `responses` (response × observation)."""
        fixed = self.structure.fixed
        coefficients, rest = fixed.centred_least_squares(responses)
        between = np.empty((len(responses), self.q, self.n_groups))
        for j, direction in enumerate(self._rotation):
            between[:, j] = group_sums(rest * direction, self.codes, self.n_groups)
            rest -= between[:, j].take(self.codes, axis=1) * direction
        products = np.zeros((len(responses), len(self._spanned)))
        if self._Z is not None:
            products[:, : self.n_crossed] = rest @ self._Z
        if not self._spanned[self.n_crossed :].all():
            products[:, self.n_crossed :] = group_sums(rest, fixed.cell, len(fixed.counts)) @ fixed.basis
        products[:, self._spanned] = 0
        return ReducedResponses(coefficients, between, products, np.vecdot(rest, rest))

    def no_responses(self, count: int) -> ReducedResponses:
        """Responses of zero, for what depends on the design alone."""
        shapes = (self.structure.fixed.p,), (self.q, self.n_groups), (len(self.within),), ()
        return ReducedResponses(*(np.zeros((count, *shape)) for shape in shapes))


def _common_effects(terms: list[RandomTerm], n: int) -> tuple[Floats, list[Floats]]:
    """Columns that span the effects of all the terms, and each term's standardised effects in those columns."""
    if all(term.is_intercept for term in terms):
        return np.ones((n, 1)), [np.ones((1, 1))] * len(terms)
    widest = max(terms, key=lambda term: term.q)
    columns = dict(zip(widest.effect_names, widest.effects.T, strict=True))
    for term in terms:
        columns.update(zip(term.effect_names, term.effects.T, strict=True))
    names = list(columns)
    if len(names) == widest.q:
        common, root = widest.standardised, widest.root
    else:
        common, root = np.linalg.qr(np.array(list(columns.values())).T)
    return common, [root[:, [names.index(e) for e in t.effect_names]] @ np.linalg.inv(t.root) for t in terms]


def _levels(structure: Structure, loadings: dict[int, Floats]) -> list[ChainLevel]:
    """`loadings` has the terms of the chain, from its foot up. The groups are put in order from the top down."""
    terms, places = structure.terms, np.arange(len(structure.names))
    levels: list[ChainLevel] = []
    above: RandomTerm | None = None
    for _, members in groupby(reversed(loadings), key=lambda t: terms[t].columns):
        own = {t: loadings[t] for t in members}
        term = terms[next(iter(own))]
        position: Ints = np.arange(term.n_groups)
        if above is not None:
            parent: Ints = np.empty(term.n_groups, dtype=np.intp)
            parent[term.codes] = above.codes
            parent = levels[-1].position[parent]
            order = np.argsort(parent, kind="stable")
            position[order] = position.copy()
            levels[-1] = replace(levels[-1], parents=Parents(parent[order], above.n_groups))
        parameters = np.concatenate([places[structure.covariance.slices[t]] for t in own])
        E = np.concatenate([loading @ patterns(terms[t].q) @ loading.T for t, loading in own.items()])
        levels.append(ChainLevel(own, parameters, E, position, None))
        above = term
    return levels[::-1]


def _rotate(effects: Floats, codes: Ints, groups: int) -> tuple[Floats, Floats]:
    """Gram–Schmidt in every group at once: orthonormal directions (q × n), and the triangles R as a stack."""
    q = effects.shape[1]
    directions, R = effects.T.copy(), np.zeros((q, q, 1, groups))
    for j, column in enumerate(directions):
        for i in range(j):
            R[i, j] = np.bincount(codes, directions[i] * column, groups)
            column -= R[i, j, 0].take(codes) * directions[i]
        length = np.sqrt(np.bincount(codes, column * column, groups))
        # A group with too few distinct rows has fewer than q directions.
        exists = length > SPANNED * np.linalg.norm(R[:j, j, 0], axis=0)
        R[j, j] = length * exists
        column *= np.divide(1, length, out=np.zeros(groups), where=exists).take(codes)
    return directions, R
