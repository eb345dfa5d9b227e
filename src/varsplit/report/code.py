"""The same analysis as a program in varsplit, R and SAS. Users' names appear only in strings and comments."""

from typing import Any

from varsplit.analysis.hypotheses import held_covariates
from varsplit.analysis.result import Fit
from varsplit.design.questions import as_call, literal
from varsplit.report.findings import Findings
from varsplit.report.precision import total_sd
from varsplit.report.r_code import r_program
from varsplit.report.sas_code import sas_program


def programs(analysis: Findings, table: str) -> dict[str, str]:
    return {"varsplit": _python(analysis), "R": r_program(analysis, table), "SAS": sas_program(analysis, table)}


def _python(analysis: Findings) -> str:
    data = f"{literal(analysis.source.name)}," if analysis.source else "data,  # your DataFrame"
    lines = ["import varsplit as vs", "", "analysis = vs.analyze(", f"    {data}"]
    lines += [f"    {name}={literal(value)}," for name, value in analysis.options.items()]
    lines += [")", f"fit = {_fit(analysis.fit)}", "print(fit.intervals())" if analysis.is_profiled else "print(fit)"]
    place = 'at="means"' if held_covariates(analysis.fit.structure.fixed) else ""
    lines += [f"print(fit.tests({place}))"] if len(analysis.tests) else []
    if analysis.refit:
        lines += [f"print({_fit(analysis.refit)}.tests({place}))"]
    scale = {"scale": "response"} if analysis.scale == "response" else {}
    lines += [_printed("means", factors, scale) for factors in analysis.means]
    for each in analysis.comparisons:
        by = {"by": each.by} if each.by else {}
        control = {} if each.control is None else {"control": each.control}
        lines += [_printed("slices", each.factors, by)] if by else []
        lines += [_printed("pairwise", each.factors, by | control | scale)]
        lines += [_printed("trends", each.factors, by | {"scores": each.scores})] if each.scores else []
    if analysis.precision is not None:
        lines += [_printed("derived", total_sd(analysis.fit), {})]
    return "\n".join(lines)


def _printed(method: str, subject: object, options: dict[str, Any]) -> str:
    return f"print({as_call(f'fit.{method}', literal(subject), options)})"


def _fit(fit: Fit) -> str:
    residual = "" if fit.structure.residual.is_simple else f", residual={literal(fit.residual)}"
    return f"vs.fit({literal(fit.formula)}, analysis.data{residual})"
