"""Chapter 10: divide a budget between animals and assays."""

import math
from dataclasses import dataclass
from functools import cached_property

from ..design.allocation import Counts, ForPower, NestedComparison, WithinBudget, search
from ..design.plan import MOST_UNITS, amount
from ..errors import VarsplitError
from ..phrases import counted
from .kit import (
    COLORS,
    DASH,
    NO_ANSWER,
    Axis,
    Columns,
    Explorer,
    Frame,
    NumberBox,
    Panel,
    Switch,
    design_tool,
    figure,
    two_variances,
    variance_boxes,
)

MOST_ASSAYS = 1000  # the searches go this far
MOST_ANIMALS = 1_000_000  # that the cheapest design may take for each treatment
MOST_BARS = 30
DESCRIBED = {"best": "The best for the budget", "cheapest": "The cheapest for the power", "shown": "This design"}


def budget(
    assays: int = 2,
    budget: float = 5000,
    assay_cost: float = 10,
    icc: float = 4 / 13,
    difference: float = 3,
    animal_cost: float = 100,
    total: float = 13,
    treatments: int = 2,
    alpha: float = 0.05,
    *,
    power: float = 0.8,
    animal_variance: float | None = None,
    assay_variance: float | None = None,
    describe: str = "best",
) -> Explorer:
    """More animals, or more assays on each?

    The budget buys as many animals as it can. The tool also finds the best design for the budget, and the cheapest for
    a power. It opens on an animal variance of 4 and an assay variance of 9.

    Parameters
    ----------
    assays : int
        The number of assays on each animal.
    budget, assay_cost, animal_cost : float
        The most to spend, and the cost of one assay and of one animal.
    icc : float
        The animals' share of the variance.
    total : float
        The variance of one assay on one animal: the sum of the two components.
    difference : float
        The difference to detect between two means. Any other means lie midway.
    treatments : int
        The number of treatments.
    alpha : float
        The significance level.
    power : float
        The power that the cheapest design must reach.
    animal_variance, assay_variance : float, optional
        The two components, in place of `icc` and `total`.
    describe : str
        The design in the sentence for a grant application: "best", "cheapest" or "shown".
    """
    given = {"animal_variance": animal_variance, "assay_variance": assay_variance}
    icc, total, variances = variance_boxes(icc, total, given, ["Animal variance", "Assay variance"])
    return design_tool(
        name="budget",
        question="More animals, or more assays on each?",
        model=Spending,
        controls=[
            NumberBox("assays", "Assays per animal", assays, (1, MOST_ASSAYS), whole=True),
            NumberBox("budget", "Budget", budget, (1e-6, 1e12)),
            NumberBox("assay_cost", "Cost of an assay", assay_cost, (0, 1e9)),
            NumberBox("icc", "ICC", icc, (0, 1)),
            NumberBox("difference", "Difference to detect", difference, (1e-9, 1e9)),
            NumberBox("animal_cost", "Cost of an animal", animal_cost, (1e-6, 1e9)),
            NumberBox("total", "Total variance", total, (1e-9, 1e12)),
            NumberBox("treatments", "Treatments", treatments, (2, 1000), whole=True),
            NumberBox("alpha", "Significance level", alpha, (1e-9, 0.5)),
            NumberBox("power", "Power wanted", power, (0.1, 0.9999)),
            Switch("describe", "A sentence for a grant application, on", describe, DESCRIBED),
        ],
        groups={
            "Spending": ["budget", "animal_cost", "assay_cost", "assays"],
            "Variation": ["animal_variance", "assay_variance", "total", "icc"],
            "The test": ["difference", "treatments", "alpha", "power"],
        },
        panels=_panels(),
        variances=variances,
    )


@dataclass(frozen=True)
class Spending:
    """One setting of the tool. A design is [animals per treatment, assays per animal], as in `design/allocation.py`."""

    assays: int
    budget: float
    assay_cost: float
    icc: float
    difference: float
    animal_cost: float
    total: float
    treatments: int
    alpha: float
    power: float
    describe: str

    def comparison(self, most_animals: float) -> NestedComparison:
        variances, costs = two_variances(self.icc, self.total), [self.animal_cost, self.assay_cost]
        most = [most_animals, MOST_ASSAYS]
        return NestedComparison(variances, costs, [2, 1], most, self.treatments, self.difference, self.alpha)

    @cached_property
    def goal(self) -> WithinBudget:
        if self.budget > MOST_UNITS * min(self.animal_cost, self.assay_cost or math.inf):
            raise VarsplitError(f"This budget buys over {MOST_UNITS:,.0f} units, which is the limit. Check the costs.")
        return WithinBudget(self.comparison(math.inf), self.budget)

    @cached_property
    def best(self) -> Counts | None:
        return _first(self.goal)

    @cached_property
    def cheapest(self) -> Counts | None:
        return _first(ForPower(self.comparison(MOST_ANIMALS), self.power)) if self.power > self.alpha else None

    def bought(self, assays: float) -> Counts | None:
        """The design that the budget buys with so many assays on each animal, if it allows a test."""
        animals = self.goal.units([assays])
        return [animals, assays] if animals >= 2 else None

    def measure(self, design: Counts | None, name: str) -> float:
        return self.goal.comparison.measures(design)[name] if design else math.nan

    def stops(self) -> dict[str, list[float]]:
        """The sliders follow the reader's units: money goes with the cost of an animal, and differences with the SD."""
        return {
            "assays": self.counts_drawn(),
            "budget": [self.animal_cost * self.treatments * n for n in [5, 7.5, 10, 12.5, 20, 25, 35, 50, 75, 100]],
            "assay_cost": [self.animal_cost * share for share in [0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1]],
            "icc": [0.05, 0.1, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9],
            "difference": [float(f"{step * math.sqrt(self.total / 13):.2g}") for step in [1, 2, 3, 4]],
        }

    def presets(self) -> dict[str, dict[str, float]]:
        best, cheapest = self.best, self.cheapest
        return {
            "Best design": {"assays": int(best[1])} if best else {},
            "Cheapest design": {"assays": int(cheapest[1]), "budget": self.measure(cheapest, "cost")}
            if cheapest
            else {},
            "Costly assays": {"assay_cost": self.animal_cost},
            "Animals differ a lot": {"icc": 0.8},
            "Tight budget": {"budget": self.animal_cost * self.treatments * 5},
        }

    def frame(self) -> Frame:
        here, counts = self.bought(self.assays), self.counts_drawn()
        facts = [NO_ANSWER] * 4
        if here:
            found = self.goal.comparison.measures(here)
            facts = [f"{here[0]:,.0f}", amount(found["cost"]), figure(found["se"]), _power(found["power"])]
        setting = (
            f"budget {amount(self.budget)}, animals at {amount(self.animal_cost)}, assays at "
            f"{amount(self.assay_cost)}, ICC {self.icc:.2g}, difference {self.difference:g}"
        )
        each = counted(self.assays, "assay")
        return Frame(
            tables=self.tables(counts, here),
            facts=dict(zip(["Animals per treatment", "Cost", "SE of a difference", "Power"], facts, strict=True)),
            sentence=self.sentence(here),
            design=f"{here[0]:,.0f} animals × {each}, {setting}" if here else f"{each} each, {setting}",
            code=self.code(),
            ranges={"assays": [0.4, counts[-1] * 1.04]},
            answers={
                "The best for the budget": self.in_words(self.best) if self.best else self.why_no_best(),
                "The cheapest for the power": self.in_words(self.cheapest) if self.cheapest else self.why_no_cheapest(),
            },
            statement=self.statement(here),
        )

    def counts_drawn(self) -> list[float]:
        """Numbers of assays, evenly spaced, that go somewhat past this design, the best and the cheapest."""
        needed = max([self.assays, *[design[1] for design in [self.best, self.cheapest] if design]])
        most = 15 if needed <= 15 else min(25 * math.ceil(needed * 1.1 / 25), MOST_ASSAYS)
        step = math.ceil(most / MOST_BARS)
        return [1, *range(max(step, 2), most + step, step)]

    def tables(self, counts: list[float], here: Counts | None) -> dict[str, Columns]:
        if not self.best:
            return {}
        along = sorted([*counts, self.assays, self.best[1]])
        bars = [design for design in [self.bought(count) for count in counts[int(counts[1] > 2) :]] if design]
        comparison, half = self.goal.comparison, 0.4 * (counts[-1] - counts[-2])
        least = comparison.unit_variance(self.best[1:]) / self.best[0]
        return {
            "curve": {"assays": along, "power": [self.measure(self.bought(count), "power") for count in along]},
            "parts": {
                "left": [m - half for _, m in bars],
                "right": [m + half for _, m in bars],
                "zero": 0,
                "animals": [comparison.variances[0] / n / least for n, _ in bars],
                "whole": [comparison.unit_variance([m]) / n / least for n, m in bars],
            },
            "best": {"assays": self.best[1], "power": self.measure(self.best, "power")},
            "here": {"assays": self.assays, "power": self.measure(here, "power")},
        }

    def sentence(self, here: Counts | None) -> str:
        each = counted(self.assays, "assay")
        if not here or not self.best:
            remedy = "Take fewer assays, or raise" if self.best else "Raise"
            return (
                f"With {each} on each, the budget buys under 2 animals per treatment, too few for a test. {remedy} the "
                f"budget to at least {amount(self.measure([2, self.assays], 'cost'))}."
            )
        power, most = self.measure(here, "power"), self.measure(self.best, "power")
        bought = (
            f"The budget buys {here[0]:,.0f} animals per treatment with {each} each, for a power of {_power(power)}."
        )
        better = f"{self.best[0]:,.0f} animals with {counted(int(self.best[1]), 'assay')} each"
        if here == self.best:
            return f"{bought} No other split does better."
        if most - power < 0.005:
            return f"{bought} That is almost as good as the best split, {better}."
        return f"{bought} The best split, {better}, gives {_power(most)}."

    def in_words(self, design: Counts) -> str:
        limit = " (the most tried)" if design[1] == MOST_ASSAYS else ""
        return (
            f"{design[0]:,.0f} animals per treatment × {counted(int(design[1]), 'assay')}{limit}, costing "
            f"{amount(self.measure(design, 'cost'))}, with a power of {_power(self.measure(design, 'power'))}"
        )

    def why_no_best(self) -> str:
        return f"The budget allows no test. The smallest is {self.in_words([2, 1])}"

    def why_no_cheapest(self) -> str:
        if self.power <= self.alpha:
            return f"Any test has a power of {self.alpha:g}, its level, with no effect at all. Ask for more"
        return f"That takes over {MOST_ANIMALS:,} animals per treatment. Check the units of the difference"

    def statement(self, here: Counts | None) -> str:
        design = {"best": self.best, "cheapest": self.cheapest, "shown": here}[self.describe]
        if not design:
            return "There is no such design with these numbers."
        between, within = self.goal.comparison.variances
        t, n = self.treatments, design[0]
        means = "the two treatment means" if t == 2 else "two treatment means, with the others midway"
        return (
            f"We will randomise {t * n:,.0f} animals to {t:,} treatments ({n:,.0f} per treatment) and take "
            f"{counted(int(design[1]), 'assay')} on each, at a cost of {amount(self.measure(design, 'cost'))}. "
            f"Assuming variances of {between:,.6g} between animals and {within:,.6g} between assays on one animal, the "
            f"ANOVA F test at the {100 * self.alpha:g}% level, with the animal as the experimental unit ({t - 1:,} and "
            f"{t * (n - 1):,.0f} df), has a power of {_power(self.measure(design, 'power'))} to detect a difference of "
            f"{self.difference:,g} between {means}."
        )

    def code(self) -> str:
        between, within = self.goal.comparison.variances
        return (
            "import varsplit as vs\n\n"
            f'vs.plan_comparison(\n    variances={{"animal": {between:.10g}, "assay": {within:.10g}}},\n'
            f'    costs={{"animal": {self.animal_cost:.12g}, "assay": {self.assay_cost:.12g}}},\n'
            f"    treatments={self.treatments}, difference={self.difference:.10g}, alpha={self.alpha:.10g},\n"
            f"    budget={self.budget:.12g},  # or power={self.power:g}, for the cheapest designs\n"
            f'    limits={{"assay": ({self.assays}, {self.assays})}},  # leave this out for the best designs\n)'
        )


def _first(goal: WithinBudget | ForPower) -> Counts | None:
    designs = search(goal, 1)[0]
    return designs[0] if designs else None


def _power(power: float) -> str:
    return "over 0.999" if power > 0.999 else f"{power:.3f}"


def _panels() -> list[Panel]:
    assays = Axis("Assays per animal", 0.4, 15.6, grid=False, follows="assays")
    power = Panel(
        "The power that the budget buys",
        "Power against the number of assays per animal, with this design and the best one marked.",
        assays,
        Axis("Power", 0, 1),
    )
    power.line("pinned_curve", "assays", "power", strokeDash=DASH, strokeWidth=1.5)
    power.points("pinned_here", "assays", "power", size=50)
    power.line("curve", "assays", "power", color=COLORS.treatment)
    power.points("here", "assays", "power", color=COLORS.treatment, size=110, label="This design")
    ring = {"filled": False, "size": 260, "strokeWidth": 2}
    power.points("best", "assays", "power", color=COLORS.subunit, label="The best", **ring)
    parts = Panel(
        "Why: the variance of a mean",
        "Stacked bars. More assays shrink the assay part, but leave money for fewer animals, so the animal part grows.",
        assays,
        Axis("Times the best design's", 0, 4, {0: "0", 1: "1", 2: "2", 3: "3", 4: "4+"}),
    )
    parts.boxes("parts", "left", "right", "zero", "animals", color=COLORS.unit, label="From animals")
    parts.boxes("parts", "left", "right", "animals", "whole", color=COLORS.residual, label="From assays")
    parts.rules("here", x="assays", strokeWidth=1.5)
    return [power, parts]
