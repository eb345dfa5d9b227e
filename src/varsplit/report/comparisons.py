"""The questions after the F tests: which means differ, within which levels of another factor, and along what trend."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from varsplit.analysis.result import Fit
from varsplit.analysis.trends import DEGREES
from varsplit.display import Table
from varsplit.errors import DataError, suggest
from varsplit.model.coding import CodedTerm
from varsplit.model.fixed import FixedPart
from varsplit.report.labels import same_label
from varsplit.report.times import positions

MOST_PAIRS = 66  # all those of 12 means
MOST_AGAINST_CONTROL = 300
MOST_DOSES = 12
MOST_DEGREES = 3


@dataclass(frozen=True)
class Comparison:
    """The levels of `factors`, compared within each level of `by`. It follows up the model's `term`."""

    fit: Fit
    term: tuple[str, ...]
    factors: tuple[str, ...]
    by: tuple[str, ...]
    control: object
    scores: dict[object, float] | None
    scale: str

    @property
    def name(self) -> str:
        return ":".join(self.factors) + (f" | {':'.join(self.by)}" if self.by else "")

    @property
    def method(self) -> str:
        return "Tukey" if self.control is None else "Dunnett"

    @cached_property
    def differences(self) -> Table | None:
        """Differences, or ratios after a logarithm. None if there are too many to read."""
        cells = cells_of(self.fit, (*self.factors, *self.by))
        sizes = cells.groupby(list(self.by), observed=True).size().to_numpy() if self.by else np.array([len(cells)])
        count = (sizes * (sizes - 1) // 2 if self.control is None else sizes - 1).sum()
        if not 0 < count <= (MOST_PAIRS if self.control is None else MOST_AGAINST_CONTROL):
            return None
        return self.fit.pairwise(list(self.factors), by=list(self.by) or None, control=self.control, scale=self.scale)

    @cached_property
    def labelled(self) -> pd.DataFrame | None:
        """`differences`, with one name for each row."""
        if (pairs := self.differences) is None:
            return None
        sign, kind = (" / ", "ratio") if self.scale == "response" else (" − ", "difference")
        names = [
            "".join(f"{level}: " for level in place) + f"{as_label(a)}{sign}{as_label(b)}"
            for *place, a, b in pairs.iloc[:, : len(self.by) + 2].itertuples(index=False)
        ]
        return pairs[["estimate", "se", "df", "lower", "upper", "p"]].set_axis(pd.Index(names, name=kind))

    @cached_property
    def slices(self) -> pd.DataFrame | None:
        return self.fit.slices(list(self.factors), by=list(self.by)).dropna() if self.by else None

    @cached_property
    def trends(self) -> pd.DataFrame | None:
        """The linear, quadratic and cubic trends."""
        if not self.scores:
            return None
        table = self.fit.trends(self.factors[0], by=list(self.by) or None, scores=self.scores)
        return table[table.index.get_level_values(-1).isin(DEGREES[:MOST_DEGREES])]


def as_label(level: object) -> str:
    return ", ".join(map(str, level)) if isinstance(level, tuple) else str(level)


def nesting_of(term: CodedTerm, fixed: FixedPart) -> tuple[list[str], list[str]]:
    """A term's own variables, and those that they are nested in: in `a + a:b`, the second term is `b` within `a`."""
    present = [set(other.variables) for other in fixed.terms] + [set()]
    inner = [name for name in term.variables if set(term.variables) - {name} in present] or list(term.variables)
    return inner, [name for name in term.variables if name not in inner]


def find_controls(fixed: FixedPart, labels: Sequence[str], time: str | None) -> dict[str, object]:
    """The control of each factor that has a level with one of these labels. A time has one only if no treatment has."""
    controls: dict[str, object] = {}
    for label in labels:
        alike = [(name, x) for name, f in fixed.factors.items() for x in f.levels if same_label(x, label)]
        found = dict(sorted(alike, key=lambda pair: str(pair[1]) == label))  # the very spelling wins: AA and not aa
        if not found:
            levels = [level for factor in fixed.factors.values() for level in factor.levels]
            raise DataError(
                f"No treatment is labelled `{label}`, so it cannot be the `control=`. {suggest(label, levels)}"
            )
        found = {name: level for name, level in found.items() if name != time} or found
        if twice := [name for name in found if controls.get(name, found[name]) != found[name]]:
            raise DataError(f"`{controls[twice[0]]}` and `{label}` are both in `{twice[0]}`. Give it one `control=`.")
        controls |= found
    return controls


def doses(levels: pd.Index, is_time: bool) -> dict[object, float] | None:
    """The amount that each level stands for, unless the numbers look like codes: 1, 2, 3; V12, V47; 101, 102, 205."""
    if not 3 <= len(levels) <= MOST_DOSES or (amounts := positions(levels)) is None:
        return None
    has_prefix, has_unit = (bool(re.search(pattern, str(levels[0]))) for pattern in (r"^[^\W\d]", r"[^\d.,]$"))
    ordered = np.sort(amounts)
    steps = np.diff(ordered)
    # Doses of 1 and 2 are common enough, but not of 101 and 102.
    are_counted = not has_unit and ((steps == 1).all() or ((steps == 1) & (ordered[:-1] > 10)).any())
    if not is_time and (are_counted or (has_prefix and not has_unit and 0 not in amounts)):
        return None
    return dict(zip(levels.tolist(), amounts.tolist(), strict=True))


def comparisons(
    fit: Fit, terms: Sequence[CodedTerm], p: pd.Series, controls: dict[str, object], time: str | None, scale: str
) -> Iterator[Comparison]:
    """A factor is compared within the levels of any that it is nested in, or is shown to interact with."""
    for term in terms:
        names, (inner, outer) = tuple(term.factors), nesting_of(term, fit.structure.fixed)
        if len(inner) > 1 and not p[term.name] < 0.05:
            if controls.keys().isdisjoint(names) and time not in names:
                yield Comparison(fit, names, names, (), None, None, scale)
            continue
        cells = cells_of(fit, names)
        for name in inner:
            by, levels = tuple(other for other in names if other != name), term.factors[name].levels
            families = len(cells[list(by)].drop_duplicates()) if by else 1
            # Where a factor is nested, its control or some of its doses may be in only one of the outer levels.
            control = controls[name] if name in controls and (cells[name] == controls[name]).sum() == families else None
            scores = doses(levels, name == time) if len(cells) == families * len(levels) else None
            yield Comparison(fit, names, (name,), by, control, scores, scale)
            if len(inner) == 1 and outer and control is None and name in controls:
                yield Comparison(fit, names, (name,), (), controls[name], None, scale)


def cells_of(fit: Fit, factors: Sequence[str]) -> pd.DataFrame:
    """The combinations of these factors that occur."""
    return fit.data[list(factors)].iloc[fit.structure.fixed.rows].drop_duplicates()
