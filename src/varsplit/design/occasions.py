"""Measurements repeated in time: one row for each unit and time, and whether neighbouring times are more alike."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from varsplit.design.partitions import ROWS, Factor, Partitions, joined
from varsplit.design.roles import Roles
from varsplit.errors import DataError
from varsplit.model.arrays import Floats
from varsplit.model.labels import combine
from varsplit.phrases import listed


def one_row_at_each_time(roles: Roles, table: pd.DataFrame) -> tuple[Roles, pd.DataFrame]:
    """Average the subsamples that a unit gave at one time. Each mean keeps the number of its first row.

    The treatments are compared between units, so the means lose next to nothing. They also make it immaterial whether
    the same subsamples were followed through time, or fresh ones were taken.
    """
    if not roles.time:
        return roles, table
    if not (roles.unit or roles.block or roles.strata):
        raise DataError(f"Name what was measured at each `{roles.time}` with `unit=`.")
    parts, averaged = Partitions(table), replace(roles, subsample=())
    cells = parts.groups(averaged.labels)
    if cells.size == len(table):
        return averaged, table
    is_first = ~pd.Index(cells.codes).duplicated()
    if not roles.subsample and not parts.mostly_several(averaged.labels, ROWS):
        first, second = table.index[cells.codes == cells.codes[np.argmin(is_first)]][:2]
        raise DataError(
            f"Rows {first} and {second} have the same {listed(averaged.labels)}, where most units have one row at each "
            "time. Correct a label or delete a row; or, to average such rows, name the column that tells them apart "
            "with `subsample=`."
        )
    means = table.loc[is_first, [name for name in table if name in averaged.columns]]
    for name in (name for name in roles.numbers if name in table):
        is_logged = roles.log and name == roles.response
        mean = np.bincount(cells.codes, np.log(table[name]) if is_logged else table[name]) / np.bincount(cells.codes)
        means[name] = (np.exp(mean) if is_logged else mean)[cells.codes[is_first]]
    return averaged, means


def p_neighbours(parts: Partitions, response: Floats, unit: Factor, fitted: Factor, within: str) -> float:
    """The p-value of Durbin and Watson's test that a unit's neighbouring levels of `within` are no more alike.

    The residuals are what is left of each cell's mean, once the unit's mean and the mean profile are taken out. Units
    share a profile if they agree in `fitted` and in which levels they have, so the statistic's moments are exact.
    """
    cells = parts.groups(joined(unit, (within,)))
    y = np.bincount(cells.codes, response - response.mean()) / np.bincount(cells.codes)
    # Labels with numbers are in order when sorted. For others, such as months, the order of the rows is the best guess.
    is_numbered = all(any(map(str.isdigit, str(label))) for label in parts.table[within].unique())
    units, levels = parts.groups(unit), pd.factorize(parts.table[within], sort=is_numbered)[0][cells.rows]
    owner = units.codes[cells.rows]
    sizes = np.bincount(owner)
    # A sum of random whole numbers, one for each level that a unit has, stands for that set of levels.
    pattern, seen = pd.factorize(np.bincount(owner, np.random.default_rng(0).integers(2**36, size=len(y))[levels]))
    kinds = parts.groups(fitted)
    group, count = combine([(kinds.codes[units.rows], kinds.size), (pattern, len(seen))], units.size)
    for codes in owner, combine([(group[owner], count), (levels, levels.max() + 1)], len(y))[0]:
        y -= (np.bincount(codes, y) / np.bincount(codes))[codes]
    order = np.argsort(owner * (levels.max() + 1) + levels, kind="stable")
    steps = np.diff(y[order])[np.diff(owner[order]) == 0]

    # The statistic is a mean of the eigenvalues 2 − 2 cos(πk/T), with random weights. A unit has T − 1 of them, which
    # sum to 2(T − 1), and whose squares sum to 6T − 8. Each group gives up one unit's worth to its profile.
    share = (1 - 1 / np.bincount(group)[group]) * (sizes > 1)
    df = share @ (sizes - 1)
    excess = share @ (2 * sizes - 4)
    if excess < 1 or y @ y <= 1e-20 * np.ptp(response) ** 2:
        return 1.0
    variance = 2 * excess / (df * (df + 2))
    shape = (4 / variance - 1) / 2  # of the beta distribution on (0, 4) that has this variance
    return float(special.betainc(shape, shape, steps @ steps / (y @ y) / 4))
