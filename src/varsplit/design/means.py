"""The expected values that a user gives for a planned study, as one number for each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from varsplit.arguments import finite, finite_array
from varsplit.errors import VarsplitError
from varsplit.model.structure import Structure
from varsplit.phrases import listed

TYPED, ROUND_OFF = 1e-6, 1e-10  # how far the formula may miss the means: as shares of their range, and of their size


def expected_values(means: Any, structure: Structure, layout: pd.DataFrame) -> np.ndarray:
    """The mean of each complete row, if the formula's fixed part can describe them."""
    columns = list(dict.fromkeys(c for term in structure.formula.fixed for variable in term for c in variable.columns))
    if isinstance(means, pd.Series):
        if set(means.index.names) <= set(columns):
            means, columns = means.to_dict(), list(means.index.names)
        elif len(means) != len(layout):
            means = means.to_dict()
        elif means.index.is_unique and layout.index.isin(means.index).all():
            means = means.loc[layout.index]
    if isinstance(means, Mapping):
        values = _by_level(means, layout.rename(columns=str).loc[structure.kept, columns])
    elif np.isscalar(means):
        values = np.full(structure.n, finite("`means`", means))
    elif (values := finite_array("`means`", means)).shape == (len(layout),):
        values = values[structure.kept]
    else:
        raise VarsplitError(
            f"`means` has {values.size:,} values, but the layout has {len(layout):,} rows. Give one for each row, or "
            'a dict by level, such as {"control": 10, "drug": 13}.'
        )
    gap = np.abs(structure.fixed.least_squares(values[None])[1]).max()
    if gap > TYPED * np.ptp(values) + ROUND_OFF * np.abs(values).max():
        raise VarsplitError(
            f"The fixed part of the formula cannot describe these means; it misses one by {gap:.3g}. Add the terms "
            "that they need, such as an interaction, and write `C(name)` for a column whose numbers name groups."
        )
    return values


def _by_level(means: Mapping[Any, Any], table: pd.DataFrame) -> np.ndarray:
    if table.columns.empty:
        raise VarsplitError(
            "`means` is given by level, but the formula has no fixed factor. Add it, as in `~ trt + ...`."
        )
    given = {_key(key): finite(f"The mean for {key!r}", value) for key, value in means.items()}
    choices = [list(table.columns)] if any(len(key) > 1 for key in given) else [[name] for name in table.columns]
    matches = []
    for columns in choices:
        cells = table.groupby(columns, observed=True, sort=False).ngroup().to_numpy()
        keys = [_key(tuple(row)) for row in table[columns].drop_duplicates().astype(object).to_numpy()]
        if set(keys) < set(given) and len(choices) == 1 and len(columns) == 1:
            stray = next(key for key in given if key not in keys)[0]
            raise VarsplitError(
                f"`{columns[0]}` has no level `{stray}` in the layout. Remove it from `means`, or add its rows."
            )
        # Combinations may be missing from the layout, but not whole levels.
        if set(keys) == set(given) or (set(keys) < set(given) and len(columns) > 1):
            matches.append(np.array([given[key] for key in keys])[cells])
        elif len(choices) == 1:
            missing = ", ".join(next(key for key in keys if key not in given))
            raise VarsplitError(f"`means` has no value for {listed(columns)} = {missing}. Give one for every level.")
    if len(matches) != 1:
        example = next(table.itertuples(index=False, name=None))
        raise VarsplitError(
            f"The keys of `means` fit {'more than one' if matches else 'none'} of {listed(table.columns)}. "
            f"Give a mean for each combination, with keys such as {example!r}."
        )
    return matches[0]


def _key(levels: Any) -> tuple[str, ...]:
    """Levels as text, so that 1, 1.0 and "1" all name the same one."""
    levels = levels if isinstance(levels, tuple) else (levels,)
    return tuple(f"{level:.12g}" if isinstance(level, float) else str(level) for level in levels)
