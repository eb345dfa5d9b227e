"""Reasons to look twice at a result: outlying rows, skew and interactions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from varsplit.analysis.result import Fit
from varsplit.display import number, p_value
from varsplit.errors import DataError
from varsplit.phrases import counted, listed
from varsplit.report.comparisons import nesting_of

FALSE_ALARMS = 0.01  # how often each check should speak up when the model is right
_FOR_COUNTS = (
    "A Poisson or negative binomial mixed model suits small counts better than a normal one. Short of that, analyse "
    "each unit's total, or square roots with `formula=`."
)


@dataclass(frozen=True)
class ResidualChecks:
    largest: pd.DataFrame  # the rows farthest from their fitted values: observed, fitted, z
    cautions: list[str]
    z: np.ndarray  # the normalized residuals, over their root mean square
    df: float


def check_residuals(fit: Fit) -> ResidualChecks:
    """Rough screens of the residuals. They prompt a look at the plots, and do not replace it."""
    structure, observed = fit.structure, fit.structure.response
    assert observed is not None
    theta = structure.covariance.from_user(fit.components["variance"].to_numpy())[structure.covariance.at_residual]
    # With correlated residuals, a row is expected to follow the unit's earlier rows, and z is its surprise.
    normalized, n = fit.normalized_residuals.to_numpy(), structure.n
    z = normalized / np.sqrt(np.mean(normalized**2))
    df = max(float(normalized @ normalized), 2.0)  # what is left once the effects have been fitted
    worst = np.argpartition(-np.abs(z), min(4, n - 1))[:5]
    worst = worst[np.argsort(-np.abs(z[worst]))]
    sd = np.sqrt(theta[0]) if structure.residual.is_simple else structure.residual.root(theta).diagonal()[worst]
    largest = pd.DataFrame(
        {"observed": observed[worst], "fitted": observed[worst] - sd * normalized[worst], "z": z[worst]},
        index=pd.Index(fit.data.index[worst].to_flat_index(), name="row", tupleize_cols=False),
    )

    cautions = []
    # A residual's share of the sum of squares has a beta distribution; Bonferroni allows for looking at every row.
    limit = np.sqrt(df * special.betainccinv(0.5, (df - 1) / 2, FALSE_ALARMS / n))
    if count := int((np.abs(z) > limit).sum()):
        cautions.append(
            f"Row {largest.index[0]} has {number(observed[worst[0]])} where the model expects about "
            f"{number(largest['fitted'].iloc[0])}{f' ({count:,} rows are that far out)' if count > 1 else ''}. "
            "It was kept. Check it against your records; if it is a code for a missing value, name it with `missing=`."
        )
    skew = float(np.mean(z * z * z))
    is_skewed = abs(skew) > max(1, special.ndtri(1 - FALSE_ALARMS / 2) * np.sqrt(6 / n))
    signs = [f"are skewed (skewness {skew:.1f})"] * bool(is_skewed and not count)
    signs += ["spread more widely as the fitted value grows"] * (fans_out := _fans_out(fit, z))
    is_measured = structure.formula.response is not None and structure.formula.response.expression is None
    if len(np.unique(observed[:10_000])) == 2:
        cautions.append("The response seems to have only two values. A model for yes-or-no data would suit it better.")
    elif is_measured and _are_counts(observed):
        seen = f", and the residuals {' and '.join(signs)}" if signs else ""
        cautions.append(
            f"The response looks like counts, with {counted(int((observed == 0).sum()), 'zero')}{seen}. {_FOR_COUNTS}"
        )
    elif signs:
        suits_log = is_measured and observed.min() > 0 and (fans_out or skew > 0)
        remedy = (
            "Logarithms often cure that: try `log=`."
            if suits_log
            else "Intervals may mislead, those of variances most."
        )
        cautions.append(f"The residuals {' and '.join(signs)}. {remedy}")
    return ResidualChecks(largest, cautions, z, df)


def _fans_out(fit: Fit, z: np.ndarray) -> bool:
    fitted = fit.fitted.to_numpy()
    if len(z) < 10 or np.ptp(fitted) <= 1e-9 * np.abs(fitted).max() or np.ptp(np.abs(z)) < 1e-9:
        return False
    return bool(np.corrcoef(fitted, np.abs(z))[0, 1] > max(0.25, special.ndtri(1 - FALSE_ALARMS / 2) / np.sqrt(len(z))))


def _are_counts(values: np.ndarray) -> bool:
    """Whole numbers that run down to zero. A zero far below all the rest is more likely to be a code."""
    if values.min() != 0 or values.max() == 0 or (values % 1).any():
        return False
    return bool(values[values > 0].min() <= max(5, 0.1 * np.median(values)))


def require_positive(response: pd.Series) -> None:
    """Refuse what has no logarithm."""
    if len(rows := response[response <= 0]):
        remedy = "Leave out `log=`; or, if that is a code for a missing value, name it with `missing=`."
        raise DataError(
            f"Row {rows.index[0]}, column `{response.name}`, holds {rows.iloc[0]:g}, which has no logarithm. "
            + (f"The values look like counts. {_FOR_COUNTS}" if _are_counts(response.to_numpy()) else remedy)
        )


def interactions(fit: Fit, tests: pd.DataFrame) -> list[str]:
    """A main effect is an average over the other factors, which says little where they interact."""
    fixed = fit.structure.fixed
    terms = [t for t in fixed.terms if t.factors and nesting_of(t, fixed)[0][1:] and tests.loc[t.name, "p"] < 0.05]
    sentences = [
        f"{listed(term.variables)} interact, so the test and means of {listed(term.factors)} hold only at the mean of "
        f"{listed(sorted(term.covariates))}."
        for term in terms
        if term.covariates
    ]
    if names := list(dict.fromkeys(name for t in terms if not t.covariates for name in nesting_of(t, fixed)[0])):
        sentences.append(
            f"The tests and means of {listed(names)} alone are averages over factors that they interact with. Read the "
            "comparisons within each level."
        )
    return sentences


def p_relation(p: float) -> str:
    """`= 0.0337` or `< 0.0001`."""
    text = p_value(p)
    return f"< {text[1:]}" if text.startswith("<") else f"= {text}"
