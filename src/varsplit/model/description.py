"""A layout in words: "30 vases in 6 treatments, 3 rows each"."""

from collections.abc import Sequence

import numpy as np

from varsplit.model.fixed import FixedPart
from varsplit.model.labels import combine, constant_within
from varsplit.model.random_terms import RandomTerm
from varsplit.phrases import counted, listed, plural


def own_column(term: RandomTerm, terms: Sequence[RandomTerm], fixed: FixedPart) -> str | None:
    """The column that names a term's groups: `vase` in `trt:vase`, since `trt` has a term of its own."""
    named_elsewhere = {name for other in terms if set(other.columns) < set(term.columns) for name in other.columns}
    own = [name for name in term.columns if name not in named_elsewhere and name not in fixed.factors]
    return (own or term.columns)[0] if len(own) == 1 or len(term.columns) == 1 else None


def group_noun(term: RandomTerm, terms: Sequence[RandomTerm], fixed: FixedPart) -> str:
    column = own_column(term, terms, fixed)
    return plural(column) if column else f"`{term.group}` groups"


def factors_above(term: RandomTerm, fixed: FixedPart) -> list[str]:
    """The fixed factors that never change within one of the term's groups."""
    return [
        name
        for name, labels in fixed.factors.items()
        if name in term.columns or constant_within(labels.codes, term.codes, term.n_groups)
    ]


def describe(fixed: FixedPart, terms: Sequence[RandomTerm], n: int, dropped: int) -> str:
    def count(term: RandomTerm) -> str:
        if term.n_groups == 1:
            return f"one `{term.group}` group"
        return f"{term.n_groups:,} {group_noun(term, terms, fixed)}"

    groupings = sorted({term.group: term for term in terms}.values(), key=lambda term: term.n_groups)
    clauses, placed = [], set()
    for at, term in enumerate(groupings):
        parents = [other for other in groupings[:at] if term.is_within(other)]
        nearest = [p for p in parents if not any(c.is_within(p) for c in parents if c.n_groups > p.n_groups)]
        above = factors_above(term, fixed)
        factors = [name for name in above if not any(name in factors_above(parent, fixed) for parent in parents)]
        placed.update(above)
        places = [count(parent) for parent in nearest]
        if factors:
            cells = combine([(fixed.factors[name].codes, len(fixed.factors[name].levels)) for name in factors], n)[1]
            kind = plural(factors[0], "levels") if len(factors) == 1 else f"combinations of {listed(factors)}"
            places.append(f"{cells:,} {kind}")
        clause = count(term) + (f" in {' × '.join(places)}" if places else "")
        if crossed := [count(other) for other in groupings[:at] if other not in parents]:
            clause += f", crossed with {' and '.join(crossed)}"
        sizes = np.bincount(term.codes)
        least, most = int(sizes.min()), int(sizes.max())
        each = counted(most, "row") if least == most else f"{least:,} to {most:,} rows"
        clauses.append(f"{clause}, {each} each")
    for name in (name for name in fixed.factors if name not in placed):
        within = ", varying within the groups" if terms else ""
        clauses.append(f"{len(fixed.factors[name].levels):,} {plural(name, 'levels')}{within}")
    if dropped:
        clauses.append(f"{counted(dropped, 'row')} dropped for missing values")
    return f"{counted(n, 'row')}: {'; '.join(clauses)}." if clauses else f"{counted(n, 'row')}."
