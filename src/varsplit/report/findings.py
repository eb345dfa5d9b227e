"""What an analysis finds: the fit, its tables and its checks, before any of it is written up."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from varsplit.analysis.nesting import Nesting
from varsplit.analysis.notes import nesting_notes, place_notes
from varsplit.analysis.result import Fit
from varsplit.analysis.scales import scale_note, transformation_for
from varsplit.design.partitions import Factor
from varsplit.design.skeleton import Skeleton
from varsplit.display import Table
from varsplit.errors import LimitError
from varsplit.model.coding import CodedTerm
from varsplit.phrases import counted
from varsplit.report import checks
from varsplit.report.cleaning import Cleaned
from varsplit.report.comparisons import Comparison, cells_of, comparisons, find_controls, nesting_of
from varsplit.report.covariances import CovarianceChoice
from varsplit.report.export import Export
from varsplit.report.lessons import NextStudy, Pseudoreplication, next_study, pseudoreplication
from varsplit.report.precision import precision
from varsplit.report.spread import UnequalSpread, unequal_spread

MOST_MEANS = 300
MOST_PROFILED = 15  # parameters of the covariance; each profile costs some twenty fits


@dataclass
class Model:
    """A fit with its design, and each reading of the labels that a user should check."""

    fit: Fit
    design: Skeleton | None
    readings: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    covariance: CovarianceChoice | None = None
    spread: UnequalSpread | None = None  # if `fit` is its refit

    @property
    def groupings(self) -> list[Factor]:
        """The sites and blocks."""
        return self.design.strata.groupings if self.design and self.design.strata else []


class Findings:
    """The results of a study, each worked out when it is first asked for."""

    def __init__(self, cleaned: Cleaned, model: Model, source: Path | None, options: dict[str, Any]) -> None:
        self.cleaned, self.model, self.source, self.options = cleaned, model, source, options
        self.fit = fit = model.fit
        self.formula, self.data, self.dropped, self.covariance = (
            fit.formula,
            fit.data,
            cleaned.dropped,
            model.covariance,
        )
        assert fit.structure.formula.response is not None
        self.response = fit.structure.formula.response.label
        self.scale = "response" if options.get("log") else "model"
        self.controls = find_controls(fit.structure.fixed, options.get("control", ()), options.get("time"))

    @property
    def merged(self) -> pd.DataFrame:
        """Each spelling that was read as another label: `column`, `typed`, `label`, `rows` and `first_row`."""
        return pd.DataFrame(self.cleaned.merges, columns=["column", "typed", "label", "rows", "first_row"])

    @property
    def is_profiled(self) -> bool:
        """Whether the components' limits come from the profile likelihood."""
        return self.fit.structure.residual.is_simple or self.fit.n_parameters <= MOST_PROFILED

    @cached_property
    def components(self) -> Table:
        """The fit's components, with the `lower` and `upper` limits of each variance."""
        components, structure = self.fit.components, self.fit.structure
        if self.is_profiled:
            intervals = self.fit.intervals()
        else:
            intervals = _on_log_scale(self.fit.intervals("wald"), structure.is_variance)
        table = intervals.join(components.drop(columns="variance")).dropna(axis=1, how="all")
        return Table(table).noted(intervals.note)

    @cached_property
    def tests(self) -> Table:
        """The F test of each fixed term, with any covariates at their means."""
        tests = self.fit.tests(at="means")
        if self.skeleton and (structure := self.fit.structure).groupings:
            cause = "" if structure.residual.is_simple and not structure.has_slopes else "the fitted covariance makes"
            notes = [*place_notes(structure.fixed, centred=True), *self.skeleton.explain_df(tests["den_df"], cause)]
            tests.note = " ".join(["Type III F tests, with Kenward–Roger degrees of freedom.", *notes])
        return tests

    @cached_property
    def skeleton(self) -> Skeleton | None:
        """The strata and their df. A formula with slopes has none, nor has a very large crossed design."""
        try:
            return self.model.design if self.model.design and len(self.model.design.anova) else None
        except LimitError:
            return None

    @cached_property
    def means(self) -> dict[tuple[str, ...], Table]:
        """Means for each factor and interaction that has at most 300, with Tukey's letters if there is no control."""
        tables = {tuple(term.factors): self.fit.means(list(term.factors), scale=self.scale) for term in self._compared}
        for names in (names for names in tables if not self.controls.keys().isdisjoint(names)):
            del tables[names]["letters"]
            tables[names].note = ""
        return tables

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each has `differences`; after an interaction, `slices` too; and for doses or times, `trends`."""
        return list(
            comparisons(self.fit, self._compared, self.tests["p"], self.controls, self.options.get("time"), self.scale)
        )

    @cached_property
    def _compared(self) -> list[CodedTerm]:
        def count(term: CodedTerm) -> int:
            if nesting_of(term, fixed)[1]:
                return len(cells_of(self.fit, list(term.factors)))
            return prod(len(labels.levels) for labels in term.factors.values())

        fixed = self.fit.structure.fixed
        return [term for term in fixed.terms if term.factors and not term.covariates and count(term) <= MOST_MEANS]

    @cached_property
    def means_note(self) -> str:
        """What holds for every table of means."""
        structure = self.fit.structure
        response, nesting = structure.formula.response, Nesting(structure.fixed)
        assert response is not None
        scale = transformation_for(response, self.scale)
        has_letters = any("letters" in table for table in self.means.values())
        sentences = [
            "Limits are 95%.",
            "Means that share a letter do not differ by Tukey's test at 0.05." * has_letters,
            f"{scale.means_note()} Comparisons are their ratios." if scale else scale_note(response),
            *nesting_notes(nesting),
            "A blank row cannot be estimated." * any(table["estimate"].isna().any() for table in self.means.values()),
        ]
        return " ".join(filter(None, sentences))

    @cached_property
    def precision(self) -> Table | None:
        """For a study with no treatment, the repeatability and total SDs and CVs, with their limits."""
        return precision(self.fit, self.components)

    @cached_property
    def cautions(self) -> list[str]:
        """What to look into before trusting the result."""
        return [
            *([self.spread.verdict] if self.spread else []),
            *self.model.cautions,
            *checks.interactions(self.fit, self.tests),
            *self._fit_notes(),
            *self.checks.cautions,
        ]

    def _fit_notes(self) -> list[str]:
        """Those that do not stand elsewhere in the report."""
        components, said = self.fit.components, self.means_note
        if self.covariance and self.covariance.has_idle_intercept and (components["variance"] == 0).sum() == 1:
            said += components.note  # the covariance's verdict explains that zero
        return [note for note in self.fit.notes if note not in said]

    @cached_property
    def checks(self) -> checks.ResidualChecks:
        """Outlying rows and skew in the residuals."""
        return checks.check_residuals(self.fit)

    @cached_property
    def spread(self) -> UnequalSpread | None:
        """If the spread differs among treatments, the refit with a variance for each, and its `verdict`."""
        return self.model.spread or unequal_spread(self.fit, self.tests, self.comparisons, self.checks, self.covariance)

    @property
    def refit(self) -> Fit | None:
        """The fit with a variance for each treatment, where that stands beside the report's own."""
        return self.spread.fit if self.spread and not self.spread.is_used else None

    @cached_property
    def pseudoreplication(self) -> Pseudoreplication | None:
        """What treating every row as a replicate would have claimed; None if every row is one."""
        return pseudoreplication(self.fit, self.tests, self.model.groupings)

    @cached_property
    def next_study(self) -> list[NextStudy]:
        """For each treatment, what more units or more subsamples would do to a standard error."""
        return [] if self.covariance else next_study(self.fit, self.components)

    @cached_property
    def export(self) -> Export:
        """The cleaned table under plain names, which the R and SAS code reads."""
        return Export(self.data)

    @property
    def layout(self) -> str:
        """The study in a sentence. With many strata it only counts them, and the skeleton shows how they lie."""
        structure, design = self.fit.structure, self.model.design
        return design.describe() if design and len(structure.terms) > 2 else structure.describe()

    @property
    def changes(self) -> list[str]:
        """The rows dropped and the labels merged, in brief."""
        sentences = []
        if count := len(self.dropped):
            rows = ", ".join(map(str, self.dropped.index[:8])) + (" and others" if count > 8 else "")
            sentences.append(f"Dropped {counted(count, 'row')} with a missing value: row{'s' * (count > 1)} {rows}.")
        if merges := self.cleaned.merges:
            shown = ", ".join(f"{merge.typed[:40]!r} as {merge.label[:40]!r}" for merge in merges[:4])
            sentences.append(f"Read {shown}{f', and {len(merges) - 4:,} more like these' if merges[4:] else ''}.")
        return sentences


def _on_log_scale(wald: Table, is_variance: np.ndarray) -> Table:
    """Wald limits that keep a variance positive."""
    table = wald.drop(columns="se")
    for limit in "lower", "upper":
        rows = table.index[is_variance & (table["variance"] > 0)]
        table.loc[rows, limit] = (table["variance"] * np.exp(table[limit] / table["variance"] - 1))[rows]
    return Table(table).noted("95% intervals from the standard errors, on the log scale for variances.")
