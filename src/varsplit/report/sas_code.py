"""The same analysis in SAS's PROC MIXED."""

import re
from itertools import product

import numpy as np

from varsplit.analysis.hypotheses import held_covariates
from varsplit.analysis.result import Fit
from varsplit.analysis.trends import DEGREES, polynomial_weights
from varsplit.model.coding import CodedTerm, code_terms
from varsplit.model.formula import RandomSpec, Variable
from varsplit.model.residual import Residual
from varsplit.model.table import UsedTable
from varsplit.report.comparisons import MOST_DEGREES, Comparison
from varsplit.report.export import exported
from varsplit.report.findings import Findings
from varsplit.report.formulas import centres, expression

_TYPES = {"ar1": "ar(1)", "ar1h": "arh(1)", "cs": "cs", "csh": "csh", "toep": "toep", "us": "un"}


def sas_program(analysis: Findings, table: str) -> str:
    export, formula, writer = analysis.export, analysis.fit.structure.formula, _Writer(analysis)
    if any(re.search(r"\b(center|scale|poly|bs)\(", v.expression or "") for v in writer.variables.values()):
        return "/* The SAS data step has no center(), scale(), poly() or bs(). Compute those columns first. */"
    steps = [*writer.statements(analysis.fit), *map(writer.means, analysis.means)]
    steps += [line for each in analysis.comparisons for line in writer.trends(each)]
    steps += ["/* Exponentiate the estimates and limits, for geometric means and ratios. */"] * (
        analysis.scale == "response"
    )
    steps += ["/* The total SD is the root of the sum of the variances. */"] * (analysis.precision is not None)
    refit = writer.statements(analysis.refit) if analysis.refit else []

    labels = [column for column in export.names if export.is_label(column)]
    widths = {c: max(len(label.encode()) for label in export.table[c].cat.categories) + 1 for c in labels}
    inputs = " ".join(f"{name} :${widths[c]}." if c in widths else name for c, name in export.names.items())
    classes = dict.fromkeys([*labels, *(name for spec in formula.random for name in spec.group)])
    classes = dict.fromkeys([*map(writer.rename, classes), *writer.classes])
    lines = [f"/* {line.replace('*/', '* /')} */" for line in export.renamed()]
    lines += ["data study;", f"  infile {_string(table)} dsd firstobs=2 encoding='utf-8';", f"  input {inputs};"]
    lines += [*(f"  {name} = {text};" for text, name in writer.computed.items()), "run;", ""]
    opening = ["proc mixed data=study method=reml cl;", *([f"  class {' '.join(classes)};"] if classes else [])]
    lines += [*opening, *(f"  {step}" for step in steps), "run;"]
    if refit:
        lines += ["", "/* The refit with unequal variances */", *opening, *(f"  {step}" for step in refit), "run;"]
    return "\n".join(lines)


class _Writer:
    """Writes the statements, and collects the columns that the data step must compute for them."""

    def __init__(self, analysis: Findings) -> None:
        self.analysis, self.formula = analysis, analysis.fit.structure.formula
        self.rename, self.computed = analysis.export.names.__getitem__, dict[str, str]()
        assert self.formula.response
        effects = (term for spec in self.formula.random for term in spec.effects)
        self.variables = {
            v.label: v for term in [(self.formula.response,), *self.formula.fixed, *effects] for v in term
        }
        self.centres = centres(analysis.fit.structure.fixed)
        self.is_centred = bool(held_covariates(analysis.fit.structure.fixed))  # SAS tests where the covariates are zero
        self.classes: list[str] = []

    def statements(self, fit: Fit) -> list[str]:
        return [self.model(fit), *map(self.random, self.formula.random), *self.repeated(fit.structure.residual)]

    def repeated(self, residual: Residual) -> list[str]:
        spec, times = residual.spec, residual.times
        if residual.is_simple:
            return []
        self.classes += map(self.rename, (*spec.unit, *spec.by))
        group = f" group={'*'.join(map(self.rename, spec.by))}" if spec.by else ""
        if times is None or spec.kind is None:
            return [f"repeated /{group};"]
        time, step = self.rename(times.name), ""
        if spec.kind != "car1":  # SAS would put the labels in alphabetical order
            levels, is_text = times.levels.tolist(), self.analysis.export.is_label(times.name)
            listing = ", ".join(_string(exported(level)) if is_text else repr(level) for level in levels)
            self.classes.append(step := self._column(f"{'whichc' if is_text else 'whichn'}({time}, {listing})"))
        kind, subject = _TYPES.get(spec.kind, f"sp(pow)({time})"), "*".join(map(self.rename, spec.unit))
        remark = ["/* GROUP= gives each group its own correlation too, where the report has one for all. */"]
        return [*remark * bool(group), f"repeated {step} / subject={subject} type={kind}{group};"]

    def model(self, fit: Fit) -> str:
        assert self.formula.response
        response = self._column(self._text(self.formula.response))
        effects = ["*".join(map(self._fixed, term)) for term in self.formula.fixed if term]
        ddfm = "ddfm=kr" if fit.structure.residual.is_simple else "ddfm=kr(firstorder)"
        options = ["noint"] * (() not in self.formula.fixed) + [ddfm if fit.n_parameters > 1 else "solution"]
        return " ".join(["model", response, "=", *effects, "/", *options]) + ";"

    def random(self, spec: RandomSpec) -> str:
        group = "*".join(map(self.rename, spec.group))
        if spec.effects == ((),):
            return f"random {group};"
        terms = code_terms(spec.effects, UsedTable(self.formula, self.analysis.data))
        effects = " ".join(name for term in terms for name in self._effects(term))
        return f"random {effects} / subject={group} type={'vc' if spec.independent else 'un'};"

    def means(self, factors: tuple[str, ...]) -> str:
        """SAS would hold a column of x² at the mean of the squares, where the report uses the square of the mean."""
        held = {
            self._fixed(self.variables[label]): 0 if self.is_centred else centre[0]
            for label, centre in self.centres.items()
            if self.variables[label].expression
        }
        at = f" at ({' '.join(held)})=({' '.join(f'{value:.12g}' for value in held.values())})" if held else ""
        made = [each for each in self.analysis.comparisons if each.term == factors]
        method = "adjust=tukey adjdfe=row"
        if len(factors) == 1 and made[0].control is not None:
            method = f"diff=control({_string(exported(str(made[0].control)))}) adjust=dunnett adjdfe=row"
        if slices := [f"slice={'*'.join(map(self.rename, each.by))}" for each in made if each.by]:
            method = " ".join(slices)
        return f"lsmeans {'*'.join(map(self.rename, factors))} /{at} cl {method};"

    def trends(self, comparison: Comparison) -> list[str]:
        """The weights follow SAS's order of the levels, which for labels is alphabetical."""
        if not comparison.scores or comparison.by:
            return []
        name, scores = comparison.factors[0], comparison.scores
        levels = sorted(scores, key=lambda x: exported(x) if isinstance(x, str) else x)  # type: ignore[arg-type, return-value]
        return [
            f"estimate '{degree}' {self.rename(name)} {' '.join(f'{weight:.12g}' for weight in weights)};"
            for degree, weights in zip(
                DEGREES[:MOST_DEGREES], polynomial_weights(np.array([scores[x] for x in levels])), strict=False
            )
        ]

    def _effects(self, term: CodedTerm) -> list[str]:
        """A class variable would get a column for its first level too, which the intercept already stands for."""
        choices = [
            [
                f"({self.rename(name)} = {_string(exported(level))})"
                for level in term.factors[name].levels[int(name in term.referenced) :]
            ]
            if name in term.factors
            else [self._text(self.variables[name])]
            for name in term.variables
        ]
        return [self._column(" * ".join(parts)) if parts else "intercept" for parts in product(*choices)]

    def _fixed(self, variable: Variable) -> str:
        shift = f" - ({self.centres[variable.label][0]:.12g})" if variable.label in self.centres else ""
        return self._column(self._text(variable) + shift * self.is_centred)

    def _text(self, variable: Variable) -> str:
        return re.sub(r"\bI\(", "(", expression(self.formula, variable, self.rename))

    def _column(self, text: str) -> str:
        return text if text.isidentifier() else self.computed.setdefault(text, f"_x{len(self.computed) + 1}")


def _string(text: str) -> str:
    """In single quotes, where SAS expands no macro."""
    return "'" + text.replace("'", "''") + "'"
