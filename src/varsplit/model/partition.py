"""Cutting the rows into independent blocks, and finding the blocks that are alike.

Rows are in one block if a unit or a random term's group links them, directly or through other rows. Blocks with the
same V share a *pattern*, which is inverted once. Those that also have the same X are *copies* of one *design*. A trial
of 5,000 patients in two arms, with 12 visits and dropouts, has 12 patterns and 24 designs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from varsplit.errors import LimitError
from varsplit.model.arrays import Floats, Ints
from varsplit.model.covariance import Blocks, Covariance
from varsplit.model.fixed import FixedPart
from varsplit.model.labels import combine, one_row_each
from varsplit.model.random_terms import RandomTerm
from varsplit.model.residual import MOST_BLOCK_ROWS
from varsplit.model.table import Numbers
from varsplit.phrases import listed

MOST_ENTRIES = 50_000_000  # in the derivatives of all the patterns; a step holds about five arrays of that size
# Patterns share a stack while padding adds no more than this share, or than NumPy's overhead for another stack costs.
PADDING_SHARE, PADDING_ENTRIES = 0.3, 15_000

Codes = tuple[Ints, int]


@dataclass(frozen=True)
class Stack:
    """Patterns of similar size, padded to one shape so that NumPy takes them all at once."""

    patterns: Blocks
    counts: Ints  # how many blocks have each pattern
    copies: Ints  # (pattern, design)
    X: Floats  # (pattern, row, design, column), times the root of the copies
    rows: Ints  # (block, row), with −1 for padding. The blocks of a pattern are consecutive.
    design: Ints  # of each block, as a position in the flattened `copies`


def partition(covariance: Covariance, fixed: FixedPart) -> list[Stack]:
    residual, n = covariance.residual, len(fixed.cell)
    groupings = sorted([*covariance.terms, *filter(None, [residual.unit])], key=lambda term: term.n_groups)
    block, n_blocks = _linked(groupings, n)
    sizes = np.bincount(block)
    _require_small(covariance, groupings, int(sizes.max()))
    inner = [(term.codes, term.n_groups) for term in groupings if term.n_groups > n_blocks]
    in_V = [(residual.groups, residual.n_variances)]
    in_V += [] if residual.times is None else [(residual.times.codes, len(residual.times.levels))]
    in_V += [_codes(column) for term in covariance.terms if not term.is_intercept for column in term.effects.T]
    V_key, X_key = combine(in_V, n), _distinct_rows(fixed)
    order = np.lexsort((X_key[0], V_key[0], *(codes for codes, _ in inner[::-1]), block))
    starts = np.cumsum(sizes) - sizes
    # Inside a block, a group goes by the place of one of its rows. That is the same in blocks that are alike.
    place = np.arange(n) - starts[block[order]]
    places = [(place[one_row_each(codes[order], count)][codes], int(sizes.max())) for codes, count in inner]
    V_key = combine([V_key, *places], n)
    pattern = _equal_runs(V_key[0][order], starts)
    design = _equal_runs(combine([V_key, X_key], n)[0][order], starts)

    example = one_row_each(pattern, pattern.max() + 1)
    n_designs = np.bincount(pattern[one_row_each(design, design.max() + 1)])
    _require_room(covariance, sizes[example])
    stacks = []
    for chosen in _similar(np.arange(len(example)), sizes[example], n_designs, len(covariance.names), fixed.p):
        blocks = np.flatnonzero(np.isin(pattern, chosen))
        blocks = blocks[np.lexsort((design[blocks], pattern[blocks]))]
        within = np.arange(sizes[blocks].max())
        rows = np.where(within < sizes[blocks, None], order.take(starts[blocks, None] + within, mode="clip"), -1)
        stacks.append(_stack(covariance, fixed, rows, pattern[blocks], design[blocks]))
    return stacks


def _stack(covariance: Covariance, fixed: FixedPart, rows: Ints, pattern: Ints, design: Ints) -> Stack:
    """The blocks come sorted by pattern, and then by design."""
    _, first, pattern, counts = np.unique(pattern, return_index=True, return_inverse=True, return_counts=True)
    is_new = np.diff(design, prepend=-1) != 0
    slot = np.cumsum(is_new)
    slot -= slot[first][pattern]
    shape = len(first), int(slot.max()) + 1
    design = pattern * shape[1] + slot
    copies = np.bincount(design, minlength=shape[0] * shape[1])
    X = np.zeros((shape[0], rows.shape[1], shape[1], fixed.p))
    weights = (rows[is_new] >= 0) * np.sqrt(copies[design[is_new], None])
    X[pattern[is_new], :, slot[is_new]] = fixed.basis[fixed.cell[rows[is_new]]] * weights[:, :, None]
    return Stack(covariance.blocks(rows[first]), counts, copies.reshape(shape), X, rows, design)


def _linked(groupings: list[RandomTerm], n: int) -> Codes:
    """The finest grouping in which all of these are nested. They come with the fewest groups first."""
    if not groupings:
        return np.arange(n), n
    top = groupings[0]
    if not (crossed := [term for term in groupings[1:] if not term.is_within(top)]):
        return top.codes, top.n_groups
    from scipy.sparse.csgraph import connected_components  # slow to load, and seldom needed

    offsets = np.cumsum([top.n_groups, *(term.n_groups for term in crossed)])
    others = np.concatenate([term.codes + offset for term, offset in zip(crossed, offsets, strict=False)])
    links = sparse.coo_array((np.ones(len(others)), (np.tile(top.codes, len(crossed)), others)), (offsets[-1],) * 2)
    count, component = connected_components(links, directed=False)
    return component[top.codes].astype(np.intp), count


def _codes(values: Floats) -> Codes:
    codes, distinct = pd.factorize(values)
    return codes, len(distinct)


def _distinct_rows(fixed: FixedPart) -> Codes:
    """Equal codes for equal rows of X."""
    if not fixed.has_covariates:
        return fixed.cell, len(fixed.counts)
    numbers = {name: v for term in fixed.terms for name, v in term.variables.items() if isinstance(v, Numbers)}
    keys = [(labels.codes, len(labels.levels)) for labels in fixed.factors.values()]
    return combine(keys + [_codes(column) for v in numbers.values() for column in v.values.T], len(fixed.cell))


def _equal_runs(keys: Ints, starts: Ints) -> Ints:
    """Equal codes for the runs of keys that are equal. A run goes from one start to the next."""
    text, seen = keys.tobytes(), dict[bytes, int]()
    edges = (np.append(starts, len(keys)) * keys.itemsize).tolist()
    return np.array([seen.setdefault(text[start:stop], len(seen)) for start, stop in pairwise(edges)])


def _similar(patterns: Ints, sizes: Ints, designs: Ints, k: int, p: int) -> Iterator[Ints]:
    """Split the patterns, by their rows or by their designs, until padding each part to one shape wastes little."""
    m, d = sizes[patterns], designs[patterns]
    needed, padded = k * m**2 + m * d * (p + k), k * m.max() ** 2 + m.max() * d.max() * (p + k)
    if padded * len(patterns) <= (1 + PADDING_SHARE) * needed.sum() + PADDING_ENTRIES:
        yield patterns
        return
    by = m if (m.max() / m.mean()) ** 2 > d.max() / d.mean() else d
    is_small = by <= np.sqrt(by.min() * by.max())
    for part in is_small, ~is_small:
        yield from _similar(patterns[part], sizes, designs, k, p)


def _require_small(covariance: Covariance, groupings: list[RandomTerm], rows: int) -> None:
    if rows > MOST_BLOCK_ROWS:
        raise LimitError(
            f"With `{covariance.residual.spec.text}`, rows that are linked by "
            f"{listed(dict.fromkeys(term.group for term in groupings))} are fitted as one block. The largest has "
            f"{rows:,} rows, and the limit is {MOST_BLOCK_ROWS:,}. Make the grouping with the fewest levels a fixed "
            "term, or average the subsamples."
        )


def _require_room(covariance: Covariance, sizes: Ints) -> None:
    k = len(covariance.names)
    if (entries := k * int(np.square(sizes).sum())) > MOST_ENTRIES:
        raise LimitError(
            f"With `{covariance.residual.spec.text}`, the {k:,} parameters and {len(sizes):,} different blocks of up "
            f"to {sizes.max():,} rows need {entries:,} numbers, and the limit is {MOST_ENTRIES:,}. Choose a structure "
            "with fewer parameters, or average the measurements over longer intervals."
        )
