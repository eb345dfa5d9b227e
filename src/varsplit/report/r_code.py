"""The same analysis in R. It reproduces the report, or says in a comment where it cannot."""

import re
from collections.abc import Callable

from varsplit.analysis.hypotheses import held_covariates
from varsplit.analysis.nesting import Nesting
from varsplit.analysis.result import Fit
from varsplit.design.questions import literal
from varsplit.model.formula import Variable
from varsplit.report.comparisons import MOST_DEGREES, Comparison
from varsplit.report.export import Export, exported
from varsplit.report.findings import Findings
from varsplit.report.formulas import centres, expression, write
from varsplit.report.nlme_code import NlmeWriter

MOST_KENWARD_ROGER_ROWS = 3_000  # emmeans' own default limit
MOST_ORDERED = 30  # levels that are written out
_VARIANCES = {
    "lme4": 'print(VarCorr(fit), comp = "Variance", digits = 7)',
    "nlme": "print(fit)  # standard deviations, and those of groups or times as multiples of the first",
    "stats": "print(sigma(fit)^2)",
}
_SPELLINGS = {
    r"\*\*": "^",
    r"\bbs\(": "splines::bs(",
    r"=\s*True\b": "=TRUE",
    r"=\s*False\b": "=FALSE",
    r"\bcenter\(": "scale(scale = FALSE, ",
}


def r_program(analysis: Findings, table: str) -> str:
    export, fit, refit = analysis.export, analysis.fit, analysis.refit
    classes = ", ".join(f'"{"factor" if export.is_label(column) else "numeric"}"' for column in export.names)
    lines = ["library(lmerTest)  # Kenward-Roger also needs pbkrtest"] if _package(fit) == "lme4" else []
    lines += ["library(nlme)"] if refit or _package(fit) == "nlme" else []
    lines += ["library(emmeans)"] if fit.structure.fixed.factors else []
    lines += ["", *(f"# {line}" for line in export.renamed())]
    lines += [
        f'd <- read.csv({literal(table)}, encoding = "UTF-8", na.strings = "",',
        f"              colClasses = c({classes}))",
    ]
    lines += _level_orders(analysis)
    if refit or _package(fit) != "lme4":
        lines += ['options(contrasts = c("contr.sum", "contr.poly"))  # for type III tests']
    lines += [*_fit(fit, export, "fit", {}), _VARIANCES[_package(fit)]]
    lines += [*_tests(fit, export, "fit"), *_means(analysis)]
    if refit:
        lines += ["", "# The refit with unequal variances", *_fit(refit, export, "refit", {}), "print(refit)"]
        lines += _tests(refit, export, "refit")
    return "\n".join(lines).lstrip()


def _package(fit: Fit) -> str:
    return "nlme" if not fit.structure.residual.is_simple else "lme4" if fit.structure.terms else "stats"


def _fit(fit: Fit, export: Export, name: str, shifts: dict[str, list[float]]) -> list[str]:
    formula, rename = fit.structure.formula, export.names.__getitem__

    def spell(variable: Variable) -> str:
        text = expression(formula, variable, rename)
        if variable.categorical and not export.is_label(variable.label):
            return f"factor({text})"
        for ours, theirs in _SPELLINGS.items():
            text = re.sub(ours, theirs, text)
        return text

    def shifted(variable: Variable) -> str:
        if variable.label not in shifts:
            return spell(variable)
        return f"scale({spell(variable)}, c({', '.join(f'{x:.12g}' for x in shifts[variable.label])}), FALSE)"

    if _package(fit) == "nlme":
        writer = NlmeWriter(fit, export, spell)
        columns = [] if shifts else [f"d${column} <- {text}" for column, text in writer.columns.items()]
        return [*columns, *writer.call(name, write(formula, (), spell, rename, shifted))]
    # lme4's `||` leaves the columns of one term correlated, as a factor's are. Its `diag()` does not, since version 2.
    is_split = len(fit.structure.terms) > sum(len(s.effects) if s.independent else 1 for s in formula.random)
    model = write(formula, formula.random, spell, rename, shifted, "diag({} | {})" if is_split else "({} || {})")
    if not formula.random:
        return [f"{name} <- lm({model}, data = d)"]
    return [f"{name} <- lmer({model}, data = d,", '            control = lmerControl(optimizer = "bobyqa"))']


def _tests(fit: Fit, export: Export, name: str) -> list[str]:
    structure, lines = fit.structure, []
    if not structure.fixed.term_names:
        return []
    if held_covariates(structure.fixed):
        name = "centred"
        lines += ["# R tests where the covariates are zero, so move zero to their means."]
        lines += _fit(fit, export, name, centres(structure.fixed))
    if structure.fixed.aliased_names:
        lines += [
            "# Some cells are empty or aliased, so programs differ in which hypothesis they test for a term that is",
            "# part of an interaction. Only the tests of the highest interactions are sure to match the report.",
        ]
    if _package(fit) == "nlme":
        lines += [
            "# nlme gives the same estimates, but has no Kenward-Roger method. So its df differ from the report's, and",
            "# in a small study its standard errors and p-values are smaller. Trust the report's.",
        ]
        lines += ["# nlme cannot fit a model with empty cells at all."] * bool(structure.fixed.aliased_names)
        return [*lines, f'print(anova({name}, type = "marginal"))']
    if not structure.terms:
        return [*lines, f'print(drop1({name}, . ~ ., test = "F"))']
    if structure.n <= MOST_KENWARD_ROGER_ROWS:
        return [*lines, f'print(anova({name}, type = 3, ddf = "Kenward-Roger"))']
    lines += ["# Kenward-Roger is too slow in R for this many rows, so the df may differ a little."]
    lines += ['emm_options(lmer.df = "satterthwaite", lmerTest.limit = Inf)'] if structure.fixed.factors else []
    return [*lines, f'print(anova({name}, type = 3, ddf = "Satterthwaite"))']


def _level_orders(analysis: Findings) -> list[str]:
    """R would sort the labels as text, and put 10 before 2."""
    export, lines = analysis.export, []
    doses = {each.factors[0] for each in analysis.comparisons if each.scores}
    for name, labels in analysis.fit.structure.fixed.factors.items():
        levels, column = labels.levels.tolist(), f"d${export.names[name]}"
        if export.is_label(name) and len(levels) <= MOST_ORDERED and (name in doses or levels != sorted(levels)):
            lines.append(f"{column} <- factor({column}, c({', '.join(literal(exported(x)) for x in levels)}))")
    return lines


def _means(analysis: Findings) -> list[str]:
    if analysis.precision is not None:
        return ["# The total SD. lme4 has no interval for it.", "print(sqrt(sum(as.data.frame(VarCorr(fit))$vcov)))"]
    if not analysis.means:
        return []
    fixed, rename = analysis.fit.structure.fixed, analysis.export.names.__getitem__
    nesting = Nesting(fixed)
    # Otherwise emmeans averages a 0/1 covariate as if it were a factor, and takes empty cells for a nesting.
    options = ", cov.keep = character(0)" * fixed.has_covariates
    options += ", nesting = NULL" * bool(fixed.aliased_names and (nesting.controls or not nesting.outer))
    options += ', type = "response"' * (analysis.scale == "response")
    if _package(analysis.fit) == "nlme":
        options += ', data = d, mode = "df.error"' if not analysis.fit.structure.terms else ", data = d"
    lines = [f"grid <- ref_grid(fit{options})"]
    if nesting.outer and not nesting.controls:
        lines += ["print(joint_tests(grid))  # the report's hypotheses, for nested factors"]
    if nesting.controls:
        lines += ["# emmeans needs a column that sets the control apart. Without one, it gives only the cells' means."]
    if nesting.empty_cells():
        lines += ["# With means that cannot be estimated, emmeans' adjusted p-values can differ in the third decimal."]
    if any(each.by for each in analysis.comparisons):
        lines += ["# emmeans' joint tests lack Kenward and Roger's scaling of F, so they match only for balanced data."]
    if any(each.control is not None for each in analysis.comparisons):
        lines += ["# For Dunnett's method emmeans simulates, on whole df, so its p-values and limits differ a little."]
    if any(each.scores for each in analysis.comparisons):
        lines += ["# emmeans scales its trends differently, but t and p are the same."]
    lines += [f"print(emmeans(grid, ~ {':'.join(map(rename, factors))}))" for factors in analysis.means]
    return lines + [line for each in analysis.comparisons for line in _comparison(each, rename)]


def _comparison(each: Comparison, rename: Callable[[str], str]) -> list[str]:
    by = f" | {':'.join(map(rename, each.by))}" if each.by else ""
    lines = [f"means <- emmeans(grid, ~ {':'.join(map(rename, each.factors))}{by})"]
    lines += ["print(test(pairs(means), joint = TRUE))"] if each.by else []
    if each.control is None:
        lines += ["print(pairs(means, infer = TRUE))"]
    else:
        control = f"match({literal(exported(str(each.control)))}, summary(means)${rename(each.factors[0])})"
        lines += [
            f"control <- {control}",
            'print(contrast(means, "trt.vs.ctrl", ref = control, adjust = "mvt", infer = TRUE))',
        ]
    if each.scores:
        scores = ", ".join(f"{score:.12g}" for score in each.scores.values())
        lines += [f'print(contrast(means, "opoly", scores = c({scores}), max.degree = {MOST_DEGREES}), type = "link")']
    return lines
