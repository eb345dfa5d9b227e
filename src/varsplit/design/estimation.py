"""The best design for estimating the variances themselves (chapter 10)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from varsplit.arguments import whole
from varsplit.design import shapes
from varsplit.design.layouts import nested, require_room
from varsplit.design.mixtures import Aim, Search
from varsplit.design.plan import Levels, Plan, amount, plan_of
from varsplit.design.shapes import Ledger, Shape
from varsplit.display import Table, percent
from varsplit.errors import LimitError, VarsplitError, require_choice
from varsplit.phrases import listed

if TYPE_CHECKING:
    from varsplit.design.study import Study

MOST_LEVELS = 6
LEAST_SHARE = 1e-8  # of the total variance: the information about a smaller one is lost in round-off
NEARLY_AS_GOOD = 0.03  # a standard error that is this much larger matters less than a simple design


def plan_variances(
    variances: Mapping[str, float],
    costs: Mapping[str, float],
    budget: float,
    *,
    focus: str | Sequence[str] | None = None,
    limits: Mapping[str, Any] | None = None,
    top: int = 5,
) -> Plan:
    """The nested designs, balanced or not, that best estimate the variances within a budget.

    The best design has the smallest *largest relative standard error*, from the REML information of a study with one
    unknown mean. A small problem is solved by trying every design. A larger one is searched among designs with one
    or two kinds of outermost unit, which include the balanced and the staggered ones.

    Parameters
    ----------
    variances : dict
        The nominal variance of each level, outermost first. Each must be above zero.
    costs : dict
        The cost of one unit of each level, not counting the units within it.
    budget : float
        The most to spend.
    focus : str or list of str, optional
        The variances that matter. The others then need only be estimable.
    limits : dict, optional
        For any level, its largest count within a unit above, or a pair (least, most).
    top : int
        How many designs to list, each with a different number of outermost units. The best balanced design and the
        staggered one are added if they rank lower.

    Returns
    -------
    Plan
        A DataFrame of designs, best first: `design` in words, its `kind`, the total number of units at each level,
        `cost`, the standard error `se_<level>` of each variance, and the `relative_se` that was minimised.
        See also its `sensitivity`, `layout()` and `study()`.

    Examples
    --------
    >>> plan_variances({"animal": 4, "assay": 9}, {"animal": 100, "assay": 10}, budget=5100).design[0]
    '6 animal × 9 assay + 22 animal × 8 assay'
    """
    levels = Levels.read(variances, costs, limits, reserved=["design", "kind", "cost", "relative_se"])
    names = levels.names
    if len(names) < 2:
        raise VarsplitError("Give two or more levels, outermost first. With one, simply buy as many as you can.")
    if len(names) > MOST_LEVELS:
        raise LimitError(f"There are {len(names)} levels, and the limit is {MOST_LEVELS}. Merge the least important.")
    for name, variance, most in zip(names, levels.variances, levels.most, strict=True):
        if variance < LEAST_SHARE * levels.variances.sum():
            raise VarsplitError(
                f"The variance of `{name}` is zero, or next to it, so it has no relative standard error. "
                "Give the smallest value that would matter to you."
            )
        if most < 2:
            raise VarsplitError(
                f"With only one `{name}`, its variance cannot be estimated. Raise its limit to 2 or more."
            )
    chosen = names if focus is None else list(focus) if isinstance(focus, list | tuple) and focus else [focus]
    for wanted in chosen:
        require_choice("level", wanted, names)
    top = whole("`top`", top)
    aim = Aim(levels, levels.read_budget(budget), [k for k, name in enumerate(names) if name in chosen])
    search = Search(aim)
    ranked = search.ranked()
    if not ranked:
        raise _too_small(aim)
    kinds = [_kind(study, len(names)) for study in ranked]
    # Of the designs with the same number of outermost units, only the best is worth a row.
    sizes = [sum(count for _, count in study) for study in ranked]
    leading = [sizes.index(size) for size in list(dict.fromkeys(sizes))[:top]]
    shown = sorted({*leading, *(kinds.index(kind) for kind in set(kinds) - {"unbalanced"})})
    studies = [ranked[row] for row in shown]
    table = pd.DataFrame([_describe(aim, study) for study in studies])
    return plan_of(table, _VariancePlanner(aim, studies), _note(aim, table, search.exhaustive))


@dataclass
class _VariancePlanner:
    aim: Aim
    studies: list[Shape]

    @cached_property
    def sensitivity(self) -> Table:
        rows = {}
        for case, levels in self.aim.levels.misjudged():
            aim = replace(self.aim, levels=levels)
            planned, rival = _describe(aim, self.studies[0]), _describe(aim, Search(aim).ranked()[0])
            best = min(planned, rival, key=lambda row: row["relative_se"])
            rows[case] = [planned["relative_se"], best["relative_se"], best["design"]]
        table = Table(list(rows.values()), list(rows), ["relative_se", "best_relative_se", "best_design"])
        return table.noted(
            "If a variance is misjudged: the relative standard error of the first design, beside that of the design "
            "that would then have been best."
        )

    def layout(self, row: int) -> pd.DataFrame:
        names = self.aim.levels.names
        require_room(_describe(self.aim, self.studies[row])[names[-1]])
        (units,), *inner = shapes.counts_by_level(self.studies[row])
        return nested(**{names[0]: units}, **dict(zip(names[1:], inner, strict=True)))

    def study(self, row: int) -> "Study":
        return self.aim.levels.study(self.layout(row))


def _kind(study: Shape, k: int) -> str:
    if shapes.is_balanced(study):
        return "balanced"
    return "staggered" if len(study) == 1 and study[0][0] == shapes.staggered(k - 1) else "unbalanced"


def _describe(aim: Aim, study: Shape) -> dict[str, Any]:
    """A study's row in the plan."""
    levels, ledger = aim.levels, Ledger(aim.levels)
    entry = ledger.of_contents(study)
    totals, relative = entry[: ledger.k], ledger.relative_se(entry[None, :])[0]
    return {
        "design": shapes.in_words(study, levels.names),
        "kind": _kind(study, ledger.k),
        **{name: int(total) for name, total in zip(levels.names, totals, strict=True)},
        "cost": totals @ levels.costs,
        **{f"se_{name}": se for name, se in zip(levels.names, relative * levels.variances, strict=True)},
        "relative_se": relative[aim.focus].max(),
    }


def _note(aim: Aim, table: pd.DataFrame, exhaustive: bool) -> str:
    names = [aim.levels.names[k] for k in aim.focus]
    criterion = "the largest relative standard error among" if len(names) > 1 else "the relative standard error of"
    sentences = [
        f"{'Best' if exhaustive else 'Best found'} for a budget of {amount(aim.budget)}: {table.design[0]}.",
        f"`relative_se` is {criterion} {listed(names)}, by REML. The counts are totals for the whole study.",
    ]
    if table.kind[0] != "balanced" and len(even := table.relative_se[table.kind == "balanced"]):
        loss = even.iloc[0] / table.relative_se[0] - 1
        advice = "; that is simpler to run, and nearly as good" if loss < NEARLY_AS_GOOD else ""
        sentences.append(f"The best balanced design has a `relative_se` {percent(loss, None)} larger{advice}.")
    return " ".join(sentences)


def _too_small(aim: Aim) -> VarsplitError:
    """The refusal of a budget. Each level needs one unit more than the level above, to have a degree of freedom."""
    totals, above = [], 1.0
    for least in aim.levels.least:
        totals.append(above := max(above * least, above + 1))
    needs = ", ".join(f"{total:,.0f} `{name}`" for total, name in zip(totals, aim.levels.names, strict=True))
    return VarsplitError(
        f"A budget of {amount(aim.budget)} is too small. The smallest design that separates the variances has "
        f"{needs} in all, and costs {amount(np.array(totals) @ aim.levels.costs)}."
    )
