"""Sums and ratios of variances, against closed forms and a dense profile."""

import numpy as np
import pytest
from dense import Dense, random_table
from scipy import optimize, stats

import varsplit as vs

TOTAL = "plant + `plant:leaf` + Residual"
LIMITS = ["estimate", "lower", "upper"]


@pytest.fixture(scope="module")
def turnip():
    return vs.fit("calcium ~ 1 + (1 | plant/leaf)", vs.datasets.turnip())


def row(table):
    return table[LIMITS].iloc[0].to_numpy()


def test_a_function_of_a_sum_or_ratio_carries_its_limits(turnip):
    total, share = row(turnip.derived(TOTAL)), row(turnip.derived(f"plant / ({TOTAL})"))
    mean = vs.datasets.turnip().calcium.mean()
    for text, wanted in {
        f"100 * sqrt({TOTAL}) / mean": 100 * np.sqrt(total) / mean,
        f"sqrt(exp({TOTAL}) - 1)": np.sqrt(np.expm1(total)),
        f"1 / ({TOTAL})": 1 / total[[0, 2, 1]],
        f"100 * sqrt(plant) / ({TOTAL})^0.5": 100 * np.sqrt(share),
        f"1 - plant / ({TOTAL})": 1 - share[[0, 2, 1]],
        f"Residual / ({TOTAL}) + `plant:leaf` / ({TOTAL})": 1 - share[[0, 2, 1]],
    }.items():
        assert row(turnip.derived(text)) == pytest.approx(wanted, rel=1e-4, abs=1e-6), text
    assert share == pytest.approx(turnip.icc().loc["plant"].to_numpy(), rel=1e-4)
    assert row(turnip.derived("plant:leaf")) == pytest.approx(turnip.intervals().loc["plant:leaf"].to_numpy())


def least_deviance(fit, table, top, bottom, value):
    """Of a dense likelihood, over variances of zero or more with topᵀθ = value × bottomᵀθ (or = value)."""
    dense, scale = Dense(fit.formula, table, fit.components["variance"]), fit.components["variance"].sum()
    gap = (lambda x: top @ x - value / scale) if bottom is None else (lambda x: (top - value * bottom) @ x)

    def deviance(x):
        return 2 * (fit.loglik - dense.at(scale * x).loglik("reml")), -2 * scale * dense.score("reml")

    options = {"bounds": [(0, None), (0, None), (1e-4, None)], "constraints": {"type": "eq", "fun": gap}, "tol": 1e-8}
    starts = [[2, 0.1, 0.6], [0.1, 2, 0.6]]
    return min(optimize.minimize(deviance, start, jac=True, method="SLSQP", **options).fun for start in starts)


@pytest.mark.parametrize("seed", [2, 3, 5])
@pytest.mark.parametrize(
    ("text", "top", "bottom", "ends"),
    [
        ("a + e / 2 + Residual / 8", [1, 0.5, 0.125], None, ()),
        ("a + e", [1, 1, 0], None, (0,)),
        ("a / (a + e / 3 + Residual / 6)", [1, 0, 0], [1, 1 / 3, 1 / 6], (0,)),
        ("(e + Residual) / (a + e + Residual)", [0, 1, 1], [1, 1, 1], (1,)),
        ("a / (a + e)", [1, 0, 0], [1, 1, 0], (0, 1)),
        ("Residual / a", [0, 0, 1], [1, 0, 0], (np.inf,)),
        ("a - e", [1, -1, 0], None, ()),
    ],
)
def test_each_limit_is_where_a_dense_profile_crosses(seed, text, top, bottom, ends):
    table = random_table(seed, n=50)
    fit = vs.fit("y ~ x + (1 | a) + (1 | e)", table)
    for limit in row(fit.derived(text))[1:]:
        value = min(limit, 1e7)
        deviance = least_deviance(fit, table, np.array(top), bottom and np.array(bottom), value)
        assert deviance < 3.8415 if limit in ends else deviance == pytest.approx(3.8415, abs=2e-3)


def test_a_variance_along_a_slope_is_the_intercepts_once_the_zero_is_moved():
    sleep = vs.datasets.sleepstudy()
    formula = "Reaction ~ Days + (Days | Subject)"
    text = "`Subject|Intercept` + 2 * 9 * `Subject|Intercept,Days` + 9**2 * `Subject|Days`"
    moved = vs.fit(formula, sleep.assign(Days=sleep.Days - 9)).intervals().loc["Subject|Intercept"]
    assert row(vs.fit(formula, sleep).derived(text)) == pytest.approx(moved.to_numpy(), rel=1e-4)


def test_a_ratio_of_two_residual_variances_has_the_two_sample_profile():
    table = random_table(0)
    _, *limits = row(vs.fit("y ~ s", table, residual="by(s)").derived("`Residual|s[u]` / `Residual|s[v]`"))
    variances, df = table.groupby("s").y.var().to_numpy(), table.groupby("s").size().to_numpy() - 1
    for ratio in limits:
        held = df @ (variances / [ratio, 1]) / df.sum() * np.array([ratio, 1])
        assert df @ np.log(held / variances) == pytest.approx(3.8415, abs=1e-3)


def test_mean_square_intervals_are_exact_where_an_f_ratio_gives_one():
    fit = vs.fit("effort ~ Type + (1 | Subject)", vs.datasets.ergostool())
    F = fit.anova().loc["Subject", "F"] / stats.f.ppf([0.975, 0.025], 8, 24)
    assert row(fit.derived("Subject / (Subject + Residual / 4)", "mean-squares"))[1:] == pytest.approx(1 - 1 / F)
    assert row(fit.derived("Subject / Residual", "mean-squares"))[1:] == pytest.approx((F - 1) / 4)
    exact = fit.intervals("mean-squares").loc["Residual"].to_numpy()
    assert row(fit.derived("Residual", "satterthwaite")) == pytest.approx(exact)


@pytest.mark.parametrize(
    ("text", "method", "message"),
    [
        ("plant + plant:leaf", "profile", "backticks"),
        ("plants", "profile", "Did you mean `plant`"),
        ("plant * Residual", "profile", "one sum"),
        ("sqrt(plant) + Residual", "profile", "one sum"),
        ("plant / 0", "profile", "divides by zero"),
        ("plant - plant", "profile", "does not depend"),
        ("plant / (plant - Residual)", "profile", "could be negative"),
        ("(plant - `plant:leaf`)**2", "profile", "rises and falls"),
        ("open(plant)", "profile", "no function `open`"),
        ("[plant]", "profile", "only names"),
        ("plant / Residual", "satterthwaite", "for a sum"),
    ],
)
def test_a_bad_expression_says_what_is_wrong(turnip, text, method, message):
    with pytest.raises(vs.VarsplitError, match=message):
        turnip.derived(text, method)


def test_a_plan_has_the_precision_of_its_mean_squares():
    layout, nominal = vs.nested(day=20, run=2, replicate=2), {"day": 2, "day:run": 3, "Residual": 8}
    study = vs.Study("~ 1 + (1 | day/run)", layout, nominal, means=240)
    parts, df = np.array([(8 + 6 + 8) / 4, (8 + 6) / 4, 8 / 2]), np.array([19, 20, 40])
    se = np.sqrt(2 * parts**2 @ (1 / df))
    total = study.derived("day + `day:run` + Residual").iloc[0]
    assert total[["estimate", "se"]].tolist() == pytest.approx([13, se])
    assert total["upper"] == pytest.approx(13 * (nu := 2 * 13**2 / se**2) / stats.chi2.ppf(0.025, nu))
    cv = study.derived("100 * sqrt(day + `day:run` + Residual) / mean").iloc[0]
    assert cv[["estimate", "relative_se"]].tolist() == pytest.approx([np.sqrt(13) / 2.4, se / 13 / 2])


def test_a_planned_icc_has_fishers_standard_error_and_singletons_give_only_the_total():
    nominal = {"subject": 4, "Residual": 6}
    icc = vs.Study("~ 1 + (1 | subject)", vs.nested(subject=30, visit=4), nominal).derived(
        "subject / (subject + Residual)"
    )
    assert icc["se"].iloc[0] ** 2 == pytest.approx(2 * (0.6 * 2.2 / 4) ** 2 * (1 / 29 + 1 / 90))
    singletons = vs.Study("~ 1 + (1 | subject)", vs.nested(subject=30, visit=1), nominal)
    assert singletons.derived("subject + Residual")["se"].iloc[0] == pytest.approx(10 * np.sqrt(2 / 29))
    with pytest.raises(vs.VarsplitError, match="cannot estimate"):
        singletons.derived("subject / Residual")


@pytest.mark.parametrize(("subjects", "visits", "tau2"), [(50, 2, 0.4), (8, 3, 9), (4, 10, 0.05), (30, 4, 0)])
def test_a_planned_icc_has_the_interval_of_a_study_that_finds_it(subjects, visits, tau2):
    layout, icc = vs.nested(subject=subjects, visit=visits), "subject / (subject + Residual)"
    between, within = (stats.zscore(np.arange(count), ddof=1) for count in (subjects, visits))
    table = layout.assign(y=(np.sqrt(tau2 + 1 / visits) * between[:, None] + within).ravel())
    fit = vs.fit("y ~ (1 | subject)", table)
    planned = vs.Study("~ (1 | subject)", layout, {"subject": tau2, "Residual": 1}).derived(icc)
    columns = ["estimate", "lower", "upper"]
    assert planned[columns].to_numpy() == pytest.approx(fit.derived(icc)[columns].to_numpy(), abs=1e-4)
