"""Many runs of a planned study, each analysed as real data would be (chapter 9)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from varsplit.analysis.ftests import DEFAULT_DDF, f_tests
from varsplit.analysis.inference import DDF_NAMES
from varsplit.analysis.methods import METHOD_NAMES
from varsplit.arguments import probability, whole
from varsplit.design.f_power import require_alpha
from varsplit.design.runs import Runs
from varsplit.display import Printable, Table
from varsplit.errors import VarsplitError, require_choice
from varsplit.model.profile import profile_deviance, variances_of
from varsplit.model.structure import Structure
from varsplit.phrases import counted


def simulate(runs: Runs, ddf: str | None, alpha: float) -> "Simulation":
    """Fit and test every run, and keep its estimates, their standard errors and its p-values."""
    alpha = require_alpha(alpha)
    require_choice("ddf method", ddf or DEFAULT_DDF, DDF_NAMES)
    structure = runs.analysis.structure
    names, terms = structure.names, structure.fixed.term_names
    theta, se, p = (np.full((runs.n, len(columns)), np.nan) for columns in (names, names, terms))
    for numbers, estimates in runs.fits("Simulating"):
        good = np.flatnonzero(estimates.converged)
        theta[numbers[good]] = estimates.theta[good]
        gradients = structure.covariance.jacobians(estimates.point.theta[good])[0]
        se[numbers[good]] = np.sqrt(np.abs(variances_of(gradients, estimates.exact_point.expected[good])))
        for j, test in enumerate(f_tests(estimates, ddf).values() if terms else ()):
            p[numbers[good], j] = test.p[good]
    index = pd.RangeIndex(runs.n, name="run")
    return Simulation(pd.DataFrame(theta, index, names), pd.DataFrame(p, index, terms), alpha, runs, se, ddf)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Printable):
    """The results of `Study.simulate`. Every summary comes with its Monte Carlo standard error, `mcse`."""

    variances: pd.DataFrame
    """The estimates, a row for each run; NaN where the fit failed."""
    p_values: pd.DataFrame
    """The p-value of each fixed term, a row for each run; NaN where there was no test."""
    alpha: float
    """The significance level of `power`."""
    _runs: Runs
    _se: np.ndarray
    _ddf: str | None

    @property
    def n(self) -> int:
        """The number of runs."""
        return self._runs.n

    @property
    def method(self) -> str:
        """How each run was fitted."""
        return self._runs.method

    @property
    def failed(self) -> int:
        """How many fits did not converge."""
        return int(self.variances.iloc[:, -1].isna().sum())

    def data(self, run: int) -> pd.DataFrame:
        """The data set of one run, counting from 0."""
        if whole("`run`", run, least=0) >= self.n:
            raise VarsplitError(f"There is no run {run}: they count from 0 to {self.n - 1}.")
        return self._runs.data(int(run))

    @property
    def components(self) -> Table:
        """Each component's estimates: their mean and bias, their `sd` beside the Fisher SE, and the share at zero."""
        estimates, count = self.variances, self.n - self.failed
        mean, sd = estimates.mean(), estimates.std()
        # The error of a standard deviation depends on the kurtosis, which is large for variance estimates.
        kurtosis = (((estimates - mean) / estimates.std(ddof=0)) ** 4).mean()
        at_zero = (estimates.dropna() <= 0).mean().where(self._runs.analysis.structure.is_variance)
        fisher_se = np.full(len(mean), np.nan)
        if self._is_true_model:
            fisher_se = self._runs.analysis.precision(self._runs.truth.theta)[self.method != "ml"].se
        columns = {
            "true": self._true,
            "mean": mean,
            "bias": mean - self._true,
            "bias_mcse": sd / np.sqrt(count),
            "sd": sd,
            "sd_mcse": sd * np.sqrt((kurtosis - (count - 3) / max(count - 1, 1)) / count) / 2,
            "fisher_se": fisher_se,
            "at_zero": at_zero,
            "at_zero_mcse": _share_error(at_zero, count),
        }
        note = "`mcse` is the Monte Carlo standard error."
        note += " `at_zero` includes negative estimates." if self.method == "moments" else ""
        return Table(columns, self._true.index).noted(note)

    @property
    def power(self) -> Table:
        """The share of all runs in which each fixed term is significant. A run with no test counts as not."""
        power = (self.p_values < self.alpha).mean()
        columns = {"power": power, "mcse": _share_error(power, self.n), "no_test": self.p_values.isna().sum()}
        ddf = DDF_NAMES[self._ddf or DEFAULT_DDF]
        test = "ANOVA F test" if self.method == "moments" and not self._ddf else f"F test with {ddf} df"
        note = f"`power` is that of the type III {test}, at α = {self.alpha:g}. For a term with no effect, it is the "
        return Table(columns, pd.Index(power.index, name="term")).noted(note + "false-positive rate.")

    def coverage(self, level: float = 0.95) -> Table:
        """The share of Wald and of profile intervals that hold the true value.

        The profiles take further fits, which are made on the first call. The method of moments has no profile.
        """
        z = special.ndtri((1 + probability("`level`", level)) / 2)
        distances = {"wald": (self.variances - self._true).abs() / self._se}
        if self.method != "moments":
            distances["profile"] = np.sqrt(self._deviance)
        columns: dict[str, pd.Series] = {}
        note = f"The coverage of {100 * level:g}% intervals."
        for kind, distance in distances.items():
            share = (distance <= z).sum() / distance.count()
            columns |= {kind: share, f"{kind}_mcse": _share_error(share, distance.count())}
            if lost := int((self.n - self.failed - distance.count())[self._true.notna()].sum()):
                note += f" {counted(lost, kind + ' interval')} could not be found, and are left out."
        return Table(columns, self._true.index).noted(note)

    def blocks(self) -> list[str | pd.DataFrame]:
        formula = _model(self._runs.analysis.structure)
        heading = f"{counted(self.n, 'run')}, each fitted by {METHOD_NAMES[self.method]} as {formula}"
        heading += "." if self._is_true_model else f", where the truth is {_model(self._runs.truth.structure)}."
        if self.failed:
            heading += (
                f" {counted(self.failed, 'fit')} failed: left out of the estimates, and counted as not significant."
            )
        else:
            heading += " No fit failed."
        tables = [table for table in (self.components, self.power) if len(table)]
        shown = [block for table in tables for block in (table.map(_for_reading), table.note)]
        return [heading, *shown, "`coverage()` gives the coverage of the intervals, which takes further fits."]

    @property
    def _is_true_model(self) -> bool:
        return self._runs.analysis.structure is self._runs.truth.structure

    @cached_property
    def _true(self) -> pd.Series:
        """The true value of each component of the analysis; NaN if the truth has none of that name."""
        true = pd.Series(self._runs.truth.theta, self._runs.truth.structure.names)
        return true.reindex(pd.Index(self._runs.analysis.structure.names, name="component"))

    @cached_property
    def _deviance(self) -> pd.DataFrame:
        """The likelihood-ratio statistic at each true value. A profile interval holds the value if this is small."""
        deviance = np.full(self.variances.shape, np.nan)
        for numbers, estimates in self._runs.fits("Profiling"):
            for k in np.flatnonzero(self._true.notna()):
                deviance[numbers, k] = profile_deviance(estimates, int(k), self._true.iloc[k])
        return pd.DataFrame(np.maximum(deviance, 0), self.variances.index, self.variances.columns)


def _model(structure: Structure) -> str:
    return structure.formula.text + structure.residual.clause


def _share_error(share: pd.Series, count: Any) -> pd.Series:
    return np.sqrt(share * (1 - share) / count)


def _for_reading(value: float) -> float:
    """A simulation does not support more than four digits."""
    return value if isinstance(value, int) else float(f"{value:.4g}")
