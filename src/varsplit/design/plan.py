"""What the two planners share: the levels of a nested study, and the table of designs that they return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from varsplit.arguments import named_numbers, positive, whole
from varsplit.display import Table, as_html, as_text
from varsplit.errors import LimitError, VarsplitError, require_choice
from varsplit.model.formula import quote
from varsplit.phrases import listed

if TYPE_CHECKING:
    from varsplit.design.study import Study

MOST_UNITS = 1e12
# Lets three items at 0.1 fit a budget of 0.3.
ROUNDING = 1 + 1e-14


@dataclass(frozen=True)
class Levels:
    """The levels of a nested study, outermost first, with the least and most units of each in a unit above."""

    names: list[str]
    variances: np.ndarray
    costs: np.ndarray
    least: np.ndarray
    most: np.ndarray

    @classmethod
    def read(cls, variances: Any, costs: Any, limits: Any, reserved: list[str]) -> "Levels":
        """Check a planner's arguments. `reserved` holds the names of its other columns."""
        variance, cost = named_numbers("variances", variances), named_numbers("costs", costs)
        names = list(variance)
        if set(cost) != set(names):
            raise VarsplitError(
                f"`variances` names {listed(names)}, but `costs` names {listed(cost)}. Give both for the same levels."
            )
        if "Residual" in names[:-1]:
            raise VarsplitError("The levels go outermost first, so `Residual` must come last in `variances`.")
        for name in names:
            if name in reserved:
                raise VarsplitError(
                    f"The result has a column of its own called `{name}`. Give that level another name."
                )
            if variance[name] < 0 or cost[name] < 0:
                raise VarsplitError(f"The variance and the cost of `{name}` must not be negative.")
        for what, values in ("variance", variance), ("cost", cost):
            if not any(values.values()):
                raise VarsplitError(f"Every {what} is zero, so there is nothing to plan. Give at least one above zero.")
        least, most = _read_limits(limits, names)
        levels = cls(names, np.array(list(variance.values())), np.array([cost[name] for name in names]), least, most)
        for depth, name in enumerate(names):
            if not levels.costs[depth:].any() and np.isinf(most[depth]):
                raise VarsplitError(
                    f"`{name}` costs nothing, so more is always better. Give it a cost, or a largest count such as "
                    f"`limits={{{name!r}: 10}}`."
                )
        return levels

    def read_budget(self, budget: Any) -> float:
        """Check a budget."""
        if positive("`budget`", budget) > MOST_UNITS * self.costs[self.costs > 0].min():
            raise LimitError(f"This budget buys over {MOST_UNITS:,.0f} units, which is the limit. Check the costs.")
        return float(budget)

    def misjudged(self) -> Iterator[tuple[str, "Levels"]]:
        """The levels with each variance in turn halved and doubled."""
        for depth in np.flatnonzero(self.variances):
            for word, factor in ("halved", 0.5), ("doubled", 2.0):
                variances = self.variances.copy()
                variances[depth] *= factor
                yield f"{self.names[depth]} {word}", replace(self, variances=variances)

    def study(self, layout: pd.DataFrame, fixed: str = "1", means: Any = None) -> "Study":
        """The study of a layout of these levels. The innermost is its residual."""
        from varsplit.design.study import Study

        # A level with one unit inside each of its own is the same level, and only the sum of their variances counts.
        sizes = [*(layout[name].nunique() for name in self.names[:-1]), len(layout)]
        merged = pd.DataFrame({"name": self.names, "variance": self.variances}).groupby(np.array(sizes))
        names = merged["name"].first().tolist()[:-1]
        variances = dict(zip([*names, "Residual"], merged["variance"].sum(), strict=True))
        return Study("~ " + " + ".join([fixed, *(f"(1 | {quote(name)})" for name in names)]), layout, variances, means)


def _read_limits(limits: Any, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    least, most = np.ones(len(names)), np.full(len(names), np.inf)
    if limits is not None and not isinstance(limits, Mapping):
        raise VarsplitError('`limits` must be a dict of largest counts or (least, most) pairs, such as {"assay": 6}.')
    for name, limit in (limits or {}).items():
        require_choice("level", name, names)
        low, high = limit if isinstance(limit, tuple | list) and len(limit) == 2 else (1, limit)
        depth = names.index(name)
        least[depth] = low = whole(f"The least count of `{name}`", low)
        most[depth] = np.inf if high is None else whole(f"The largest count of `{name}`", high, low)
    return least, most


def amount(cost: float) -> str:
    """A cost, in full."""
    return f"{cost:,.12g}"


class Planner(Protocol):
    """What a Plan asks of the planner that made it."""

    @property
    def sensitivity(self) -> Table: ...

    def layout(self, row: int) -> pd.DataFrame: ...

    def study(self, row: int) -> "Study": ...


class Plan(Table):
    """A table of designs, best first. It prints with what is lost if the nominal variances are wrong."""

    _metadata = ["note", "_planner"]  # noqa: RUF012 (pandas declares it so)
    _planner: Planner

    @property
    def sensitivity(self) -> Table:
        """How the first design fares if a variance is half or twice its nominal value, beside the best design then."""
        return self._planner.sensitivity

    def layout(self, row: int = 0) -> pd.DataFrame:
        """The layout of one of the designs, with a row for each observation."""
        return self._planner.layout(self._row(row))

    def study(self, row: int = 0) -> "Study":
        """One of the designs as a `Study`, to diagnose or simulate.

        The innermost level is called `Residual` there. A level with a count of 1 is merged with the one above.
        """
        return self._planner.study(self._row(row))

    def _row(self, row: int) -> int:
        require_choice("row", row, self.index)
        return int(row)

    def _blocks(self) -> list[str | pd.DataFrame]:
        return [self, self.note, self.sensitivity, self.sensitivity.note]

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def plan_of(columns: Any, planner: Planner, note: str) -> Plan:
    """A Plan that can call on its planner."""
    plan = Plan(columns)
    plan.note, plan._planner = note, planner
    return plan
