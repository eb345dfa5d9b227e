"""Where the spread differs among treatments, refit with a variance for each, and see whether the tests change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from varsplit.analysis.fitting import fit as fit_model
from varsplit.analysis.result import Fit
from varsplit.display import Table
from varsplit.errors import LimitError, VarsplitError
from varsplit.model.arrays import Floats
from varsplit.model.formula import quote
from varsplit.phrases import listed
from varsplit.report.checks import FALSE_ALARMS, ResidualChecks, p_relation
from varsplit.report.comparisons import Comparison
from varsplit.report.covariances import CovarianceChoice

LEAST_RATIO = 2  # of two variances; a smaller one hardly moves a test, however sure we are of it
MOST_VARIANCES = 60
MOST_NAMED = 4


@dataclass(frozen=True)
class UnequalSpread:
    """`fit` has a residual variance for each combination of `factors`. It is None if that model cannot be fitted."""

    factors: list[str]
    finding: str
    fit: Fit | None
    before: pd.DataFrame
    comparisons: Sequence[Comparison]  # with one variance
    is_in_time: bool  # whether the covariance was chosen, and not written
    is_used: bool = False  # whether the whole report rests on the refit

    @cached_property
    def tests(self) -> Table:
        """The refit's F tests, beside the p-values that one variance gave."""
        assert self.fit
        return Table(self.fit.tests(at="means").assign(p_before=self.before["p"]))

    @property
    def changed(self) -> list[str]:
        """The terms whose p-value has crossed 0.05."""
        return _crossed(self.tests["p_before"], self.tests["p"]) if self.fit else []

    @property
    def withdraws_an_effect(self) -> bool:
        """Whether an effect that one variance showed is gone."""
        return any(self.tests.loc[term, "p"] >= 0.05 for term in self.changed)

    @cached_property
    def verdict(self) -> str:
        if self.fit is None:
            return f"{self.finding} A model with a variance for each could not be fitted, so treat the tests with care."
        refit, tests = f"a refit with a variance for each {listed(self.factors)}", self.tests
        option = _by(self.factors) if self.is_in_time else self.fit.residual
        remedy = f'The tables keep to one variance. To base them on the refit, give `residual=` "{option}".'
        if self.changed:
            changes = "; ".join(_change(term, *tests.loc[term, ["p_before", "p"]]) for term in self.changed)
            used = "The tests, means and variances here are the refit's." if self.is_used else remedy
            return f"{self.finding} The conclusion from one variance does not survive {refit}: {changes}. {used}"
        p = f" (p {p_relation(tests['p'].iloc[0])})" if len(tests) == 1 else ""
        verdict = f"{self.finding} {'The' if p else 'Every'} conclusion survives {refit}{p}."
        if not (pairs := self._changed_comparisons()):
            return verdict
        more = f"; and {len(pairs) - MOST_NAMED:,} more" * (len(pairs) > MOST_NAMED)
        return f"{verdict} But not every comparison does: {'; '.join(pairs[:MOST_NAMED])}{more}. {remedy}"

    def _changed_comparisons(self) -> list[str]:
        assert self.fit
        tables = ((each.labelled, replace(each, fit=self.fit).labelled) for each in self.comparisons)
        return [
            _change(name, before.loc[name, "p"], after.loc[name, "p"])
            for before, after in tables
            if before is not None and after is not None
            for name in _crossed(before["p"], after["p"])
        ]


def _crossed(before: pd.Series, after: pd.Series) -> list[str]:
    return list(before.index[((before < 0.05) != (after < 0.05)) & before.notna() & after.notna()])


def _change(name: str, before: float, after: float) -> str:
    return f"`{name}` has p {p_relation(after)}, and not p {p_relation(before)}"


def unequal_spread(
    fit: Fit,
    tests: pd.DataFrame,
    comparisons: Sequence[Comparison],
    checks: ResidualChecks,
    choice: CovarianceChoice | None,
) -> UnequalSpread | None:
    """Screen each factor, and refit if any shows unequal spread."""
    fixed, residual, z, df = fit.structure.fixed, fit.structure.residual, checks.z, checks.df
    # The choice of a covariance has already weighed a variance for each time.
    settled = choice.candidates.time if choice and "csh" in choice.fits and not choice.is_given else None
    found = {
        name: extremes
        for name, labels in fixed.factors.items()
        if name not in (*residual.by, settled) and (extremes := _extremes(labels.codes, z, df / len(z)))
    }
    if not found:
        return None
    name = max(found, key=lambda name: found[name][0])
    ratio, high, low = found[name]
    levels = fixed.factors[name].levels
    finding = (
        f"The residuals spread {np.sqrt(ratio):,.1f} times as widely for `{name}` `{levels[high]}` as for "
        f"`{levels[low]}`."
    )
    try:
        refit = with_variances_by(fit, list(found))
    except VarsplitError:
        refit = None
    return UnequalSpread(list(found), finding, refit, tests, comparisons, choice is not None)


def _extremes(codes: np.ndarray, z: Floats, df_per_row: float) -> tuple[float, int, int] | None:
    """The ratio of the largest variance to the smallest, and their levels, if chance can hardly explain it."""
    counts = np.bincount(codes)
    variances, df = np.bincount(codes, z**2) / counts, counts * df_per_row
    usable = np.flatnonzero(df >= 3)
    if len(usable) < 2:
        return None
    low, high = usable[variances[usable].argmin()], usable[variances[usable].argmax()]
    ratio = variances[high] / max(variances[low], 1e-12)
    p = special.fdtrc(df[high], df[low], ratio) * len(usable) * (len(usable) - 1)
    return (ratio, high, low) if ratio >= LEAST_RATIO and p <= FALSE_ALARMS else None


def with_variances_by(fit: Fit, factors: Sequence[str]) -> Fit:
    """The same model, with a residual variance for each combination of the factors."""
    residual = fit.structure.residual
    spec, groups = residual.spec, list(dict.fromkeys([*residual.by, *factors]))
    if residual.is_unstructured or fit.data.groupby(groups, observed=True).ngroups > MOST_VARIANCES:
        raise LimitError(f"This covariance has too many variances to repeat for each {listed(factors)}. Drop `by()`.")
    text = _by(groups)
    if spec.kind and spec.time:  # the variances of `ar1h` and `csh` are now among those of `by()`
        text = f"{spec.kind.removesuffix('h')}({quote(spec.time)} | {':'.join(map(quote, spec.unit))}) * {text}"
    return fit_model(fit.formula, fit.data, residual=text)


def _by(factors: Sequence[str]) -> str:
    return f"by({':'.join(map(quote, factors))})"
