"""The diagnosis in words. It rests on the rank and the standard errors of the REML information."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from varsplit.display import percent, rough, weighted_sum
from varsplit.information.fisher import replicated
from varsplit.information.precision import Precision, echelon
from varsplit.phrases import listed

# A grade needs every relative standard error to be within its first figure. No study can do that for a variance at or
# near zero, so that one passes if its value plus two standard errors is within the second, as a share of the residual.
GRADES = {"good": (0.25, 0.10), "moderate": (0.50, 0.20)}
NOTABLE_WEIGHT = 0.2  # in a unit eigenvector; a smaller one is not worth naming
MOST_NAMED = 8
NO_OVERLAP, ALL_OVERLAP = (
    0.9,
    1e-4,
)  # past these, the weakest combination's share of its information needs no figure
TWO_DIGITS = 1.005  # the size that a study needs is printed to two digits, so it is found to this factor
LIMITS = "This holds for this model at these nominal values, and rests on large-sample standard errors."


@dataclass(frozen=True)
class Parameter:
    """A parameter of the covariance, and what its standard error should be compared with."""

    name: str
    value: float
    size: float
    """The divisor of its relative standard error: for a variance, its own value."""
    is_variance: bool = False
    residual: float = 0.0
    """For a variance, the value at which it would add as much as the residual does."""
    between: tuple[int, int] | None = None
    """For a covariance, the positions of its two variances."""
    least_size: float = 0.0
    """For a parameter of the mean, the change that moves it by one SD. Its grade uses that if its value is smaller."""


def relative_se(parameters: list[Parameter], se: np.ndarray) -> np.ndarray:
    """Each standard error over its parameter's size; NaN where that is zero."""
    sizes = np.array([parameter.size for parameter in parameters])
    return se / np.where(sizes > 0, sizes, np.nan)


@dataclass(frozen=True)
class DesignVerdict:
    """Judges a design, and says why."""

    parameters: list[Parameter]
    ml: Precision
    reml: Precision
    confounding: str = ""
    """What the study's structure says is confounded. Without it, that is read from the information."""
    remark: str = ""

    @cached_property
    def grade(self) -> str:
        if self.reml.rank < len(self.parameters):
            return "not separable"
        return next((grade for grade in GRADES if (self.reml.se <= self._allowed_se(grade)).all()), "weak")

    def paragraphs(self) -> list[str]:
        """The headline first, then the reasons, the remedy and the limits of the diagnosis."""
        if self.grade == "not separable":
            rank = f"the information has rank {self.reml.rank}, and {len(self.parameters)} is needed"
            parts = [f"Not separable: {rank}.", self.confounding or self._blind_spots(), self._more_cannot_help()]
        else:
            reasons = [*self._small_variances(), self._cause(), self._weakest_combination(), self.remark]
            parts = [self._headline(), " ".join(filter(None, reasons)), f"{self._more_units()} {LIMITS}"]
        return [part for part in parts if part]

    def _allowed_se(self, grade: str) -> np.ndarray:
        relative, negligible = GRADES[grade]
        allowed = np.array([relative * max(p.size, p.least_size) for p in self.parameters])
        for k, parameter in enumerate(self.parameters):
            if parameter.residual:
                allowed[k] = max(allowed[k], (negligible * parameter.residual - parameter.value) / 2)
            elif parameter.between:
                allowed[k] = np.sqrt(allowed[list(parameter.between)].prod())
        # A parameter with no size to compare with is not judged.
        return np.where(allowed > 0, allowed, np.inf)

    @cached_property
    def _worst(self) -> int:
        return int(np.argmax(self.reml.se / self._allowed_se("moderate")))

    @cached_property
    def _relative(self) -> np.ndarray:
        return relative_se(self.parameters, self.reml.se)

    def _names(self, chosen: np.ndarray) -> str:
        names = [parameter.name for parameter, keep in zip(self.parameters, chosen, strict=True) if keep]
        return listed(names, most=MOST_NAMED) if names else ""

    def _headline(self) -> str:
        opening = {
            "good": "Separable, with good precision",
            "moderate": "Separable, with moderate precision",
            "weak": "Separable in principle, but weakly",
        }[self.grade]
        worst, se = self.parameters[self._worst], self.reml.se[self._worst]
        which = f"the limit is set by `{worst.name}`, with" if len(self.parameters) > 1 else f"`{worst.name}` has"
        relative = f" (a relative standard error of {percent(self._relative[self._worst], None)})" if worst.size else ""
        return f"{opening}: {which} a standard error of {rough(se)} on a value of {rough(worst.value)}{relative}."

    def _small_variances(self) -> list[str]:
        sentences = []
        passes = self.reml.se <= self._allowed_se("moderate")
        for p, se, relative, passed in zip(self.parameters, self.reml.se, self._relative, passes, strict=True):
            if not p.residual:
                continue
            bound = p.value + 2 * se
            reach = f"{rough(bound)}, which is {percent(bound / p.residual, None)} of the residual variation"
            if p.value == 0:
                sentences.append(
                    f"`{p.name}` is zero, so it has no relative standard error, and about half of its estimates would "
                    f"be exactly zero. The study could bound it at about {reach}."
                )
            elif passed and relative > GRADES.get(self.grade, GRADES["moderate"])[0]:
                sentences.append(
                    f"`{p.name}` is too small to measure closely (relative standard error {percent(relative, None)}), "
                    f"but the study would show that it is small: at most about {reach}."
                )
        return sentences

    def _cause(self) -> str:
        if self.grade == "good" or len(self.parameters) == 1 or self.remark:
            return ""
        k, name = self._worst, self.parameters[self._worst].name
        inflation = self.reml.se[k] * np.sqrt(self.reml.information[k, k])
        others = self._names(np.arange(len(self.parameters)) != k) if len(self.parameters) == 2 else "the others"
        if inflation**2 > 2:
            return (
                f"Overlap is a main cause: the standard error of `{name}` is {inflation:,.1f} times what it would be "
                f"with {others} known."
            )
        return (
            f"The cause is too little replication more than overlap: knowing {others} would cut the standard error "
            f"of `{name}` by {percent(1 - 1 / inflation, None) if inflation > 1.01 else 'under 1%'}."
        )

    def _weakest_combination(self) -> str:
        if len(self.parameters) < 3:
            return ""
        eigenvalue, direction = self.reml.weakest()
        if eigenvalue > NO_OVERLAP:
            return "No combination of the components overlaps much: their estimates are nearly uncorrelated."
        large = min(NOTABLE_WEIGHT, np.abs(direction).max() / 2)
        up, down = self._names(direction > large), self._names(direction < -large)
        change = f"more {up} with less {down}" if up and down else f"a joint rise in {up or down}"
        kept = percent(eigenvalue, None) if eigenvalue > ALL_OVERLAP else "almost none"
        return (
            f"The weakest combination is {change}, which keeps {kept} of the information it would have with no overlap."
        )

    def _more_units(self) -> str:
        if self.grade == "good":
            return "More of the same units would shrink the standard errors further: four times as many halve them."
        allowed = self._allowed_se("good")

        def enough(copies: float) -> bool:
            larger = self.reml.at(replicated(self.reml.working, self.ml.working, copies), self.ml.working)
            return bool((larger.se <= allowed).all())

        low, high = 1.0, float(np.max(self.reml.se / allowed)) ** 2
        while high > TWO_DIGITS * low:
            middle = np.sqrt(low * high)
            low, high = (low, middle) if enough(middle) else (middle, high)
        times = f"{max(high, 1.1):.1f}" if high < 9.95 else f"{float(f'{high:.2g}'):,.0f}"
        goal = f"every relative standard error within {GRADES['good'][0]:.0%}"
        if any(
            p.residual > 0 and GRADES["good"][0] * p.size < limit
            for p, limit in zip(self.parameters, allowed, strict=True)
        ):
            goal += f", or else the variance bounded at {GRADES['good'][1]:.0%} of the residual"
        return (
            f"More of the same units would help: a study about {times} times the size, with the same fixed effects, "
            f"would reach good precision ({goal})."
        )

    def _blind_spots(self) -> str:
        hidden, absorbed, idle = self.reml.hidden, self.reml.absent, self.ml.absent
        tangled = hidden & ~absorbed
        sentences = []
        if idle.any():
            sentences.append(f"A small change in {self._names(idle)} does not change the distribution of the data.")
        if (absorbed & ~idle).any():
            sentences.append(f"The unknown mean absorbs all the information about {self._names(absorbed & ~idle)}.")
        if tangled.any():
            sentences.append(f"{self._names(tangled)} cannot be told apart.")
        alone = [p.name for p, lost in zip(self.parameters, hidden, strict=True) if not lost]
        if estimable := alone + self._estimable_sums(tangled):
            sentences.append(f"What can be estimated, for small changes from these values: {listed(estimable)}.")
        return " ".join(sentences)

    def _estimable_sums(self, tangled: np.ndarray) -> list[str]:
        """The rows of the reduced echelon form of the information, written as sums of the confounded parameters."""
        scale = self.reml.scale[tangled]
        names = [p.name for p, keep in zip(self.parameters, tangled, strict=True) if keep]
        blind = self.reml.blind[tangled]
        seen = np.eye(len(names)) - blind @ blind.T
        return [weighted_sum(row, names, digits=3) for row in echelon(seen * scale)]

    def _more_cannot_help(self) -> str:
        if self.ml.rank > self.reml.rank:
            advice = (
                "The ML information hides this, because it treats the fixed effects as known. More units help only "
                "if they share their fixed effects with others."
            )
            if self.ml.rank < len(self.parameters):
                advice = "More of the same units cannot remove all of this: the design or the model has to change."
        else:
            advice = "More of the same units cannot help, because copies of a design never raise its rank."
        scope = "at these nominal values and at any others" if self.confounding else "at these nominal values"
        return f"{advice} This holds for this model, {scope}."
