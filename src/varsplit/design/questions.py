"""When to stop and ask, because the roles could describe two studies.

3. Where the roles fit two layouts with different error terms, stop, and give the command for each.
4. Where they have a literal reading that the data can contradict, check it, and stop only if it fails.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np

from varsplit.design.occasions import p_neighbours
from varsplit.design.partitions import ROWS, Factor, Partitions, joined, subsets
from varsplit.design.roles import Roles
from varsplit.design.strata import Arrangement, Strata
from varsplit.display import p_value
from varsplit.errors import DataError, LimitError
from varsplit.model.arrays import Floats
from varsplit.phrases import listed, plural

LEVEL = 0.01  # how often rule 4 stops a study that was rightly described, over all its checks

Reading = tuple[str, Roles]
Spelling = Callable[[dict[str, Any]], str]


def as_call(function: str, data: str, options: dict[str, Any]) -> str:
    """A call in Python, with each argument as a user would type it."""
    return f"{function}({', '.join([data, *(f'{name}={literal(value)}' for name, value in options.items())])})"


def literal(value: object) -> str:
    """A string, a list of strings or a flag in Python. A string is also valid R."""
    if isinstance(value, tuple):
        return literal(value[0]) if len(value) == 1 else f"[{', '.join(map(literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


class AmbiguousDesign(DataError):
    """The roles fit several studies. `readings` pairs the description of each with the arguments that choose it."""

    def __init__(self, problem: str, readings: Sequence[tuple[str, dict[str, Any]]], spell: Spelling) -> None:
        self.problem, self.readings = problem, list(readings)
        choices = (f"If {condition}:\n    {spell(options)}" for condition, options in readings)
        super().__init__("\n\n".join([f"{problem} Which study was it?", *choices]))

    def __reduce__(self) -> tuple[Any, ...]:
        return DataError, (str(self),)


def _question(problem: str, readings: Sequence[Reading]) -> AmbiguousDesign:
    options = [(condition, roles.options) for condition, roles in readings]
    return AmbiguousDesign(problem, options, lambda given: as_call("vs.skeleton", "table", given))


@dataclass(frozen=True)
class Doubt:
    """Another reading, and a test that takes the response to the p-value of the literal one."""

    test: Callable[[Floats], float]
    finding: str
    readings: Callable[[], list[Reading]]


def _alike(strata: Strata, fitted: list[Factor], shared: Factor) -> Callable[[Floats], float]:
    """The test of whether units in one group of `shared` are alike, once `fitted` is allowed for."""
    return lambda response: strata.parts.p_alike(response, strata.unit, fitted, shared)


def require_one_reading(strata: Strata, response: Floats | None) -> None:
    """Raise the first question that the roles leave open."""
    roles, parts = strata.roles, strata.parts
    if roles.strata:
        _ask_about_rows(strata)
        return
    doubts = list(_unit_doubts(strata)) if roles.unit and not roles.labels_restart else []
    if len(readings := _arrangements(roles, parts)) > 1:
        raise _question("These roles fit more than one layout, and the tests depend on which.", readings)
    doubts += [*_hidden_whole_plots(strata), *_hidden_times(strata)]
    if response is None or not doubts:
        return
    try:
        p = [doubt.test(response) for doubt in doubts]
    except LimitError:
        return
    if min(p) < LEVEL / len(p):
        doubt = doubts[int(np.argmin(p))]
        raise _question(f"{doubt.finding} (p: {p_value(min(p))}).", doubt.readings())


def _unit_doubts(strata: Strata) -> Iterator[Doubt]:
    """A label under several treatments or blocks is several units, or else one unit that had them all."""
    roles, parts, label = strata.roles, strata.parts, strata.roles.units
    places: Factor = ()
    for name in (*roles.site, *roles.block):
        if not parts.is_within(joined(places, label), (name,)):
            _refuse_slip(parts, joined(places, label), (name,))
            places += (name,)
    changing, name, noun = strata.restarts_under, label[0], plural(label[0], "units")

    def readings(same: Roles, had: Factor) -> Callable[[], list[Reading]]:
        return lambda: [
            *_arrangements(same, parts, f"it is the same `{name}` under each {listed(had)}"),
            *_arrangements(replace(roles, labels_restart=True), parts, f"they are different {noun} with one label"),
        ]

    if changing:
        _refuse_slip(parts, joined(places, label), changing)
        steady = tuple(factor for factor in roles.treatment if factor not in changing)
        same = replace(roles, treatment=steady, within=(*changing, *roles.within))
        if not _same_errors(strata, Strata(same, parts)):
            seen = f"Each `{name}` label appears under more than one {listed(changing)}"
            if steady:
                raise _question(f"{seen}, but keeps its {listed(steady)}.", readings(same, changing)())
            if not parts.mostly_several(strata.unit, ROWS):
                raise _question(f"{seen}, with one row under each, as in a crossover.", readings(same, changing)())
            fitted = [roles.treatment, *strata.blocks, roles.site]
            yield Doubt(
                _alike(strata, fitted, joined(places, label)),
                f"{seen}, and those rows are alike",
                readings(same, changing),
            )

    blocks, individual = tuple(name for name in places if name in roles.block), joined(roles.treatment, label)
    if blocks and roles.treatment and not changing and not parts.is_within(label, roles.treatment):
        crossed = readings(replace(roles, block=(*roles.block, name), unit=None), blocks)
        seen = f"Each `{name}` label appears in more than one {listed(blocks)}"
        # As many labels as treatments are usually the plots' places in a block, which may well be rotated.
        labels, treatments = parts.count(label), parts.count(roles.treatment)
        is_complete = parts.count(strata.unit) >= 0.75 * labels * treatments
        in_turn = is_complete and _has_each_equally(parts, label, roles.treatment, strata.unit)
        if in_turn and labels > treatments:
            raise _question(f"{seen}, and has each {listed(roles.treatment)} in turn, as in a crossover.", crossed())
        if in_turn or labels > treatments:
            fitted = [roles.treatment, joined(roles.site, roles.block), *strata.interactions]
            yield Doubt(_alike(strata, fitted, joined(roles.site, label)), f"{seen}, and those rows are alike", crossed)
    elif blocks and roles.treatment and parts.mostly_several(roles.treatment, label):
        others = tuple(name for name in roles.block if name not in blocks)
        same = replace(roles, block=others, within=(*blocks, *roles.within), labels_restart=bool(changing))
        seen = f"Each `{name}` label has the same {listed(roles.treatment)} in every {listed(blocks)}"
        if parts.is_within(label, roles.treatment):
            raise _question(f"{seen}, as if it had been measured again.", readings(same, blocks)())
        if parts.count(strata.unit) >= 0.8 * parts.count(individual) * parts.count(roles.site, roles.block):
            fitted = [joined(roles.site, roles.block, roles.treatment)]
            yield Doubt(_alike(strata, fitted, individual), f"{seen}, and those rows are alike", readings(same, blocks))


def _has_each_equally(parts: Partitions, label: Factor, treatment: Factor, unit: Factor) -> bool:
    """Whether most labels have every treatment on the same number of units, which chance seldom arranges."""
    counts = np.zeros((parts.count(label), parts.count(treatment)), dtype=np.int32)
    rows = parts.groups(unit).rows
    np.add.at(counts, (parts.groups(label).codes[rows], parts.groups(treatment).codes[rows]), 1)
    return bool(np.mean(np.ptp(counts, axis=1) == 0) >= 0.75)


def _hidden_whole_plots(strata: Strata) -> Iterator[Doubt]:
    """A split plot makes the same sheet as a factorial in blocks, but its whole plots show in the data."""
    roles, parts = strata.roles, strata.parts
    block = joined(roles.site, roles.block)
    if len(roles.treatment) < 2 or not roles.block or strata.blocks[-1] in strata.varying:
        return

    def readings() -> list[Reading]:
        inner = [joined(block, roles.treatment, factor) for factor in strata.described[len(strata.arrangement.site) :]]
        return [
            (condition, strata.written_out([*strata.blocks, *(joined(block, plot) for plot in plots), *inner]))
            for condition, plots in _ways_to_split(roles.treatment, "block")
        ]

    for name in roles.treatment:
        if parts.count(block) < parts.count(block, (name,)) < parts.count(strata.unit):
            finding = f"Units with the same `{name}` in one {listed(block)} are alike, as on the plots of a split plot"
            yield Doubt(
                _alike(strata, [roles.treatment, block, *strata.interactions], (*block, name)), finding, readings
            )


def _hidden_times(strata: Strata) -> Iterator[Doubt]:
    """Randomising the parts of a unit makes every two of them equally alike. Times cannot be randomised."""
    roles, parts = strata.roles, strata.parts
    if len(roles.within) != 1 or roles.time or parts.count(roles.within) < 3:
        return
    name, unit = roles.within[0], f"`{roles.unit}`" if roles.unit else "unit"
    fitted = joined(roles.treatment, *strata.varying)

    def readings() -> list[Reading]:
        return [
            (
                f"`{name}` is a time, a depth or anything else that comes in a fixed order",
                replace(roles, within=(), time=name),
            ),
            (f"its levels were allotted at random inside each {unit}", strata.written_out(strata.described)),
        ]

    finding = f"In one {unit}, neighbouring levels of `{name}` are more alike than distant ones"
    yield Doubt(lambda response: p_neighbours(parts, response, strata.unit, fitted, name), finding, readings)


def _same_errors(a: Strata, b: Strata) -> bool:
    """An error is what is left of its stratum once the larger units are taken out, so those must agree too."""

    def down_to_error(strata: Strata, term: Factor) -> list[Factor]:
        errors = strata.errors(term)
        return [f for f in strata.random if any(strata.parts.is_within(error, f) for error in errors)]

    return all(_same_factors(a.parts, down_to_error(a, t), down_to_error(b, t)) for t in subsets(a.roles.factors))


def _same_factors(parts: Partitions, a: list[Factor], b: list[Factor]) -> bool:
    return len(a) == len(b) == len(parts.distinct([*a, *b]))


def _arrangements(roles: Roles, parts: Partitions, given: str = "") -> list[Reading]:
    """The different layouts that the roles allow, each after any condition already `given`."""
    found: list[tuple[str, Strata]] = []
    unit = Strata(roles, parts).unit
    for (a, site), (b, block), (c, within) in product(
        _ways_to_group(roles.site, (), ROWS if roles.factors else (), parts),
        _ways_to_group(roles.block, roles.site, unit if roles.factors else (), parts),
        _ways_to_split(roles.within, f"`{roles.unit}`" if roles.unit else "unit"),
    ):
        strata = Strata(roles, parts, Arrangement(site, block, within))
        if not any(_same_factors(parts, strata.random, other.random) for _, other in found):
            found.append(("; and ".join(filter(None, [given, a, b, c])), strata))
    return [(given, roles)] if len(found) == 1 else [(condition, _briefly(strata)) for condition, strata in found]


def _briefly(strata: Strata) -> Roles:
    """A block that holds whole replicates of the experiment is a site, which is the simpler way to say so."""
    roles, outer = strata.roles, strata.blocks[0] if strata.blocks else ()
    if not roles.site and outer in strata.varying and len(strata.blocks) == 2 and len(roles.within) < 2:
        return replace(roles, site=outer, block=tuple(name for name in roles.block if name not in outer))
    return strata.written_out(strata.described)


def _ways_to_group(names: Factor, site: Factor, unit: Factor, parts: Partitions) -> list[tuple[str, list[Factor]]]:
    """Two blocks whose labels cross may be nested instead, unless they meet in single units, as in a Latin square."""
    crossed = subsets(names)
    if not any(
        parts.crossed((*site, a), (*site, b)) and parts.mostly_several((*site, a, b), unit)
        for a, b in combinations(names, 2)
    ):
        return [("", crossed)]
    ways = []
    for outer in names:
        inner = tuple(name for name in names if name != outer)
        condition = f"the labels of {listed(inner)} start again in each `{outer}`"
        ways.append((condition, [(outer,), *((outer, *term) for term in subsets(inner))]))
    if len(names) > 2:
        ways.append((f"each of {listed(names)} starts again in the one before", _chain(names)))
    return [*ways, (f"each label of {listed(names)} means the same wherever it appears", crossed)]


def _ways_to_split(names: Factor, unit: str) -> list[tuple[str, list[Factor]]]:
    """Several treatments can be laid inside a unit one within another, across one another, or all at once."""
    if len(names) < 2:
        return [("", subsets(names))]
    ways = []
    for first in names:
        order = (first, *(name for name in names if name != first))
        steps = "".join(f", and each of those for `{name}`" for name in order[1:])
        ways.append((f"each {unit} was split for `{first}`{steps}", _chain(order)))
    return [
        *ways,
        (f"{listed(names)} were crossed in each {unit}, as strips or as tasks given to a subject", subsets(names)),
        (f"each combination of {listed(names)} went at random to its own part of the {unit}", [names]),
    ]


def _chain(names: Factor) -> list[Factor]:
    return [names[: depth + 1] for depth in range(len(names))]


def _ask_about_rows(strata: Strata) -> None:
    """A treatment that is in no stratum is tested against the rows, which may be units or only subsamples."""
    roles, parts = strata.roles, strata.parts
    innermost = joined(*strata.described)
    loose = tuple(name for name in roles.treatments if not parts.is_within(innermost, (name,)))
    if not loose or not parts.mostly_several(joined(innermost, loose), ROWS):
        return
    _refuse_slip(parts, innermost, loose)

    def with_stratum(more: Factor) -> Roles:
        return strata.written_out([*strata.described, joined(innermost, more)])

    name = ":".join(innermost)
    restarted = [joined(loose, factor) if parts.same(factor, innermost) else factor for factor in strata.described]
    raise _question(
        f"Each `{name}` holds several rows of each {listed(loose)}, and the strata do not say what those rows are.",
        [
            (f"they are subsamples of one part of the `{name}`", with_stratum(loose)),
            (f"the labels of `{innermost[-1]}` start again under each {listed(loose)}", strata.written_out(restarted)),
            ("each row is a unit that was given its treatment alone", with_stratum(ROWS)),
        ],
    )


def _refuse_slip(parts: Partitions, label: Factor, factors: Factor) -> None:
    """Labels that start again are mostly shared between levels. If only a few are, suspect those few."""
    labels, levels, pairs = parts.groups(label), parts.groups(factors), parts.groups(joined(label, factors))
    label_of_pair, level_of_pair = labels.codes[pairs.rows], levels.codes[pairs.rows]
    shared = (np.bincount(label_of_pair) > 1)[label_of_pair]
    if 2 * len(np.unique(label_of_pair[shared])) > labels.size:
        return
    if (np.bincount(level_of_pair, shared) == np.bincount(level_of_pair)).any():
        return
    odd = np.flatnonzero(shared)[np.argmin(np.bincount(pairs.codes)[shared])]
    at = int(np.argmax(pairs.codes == odd))
    other = int(np.argmax((labels.codes == labels.codes[at]) & (pairs.codes != odd)))
    table, unit = parts.table, label[-1]
    name = next(name for name in factors if table[name].iloc[at] != table[name].iloc[other])
    raise DataError(
        f"Row {table.index[at]}, column `{name}`, puts `{unit}` `{table[unit].iloc[at]}` under "
        f"`{table[name].iloc[at]}`, but row {table.index[other]} puts it under `{table[name].iloc[other]}`, and most "
        f"labels appear under only one. Correct the slip; or set `labels_restart=` if these are different "
        f"{plural(unit, 'units')}; or, for a treatment that changed within the unit, name it with `within=`."
    )
