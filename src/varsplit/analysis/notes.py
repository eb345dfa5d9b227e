"""What a reader of a fit should be told, in sentences."""

import numpy as np

from varsplit.analysis.hypotheses import held_covariates, meeting_at_zero
from varsplit.analysis.inference import DDF_NAMES, FTest, Inference
from varsplit.analysis.nesting import Nesting
from varsplit.display import rough
from varsplit.model.correlations import Decay
from varsplit.model.description import group_noun
from varsplit.model.estimate import Estimates
from varsplit.model.fixed import FixedPart
from varsplit.model.formula import quote
from varsplit.model.steps import vanished
from varsplit.model.structure import Structure
from varsplit.model.table import Numbers
from varsplit.phrases import listed


def boundary_notes(estimates: Estimates) -> list[str]:
    """Variances that are zero or negative, and correlations of ±1."""
    structure, notes = estimates.structure, []
    negative: dict[str, str] = {}
    zero: dict[str, str] = {}
    matrices = map(structure.covariance.term_matrices, (estimates.theta[0], estimates.point.theta[0]))
    for term, block, standard in zip(structure.terms, *matrices, strict=True):
        noun, values = group_noun(term, structure.terms, structure.fixed), np.linalg.eigvalsh(standard)
        if block[0, 0] < 0:
            negative[term.group] = noun
        elif not block.any():
            zero |= dict.fromkeys(term.names[: term.q], noun)
        elif term.q > 1 and values[0] <= 1e-12 * values[-1]:
            what = f"a correlation of {np.sign(block[0, 1]):+.0f}" if term.q == 2 else "a singular covariance matrix"
            notes.append(
                f"The effects {listed(term.effect_names)} of `{term.group}` have {what}, which is the edge of what is "
                f"possible. The fit is valid, but these {noun} are too few or too alike to tell the effects apart."
            )
    if negative:
        notes.append(
            f"{_estimates_are(negative, 'negative')} differ less than the other sources of variation alone would make "
            "them. That happens by chance when the true variance is small. REML keeps its estimates at zero or above."
        )
    if zero:
        notes.append(
            f"{_estimates_are(zero, 'exactly zero')} differ no more than the other sources of variation would make "
            "them. The true variance may well be positive, and `intervals()` gives an upper limit. Keep the term if it "
            "is part of the design."
        )
    if (gone := vanished(structure.covariance, estimates.point)[0]).any():
        notes.append(
            f"The estimate of {listed(np.array(structure.names)[gone])} stands for zero, which the search only nears: "
            "the random terms have so many effects that they can account for those rows by themselves. The true "
            "variance may well be positive. More rows in each group would show it."
        )
    return notes


def _estimates_are(nouns: dict[str, str], what: str) -> str:
    subject = f"estimates of {listed(nouns)} are" if len(nouns) > 1 else f"estimate of {listed(nouns)} is"
    return f"The {subject} {what}: the {' and the '.join(dict.fromkeys(nouns.values()))}"


def residual_notes(estimates: Estimates) -> list[str]:
    """What the parameters of a correlated residual mean. They stand in the column of variances, and are not."""
    residual = estimates.structure.residual
    if residual.unit is None or residual.times is None or residual.is_unstructured:
        return []
    pair, time = f"two residuals of one `{residual.unit.group}`", f"`{residual.times.name}`"
    if residual.spec.kind == "toep":
        return [f"`rho[k]` is not a variance, but the correlation of {pair} that are k steps of {time} apart."]
    if not isinstance(decay := residual.correlation, Decay):
        return [f"`rho` is not a variance, but the correlation of any {pair}."]
    if residual.spec.kind != "car1":
        return [f"`phi` is not a variance, but the correlation of {pair} that are one step of {time} apart."]
    typical = estimates.point.theta[0, -1] ** (decay.typical_gap * decay.power)
    return [
        f"`phi` is not a variance, but the correlation of {pair} whose {time} differs by 1. At the median gap, "
        f"{rough(decay.typical_gap)}, the correlation is {rough(typical)}."
    ]


def coding_notes(structure: Structure) -> list[str]:
    """Columns of 1, 2, 3, ... that label whole groups: probably treatment codes, though they are fitted as a slope."""
    notes = []
    bare = {term[0].label for term in structure.formula.fixed if len(term) == 1 and term[0].expression is None}
    for term in structure.fixed.terms:
        variable = term.variables.get(term.name)
        if term.name not in bare or not isinstance(variable, Numbers) or not 3 <= variable.values.max() <= 20:
            continue
        codes = np.unique(variable.values)
        labels_groups = not structure.groupings or any(t.is_intercept and t.contains(term) for t in structure.groupings)
        if labels_groups and np.array_equal(codes, np.arange(1, len(codes) + 1)):
            notes.append(
                f"`{term.name}` holds the numbers 1 to {len(codes)}, and is fitted as a straight line in them. "
                f"If they name groups, write `C({quote(term.name)})`."
            )
    return notes


def aliasing_notes(fixed: FixedPart, nesting: Nesting) -> list[str]:
    """What is left out of the formula's columns, unless nesting accounts for it."""
    if fixed.estimated.all():
        return []
    if empty := nesting.empty_cells():
        return [f"Empty cells, which no row has: {'; '.join(empty)}. Means that need them are not estimable."]
    by_nesting = {
        name for term in fixed.terms if set(term.factors) & set(nesting.outer) for name in term.column_names()
    }
    aliased = [name for name in fixed.aliased_names if name not in by_nesting]
    return [left_out_note(aliased)] if aliased else []


def left_out_note(aliased: list[str]) -> str:
    return f"Aliased with earlier columns, and so left out: {listed(aliased, most=7)}." if aliased else ""


def blank_notes(fixed: FixedPart, nesting: Nesting) -> list[str]:
    return ["A blank row is not estimable.", *aliasing_notes(fixed, nesting)]


def nesting_notes(nesting: Nesting) -> list[str]:
    inside: dict[str, list[str]] = {}
    for name in nesting.factors:
        if outer := [other for other in nesting.outer[name] if isinstance(other, str)]:
            inside.setdefault(listed(outer), []).append(name)
    clauses = [f"{listed(names)} {'are' if names[1:] else 'is'} nested in {outer}" for outer, names in inside.items()]
    clauses += [f"{listed(pair)} cross only among the treatments that are not controls" for pair in nesting.controls]
    notes = [f"As {' and '.join(clauses)}, means average over the combinations that exist."] if clauses else []
    for name, each in nesting.undosed.items():
        notes.append(f"Where `{name}` is always {each.value:g}, means keep that value, and its own mean leaves it out.")
    return notes


def method_note(inference: Inference, fitted_by: str) -> str:
    if len(inference.estimates.structure.names) == 1:
        return "the residual degrees of freedom"
    refit = (
        " from the REML fit, for which the method is derived" if inference.estimates.method != fitted_by == "ml" else ""
    )
    return f"{DDF_NAMES[inference.ddf]} degrees of freedom{refit}"


def place_notes(fixed: FixedPart, centred: bool) -> list[str]:
    """Where the terms that interact with a covariate are tested."""
    if not (held := held_covariates(fixed)):
        return []
    covariates = sorted({name for names in held.values() for name in names})
    subject = f"{listed(held)} {'are' if len(held) > 1 else 'is'} tested where"
    if centred and (fixed_at := meeting_at_zero(fixed)):
        return [f"{subject} {listed(fixed_at)} is 0, since the formula makes the lines meet there."]
    if centred:
        return [f"{subject} {listed(covariates)} {'are at their means' if covariates[1:] else 'is at its mean'}."]
    remedy = '`tests(at="means")` tests in the middle of the data.'
    return [f"{subject} {listed(covariates)} {'are' if covariates[1:] else 'is'} 0, as in R; {remedy}"]


def df_notes(estimates: Estimates, tests: dict[str, FTest]) -> list[str]:
    """Which units the fixed terms are compared with: one sentence for all the terms that share them."""
    sharing: dict[str, list[str]] = {}
    for name, test in tests.items():
        sharing.setdefault(_error_of(estimates, name, test), []).append(name)
    return [f"{listed(names)} {'are' if names[1:] else 'is'} {error}." for error, names in sharing.items()]


def _error_of(estimates: Estimates, name: str, test: FTest) -> str:
    structure = estimates.structure
    if not test.num_df:
        return "aliased with other terms, and cannot be tested"
    fixed_term = next(term for term in structure.fixed.terms if term.name == name)
    units = sorted((term for term in structure.groupings if term.contains(fixed_term)), key=lambda term: term.n_groups)
    if not units:
        within = " within their groups" if structure.groupings else ""
        within += "" if structure.residual.is_simple else f", allowing for `{structure.residual.spec.text}`"
        return f"tested against the variation among the {structure.n:,} rows{within}"
    unit, noun = units[0], group_noun(units[0], structure.groupings, structure.fixed)
    error = f"tested against the variation among the {unit.n_groups:,} {noun}, not the {structure.n:,} rows"
    matrices = dict(zip(structure.terms, structure.covariance.term_matrices(estimates.theta[0]), strict=True))
    if structure.residual.unit is None and not matrices[unit].any() and test.den_df[0] > unit.n_groups:
        return f"{error}; but that variance is estimated at zero, and this method then pools it"
    return error
