"""The analysis in the words of a paper's methods and results sections."""

from importlib.metadata import version
from itertools import permutations

import pandas as pd

from varsplit.analysis.hypotheses import held_covariates
from varsplit.display import figure, number
from varsplit.model.random_terms import RandomTerm
from varsplit.model.structure import Structure
from varsplit.phrases import counted, listed
from varsplit.report.checks import p_relation
from varsplit.report.comparisons import Comparison, as_label, nesting_of
from varsplit.report.covariances import NAMES, NEAR
from varsplit.report.findings import Findings

STRENGTHS = ("strong evidence", "evidence", "no clear evidence")
MOST_IN_BRIEF = 5  # comparisons that a sentence lists


def paragraph(analysis: Findings) -> str:
    """It says only what was done. Randomisation and the checks of assumptions are for the author to describe."""
    structure, options = analysis.fit.structure, analysis.options
    fixed = [
        " within ".join(" × ".join(names) for names in nesting_of(term, structure.fixed) if names)
        for term in structure.fixed.terms
        if term.variables
    ]
    parts = [f"{listed(fixed)} as {'fixed effects' if fixed[1:] else 'a fixed effect'}"] if fixed else []
    random: dict[str, list[str]] = {}
    for term in structure.terms:
        random.setdefault(_effects(term), []).append(_group(term, structure))
    parts += [f"random {effects} for {listed(groups)}" for effects, groups in random.items()]
    terms = ", and ".join(parts) or "one mean"
    is_mixed = analysis.fit.n_parameters > 1
    kind = "a linear mixed model, fitted by restricted maximum likelihood (REML)," if is_mixed else "a linear model"
    sentences = [f"The response, `{analysis.response}`, was analysed by {kind} with {terms}.", *_covariance(analysis)]
    if analysis.model.design and (name := analysis.model.design.name):
        sentences.insert(0, f"The study was analysed as {name}.")
    if "treatment" in options and "unit" in options:
        sentences.append(f"The experimental unit for {listed(options['treatment'])} was the `{options['unit']}`.")
    if len(analysis.data) < len(analysis.cleaned.table):
        sentences.append("The subsamples of a unit were averaged at each time, and each mean is one row of the data.")
    sentences.append(f"The data had {analysis.layout}")
    if dropped := len(analysis.dropped):
        sentences.append(f"The analysis left out {counted(dropped, 'further row')} with a missing value.")
    if fixed:
        ddf = " with Kenward–Roger degrees of freedom" if is_mixed else ""
        place = ", at the means of the covariates" if held_covariates(structure.fixed) else ""
        sentences.append(f"Fixed effects were assessed by type III F tests{ddf}{place}.")
    if analysis.means:
        held = ", with covariates at their means," if structure.fixed.has_covariates else ""
        sentences += _comparisons(analysis, held)
    if analysis.spread and analysis.spread.is_used:
        sentences.append("The variances were allowed to differ after the residuals had shown unequal spread.")
    elif analysis.spread and analysis.spread.fit:
        sentences.append(
            f"Since the residuals' spread was unequal, the tests were repeated with a variance for each level of "
            f"{' × '.join(analysis.spread.factors)}."
        )
    method = "profile-likelihood" if analysis.is_profiled else "Wald"
    sentences.append(f"Variances are given with 95% {method} confidence intervals.")
    sentences.append(f"The calculations used varsplit {version('varsplit')}.")
    return " ".join(sentences).replace("`", "")


def _comparisons(analysis: Findings, held: str) -> list[str]:
    made = analysis.comparisons
    ways = [f"with the control ({', '.join(map(str, analysis.controls.values()))}) by Dunnett's method"] * bool(
        analysis.controls
    )
    if not ways or any(each.control is None and each.differences is not None for each in made):
        ways.append(f"{'otherwise ' * len(ways)}by the Tukey–Kramer method")
    sentences = [f"Estimated marginal means{held} were compared {', and '.join(ways)} at the 5% level."]
    if any(each.by for each in made):
        sentences.append(
            "Factors that were nested or that interacted were compared within each level of the others, with no "
            "adjustment across those levels."
        )
    if doses := list(dict.fromkeys(each.factors[0] for each in made if each.scores)):
        sentences.append(f"Trends in {listed(doses)} were tested by orthogonal polynomial contrasts.")
    if analysis.scale == "response":
        sentences.append("Means were back-transformed to geometric means, and differences to ratios.")
    return sentences


def _covariance(analysis: Findings) -> list[str]:
    residual, choice = analysis.fit.structure.residual, analysis.covariance
    sentences, kind = [], choice.name if choice else residual.spec.kind
    if kind:
        unit = ":".join(choice.candidates.series if choice else residual.spec.unit)
        sentences.append(f"The repeated measurements of each {unit} were modelled by {NAMES[kind]}.")
    if choice and not choice.is_given:
        tested = choice.tested.replace(":", " × ")
        sentences.append(
            f"Of {len(choice.fits)} covariance structures, the one with the lowest BIC was used unless one with "
            f"more parameters came within {NEAR:g} of it and gave a larger p-value for {tested}."
        )
    if residual.spec.by:
        sentences.append(f"Each level of {' × '.join(residual.spec.by)} had its own residual variance.")
    return sentences


def _group(term: RandomTerm, structure: Structure) -> str:
    *outer, inner = term.columns
    if not outer or inner in structure.fixed.factors or any(other.columns == (inner,) for other in structure.terms):
        return " × ".join(term.columns)
    return f"{inner} within {' × '.join(outer)}"


def _effects(term: RandomTerm) -> str:
    slopes = [name for name in term.effect_names if name != "Intercept"]
    kinds = ["intercepts"] * (len(slopes) < term.q) + ([f"slopes on {listed(slopes)}"] if slopes else [])
    return " and ".join(kinds) + (" (correlated)" if term.q > 1 else "")


def findings(analysis: Findings) -> list[str]:
    """The tests, by the strength of their evidence; then the comparisons, and the variances."""
    structure, claims = analysis.fit.structure, dict[str, list[str]]()
    parts = {term.name: nesting_of(term, structure.fixed) for term in structure.fixed.terms}
    held, variables = held_covariates(structure.fixed), {v for term in structure.formula.fixed for v in term}
    # Beside `I(x**2)`, the test of `x` is not a test of whether the response varies with x.
    shared = {a.label for a, b in permutations(variables, 2) if set(a.columns) & set(b.columns)}
    for term, test in analysis.tests.dropna().iterrows():
        strength = STRENGTHS[int(test.p >= 0.01) + int(test.p >= 0.05)]
        inner, outer = parts[term]
        claim = f"{listed(inner)} interact" if inner[1:] else f"`{analysis.response}` varies with {listed(inner)}"
        claim += f" within {listed(outer)}" if outer else ""
        claim = f"`{term}` adds to the other terms in the same column" if term in shared else claim
        claim += f", at the mean of {listed(held[term])}" if term in held else ""
        F = f"F = {test.F:.2f} on {test.num_df:.0f} and {number(round(test.den_df, 2))} df"
        claims.setdefault(strength, []).append(f"that {claim} ({F}, p {p_relation(test.p)})")
    sentences = [f"There is {strength} {'; '.join(claims[strength])}." for strength in STRENGTHS if strength in claims]
    sentences += filter(None, map(_compared, analysis.comparisons))
    if analysis.precision is not None:
        figures = (f"the {name} is {_with_limits(row)}" for name, row in analysis.precision.iterrows())
        sentences.append(f"With 95% intervals, {'; '.join(figures)}.")
    if analysis.spread:  # a conclusion that does not survive must not be read first
        sentences.insert(0 if analysis.spread.changed else len(sentences), analysis.spread.verdict)
    if choice := analysis.covariance:
        sentences.append(choice.verdict)
    if (analysis.tests["p"] >= 0.05).any():
        sentences.append("A lack of clear evidence does not show that an effect is absent: read the intervals.")
    if "share" in analysis.components and analysis.components["share"].count() > 1:
        shares = ", ".join(f"`{name}` {share:.0%}" for name, share in analysis.components["share"].dropna().items())
        sentences.append(f"The {'remaining ' if len(analysis.tests) else ''}variance divides into {shares}.")
    return sentences


def _compared(comparison: Comparison) -> str:
    """Where a factor has an effect, or how each treatment stands to the control."""
    factors = listed(comparison.factors)
    if (slices := comparison.slices) is not None and len(slices):
        places = [as_label(place) for place in slices.index[slices["p"] < 0.05]]
        by = f"`{':'.join(comparison.by)}`"
        if not places:
            return f"No single {by} shows a clear effect of {factors} (p ≥ 0.05 in each)."
        where = "each level" if len(places) == len(slices) else listed(places, MOST_IN_BRIEF)
        return f"Tested within each {by}, {factors} has an effect (p < 0.05) at {where}."
    rows = comparison.labelled
    if rows is None or (comparison.control is None and comparison.scale == "model") or len(rows) > MOST_IN_BRIEF:
        return ""
    shown = "; ".join(f"`{name}` is {_with_limits(row)}" for name, row in rows.dropna().iterrows())
    return f"For {factors}, with {comparison.method}'s 95% intervals, {shown}."


def _with_limits(row: pd.Series) -> str:
    return f"{figure(row['estimate'])} ({figure(row['lower'])} to {figure(row['upper'])})"
