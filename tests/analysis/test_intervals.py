"""Intervals and tests for variances, against closed forms and simulation."""

import numpy as np
import pytest
from dense import random_table, repeated_table
from numpy.testing import assert_allclose
from scipy import optimize, stats

import varsplit as vs
from varsplit.analysis.classical import combination_limits

CUT = stats.chi2.ppf(0.95, 1)
DF = np.array([5, 24])


@pytest.fixture(scope="module")
def fit():
    return vs.fit("Yield ~ 1 + (1 | Batch)", vs.datasets.dyestuff())


def deviance(fit, tau2, sigma2):
    """For balanced data, REML is the likelihood of two independent mean squares."""
    ratio = fit.anova()["ms"].to_numpy() / [sigma2 + 5 * tau2, sigma2]
    return DF @ (ratio - 1 - np.log(ratio))


def least(function):
    return optimize.minimize_scalar(lambda log: function(np.exp(log)), bounds=(3, 12), options={"xatol": 1e-9}).fun


def test_profile_curve(fit):
    curve = fit.profile("Batch", points=7)
    wanted = [least(lambda sigma2, tau2=tau2: deviance(fit, tau2, sigma2)) for tau2 in curve["variance"]]
    assert_allclose(curve["deviance"], wanted, atol=1e-5)


def test_profile_limits_of_the_icc(fit):
    for icc in fit.icc().loc["Batch", ["lower", "upper"]]:
        lowest = least(lambda total, icc=icc: deviance(fit, icc * total, (1 - icc) * total))
        assert lowest == pytest.approx(CUT, abs=1e-4)


def test_the_icc_of_a_nested_term_includes_the_terms_above():
    fit = vs.fit("calcium ~ (1 | plant/leaf)", vs.datasets.turnip())
    assert_allclose(fit.icc()["icc"], fit.components["share"].cumsum()[:2])


def test_exact_classical_intervals(fit):
    table, tails = fit.anova(), np.array([0.975, 0.025])
    residual = fit.intervals("mean-squares").loc["Residual", ["lower", "upper"]]
    assert_allclose(residual, table.loc["Residual", "ss"] / stats.chi2.ppf(tails, 24))
    ratio = table.loc["Batch", "F"] / stats.f.ppf(tails, 5, 24)
    assert_allclose(fit.icc("mean-squares").loc["Batch", ["lower", "upper"]], (ratio - 1) / (ratio + 4))


@pytest.mark.parametrize("tau2", [0.05, 1, 20])
def test_the_mean_square_interval_covers(tau2):
    draws = np.random.default_rng(0).chisquare(DF, (2000, 2)) / DF * [1 + 5 * tau2, -1] / 5
    lower, upper = np.transpose([combination_limits(parts, DF, 0.95) for parts in draws])
    assert np.mean((lower <= tau2) & (tau2 <= upper)) == pytest.approx(0.95, abs=0.015)


def test_wald_standard_errors(fit):
    variances = 2 * fit.anova()["ms"].to_numpy() ** 2 / DF
    table = fit.intervals("wald")
    assert_allclose(table["se"], np.sqrt([variances.sum() / 25, variances[1]]))
    assert_allclose(table["upper"] - table["lower"], 2 * stats.norm.ppf(0.975) * table["se"])


def test_the_test_against_zero_halves_the_p_value(fit):
    statistic = least(lambda sigma2: deviance(fit, 0, sigma2))
    assert_allclose(fit.variance_test("Batch").iloc[0], [statistic, 1, stats.chi2.sf(statistic, 1) / 2], rtol=1e-7)


def test_the_test_of_a_slope_drops_its_covariance_too():
    data = vs.datasets.sleepstudy()
    full, null = (vs.fit(f"Reaction ~ Days + ({effects} | Subject)", data) for effects in ("Days", "1"))
    statistic = 2 * (full.loglik - null.loglik)
    assert_allclose(full.variance_test("Subject|Days").iloc[0], [statistic, 2, stats.chi2.sf(statistic, [1, 2]).mean()])


@pytest.mark.parametrize(
    ("formula", "residual"),
    [
        ("y ~ s + (1 | a/b) + (1 | e) + (1 | a:e)", None),
        ("y ~ x + (x | a)", None),
        ("y ~ arm + x + (1 | id)", "ar1(day | id)"),
    ],
)
def test_a_large_models_cheaper_steps_reach_the_same_limits(formula, residual, monkeypatch):
    def limits():
        fit = vs.fit(formula, repeated_table(1, 90) if residual else random_table(1, 600, 40), residual=residual)
        total = " + ".join(f"`{name}`" for name in fit.components.index[fit.structure.is_variance])
        return np.vstack([table[["lower", "upper"]] for table in (fit.intervals(level=0.99), fit.derived(total))])

    exact = limits()
    monkeypatch.setattr("varsplit.model.fast.MOST_CROSSED_FOR_NEWTON", -1)
    monkeypatch.setattr("varsplit.model.plain.MOST_WORK_FOR_NEWTON", -1)
    assert_allclose(limits(), exact, rtol=1e-4, atol=1e-6, equal_nan=False)


def test_limits_in_a_large_crossed_study_are_those_of_its_mean_squares():
    """With one row in each cell, REML is the likelihood of three independent mean squares."""
    rng, table = np.random.default_rng(0), vs.crossed(a=320, b=310)
    y = rng.normal(size=(320, 1)) + rng.normal(size=310) + rng.normal(size=(320, 310))
    fit = vs.fit("y ~ (1 | a) + (1 | b)", table.assign(y=y.ravel()))
    residual = np.square(y - y.mean(0) - y.mean(1, keepdims=True) + y.mean()).sum() / (319 * 309)
    for limit in fit.intervals().loc["b", ["lower", "upper"]]:
        ratio = 320 * y.mean(0).var(ddof=1) / (residual + 320 * limit)  # σ² is all but known
        assert 309 * (ratio - 1 - np.log(ratio)) == pytest.approx(CUT, rel=1e-4)
