"""Tables of the uncertainty in a fit's variances: intervals, intraclass correlations, profiles and tests."""

from functools import cached_property

import numpy as np
import pandas as pd

from varsplit.analysis import classical, derived, intervals
from varsplit.analysis.expressions import Expression
from varsplit.analysis.mean_squares import MeanSquares
from varsplit.analysis.methods import MomentEstimates
from varsplit.analysis.variance_test import variance_test
from varsplit.arguments import whole
from varsplit.display import Table
from varsplit.errors import ConvergenceError, LimitError, require_choice
from varsplit.model.arrays import Floats
from varsplit.model.estimate import Estimates, estimate_reduced

MOST_POINTS = 1_000


class Variances:
    """Keeps the mean squares and any refit, since several tables need them."""

    def __init__(self, estimates: Estimates) -> None:
        self._estimates = estimates
        self._names, self._theta = estimates.structure.names, estimates.theta[0]
        self._profiled: dict[float, tuple[Floats, Floats]] = {}

    @cached_property
    def anova(self) -> tuple[MeanSquares, Floats]:
        """The layout's analysis of variance, and the response's mean squares."""
        if isinstance(self._estimates, MomentEstimates):
            return self._estimates.table, self._estimates.mean_squares[0]
        structure = self._estimates.structure
        assert structure.response is not None
        table = MeanSquares(structure)
        return table, table.mean_squares(structure.response)[0]

    @cached_property
    def _maximum(self) -> Estimates:
        """The fit itself, or the REML fit where moments gave no maximum to start from."""
        if not isinstance(self._estimates, MomentEstimates):
            return self._estimates
        maximum = estimate_reduced(self._estimates.likelihood, self._estimates.responses, "reml")
        if not maximum.converged[0]:
            raise ConvergenceError('The REML fit that this needs did not converge. Try `intervals("wald")`.')
        return maximum

    def _profile_intervals(self, level: float) -> tuple[Floats, Floats]:
        """They cost many fits, and a table and a figure often want the same ones."""
        if level not in self._profiled:
            self._profiled[level] = intervals.profile_intervals(self._maximum, level)
        return self._profiled[level]

    def _balanced_anova(self) -> tuple[MeanSquares, Floats]:
        table, mean_squares = self.anova
        classical.require_balance(table, self._estimates.likelihood)
        return table, mean_squares

    def intervals(self, method: str, level: float) -> Table:
        require_choice("interval method", method, intervals.INTERVAL_METHODS)
        columns = {"variance": self._theta}
        if method == "profile":
            lower, upper = self._profile_intervals(level)
        elif method == "wald":
            columns["se"] = intervals.standard_errors(self._estimates, np.eye(len(self._theta)))
            lower, upper = _wald(self._theta, columns["se"], level)
        else:
            parts, df = _parts(*self._balanced_anova())
            lower, upper = np.transpose([classical.combination_limits(row, df, level) for row in parts])
        return self._table(columns | {"lower": lower, "upper": upper}, self._names, method, level)

    def icc(self, method: str, level: float) -> Table:
        require_choice("interval method", method, intervals.INTERVAL_METHODS)
        shared = intervals.shared_components(self._estimates.structure)
        icc = shared @ self._theta / self._theta.sum()
        if method == "profile":
            lower, upper = intervals.profile_icc(self._maximum, shared, level)
        elif method == "wald":
            gradients = (shared - icc[:, None]) / self._theta.sum()
            lower, upper = _wald(icc, intervals.standard_errors(self._estimates, gradients), level)
        else:
            lower, upper = np.transpose([classical.icc_limits(*self._balanced_anova(), level)])
        return self._table({"icc": icc, "lower": lower, "upper": upper}, self._names[:-1], method, level)

    def derived(self, expression: Expression, text: str, method: str, level: float) -> Table:
        require_choice("interval method", method, (*intervals.INTERVAL_METHODS, "satterthwaite"))
        covariance, value, se, more = self._estimates.structure.covariance, expression.inner(self._theta), None, {}
        if method == "profile":
            limits = derived.profile(expression, self._maximum, intervals.normal_quantile(level))
        elif method == "mean-squares":
            limits = derived.from_mean_squares(expression, covariance, *_parts(*self._balanced_anova()), level)
        elif method == "wald":
            se = intervals.standard_errors(self._estimates, expression.gradient(self._theta)[None])[0]
            limits = value - intervals.normal_quantile(level) * se, value + intervals.normal_quantile(level) * se
        else:
            derived.require_sum(expression, covariance)
            more["df"] = 2 * value**2 / self._variance_of_sum(expression.top) if value > 0 else np.nan
            limits = derived.satterthwaite(value, more["df"], level)
        columns = derived.outer_columns(expression, value, se, limits) | more
        table = self._table({name: np.array([each]) for name, each in columns.items()}, [text], method, level)
        table.index.name = "quantity"
        return table

    def _variance_of_sum(self, weights: Floats) -> float:
        """After moments a sum of variances is one of mean squares, each with the variance 2 MS²/df."""
        if not isinstance(self._estimates, MomentEstimates):
            return intervals.standard_errors(self._estimates, weights[None])[0] ** 2
        parts, df = _parts(*self.anova)
        return 2 * np.square(weights @ parts) @ (1 / df)

    def profile(self, component: str, points: int) -> Table:
        require_choice("component", component, self._names)
        if whole("`points`", points) > MOST_POINTS:
            raise LimitError(f"A profile is limited to {MOST_POINTS:,} points, as each is a fit. The default is 41.")
        values, deviance = intervals.profile_curve(self._maximum, self._names.index(component), max(points, 3))
        note = f"The {self._maximum.method.upper()} profile of `{component}`. Its 95% limits are at a deviance of 3.84."
        return Table({"variance": values, "deviance": deviance}).noted(note)

    def tests(self, component: str | None) -> Table:
        names = [name for term in self._estimates.structure.terms for name in term.names[: term.q]]
        if component is not None:
            require_choice("component", component, self._names)
            names = [component]
        rows = [variance_test(self._maximum, name) for name in names]
        return Table(rows, columns=["statistic", "df", "p"], index=pd.Index(names, name="component")).noted(
            f"{self._maximum.method.upper()} likelihood-ratio tests against zero, allowing for the boundary. A large "
            "p-value is no reason to drop a term that is part of the design."
        )

    def _table(self, columns: dict[str, Floats], names: list[str], method: str, level: float) -> Table:
        source = {
            "profile": f"from the {self._estimates.method.upper()} profile likelihood",
            "wald": "as estimate ± z × SE, which is unreliable with few groups",
            "mean-squares": "from the mean squares",
            "satterthwaite": "from Satterthwaite's χ² approximation",
        }[method]
        note = f"{100 * level:g}% intervals {source}."
        if np.isnan(columns["lower"] + columns["upper"]).any():
            why = "the search along that profile did not converge" if method == "profile" else "the estimate is too low"
            note += f" A blank limit could not be found: {why}."
        return Table(columns, index=pd.Index(names, name="component")).noted(note)


def _parts(table: MeanSquares, mean_squares: Floats) -> tuple[Floats, Floats]:
    """Each variance's moment estimate, split by the mean squares that make it up, and their df."""
    return table.estimator() * mean_squares[table.n_fixed :], table.df[table.n_fixed :]


def _wald(estimate: Floats, se: Floats, level: float) -> tuple[Floats, Floats]:
    margin = intervals.normal_quantile(level) * se
    return estimate - margin, estimate + margin
