"""Why a design cannot tell its variances apart, in the words of the user's study."""

import numpy as np

from varsplit.display import weighted_sum
from varsplit.model.arrays import Floats, Mask
from varsplit.model.description import factors_above, group_noun, own_column
from varsplit.model.labels import combine, constant_within
from varsplit.model.random_terms import RandomTerm
from varsplit.model.residual import RESIDUAL
from varsplit.model.structure import Structure
from varsplit.phrases import listed, plural

MOST_NAMED = 4


def explain(structure: Structure, estimable: Floats) -> str:
    """Each row of `estimable` is a combination of components that the design does determine, in echelon form."""
    if structure.n == structure.fixed.p:
        return (
            "The fixed effects use up every row, so nothing is left from which to estimate a variance. "
            "Replicate the treatments, or drop a fixed term."
        )
    used = estimable != 0
    lost = ~used.any(axis=0)
    covariance, mixed = structure.covariance, used.sum(axis=1) > 1
    terms = zip(structure.terms, covariance.slices, strict=True)
    sentences = [_lost(structure, term, lost[at]) for term, at in terms if lost[at].any()]
    if not structure.residual.is_simple and (lost | used[mixed].any(axis=0))[covariance.at_residual].any():
        return " ".join(dict.fromkeys([*sentences, _of_residual(structure, lost, used[mixed].any(axis=0))]))
    if mixed.any():
        sentences += _mixed(structure, estimable[mixed])
    alone = used[~mixed].any(axis=0)
    if alone.any() and mixed.any():
        sentences.append(f"{listed(_chosen(structure, alone))} can still be estimated.")
    return " ".join(dict.fromkeys(sentences))


def _chosen(structure: Structure, mask: Mask) -> list[str]:
    return [name for name, chosen in zip(structure.names, mask, strict=True) if chosen]


def _some(structure: Structure, mask: Mask) -> str:
    return listed(_chosen(structure, mask), most=MOST_NAMED)


def _of_residual(structure: Structure, lost: Mask, tangled: Mask) -> str:
    """Some parameters of a residual structure have no information, or appear only in combinations."""
    covariance, unit, times = structure.covariance, structure.residual.unit, structure.residual.times
    text, own = structure.residual.spec.text, np.arange(len(lost)) >= covariance.at_residual.start
    terms = [term for term, at in zip(structure.terms, covariance.slices, strict=True) if tangled[at].any()]
    if unit is not None and unit.n_groups == structure.n:
        noun = group_noun(unit, structure.groupings, structure.fixed)
        return (
            f"Each of the {unit.n_groups:,} {noun} has one row, so `{text}` has no correlation to estimate. After the "
            "bar, name the unit that was measured repeatedly."
        )
    if (lost_variances := lost & own & covariance.is_variance).any():
        return (
            f"The fixed effects account for every row that bears on {_some(structure, lost_variances)}, "
            f"as when a group has one row, so `{text}` cannot be estimated. Merge that group with another, or use a "
            "structure with one variance."
        )
    if (lost & own).any() and unit is not None and times is not None:
        return (
            f"`{text}` needs {_some(structure, lost & own)}, but no `{unit.group}` has a pair of rows at such times "
            "that the fixed effects leave free. Use a structure with fewer parameters, such as `ar1`."
        )
    apart = f"{_some(structure, tangled)} cannot be told apart"
    typed = listed(map(_typed, terms)) if terms else ""
    if terms and unit is not None:
        return (
            f"`{text}` can already describe the likeness among rows that {typed} would add, so {apart}. Drop the "
            "random term, or keep it beside a correlation that fades, such as `ar1` over three times or more."
        )
    if terms:
        return f"With `{text}`, {apart}. Measure some groups twice, or drop {typed}."
    return (
        f"Once the fixed effects are allowed for, {apart}. `{text}` needs more units than these, or fewer fixed "
        "effects that are constant within them."
    )


def _lost(structure: Structure, term: RandomTerm, lost: Mask) -> str:
    """Some of a random term's parameters have no information at all."""
    if term.n_groups == 1 or (term.effect_names[0] == "Intercept" and lost[0]):
        return _absorbed(structure, term)
    names, one = np.array(term.names), _one(structure, term)
    if not lost[: term.q].any():
        return (
            f"No {one} has rows for both effects in {listed(names[lost], most=MOST_NAMED)}, so nothing shows how they "
            "vary together. Write `||` in place of `|`, which keeps the variances and leaves the covariances out."
        )
    effects, noun = np.array(term.effect_names)[lost[: term.q]], group_noun(term, structure.terms, structure.fixed)
    return (
        f"The fixed effects account for every difference between {noun} in {listed(effects, most=MOST_NAMED)}, as "
        f"when only one {one} has that effect, so {listed(names[lost], most=MOST_NAMED)} cannot be estimated. Sample "
        f"more such {noun}, or drop that effect from the random term."
    )


def _absorbed(structure: Structure, term: RandomTerm) -> str:
    """The fixed effects already account for every difference between this term's groups."""
    fixed, lost = structure.fixed, f"the variance `{term.names[0]}` cannot be estimated"
    noun, one = group_noun(term, structure.terms, fixed), _one(structure, term)
    if term.n_groups == 1:
        return f"All rows come from one {one}, so {lost}. Sample several {noun}, or drop `{_typed(term)}`."
    if set(term.columns) <= set(fixed.factors):
        return (
            f"`{term.group}` is in the model both as a fixed and as a random term, so {lost}. Keep it as fixed if "
            "these levels are the interest, or as random if they are a sample."
        )
    factors = factors_above(term, fixed)
    cells = combine([(fixed.factors[name].codes, len(fixed.factors[name].levels)) for name in factors], structure.n)[1]
    if cells == term.n_groups:
        kind = plural(factors[0], "levels") if len(factors) == 1 else "treatment combinations"
        return (
            f"Each of the {cells:,} {kind} has one {one}, so differences between {noun} cannot be told apart from "
            f"the effect of {listed(factors)}: {lost}, and there is nothing to test that effect against. More rows "
            f"from the same {noun} cannot help; give each level at least two {noun}."
        )
    return (
        f"The fixed effects account for every difference between the {term.n_groups:,} {noun}, so {lost}. "
        f"Sample more {noun}, or drop a fixed term that is constant within them."
    )


def _mixed(structure: Structure, combinations: Floats) -> list[str]:
    """Components that appear only in combinations."""
    intercepts = {term.group: term for term in structure.terms if term.is_intercept}
    sentences = []
    for row in combinations:
        names = _chosen(structure, row != 0)
        terms = sorted((intercepts[name] for name in names if name in intercepts), key=lambda term: len(term.columns))
        is_sum = np.allclose(row[row != 0], 1) and ((combinations[:, row != 0] != 0).sum(axis=0) == 1).all()
        if not is_sum or len(terms) + (RESIDUAL in names) != len(names):
            return [_tangled(structure, combinations)]
        outer, inner = terms[0], terms[-1]
        noun = group_noun(outer, structure.terms, structure.fixed)
        apart = f"the variances {listed(names)} cannot be told apart; only their sum can be estimated"
        if RESIDUAL in names and outer.n_groups == structure.n:
            remedy = f"Measure some {noun} twice, or drop `{_typed(inner)}`."
            sentences.append(f"Each of the {outer.n_groups:,} {noun} has one row, so {apart}. {remedy}")
        elif RESIDUAL not in names and inner.n_groups == outer.n_groups and inner.is_within(outer):
            inners = group_noun(inner, structure.terms, structure.fixed)
            remedy = f"Give some {noun} two {inners}, or drop `{_typed(inner)}`."
            sentences.append(
                f"Each of the {outer.n_groups:,} {noun} has one {_one(structure, inner)}, so {apart}. {remedy}"
            )
        else:
            sentences.append(f"Once the fixed effects are allowed for, {apart}. Add replicates, or drop one of them.")
    return sentences


def _tangled(structure: Structure, combinations: Floats) -> str:
    written = [weighted_sum(row, (f"`{name}`" for name in structure.names), digits=4) for row in combinations]
    tangled = (combinations != 0).any(axis=0)
    terms = [term for term, at in zip(structure.terms, structure.covariance.slices, strict=True) if tangled[at].any()]
    return (
        f"The components {listed(_chosen(structure, tangled))} cannot be told apart. Only these combinations can be "
        f"estimated: {'; '.join(written)}. {_untangling(structure, terms)}"
    )


def _untangling(structure: Structure, terms: list[RandomTerm]) -> str:
    slopes = [term for term in terms if not term.is_intercept]
    for term in slopes:
        if constant_within(term.effects, term.codes, term.n_groups):
            effects = listed((name for name in term.effect_names if name != "Intercept"), most=MOST_NAMED)
            return (
                f"No {_one(structure, term)} has more than one value of {effects}, so none has a slope on it. For a "
                f"variance at each level of a factor, write `(0 + factor || {term.group})` with no other term for "
                f"`{term.group}`."
            )
    remedy = "Measure each group at more values of the slope's variable" if slopes else "Add replicates"
    return f"{remedy}, or drop one of these terms."


def _one(structure: Structure, term: RandomTerm) -> str:
    column = own_column(term, structure.terms, structure.fixed)
    return column.lower() if column and "`" not in plural(column) else f"`{column or term.group}` group"


def _typed(term: RandomTerm) -> str:
    effects = term.effect_names[1:] if term.effect_names[0] == "Intercept" else ("0", *term.effect_names)
    return f"({' + '.join(effects) or 1} | {term.group})"
