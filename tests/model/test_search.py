"""The estimates are the maximum, checked with whole matrices and a general-purpose optimiser."""

import numpy as np
import pandas as pd
import pytest
from dense import FORMULAS, Dense, random_table, random_theta
from numpy.testing import assert_allclose
from scipy import optimize, stats

import varsplit as vs
from varsplit.errors import ConvergenceError, DataError, LimitError
from varsplit.model import fast, search
from varsplit.model.estimate import estimate
from varsplit.model.plain import PlainLikelihood
from varsplit.model.random_terms import as_matrix, as_parameters
from varsplit.model.structure import build_structure


@pytest.mark.parametrize("formula", FORMULAS)
def test_no_allowed_direction_goes_uphill(formula):
    for seed, method in enumerate(["reml", "ml"] * 3):
        table = random_table(seed, n=50)
        fit = vs.fit(formula, table, method)
        theta = fit.components["variance"].to_numpy()
        score = Dense(formula, table, theta).score(method)
        assert abs(score[-1]) < 1e-5
        covariance = fit.structure.covariance
        for term, at, G in zip(covariance.terms, covariance.slices, covariance.term_matrices(theta), strict=True):
            slope = as_matrix(score[at], term.q) / (2 - np.eye(term.q))
            assert np.linalg.eigvalsh(G)[0] > -1e-12
            assert np.linalg.eigvalsh(slope)[-1] < 1e-4
            assert np.abs(slope @ G).max() < 1e-5


@pytest.mark.parametrize("formula", [f for f in FORMULAS if "| e)" in f])
def test_average_information_reaches_the_same_maximum(formula, monkeypatch):
    tables = [random_table(seed, n=200, groups=25) for seed in range(4)]
    by_newton = [vs.fit(formula, table) for table in tables]
    monkeypatch.setattr(fast, "MOST_CROSSED_FOR_NEWTON", 0)
    for table, wanted in zip(tables, by_newton, strict=True):
        fit = vs.fit(formula, table)
        assert_allclose(fit.components["variance"], wanted.components["variance"], rtol=2e-5, atol=1e-7)
        assert_allclose(fit.tests().to_numpy(float), wanted.tests().to_numpy(float), rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("formula", ["y ~ t + (1 | a/b)", "y ~ x + (1 | a) + (1 | e)", "y ~ x + (x | a)"])
def test_many_responses_equal_one_at_a_time(formula):
    table = random_table(0)
    responses = table["y"].to_numpy() * np.linspace(0, 1, 12)[:, None] + np.random.default_rng(1).normal(size=(12, 90))
    together = estimate(build_structure(formula, table), responses)
    for response, theta in zip(responses, together.theta, strict=True):
        assert_allclose(vs.fit(formula, table.assign(y=response)).components["variance"], theta, rtol=1e-7, atol=1e-12)


def test_one_hopeless_response_does_not_stop_the_others():
    table = random_table(0)
    responses = np.array([table["y"], table["a"], np.zeros(90)], dtype=float)
    assert estimate(build_structure("y ~ (1 | a)", table), responses).converged.tolist() == [True, False, False]


@pytest.mark.parametrize("method", ["reml", "ml"])
def test_the_higher_of_two_maxima_is_found(method):
    """The slope between groups is opposite to that within them, which gives the likelihood two peaks."""
    rng, two_peaked = np.random.default_rng(5), 0
    for _ in range(12):
        g = np.repeat(np.arange(6), rng.choice([2, 3, 5, 10], 6))
        level = rng.normal(size=6)[g]
        x = 3 * level + 0.7 * rng.normal(size=len(g))
        table = pd.DataFrame({"g": g, "x": x, "y": x - 6 * level + rng.normal(size=len(g))})
        grid = []
        for ratio in np.append(0, np.logspace(-2, 3, 25)):
            unit = Dense("y ~ x + (1 | g)", table, [ratio, 1])
            sigma2 = unit.y @ unit.P @ unit.y / (len(g) - 2 * (method == "reml"))
            grid.append(Dense("y ~ x + (1 | g)", table, [ratio * sigma2, sigma2]).loglik(method))
        two_peaked += (np.diff(np.sign(np.diff(grid))) > 0).any()
        assert vs.fit("y ~ x + (1 | g)", table, method).loglik >= max(grid) - 1e-9
    assert two_peaked >= 2


def test_slopes_on_few_groups_reach_the_higher_summit():
    """Simulated data on which a single search stops at −29.384."""
    table = pd.DataFrame(
        {
            "g": np.repeat([0, 1, 2, 3], [2, 4, 6, 3]),
            "x": [2, 2.3, -0.5, 0, -1.8, -1.2, -2.4, -0.3, -2.5, -1.9, -0.9, -3, -2.6, -4, -5],
            "y": [1.5, 7.2, -0.2, -0.2, -0.4, 1.2, 0.6, 0.2, 0.2, -0.6, -1.5, -0.1, -9.1, -12.4, -14.9],
        }
    )
    fit = vs.fit("y ~ x + (x | g)", table)
    assert fit.loglik == pytest.approx(-27.414, abs=1e-3)
    assert fit.history["loglik"].iloc[-1] == fit.loglik


def test_no_other_start_climbs_higher():
    rng, rivals = np.random.default_rng(0), 0
    for method in ["reml", "ml"] * 3:
        g = np.repeat(np.arange(5), rng.integers(2, 7, 5))
        x = rng.normal(size=len(g)) + 2 * rng.normal(size=5)[g]
        y = rng.normal(size=(10, len(g))) + 3 * rng.normal(size=(10, 5))[:, g] + rng.normal(size=(10, 5))[:, g] * x
        structure = build_structure("~ x + (x | g)", pd.DataFrame({"g": g, "x": x}))
        found = estimate(structure, y, method)
        each = found.responses.take(np.arange(10).repeat(20))
        summits = search.maximise(
            structure.covariance,
            lambda theta, rows, _, fit=found, each=each: fit.likelihood.evaluate(theta, each.take(rows), fit.method),
            np.array([random_theta(structure, rng) * [*[10 ** rng.uniform(-1, 3)] * 3, 1] for _ in range(200)]),
            exact=True,
        )
        heights = np.where(summits.converged, summits.point.loglik, np.nan).reshape(10, 20)
        assert (found.loglik > np.nanmax(heights, axis=1) - 1e-6).all()
        rivals += (np.nanmin(heights, axis=1) < found.loglik - 0.01).sum()
    assert rivals >= 2


def test_a_residual_variance_can_end_at_zero():
    """Simulated: ten rows, and so many random effects that the likelihood is highest with no residual at all."""
    cells = ["000", "001", "010", "101", "110", "111", "200", "211", "301", "311"]
    table = pd.DataFrame(map(list, cells), columns=["b", "trt", "w"])
    table["y"] = 1e3 * np.array([12729, 7460, 10212, 10946, 13235, 13659, -15467, -10356, -27628, -28524])
    fit = vs.fit("y ~ trt*w + (1|b) + (1|b:trt) + (1|b:w)", table)
    dense = Dense(fit.formula, table, fit.components["variance"])
    best = optimize.minimize(
        lambda logs: -dense.at([*np.exp(logs), 1e-9]).loglik("reml"), [30] * 3, method="Nelder-Mead"
    )
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-4)
    assert "`Residual` stands for zero" in fit.notes[0]
    limits = fit.intervals().loc["Residual"]
    assert limits["lower"] == 0 < limits["variance"] < 1e-3 * limits["upper"]
    assert fit.tests()["p"].between(0, 1).all()
    assert_allclose(
        fit.diagnose().information_reml, dense.at(fit.components["variance"]).information("reml"), rtol=1e-6
    )


def test_a_model_with_too_many_effects_is_fitted_or_refused_for_that_cause():
    """Fourteen rows, and about twice as many random effects."""
    formula, outcomes = "y ~ x + (1 | a:b) + (1 | a:b:c) + (s | e)", []
    for seed in range(30, 40):
        table = random_table(seed, n=14, groups=4)
        try:
            fit = vs.fit(formula, table)
        except DataError as error:
            outcomes.append("highest at a residual variance of zero" in str(error))
            continue
        wanted = Dense(formula, table, fit.components["variance"]).information("reml")
        assert_allclose(np.diag(fit.diagnose().information_reml), np.diag(wanted), rtol=1e-4)
    assert outcomes
    assert all(outcomes)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (" + ".join(f"(1 | f{j})" for j in range(65)), "65 random terms"),
        (f"(1 | {' * '.join(f'f{j}' for j in range(7))})", "127 random terms"),
        (" * ".join(f"f{j}" for j in range(30)), "crosses 30 factors"),
        (" + ".join(f"(1 | f{j})" for j in range(45)), "13,200 effects, and the limit is 12,000"),
        (" + ".join(f"(poly(x, 7) | f{j})" for j in range(3)), "4,800 effects, and the limit is 2,828 for a model"),
        (" + ".join(f"(poly(x, 7) | f{j})" for j in range(14)), "504 variances and covariances"),
        ("C(f0):poly(x, 3) + (poly(x, 7) | f1)", "numbers at once"),
    ],
    ids=range(7),
)
def test_models_too_large_for_memory_are_refused(formula, message):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"f{j}": rng.permutation(3000) % 300 for j in range(65)})
    with pytest.raises(LimitError, match=message):
        vs.fit(f"y ~ {formula}", table.assign(x=rng.normal(size=3000), y=rng.normal(size=3000)))


def test_eight_correlated_effects_on_two_crossed_factors():
    """The exact information would need a form in all the crossed effects for each of 666 pairs, so steps do without."""
    rng, table = np.random.default_rng(0), vs.crossed(subject=12, item=12, repeat=2)
    table[["A", "B", "C"]] = rng.choice([-0.5, 0.5], (len(table), 3))
    table["y"] = rng.normal(size=len(table)) + rng.normal(size=13)[table["item"]] * (1 + table["A"])
    structure = build_structure("y ~ A + (A * B * C | subject) + (A * B * C | item)", table)
    found = estimate(structure, structure.response)
    assert found.converged[0]
    assert not found.likelihood.newton_is_cheap
    plain = PlainLikelihood(structure)
    wanted = plain.evaluate(found.point.theta, plain.reduce(structure.response[None]), "reml")
    assert_allclose(found.exact_point.observed, wanted.observed, atol=1e-7)


@pytest.mark.parametrize(("seed", "formula"), [(6, "y ~ x + (x | a)"), (10, "y ~ x + (1 | a:b) + (x | e)")])
def test_a_large_models_search_finishes_where_the_average_information_crawls(seed, formula, monkeypatch):
    exact = vs.fit(formula, random_table(seed, 600, 40))
    monkeypatch.setattr("varsplit.model.fast.MOST_CROSSED_FOR_NEWTON", -1)
    assert vs.fit(formula, exact.data).loglik == pytest.approx(exact.loglik, abs=1e-7)


def test_a_profile_of_too_many_points_is_refused():
    with pytest.raises(LimitError, match="1,000 points"):
        vs.fit("y ~ (1 | a)", random_table(0)).profile("a", points=10**9)


def test_a_correlation_can_end_at_one_and_a_whole_matrix_at_zero():
    noise = np.random.default_rng(0).normal(size=(30, 40))
    fits = [vs.fit("y ~ x + (x | a)", random_table(0, n=40).assign(y=y)) for y in noise]
    at_one = [fit for fit in fits if abs(fit.components.loc["a|Intercept,x", "correlation"]) == 1]
    assert at_one
    assert all("a correlation of" in str(fit) for fit in at_one)
    tiny = [fit.components["variance"].iloc[:3] for fit in fits if fit.components["variance"].iloc[:3].max() < 1e-6]
    assert tiny
    assert not np.any(tiny)


def test_a_search_that_does_not_finish_is_an_error(monkeypatch):
    monkeypatch.setattr(search, "MOST_EVALUATIONS", 2)
    with pytest.raises(ConvergenceError, match="without reaching a maximum"):
        vs.fit("y ~ x + (x | a)", random_table(1))


def test_history_climbs_to_the_estimates():
    fit = vs.fit("y ~ t + (1 | a/b)", random_table(2))
    assert len(fit.history) > 2
    assert (np.diff(fit.history["loglik"]) > -1e-9).all()
    assert_allclose(fit.history.iloc[-1], [fit.loglik, *fit.components["variance"]])


@pytest.mark.parametrize(("formula", "seed"), [("y ~ t + (1 | a/b)", 4), ("y ~ x + (x | a)", 1)])
def test_profile_limits_are_where_a_dense_profile_crosses(formula, seed):
    table = random_table(seed, n=40)
    fit = vs.fit(formula, table)
    dense, theta = Dense(formula, table, fit.components["variance"].to_numpy()), fit.components["variance"].to_numpy()

    def deviance(component, value):
        def at(free):
            if fit.structure.has_slopes:
                root = np.array([[free[0], 0], [free[1], free[2]]])
                trial = np.append(as_parameters(root @ root.T), free[3] ** 2)
            else:
                trial = free**2
            return trial

        start = np.sqrt(np.abs(theta)) + 0.3
        held = {"type": "eq", "fun": lambda free: at(free)[component] - value}
        best = optimize.minimize(lambda free: -dense.at(at(free)).loglik("reml"), start, constraints=held, tol=1e-10)
        return 2 * (fit.loglik + best.fun)

    for component, (_, row) in enumerate(fit.intervals().iterrows()):
        for limit in row["lower"], row["upper"]:
            if limit != 0:
                assert deviance(component, limit) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)
