"""What to tell a user about the strata: why they allow no test, how the labels were read, and what to check."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from varsplit.design.partitions import ROWS, Factor, joined, subsets
from varsplit.design.strata import Strata
from varsplit.errors import DataError, SeparationError
from varsplit.phrases import listed, plural


def require_variation(strata: Strata) -> None:
    """Refuse a column that cannot play its role."""
    roles, parts = strata.roles, strata.parts
    for name in (*roles.factors, *roles.site, *roles.block):
        if parts.count([name]) < 2:
            raise DataError(
                f"Every complete row has `{parts.table[name].iloc[0]}` in column `{name}`, so there is nothing to "
                "compare. Leave that column out, or check the missing values."
            )
    if (roles.subsample or roles.within) and not (roles.unit or roles.block or roles.site or roles.strata):
        raise DataError("A subsample, or a treatment within units, needs a unit. Give `unit=` too.")
    if roles.time and not parts.mostly_several(strata.series, roles.times):
        raise DataError(
            f"Most combinations of {listed(strata.series)} have only one `{roles.time}`, so nothing was measured "
            f"repeatedly. If each time had units of its own, name `{roles.time}` with `treatment=`. If a unit's "
            "treatment changed with the time, as in a crossover, name the unit and the time with `block=`."
        )
    if roles.time and roles.response in parts.table:
        ranges = parts.table.groupby(roles.time, observed=True)[roles.response].agg(["min", "max", "size"])
        is_constant = (ranges["min"] == ranges["max"]) & (ranges["size"] > 3)
        if is_constant.any() and not is_constant.all():
            raise DataError(
                f"Every unit has {ranges['min'][is_constant].iloc[0]:g} at `{roles.time}` `{is_constant.idxmax()}`, as "
                "when values are scaled to a baseline. Those rows would make the errors look smaller than they are, "
                "so leave that time out."
            )
    is_replicated = roles.time and parts.mostly_several(roles.treatments, strata.series)
    if is_replicated and not parts.mostly_several(roles.factors, strata.series):
        raise DataError(
            f"Most values of `{roles.time}` belong to one unit alone, so no mean can be estimated for each. Give the "
            "planned visit in place of the exact time; or fit a curve with `formula=`, and a `car1` `residual=`."
        )
    for name in roles.within:
        if parts.is_within(strata.unit, (name,)):
            raise DataError(f"`{name}` never changes within a unit, so name it with `treatment=` and not `within=`.")


def require_replication(strata: Strata) -> None:
    """Refuse a stratum whose units differ only as their treatments do."""
    parts = strata.parts
    for term in subsets(strata.roles.factors):
        for error in (error for error in strata.errors(term) if parts.is_within(term, error)):
            named = next((factor for factor in strata.described if parts.same(factor, error)), error)
            own = [name for name in named if name not in term and (name,) != ROWS]
            unit, units = (f"`{own[-1]}`", plural(own[-1], "units")) if own else ("unit", "units")
            raise SeparationError(
                f"Each {'combination of ' * (len(term) > 1)}{listed(term)} was given to only one {unit}, so a "
                f"difference between treatments cannot be told from a difference between {units}, however many rows "
                f"each has. No test is valid: the study needs at least two {units} for each treatment."
                + (" If you can assume no interaction, leave it out with `formula=`." if len(term) > 1 else "")
            )


def readings(strata: Strata) -> Iterator[str]:
    """Each way in which the labels were read that the user should confirm."""
    roles, parts = strata.roles, strata.parts
    if roles.unit and len(unit := strata.name(strata.unit)) > 1:
        yield (
            f"The same `{roles.unit}` labels appear under more than one {listed(unit[:-1])}. They were taken to name "
            f"different {plural(roles.unit, 'units')}: {parts.count(unit):,} in all."
            + (" If they are the same ones, name them with `block=` too." if not roles.factors else "")
        )
    if not roles.unit and roles.treatment and strata.unit in strata.described and parts.count(strata.unit) < parts.n:
        yield f"No unit was named, so each combination of {listed(strata.unit)} was taken as one unit."
    if any(parts.crossed(a, b) for a, b in combinations(strata.blocks, 2)):
        yield f"A label of {listed(roles.block)} was taken to name the same block wherever it appears."
    for place in strata.varying if roles.factors else ():
        if any(factor in strata.random for factor in strata.interactions if set(place) < set(factor)):
            yield (
                f"The treatments' effects may differ from one `{':'.join(place)}` to another. They are tested against "
                f"that variation, so the conclusions reach beyond these {parts.count(place):,}."
            )
    for name in (*roles.units, *roles.subsample):
        factor = next(factor for factor in strata.described if name in factor)
        if parts.count(factor) == parts.n:
            yield f"Each `{name}` has one row, so `Residual` holds both their variation and the measurement error."
        elif (twin := next(other for other in strata.described if parts.same(other, factor))) != factor:
            yield f"Each `{':'.join(strata.name(twin))}` has one `{name}`, so one variance holds the variation of both."
        elif name in roles.subsample and parts.count(factor) > parts.count([name]):
            yield f"The labels in `{name}` were taken to start again in each `{':'.join(strata.name(factor)[:-1])}`."
    if roles.covariate:
        yield (
            f"The model adjusts for {listed(roles.covariate)} with a straight line"
            + (
                " whose slope is the same for every treatment. That is sound only for what the treatments cannot have "
                "changed."
                if roles.factors
                else "."
            )
        )


def cautions(strata: Strata) -> Iterator[str]:
    """Signs of a slip in the labels or in the roles."""
    roles, parts, table = strata.roles, strata.parts, strata.parts.table
    if roles.treatment and not strata.described:
        yield (
            "No unit was named, so each row was counted as a replicate. If rows share a tank, plot, animal or batch, "
            "name that column with `unit=`."
        )
    for name in roles.treatment:
        units = parts.groups(joined(strata.errors((name,))[0], (name,)))
        counts = table[name].iloc[units.rows].value_counts()
        if len(alone := counts.index[counts == 1]):
            yield (
                f"In `{name}`, {listed(alone[:5])}{' and others' if len(alone) > 5 else ''} had only one unit, so the "
                "comparisons with it borrow the variation of the other treatments. Check that the label is not a slip."
            )
    for name in roles.block if roles.treatment else ():
        if parts.is_within((*roles.site, name), roles.treatment):
            yield f"Each `{name}` had only one treatment, so the test counts {plural(name)} as the replicates."
    for factor in strata.random:
        yield from _thin(strata, factor)


def _thin(strata: Strata, factor: Factor) -> Iterator[str]:
    """A mistyped label makes a new unit of one row, or puts a second row in a unit."""
    groups, table, name = strata.parts.groups(factor), strata.parts.table, factor[-1]
    sizes = np.bincount(groups.codes)
    if name not in strata.roles.factors and (sizes == 1).sum() <= 2 and np.median(sizes) >= 3:
        for at in groups.rows[sizes == 1]:
            yield (
                f"Row {table.index[at]} is the only one of `{name}` `{table[name].iloc[at]}`. It was counted as a "
                "unit of its own, so check that the label is not a slip."
            )
    if groups.size > 0.95 * len(table):
        yield f"Few rows repeat a `{':'.join(factor)}`, so `Residual` rests on those alone. Check them for a slip."
