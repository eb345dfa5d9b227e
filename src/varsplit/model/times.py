"""Putting the values of a time column in order."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from varsplit.errors import DataError
from varsplit.model.arrays import Floats, Ints, Mask
from varsplit.model.labels import Labels
from varsplit.phrases import listed

_NUMBER = re.compile(r"((?:(?<!\w)-)?\d+(?:\.\d+)?)")
_SORTS_AS_TEXT = re.compile(r"\d{4}-\d\d(-\d\d.*)?|\d\d:\d\d(:\d\d)?|[A-Z]")  # 2024-05-01, 09:30 and A, B, C


@dataclass(frozen=True, eq=False)
class Times:
    """`levels[codes]` gives back the column, and the levels are in order of time."""

    name: str
    codes: Ints
    levels: pd.Index
    steps: Ints  # each level's place among all those in the table, which include any that have no complete row

    @classmethod
    def of(cls, name: str, column: pd.Series, kept: Mask, order_matters: bool) -> "Times":
        labels = Labels.of(column)
        rank, levels = pd.factorize(labels.levels, sort=True)
        codes = rank[labels.codes[kept]]
        order = _order_in_time(levels)
        if order is None and order_matters and len(levels) > 2:
            raise DataError(
                f"`{name}` holds text ({listed(levels[:3])}, ...) that does not say which time comes first. Give "
                "numbers or dates, or state the order with `pd.Categorical(..., categories=[...], ordered=True)`."
            )
        order = np.arange(len(levels)) if order is None else order
        used = np.zeros(len(levels), dtype=bool)
        used[codes] = True
        steps = np.flatnonzero(used[order])
        place = np.empty(len(levels), dtype=np.intp)
        place[order[steps]] = np.arange(len(steps))
        return cls(name, place[codes], pd.Index(levels[order[steps]].tolist(), tupleize_cols=False), steps)

    @property
    def labels(self) -> Labels:
        return Labels(self.codes, self.levels)

    def positions(self) -> Floats:
        """Each level as a number. Dates and durations count in days."""
        if self.levels.inferred_type in ("date", "datetime", "datetime64", "timedelta", "timedelta64"):
            return np.asarray(pd.to_timedelta(self.levels - self.levels[0]) / pd.Timedelta(days=1))
        if self.levels.dtype.kind not in "iuf" or not np.isfinite(self.levels).all():
            raise DataError(
                f"`car1` needs distances in `{self.name}`, so that column must hold finite numbers or dates. "
                "Convert it, or use `ar1`, which counts steps."
            )
        return self.levels.to_numpy(dtype=float)


def _order_in_time(levels: pd.Index) -> Ints | None:
    """How to rearrange sorted levels, as `week 10` sorts before `week 2`. None if their text does not tell."""
    values = levels.tolist()
    if not any(isinstance(value, str) for value in values):
        return np.arange(len(values))
    texts = [str(value) for value in values]
    is_stated = isinstance(levels, pd.CategoricalIndex) and (levels.dtype.ordered or texts != sorted(texts))  # type: ignore[union-attr]
    if is_stated or all(map(_SORTS_AS_TEXT.fullmatch, texts)):
        return np.arange(len(values))
    parts = [_NUMBER.split(text) for text in texts]
    if any(len(part) != 3 or part[::2] != parts[0][::2] for part in parts):
        return None
    return np.argsort([float(part[1]) for part in parts], kind="stable")
