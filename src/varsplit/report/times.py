"""Put the labels of a time column in order, and read how far apart they are."""

import re

import numpy as np
import pandas as pd

from varsplit.design.partitions import Factor, Partitions
from varsplit.errors import DataError
from varsplit.model.arrays import Floats
from varsplit.phrases import listed

_NUMBER = re.compile(r"((?:(?<!\w)-)?\d+(?:[.,]\d+)?)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
_CLOCK = re.compile(r"\d+:\d\d(:\d\d)?")


def positions(labels: pd.Index) -> Floats | None:
    """The number in each label, if only that differs, as in `Week 2`. Dates count in days, and 9:30 in hours."""
    texts = [str(label).replace("−", "-") for label in labels]
    if all(map(_DATE.fullmatch, texts)):
        dates = pd.to_datetime(texts, format="ISO8601", errors="coerce")
        values = np.asarray((dates - dates.min()) / pd.Timedelta(days=1))
    elif all(map(_CLOCK.fullmatch, texts)):
        values = np.array([sum(int(part) / 60**k for k, part in enumerate(text.split(":"))) for text in texts])
    else:
        parts = [_NUMBER.split(text) for text in texts]
        around = {(part[0].strip().casefold(), part[-1].strip().casefold().removesuffix("s")) for part in parts}
        if len(around) > 1 or any(len(part) != 3 for part in parts):
            return None
        values = np.array([float(part[1].replace(",", ".")) for part in parts])
    return values if np.isfinite(values).all() and len(set(values)) == len(values) else None


def in_order(table: pd.DataFrame, time: str, series: Factor, is_stated: bool) -> pd.DataFrame:
    """The table, with the levels of `time` in order. Where the labels do not tell, the order of the rows may."""
    table = table.copy(deep=False)
    table[time] = table[time].cat.reorder_categories(_order(table, time, series, is_stated), ordered=True)
    return table


def _order(table: pd.DataFrame, time: str, series: Factor, is_stated: bool) -> pd.Index:
    labels = table[time].cat.categories
    if (found := positions(labels)) is not None:
        return labels[np.argsort(found)]
    if is_stated or all(len(label) == 1 for label in labels):
        return labels
    order = _order_of_rows(table[time].cat.codes.to_numpy(), Partitions(table).groups(series).codes, len(labels))
    if len(labels) < 3:  # no covariance depends on the order of two times
        return labels if order is None else labels[order]
    # Rows in alphabetical order may only have been sorted so.
    if order is not None and (np.diff(order) < 0).any() and not labels[order].is_monotonic_increasing:
        return labels[order]
    raise DataError(
        f"The labels in `{time}` ({listed(labels, 4)}) do not say which time comes first, and the order of the rows "
        "does not settle it. Write the times as numbers, such as the day, or as dates like 2024-05-31."
    )


def _order_of_rows(times: np.ndarray, units: np.ndarray, count: int) -> np.ndarray | None:
    """The one order of the times that agrees with the rows of every unit, if there is one."""
    rows = np.argsort(units, kind="stable")
    times, follows = times[rows].astype(np.intp), (np.diff(units[rows]) == 0) & (np.diff(times[rows]) != 0)
    earlier, later = np.divmod(np.unique(times[:-1][follows] * count + times[1:][follows]), count)
    order: list[int] = []
    for _ in range(count):
        if len(free := np.setdiff1d(np.arange(count), [*order, *later[~np.isin(earlier, order)]])) != 1:
            return None
        order.append(free[0])
    return np.array(order)
