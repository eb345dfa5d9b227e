"""`vs.analyze`: read a study, work out its model, and fit it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from varsplit.analysis.fitting import fit as fit_model
from varsplit.analysis.scales import Transformation
from varsplit.design.occasions import one_row_at_each_time
from varsplit.design.partitions import Partitions, joined
from varsplit.design.questions import AmbiguousDesign, as_call, literal
from varsplit.design.roles import Names, Roles, names_in
from varsplit.design.skeleton import Skeleton, derive
from varsplit.errors import FormulaError, VarsplitError, require_choice
from varsplit.model.formula import EXAMPLE, ParsedFormula, parse
from varsplit.model.residual_formula import parse_residual
from varsplit.report.checks import require_positive
from varsplit.report.cleaning import Cleaned, Wide, clean
from varsplit.report.covariances import Candidates, CovarianceChoice
from varsplit.report.findings import Model
from varsplit.report.numbers import looks_like_numbers
from varsplit.report.result import Analysis
from varsplit.report.sheets import read_sheet
from varsplit.report.slips import refuse_misspelt_treatment
from varsplit.report.spread import with_variances_by
from varsplit.report.times import in_order

Data: TypeAlias = str | Path | pd.DataFrame


def analyze(
    data: Data,
    response: Names = None,
    treatment: Names = None,
    unit: Names = None,
    *,
    subsample: Names = None,
    block: Names = None,
    within: Names = None,
    time: str | None = None,
    site: Names = None,
    strata: str | None = None,
    covariate: Names = None,
    control: Names = None,
    log: bool = False,
    labels_restart: bool = False,
    formula: str | None = None,
    residual: str | None = None,
    wide: Names = None,
    across: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    missing: Names = None,
    letter_case: str | None = None,
    encoding: str | None = None,
) -> Analysis:
    """Analyse a study, given the part that each column played in it. `varsplit analyze` takes the same options.

    The model is fitted by REML, and treatments are tested with Kenward–Roger degrees of freedom. Names of columns
    match whatever their letter case and spacing. Where a role can have several columns, give a list. Where the roles
    fit two layouts with different tests, it stops, and gives the call for each.

    Parameters
    ----------
    data
        A DataFrame, or the path of a CSV, TSV, Excel or OpenDocument file, with one row for each measurement. The
        limits are 5 million rows, and 500 MB of text or a workbook of 100 MB.
    response
        The measurement.
    treatment
        What each unit received. It is always read as categories; several treatments make a factorial. With none,
        the study is one of variance components.
    unit
        What received the treatment. A label that appears under several treatments or blocks names several units.
        With blocks it may be left out, if each treatment went to one unit in each block. With neither, each row is
        a unit.
    subsample
        Levels between the unit and the rows, outermost first, such as the leaves of a plant.
    block
        Groups of similar units, fitted as random. Several kinds of block are crossed, as in a Latin square.
        If a block has several units of each treatment, the treatments' effects may differ between blocks.
    within
        A treatment that was allotted at random inside each unit, such as the subplot factor of a split plot. The unit
        has one part for each level, and any subsamples lie inside those parts.
    time
        When each unit was measured again, as numbers, dates, or labels such as `Week 2`. It is crossed with the
        treatments. Subsamples at one time are averaged. Several covariances are fitted to a unit's measurements. The
        lowest BIC wins, unless one with more parameters comes within 6 of it and gives treatment × time a larger
        p-value.
    site
        A place, year, laboratory or run in which the whole experiment was repeated. All blocks and units lie inside
        it, and treatments are tested against how their effects vary between sites.
    strata
        In place of `block`, `unit` and `within`, all the blocks and units as one expression: `/` nests, `*` crosses,
        and a treatment stands for the plots that it was applied to. A split-split plot is `"rep/nitro/management"`,
        and a strip plot `"rep/(gen*nitro)"`. `Residual` stands for the rows.
    covariate
        Numbers to adjust for, each with one slope.
    control
        The label of a treatment. The others are compared with that one alone, by Dunnett's method. In a factorial,
        each treatment column may have one.
    log
        Analyse the response's logarithm. Means are then geometric means, and comparisons are ratios. With `formula`,
        write the `log()` there too.
    labels_restart
        Confirms that a unit label which appears under several treatments or blocks names several units, where the
        pattern could also be a slip or a split plot.
    formula
        A formula for `varsplit.fit`, in place of all the roles.
    residual
        With `time`, the covariance to use in place of that choice: `"cs"`, `"ar1"`, `"ar1+intercept"`, `"car1"`,
        `"car1+intercept"`, `"csh"`, `"ar1h"`, `"slopes"` or `"us"`. `"by(Diet)"` gives each diet its own variance,
        with or without `time`. Without `time`, it can be any residual of `varsplit.fit`.
    wide
        For a sheet with a column for each subsample or occasion, those columns. `response` is then your name for
        what they hold.
    across
        Your name for what the `wide` columns are, such as `"Week"`, so that it can be given a role. With no role,
        they are subsamples.
    sheet
        A workbook's sheet, by name or by number from 1. The default is the one that has the columns.
    decimal
        `"point"` or `"comma"`, for numbers such as 1,234 that could be read either way.
    missing
        Codes for a missing value, such as `"-999"`, besides an empty cell, `NA`, `n/a`, `.` and the like.
    letter_case
        `"keep"` or `"merge"` labels that differ only in letter case or in a hyphen before a number. By default they
        are merged, unless each spelling has units of its own or they look like the genotypes AA, Aa and aa.
    encoding
        For a text file that is neither Unicode nor Windows-1252, such as `"cp1251"` or `"shift_jis"`.

    Returns
    -------
    Analysis
        Print it for a summary, or call its `save` for the full report.

    Raises
    ------
    VarsplitError
        If the file is wrong or ambiguous (the message names the row and column), or the design allows no valid test.

    Examples
    --------
    >>> import varsplit as vs
    >>> path = vs.datasets.path("fish_messy")
    >>> vs.analyze(path, response="Weight (g)", treatment="Diet", unit="Tank").formula
    '`Weight (g)` ~ C(Diet) + (1 | Diet:Tank)'
    """
    if not isinstance(data, str | Path | pd.DataFrame):
        raise VarsplitError(f"The data come first, as a file's path or a DataFrame, not a {type(data).__name__}.")
    several = {"treatment": treatment, "site": site, "block": block, "within": within, "subsample": subsample}
    roles = Roles.of(response, unit, time, strata, labels_restart, covariate=covariate, **several)
    finding: dict[str, Any] = {"sheet": sheet, "encoding": encoding}
    reading: dict[str, Any] = {"decimal": decimal, "missing": names_in(missing), "letter_case": letter_case}
    others = {
        "formula": formula,
        "residual": residual,
        "control": names_in(control),
        "log": bool(log),
        "wide": names_in(wide),
        "across": across,
        **finding,
        **reading,
    }
    others = {name: value for name, value in others.items() if value}
    source = None if isinstance(data, pd.DataFrame) else Path(data)
    if formula is not None:
        if roles.options or wide or across:
            raise VarsplitError("A formula gives every column its role. Give either `formula=` or the roles, not both.")
        if log and not _is_logarithm(parse(formula)):
            raise VarsplitError(
                "With a formula, write the logarithm in it, as in `log(y) ~`, and keep `log=` for ratios."
            )
        return Analysis(*_by_formula(data, parse(formula), residual, finding, reading), source, others)
    if not roles.response:
        raise VarsplitError("Name the column of measurements with `response=`, or give a whole `formula=`.")
    roles, stack = replace(roles, log=bool(log)), _wide(roles, names_in(wide), across)
    try:
        analysis = Analysis(*_by_roles(data, roles, stack, residual, finding, reading), source, roles.options | others)
    except AmbiguousDesign as question:
        readings = [(condition, options | others) for condition, options in question.readings]
        named = literal(str(source)) if source else "data"
        raise AmbiguousDesign(question.problem, readings, lambda given: as_call("vs.analyze", named, given)) from None
    return analysis if residual else _allowing_for_spread(analysis)


def _allowing_for_spread(analysis: Analysis) -> Analysis:
    """An effect that rests on equal variances, which the residuals contradict, must not be reported."""
    spread = analysis.spread
    if not (spread and spread.fit and spread.withdraws_an_effect):
        return analysis
    model = replace(analysis.model, fit=spread.fit, spread=replace(spread, is_used=True))
    return Analysis(analysis.cleaned, model, analysis.source, analysis.options)


def _is_logarithm(formula: ParsedFormula) -> bool:
    return bool(formula.response and (scale := Transformation.of(formula.response)) and scale.is_log)


def _wide(roles: Roles, columns: tuple[str, ...], across: str | None) -> Wide | None:
    if not columns and not across:
        return None
    if len(set(columns)) < max(2, len(columns)) or set(columns) & {*roles.columns, across}:
        raise VarsplitError("List two or more columns in `wide=`, each once, and give them no other role.")
    assert roles.response
    return Wide(columns, roles.response, across or "Sheet column", "Sheet row")


def _by_roles(
    data: Data, roles: Roles, wide: Wide | None, residual: str | None, finding: dict[str, Any], reading: dict[str, Any]
) -> tuple[Cleaned, Model]:
    numbers, labels = roles.numbers, roles.labels
    if wide:
        numbers = (*wide.columns, *roles.covariate)
        labels = tuple(name for name in labels if name not in (wide.across, wide.record))
        if not (roles.unit or roles.block or roles.site or roles.strata):
            roles = replace(roles, unit=wide.record)
    cleaned = clean(read_sheet(data, [*numbers, *labels], **finding), numbers, roles.factors, wide=wide, **reading)
    typed = cleaned.table.drop_duplicates(wide.record) if wide else cleaned.table  # one slip is then one row again
    for name in (name for name in roles.treatments if name in labels):
        refuse_misspelt_treatment(typed, name, roles.unit if roles.unit in labels else None)
    table = cleaned.table
    if roles.log:
        require_positive(table[roles.response])
    if roles.time:
        return cleaned, _in_time(roles, table, roles.time not in labels or _is_ordered(data, roles.time), residual)
    # The cells of one row of a wide sheet come from one individual, unless they were said to be different units.
    shares_rows = wide and wide.across not in roles.treatment
    design = derive(roles, table, [(wide.record,)] if wide and shares_rows else [])
    return cleaned, Model(fit_model(design.formula, table, residual=residual), design, design.readings, design.cautions)


def _in_time(roles: Roles, rows: pd.DataFrame, is_ordered: bool, wanted: str | None) -> Model:
    roles, table = one_row_at_each_time(roles, rows)
    assert roles.time
    series = tuple(name for name in roles.labels if name != roles.time)
    design = derive(roles, in_order(table, roles.time, series, is_ordered))
    assert design.strata
    by = parse_residual(wanted).by if wanted and re.fullmatch(r"by\([^*]*\)", wanted) else ()
    for name in by:
        require_choice("treatment or time", name, (*roles.treatments, roles.time))
    choice = CovarianceChoice(Candidates(design, design.strata), None if by else wanted)
    averaged = (
        f"The {len(rows):,} rows were averaged, to one for each `{':'.join(choice.candidates.series)}` at each "
        f"`{roles.time}`. All that follows is about those {len(table):,} means."
    )
    readings = [*[averaged] * (len(table) < len(rows)), *design.readings, choice.reading]
    return Model(with_variances_by(choice.fit, by) if by else choice.fit, design, readings, design.cautions, choice)


def _is_ordered(data: Data, name: str) -> bool:
    """Whether a DataFrame's categories state an order. Those that are merely sorted do not."""
    kind = data[name].dtype if isinstance(data, pd.DataFrame) and name in data else None
    return isinstance(kind, pd.CategoricalDtype) and bool(kind.ordered or not kind.categories.is_monotonic_increasing)


def _by_formula(
    data: Data, formula: ParsedFormula, residual: str | None, finding: dict[str, Any], reading: dict[str, Any]
) -> tuple[Cleaned, Model]:
    spec = parse_residual(residual)
    found = read_sheet(data, joined(formula.columns, spec.columns), **finding)
    numbers = joined(_numeric_columns(formula, found.cells), [spec.time] if spec.time and spec.kind == "car1" else [])
    cleaned = clean(found, numbers, {v.label for term in formula.fixed for v in term}, **reading)
    table = cleaned.table
    if spec.time and spec.time not in numbers and spec.kind in ("ar1", "ar1h", "toep"):
        table = in_order(table, spec.time, spec.unit, _is_ordered(data, spec.time))
    design = None if spec.kind else _skeleton(formula, numbers, table)
    return cleaned, Model(fit_model(formula.text, table, residual=residual), design, _slopes(formula, numbers))


def _skeleton(formula: ParsedFormula, numbers: Sequence[str], table: pd.DataFrame) -> Skeleton | None:
    """A formula has a skeleton ANOVA if it holds only factors, plain covariates and random intercepts."""
    terms = [tuple(v.label for v in term) for term in formula.fixed if term]
    covariates = [term[0] for term in terms if len(term) == 1 and term[0] in numbers]
    factors = [term for term in terms if all(name in table and name not in numbers for name in term)]
    if len(covariates) + len(factors) < len(terms) or any(spec.effects != ((),) for spec in formula.random):
        return None
    return Skeleton(formula.text, Partitions(table), factors, [spec.group for spec in formula.random], covariates)


def _numeric_columns(formula: ParsedFormula, cells: pd.DataFrame) -> list[str]:
    """The response, whatever is transformed, and the bare predictors that hold numbers."""
    if formula.response is None:
        raise FormulaError(f"The formula {formula.text!r} has no response. Name it before the `~`, as in {EXAMPLE}.")
    numbers = list(formula.response.columns)
    for term in (*formula.fixed, *(effect for spec in formula.random for effect in spec.effects)):
        for variable in term:
            if variable.expression or (not variable.categorical and looks_like_numbers(cells[variable.label])):
                numbers += variable.columns
    return list(dict.fromkeys(numbers))


def _slopes(formula: ParsedFormula, numbers: Sequence[str]) -> list[str]:
    bare = {v.label: None for term in formula.fixed for v in term if v.label in numbers and not v.categorical}
    return [f"`{name}` holds numbers, so it has a slope. If they name groups, put it in `C()`." for name in bare]
