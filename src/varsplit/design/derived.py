"""The precision that a planned study would give a sum or a ratio of its variances (chapter 16)."""

import numpy as np
import pandas as pd

from varsplit.analysis import derived
from varsplit.analysis.expressions import Expression, ExpressionReader
from varsplit.analysis.intervals import normal_quantile
from varsplit.display import Table
from varsplit.errors import SeparationError, VarsplitError
from varsplit.information.appraisal import Appraisal
from varsplit.model.arrays import Floats
from varsplit.model.expected import typical_fit


def expected_precision(appraisal: Appraisal, theta: Floats, means: Floats | None, text: str, level: float) -> Table:
    def mean() -> float:
        if means is None:
            raise VarsplitError("The expression uses `mean`. Give `means` to `Study`, or write the number itself.")
        return float(means.mean())

    covariance = appraisal.structure.covariance
    expression = ExpressionReader(text, covariance, mean).read()
    value, (low, high) = expression.inner(theta), derived.possible_range(expression, covariance)
    if not np.isfinite(value):
        raise VarsplitError(f"{text!r} divides by a variance whose nominal value is zero. Give it a positive one.")
    variance = appraisal.precision(theta)[1].variance_of(expression.gradient(theta))
    if np.isinf(variance):
        raise SeparationError(f"This design cannot estimate {text!r}. `diagnose()` says what it can estimate, and why.")
    if expression.bottom is None and low == 0 and value > 0:
        limits, source = derived.satterthwaite(value, 2 * value**2 / variance, level), "Satterthwaite's χ²"
    elif profiled := _expected_profile(appraisal, theta, expression, level):
        limits, source = profiled, "the expected profile likelihood"
    else:
        margin = normal_quantile(level) * np.sqrt(variance)
        limits, source = (max(value - margin, low), min(value + margin, high)), "the value ± z × SE, a rough guide"
    columns = derived.outer_columns(expression, value, np.sqrt(variance), limits)
    columns["relative_se"] = columns["se"] / (abs(columns["estimate"]) or np.nan)
    return Table(columns, index=pd.Index([text], name="quantity")).noted(
        f"`estimate` is the nominal value, and `se` comes from the REML information. The limits are the "
        f"{100 * level:g}% interval of a study that finds that value, from {source}."
    )


def _expected_profile(
    appraisal: Appraisal, theta: Floats, expression: Expression, level: float
) -> tuple[float, float] | None:
    """For random intercepts, unless the study is so large that this is slow, and its limits nearly symmetric."""
    structure, likelihood = appraisal.structure, appraisal.likelihood
    is_small = likelihood.newton_is_cheap and likelihood.batch > 1
    if not (is_small and structure.residual.is_simple and appraisal.confounding.separable) or structure.has_slopes:
        return None
    limits = derived.profile(expression, typical_fit(structure, theta), normal_quantile(level))
    return None if np.isnan(limits).any() else limits
