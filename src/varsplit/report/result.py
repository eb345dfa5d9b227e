"""An analysed study, written up as a summary, as JSON or as a report."""

import re
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from varsplit.display import Printable
from varsplit.errors import VarsplitError
from varsplit.phrases import listed
from varsplit.report import code, methods, saving
from varsplit.report.comparisons import Comparison
from varsplit.report.findings import Findings

MOST_SUMMARY_MEANS = 12


class Analysis(Findings, Printable):
    """An analysed study, made by `analyze`. Printing it gives a short summary, and `save` writes the full report.

    Attributes
    ----------
    fit : Fit
        The fitted model, for contrasts, plots and anything else that the report leaves out.
    formula : str
        The model that the roles imply.
    skeleton : Skeleton
        Its strata and their degrees of freedom.
    tests, components : Table
        The F tests, with any covariates at their means, and the variances with their limits.
    means : dict
        The table of means for each tuple of factors.
    comparisons : list
        For each factor, alone or `by` those that it interacts with: its `differences`, `slices` and `trends`, or None.
    precision : Table
        With no treatment, the repeatability and total SDs and CVs. Otherwise None.
    cautions : list of str
        What to look into before trusting the result.
    covariance
        With `time`: the `name` of the covariance used, a `table` of all those fitted, and their `fits`. Its `observed`
        and `fitted` hold the covariances of every two times.
    spread
        If the spread differs among treatments: the refit's `fit`, `tests` and `verdict`. Otherwise None. Where the
        refit withdraws an effect, it `is_used` for all the other results too, unless you gave `formula` or `residual`.
    merged : DataFrame
        Each spelling that was read as another label.
    data : DataFrame
        The cleaned rows that were used. For a file, the index is the row number that a spreadsheet shows.
    dropped : Series
        For each row that was left out, the column in which it has no value.
    """

    @property
    def methods(self) -> str:
        """A paragraph for the methods section of a paper."""
        return methods.paragraph(self)

    def code(self, table: str = "cleaned.csv") -> dict[str, str]:
        """The same analysis in `"varsplit"`, `"R"` and `"SAS"`. The last two read `table`, which `save` writes."""
        return code.programs(self, table)

    def to_dict(self) -> dict[str, Any]:
        """The results as plain Python values, ready for JSON. A value that does not exist is None."""

        def plain(table: pd.DataFrame) -> pd.DataFrame:
            return table.astype(object).where(table.notna() & ~table.isin([np.inf, -np.inf]), None)

        def by_level(table: pd.DataFrame | None) -> dict[str, Any] | None:
            if table is None:
                return None
            names = (":".join(map(str, level)) if isinstance(level, tuple) else str(level) for level in table.index)
            return dict(zip(names, plain(table).to_dict("records"), strict=True))

        return {
            "format": 1,
            "formula": self.formula,
            "residual": self.fit.residual,
            "n_used": self.fit.n_used,
            "n_dropped": len(self.dropped),
            "components": self.components["variance"].to_dict(),
            "intervals": plain(self.components[["lower", "upper"]]).to_dict("index"),
            "tests": plain(self.tests).to_dict("index"),
            "means": {":".join(factors): by_level(table) for factors, table in self.means.items()},
            "back_transformed": self.scale == "response",
            "comparisons": {
                each.name: {
                    "method": each.method,
                    "differences": by_level(each.labelled),
                    "slices": by_level(each.slices),
                    "trends": by_level(each.trends),
                }
                for each in self.comparisons
            },
            "precision": by_level(self.precision),
            "covariance": self.covariance
            and {"chosen": self.covariance.name, "candidates": plain(self.covariance.table).to_dict("index")},
            "unequal_spread": self.spread
            and self.spread.fit
            and {
                "residual": self.spread.fit.residual,
                "tests": plain(self.spread.tests).to_dict("index"),
                "survives": not self.spread.changed,
                "used": self.spread.is_used,
            },
            "notes": [self.layout, *self.changes, *self.model.readings],
            "cautions": self.cautions,
        }

    def save(self, path: str | Path | None = None) -> tuple[Path, Path]:
        """Write the report as one HTML file, and beside it the cleaned table that its R and SAS code reads.

        Returns the two paths. The default, in the current folder, is named after the data and the response, and is
        numbered if a different report has that name. If `path` holds a different report, that one is first moved to a
        folder beside it, with a warning.
        """
        from varsplit.report.page import render

        @cache
        def contents(report: Path) -> dict[Path, bytes]:
            table = saving.table_beside(report)
            for target in (report, table):
                if self.source and target.exists() and self.source.exists() and target.samefile(self.source):
                    raise VarsplitError(
                        f"Saving would write over the data in `{target}`. Give the report another name."
                    )
            return {report: render(self, table.name).encode("utf-8"), table: self.export.csv}

        words = f"{self.source.stem if self.source else 'study'} {self.response} report"
        report = Path(path or "-".join(re.findall(r"\w+", words.lower()))[-120:] + ".html")
        if report.suffix.lower() not in (".html", ".htm"):
            raise VarsplitError(f"The report is a web page, so its name must end in .html, unlike `{report.name}`.")
        report = report if path else saving.first_free(report, contents)
        if kept := saving.write(contents(report)):
            warnings.warn(f"A different report was already at {report}. It has been moved to {kept}.", stacklevel=2)
        return report, saving.table_beside(report)

    def blocks(self) -> list[str | pd.DataFrame]:
        reading = " ".join([self.layout, *self.changes, *self.cleaned.guesses])
        design = f"Analysed as {name}. " if self.model.design and (name := self.model.design.name) else ""
        shown: list[str | pd.DataFrame] = [reading, *self.model.readings]
        shown.append(f"{design}Model: {self.formula}{self.fit.structure.residual.clause}")
        if self.covariance:
            shown += [self.covariance.table, f"{self.covariance.rule} {self.covariance.verdict}"]
        if self.spread and self.spread.changed:
            shown.append(self.spread.verdict)
            shown += [self.spread.tests, "With one variance, the tests are:"] if self.refit else []
        if len(self.tests):
            shown += [self.tests, self.tests.note]
        for names, table in self.means.items():
            if len(table) <= MOST_SUMMARY_MEANS:
                shown.append(table.drop(columns="df"))
            for each in (each for each in self.comparisons if each.term == names):
                shown += _comparison(each)
        shown += [self.components, self.means_note if self.means else "Limits are 95%."]
        if self.precision is not None:
            shown += [self.precision, self.precision.note]
        said = {block for block in shown if isinstance(block, str)}
        return shown + [f"Check: {caution}" for caution in self.cautions if caution not in said]


def _comparison(comparison: Comparison) -> list[str | pd.DataFrame]:
    """What the letters beside the means do not already say."""
    tables = {"F tests": comparison.slices, "Trends": comparison.trends}
    if comparison.control is not None or comparison.scale == "response":
        tables[f"{comparison.method}'s comparisons"] = comparison.labelled
    subject = listed(comparison.factors) + (f" within each {listed(comparison.by)}" if comparison.by else "")
    return [
        block
        for title, table in tables.items()
        if table is not None and len(table) <= MOST_SUMMARY_MEANS
        for block in (f"{title} of {subject}:", table.drop(columns="t", errors="ignore"))
    ]
