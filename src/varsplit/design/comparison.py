"""The best balanced design for comparing treatments."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from varsplit.arguments import finite, whole
from varsplit.design.allocation import Counts, ForPower, NestedComparison, WithinBudget, search
from varsplit.design.f_power import critical_value, require_alpha, require_power
from varsplit.design.layouts import nested
from varsplit.design.plan import MOST_UNITS, Levels, Plan, amount, plan_of
from varsplit.display import Table
from varsplit.errors import LimitError, VarsplitError
from varsplit.phrases import counted

if TYPE_CHECKING:
    from varsplit.design.study import Study


def plan_comparison(
    variances: Mapping[str, float],
    costs: Mapping[str, float],
    treatments: int = 2,
    difference: float | None = None,
    *,
    budget: float | None = None,
    power: float | None = None,
    alpha: float = 0.05,
    limits: Mapping[str, Any] | None = None,
    top: int = 5,
) -> Plan:
    r"""The most powerful balanced designs for a budget, or the cheapest that reach a power.

    Treatments go at random to the outermost units, n to each. With m subsamples in each unit, a treatment's mean has
    the variance :math:`v = (\tau^2 + \sigma^2 / m) / n`, and likewise for more levels. The power is exactly that of
    the ANOVA F test on t − 1 and t(n − 1) df, with noncentrality :math:`\delta^2 / 2v`. The plan's note says so
    if the default analysis of the best design has less.

    Parameters
    ----------
    variances : dict
        The nominal variance of each level, outermost first.
    costs : dict
        The cost of one unit of each level, not counting the units within it.
    treatments : int
        The number of treatments, t.
    difference : float
        The difference δ to detect between two means. Any other means lie midway, which is the hardest case.
    budget, power : float
        Give one: the most to spend, or the least power to reach.
    alpha : float
        The significance level.
    limits : dict, optional
        For any level, its largest count or a pair (least, most).
    top : int
        How many designs to list.

    Returns
    -------
    Plan
        A DataFrame of designs, best first. It has a count for each level (per treatment for the outermost, and per
        unit above for the others), `cost`, `se` (of a difference between two means) and `power`. A design that is
        only a better one with something taken away, or a cheaper one with something added, is left out.
        See also its `sensitivity`, `layout()` and `study()`.

    Examples
    --------
    >>> plan = plan_comparison({"animal": 4, "assay": 9}, {"animal": 100, "assay": 10}, difference=3, budget=5000)
    >>> plan[["animal", "assay"]].head(2).to_numpy().tolist()
    [[16, 5], [19, 3]]
    """
    levels = Levels.read(variances, costs, limits, reserved=["cost", "se", "power"])
    if levels.most[0] < 2:
        raise VarsplitError(f"A test needs at least 2 of `{levels.names[0]}` for each treatment. Raise that limit.")
    levels.least[0] = max(levels.least[0], 2)
    if difference is None or finite("`difference`", difference) == 0:
        raise VarsplitError(
            "Give `difference`, the gap between two means that the study should detect. It cannot be 0."
        )
    if not 1e-12 < abs(difference) / np.sqrt(levels.variances.sum()) < 1e12:
        raise VarsplitError("`difference` is out of all proportion to the variances. Check that their units agree.")
    comparison = NestedComparison(
        variances=levels.variances.tolist(),
        costs=levels.costs.tolist(),
        least=levels.least.tolist(),
        most=levels.most.tolist(),
        treatments=whole("`treatments`", treatments, 2),
        difference=abs(difference),
        alpha=require_alpha(alpha),
    )
    goal: WithinBudget | ForPower
    if budget is not None and power is None:
        goal = WithinBudget(comparison, levels.read_budget(budget))
    elif power is not None and budget is None:
        goal = ForPower(comparison, require_power(power, alpha))
    else:
        raise VarsplitError(
            "Give either `budget`, for the most powerful design, or `power`, for the cheapest one that reaches it."
        )
    designs, proven = search(goal, whole("`top`", top))
    if not designs:
        raise _impossible(levels, goal)
    rows = [dict(zip(levels.names, map(int, design), strict=True)) | comparison.measures(design) for design in designs]
    return plan_of(rows, _ComparisonPlanner(levels, goal, designs), _note(levels, goal, designs[0], proven))


@dataclass
class _ComparisonPlanner:
    levels: Levels
    goal: WithinBudget | ForPower
    designs: list[Counts]

    @cached_property
    def sensitivity(self) -> Table:
        rows = {}
        for case, levels in self.levels.misjudged():
            comparison = replace(self.goal.comparison, variances=levels.variances.tolist())
            row: dict[str, Any] = {"power": comparison.measures(self.designs[0])["power"]}
            for best in search(replace(self.goal, comparison=comparison), 1)[0]:
                measures = comparison.measures(best)
                row |= {"best_design": _product(best), "best_cost": measures["cost"], "best_power": measures["power"]}
            rows[case] = row
        table = Table(list(rows.values()), list(rows), ["power", "best_design", "best_cost", "best_power"])
        return table.noted(
            f"If a variance is misjudged: the power of {_product(self.designs[0])}, beside the design that would "
            "then have been best" + (" (blank if the limits allow none)." if table.best_cost.isna().any() else ".")
        )

    def layout(self, row: int) -> pd.DataFrame:
        counts = zip(self.levels.names, map(int, self.designs[row]), strict=True)
        return nested(**{self._factor: self.goal.comparison.treatments}, **dict(counts))

    def study(self, row: int) -> "Study":
        comparison = self.goal.comparison
        means = [0, comparison.difference, *[comparison.difference / 2] * (comparison.treatments - 2)]
        return self.levels.study(self.layout(row), self._factor, dict(enumerate(means, start=1)))

    @property
    def _factor(self) -> str:
        name = "treatment"
        while name in self.levels.names:
            name += "_"
        return name


def _reml_power(comparison: NestedComparison, design: Counts) -> float:
    """The power of the default analysis. It has the ANOVA's df, but where a lower level's mean square is the larger,
    REML pools the two, so that its error is the largest of the running averages of the mean squares."""
    t, units = comparison.treatments, comparison.treatments * np.cumprod(design)
    df, rows_in_each = np.diff([t, *units]), units[-1] / units
    expected = np.cumsum((rows_in_each * comparison.variances)[::-1])[::-1][df > 0]
    df = df[df > 0]
    # The first mean square takes evenly spaced quantiles, which leaves little Monte Carlo error.
    squares = np.random.default_rng(0).chisquare(df, (2_000, len(df)))
    squares[:, 0] = special.chdtri(df[0], (np.arange(len(squares)) + 0.5) / len(squares))
    error = (np.cumsum(squares * expected, axis=1) / np.cumsum(df)).max(axis=1) / expected[0]
    noncentrality = min(comparison.difference**2 * units[-1] / t / (2 * expected[0]), 1e7)
    needed = (t - 1) * critical_value(t - 1, df[0], comparison.alpha) * error
    return 1 - float(special.chndtr(needed, t - 1, noncentrality).mean())


def _product(design: Counts) -> str:
    return " × ".join(f"{count:,.0f}" for count in design)


def _in_words(levels: Levels, design: Counts) -> str:
    above = ["treatment", *(f"`{name}`" for name in levels.names[:-1])]
    return ", ".join(f"{n:,.0f} `{name}` per {unit}" for n, name, unit in zip(design, levels.names, above, strict=True))


def _note(levels: Levels, goal: WithinBudget | ForPower, best: Counts, proven: bool) -> str:
    comparison, t = goal.comparison, goal.comparison.treatments
    aim = (
        f"Best for a budget of {amount(goal.budget)}"
        if isinstance(goal, WithinBudget)
        else f"Cheapest for a power of {goal.power:g}"
    )
    anova, reml = comparison.measures(best)["power"], _reml_power(comparison, best)
    differs = (
        f" The default analysis (REML with Kenward–Roger df) has a power of about {reml:.2f} here, not {anova:.2f}, "
        'as it will often estimate a variance at zero. `fit(..., method="moments")` runs the ANOVA\'s test.'
        if abs(anova - reml) >= 0.01
        else ""
    )
    doubt = "" if proven else " So many designs are almost equally good that not all of them were tried."
    return (
        f"{aim}: {_in_words(levels, best)}, with {counted(t, 'treatment')}. The power is exact, for the "
        f"ANOVA F test at α = {comparison.alpha:g} when two means differ by {comparison.difference:g}"
        f"{' and the others lie midway' if t > 2 else ''}. `se` is that of a difference between two means.{differs}"
        + doubt
    )


def _impossible(levels: Levels, goal: WithinBudget | ForPower) -> VarsplitError:
    """The refusal of a goal, which says what is possible."""
    comparison = goal.comparison
    if isinstance(goal, WithinBudget):
        smallest = comparison.measures(comparison.least)
        return VarsplitError(
            f"A budget of {amount(goal.budget)} is too small. The smallest design that gives a test "
            f"({_in_words(levels, comparison.least)}) costs {amount(smallest['cost'])} and has a power of "
            f"{smallest['power']:.3f}."
        )
    if levels.most[0] > MOST_UNITS:
        return LimitError(f"That power would take over {MOST_UNITS:,.0f} units. Check the units of `difference`.")
    reach = comparison.measures([comparison.most[0], *comparison.most_inner])["power"]
    needed = goal.units(comparison.most_inner)
    return VarsplitError(
        f"A power of {goal.power:g} is out of reach within the limits. With {levels.most[0]:,.0f} `{levels.names[0]}` "
        f"per treatment it cannot exceed {reach:.3f}; the target takes at least {needed:,.0f}. Raise that limit, or "
        "settle for less power or a larger difference."
    )
