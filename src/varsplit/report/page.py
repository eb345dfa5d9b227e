"""The report: one HTML page that needs no other file, no script and no network."""

import base64
import math
import re
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from varsplit.design import hasse
from varsplit.display import figure, number, p_value
from varsplit.phrases import counted, sentence_html
from varsplit.report import code, covariances, diagram, methods
from varsplit.report.comparisons import as_label
from varsplit.report.figures import figures
from varsplit.report.findings import MOST_MEANS, Findings

MOST_LISTED = 2_000  # dropped rows
MOST_MERGES = 200
MOST_TIMES = 14  # in the table of correlations
MOST_CARRIED_BYTES = 200_000

HEADINGS = {
    "num_df": "df",
    "den_df": "Error df",
    "sd": "SD",
    "se": "SE",
    "se_upper": "SE at the limit",
    "level1": "First",
    "level2": "Second",
    "first_row": "First in row",
    "typed": "As typed",
    "label": "Read as",
    "z": "Residual in SDs",
    "p": "p",
    "t": "t",
    "p_before": "p with one variance",
    "bic": "BIC",
    "above_lowest": "Above the lowest",
    "df": "df",
}
FORMATS: dict[str, Callable[[Any], str]] = {
    "p": p_value,
    "p_before": p_value,
    "bic": "{:,.1f}".format,
    "above_lowest": "{:,.1f}".format,
    "share": "{:.1%}".format,
    "change": lambda change: f"{change:+.0%}" if change else "",
    "False positives": "{:.0%}".format,
    "typed": lambda text: re.sub(r"^\s+|\s+$|\s\s+", lambda spaces: "␣" * len(spaces[0]), text),
    "z": "{:.1f}".format,
    "den_df": lambda df: number(round(df, 3)),
    "df": lambda df: number(round(df, 1)),
}


def render(analysis: Findings, table_name: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("varsplit.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(prose=_prose, counted=counted, grid=_grid)
    fit, csv = analysis.fit, analysis.export.csv
    levels = diagram.levels(fit.structure)
    return environment.get_template("report.html").render(
        analysis=analysis,
        version=version("varsplit"),
        findings=methods.findings(analysis),
        levels=levels,
        counts=diagram.counts(levels, fit.n_used),
        boxes=diagram.boxes(levels, fit.data) if diagram.is_nested(fit.structure) else ([], 0),
        dropped=analysis.dropped.head(MOST_LISTED).groupby(analysis.dropped.head(MOST_LISTED).to_numpy()).groups,
        most_listed=MOST_LISTED,
        most_means=MOST_MEANS,
        most_merges=MOST_MERGES,
        figures=figures(analysis),
        both_ways=_both_ways(analysis),
        diagnosis=fit.diagnose() if fit.n_parameters > 1 else None,
        code=code.programs(analysis, table_name),
        methods=methods.paragraph(analysis),
        correlations=_correlations(analysis.covariance) if analysis.covariance else None,
        meanings=covariances.MEANINGS,
        hasse=_hasse(analysis),
        strata=_strata(analysis.skeleton.anova) if analysis.skeleton else None,
        table_name=table_name,
        table_address="data:text/csv;base64," + base64.b64encode(csv).decode()
        if len(csv) <= MOST_CARRIED_BYTES
        else "",
    )


def _strata(anova: pd.DataFrame) -> pd.DataFrame:
    """The skeleton ANOVA, with each stratum and its number of units written once."""
    table = anova.reset_index()
    names = [f"{name} ({units:,})" for name, units in zip(table["stratum"], table["units"], strict=True)]
    return table[["source", "df"]].set_axis(pd.Index(names, name="stratum").where(~table["stratum"].duplicated(), ""))


def _correlations(choice: covariances.CovarianceChoice) -> pd.DataFrame | None:
    """Observed correlations above the diagonal and fitted ones below it, and then the standard deviations."""
    if len(choice.observed) > MOST_TIMES:
        return None
    observed, fitted = map(covariances.correlations, (choice.observed, choice.fitted))
    table = observed.where(np.triu(np.ones(observed.shape, bool)), fitted).mask(np.eye(len(fitted), dtype=bool))
    table = table.map(lambda r: "" if pd.isna(r) else f"{r:.2f}")
    rows = {"SD observed": choice.observed, "SD fitted": choice.fitted}
    sd = pd.DataFrame({name: map(figure, np.sqrt(np.diag(V))) for name, V in rows.items()}, table.columns)
    return pd.concat([table, sd.T]).rename_axis(table.index.name)


def _hasse(analysis: Findings) -> Markup:
    nodes = analysis.skeleton.hasse if analysis.skeleton else []
    return Markup(hasse.as_svg(nodes) if 2 < len(nodes) <= hasse.MOST_NODES else "")


def _prose(text: str) -> Markup:
    """Escaped text, in which what stands in backticks is set as code and arguments are spelt as options."""
    html = sentence_html(text)
    return Markup(re.sub(r"<code>([a-z_]+)=</code>", lambda name: f"<kbd>--{name[1].replace('_', '-')}</kbd>", html))


def _grid(table: pd.DataFrame) -> dict[str, list]:
    """A table's headings and cells as text, with the index first."""
    formats = dict(FORMATS)
    if "t" in table:  # trends, whose sizes differ by powers of the dose
        formats |= dict.fromkeys(["estimate", "se", "lower", "upper"], "{:.3g}".format) | {"t": "{:.2f}".format}
    elif "se" in table and 1e-6 < (smallest := table["se"][table["se"] > 0].min()) < 1e9:
        # Decimals line up, and stop at the third digit of the smallest standard error.
        decimals = max(0, 2 - math.floor(math.log10(smallest)))
        formats |= dict.fromkeys(["estimate", "se", "se_upper", "lower", "upper"], f"{{:,.{decimals}f}}".format)

    def cell(column: str, value: Any) -> str:
        return "" if pd.isna(value) else formats.get(column, number if isinstance(value, float) else str)(value)

    corner = ", ".join(str(name) for name in table.index.names if name)
    return {
        "headings": [corner, *(HEADINGS.get(name, name[0].upper() + name[1:]) for name in table.columns)],
        "rows": [[as_label(label), *map(cell, table.columns, values)] for label, *values in table.itertuples()],
        "is_text": [True, *(kind.kind not in "iuf" for kind in table.dtypes)],
    }


def _both_ways(analysis: Findings) -> pd.DataFrame | None:
    """Each test as it should be, above the same test with every row as a replicate."""
    if (wrong := analysis.pseudoreplication) is None:
        return None
    rows = {}
    for term in analysis.tests.index:
        rows[f"{term}: this analysis"] = analysis.tests.loc[term].to_dict()
        rate = {"False positives": wrong.false_positives[term]} if wrong.false_positives else {}
        rows[f"{term}: rows as replicates"] = wrong.tests.loc[term].to_dict() | rate
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("test")
