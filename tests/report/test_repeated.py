"""`time=`, the check of `within=`, and the refit with unequal variances."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import varsplit as vs
from varsplit.cli.main import main
from varsplit.design.occasions import p_neighbours
from varsplit.design.partitions import Partitions
from varsplit.design.questions import AmbiguousDesign
from varsplit.report.covariances import correlations, pick

ROLES = {"response": "y", "treatment": "arm", "unit": "pig"}
GROWTH = {"response": "distance", "treatment": "Sex", "unit": "Subject", "time": "age"}


def trial(times=(1, 2, 3, 4, 5, 6), pigs=20, phi=0.8, seed=0):
    steps, rng = np.arange(len(times)), np.random.default_rng(seed)
    table = pd.DataFrame({"arm": np.repeat(["a", "b"], pigs), "pig": range(2 * pigs)})
    table = table.merge(pd.DataFrame({"week": times}), how="cross")
    noise = rng.standard_normal((2 * pigs, len(times))) @ np.linalg.cholesky(phi ** np.abs(steps[:, None] - steps)).T
    return table.assign(y=noise.ravel())


def test_serial_correlation_is_found_and_fitted():
    data = trial()
    analysis = vs.analyze(data.sample(frac=1, random_state=1), **ROLES, time="week")
    direct = vs.fit(analysis.formula, data, residual="ar1(week | pig)")
    assert analysis.covariance.table.index[0] == "ar1"
    assert analysis.tests.to_numpy() == pytest.approx(direct.tests().to_numpy(), rel=1e-5)
    assert analysis.covariance.table.loc["cs", "above_lowest"] > 30


def test_the_rule_gives_way_only_to_a_richer_and_more_cautious_covariance():
    parameters, bic = np.array([2, 2, 3, 5, 9]), np.array([100, 101, 105, 107, np.nan])
    assert pick(parameters, bic, np.array([0.01, 0.3, 0.06, 0.5, 0.9])) == 2
    assert pick(parameters, bic, np.array([0.07, 0.3, 0.06, 0.5, 0.9])) == 0


def test_unstructured_correlations_are_the_observed_ones():
    choice = vs.analyze(vs.datasets.orthodont(), **GROWTH, residual="us").covariance
    wide = vs.datasets.orthodont().pivot(index=["Sex", "Subject"], columns="age", values="distance")
    pooled = (wide - wide.groupby("Sex").transform("mean")).cov().to_numpy() * 26 / 25
    assert choice.observed.to_numpy() == pytest.approx(pooled)
    assert choice.fitted.to_numpy() == pytest.approx(pooled, rel=1e-4)


@pytest.mark.parametrize("name", ["cs", "slopes"])
def test_fitted_correlations_of_random_terms(name):
    choice = vs.analyze(vs.datasets.orthodont(), **GROWTH, residual=name).covariance
    *G, sigma2 = choice.fit.components["variance"]
    G, Z = np.array([[G[0], G[2]], [G[2], G[1]]]) if G[1:] else np.diag([G[0], 0]), np.vander([8, 10, 12, 14], 2, True)
    expected = pd.DataFrame(Z @ G @ Z.T + sigma2 * np.eye(4))
    assert correlations(choice.fitted).to_numpy() == pytest.approx(correlations(expected).to_numpy())


@pytest.mark.parametrize(
    "labels",
    [
        ["Week 1", "Week 2", "Week 9", "Week 10"],
        ["day -2", "day -1", "day 0", "day 1"],
        ["2024-01-30", "2024-02-06", "2024-02-13", "2024-10-01"],
        ["9:00", "9:30", "10:00", "13:00"],
        ["Jan", "Feb", "Mar", "Apr"],
        ["start", "week 1", "week 2", "end"],
    ],
)
def test_times_are_put_in_order(labels):
    analysis = vs.analyze(trial(labels).drop(index=1), **ROLES, time="week", residual="ar1")
    assert list(analysis.covariance.fitted) == labels
    numbered = vs.analyze(trial([1, 2, 3, 4]).drop(index=1), **ROLES, time="week", residual="ar1")
    assert analysis.fit.loglik == pytest.approx(numbered.fit.loglik)


def test_an_order_that_cannot_be_known_is_refused():
    data = trial(["Jan", "Feb", "Mar", "Apr"])
    for rows in data.sort_values(["pig", "week"]), data.sample(frac=1, random_state=0):
        with pytest.raises(vs.VarsplitError, match="which time comes first"):
            vs.analyze(rows, **ROLES, time="week")


def test_unequal_gaps_bring_continuous_time():
    assert "car1" not in vs.analyze(trial([0, 7, 14], 4), **ROLES, time="week").covariance.fits
    assert "car1" in vs.analyze(trial([0, 7, 28], 4), **ROLES, time="week").covariance.fits


def test_subsamples_at_one_time_are_averaged():
    data = trial(pigs=5)
    pair = pd.concat([data.assign(y=data.y + shift) for shift in (-1, 1)], ignore_index=True)
    twice, once = (vs.analyze(rows, **ROLES, time="week") for rows in (pair, data))
    assert twice.tests.to_numpy() == pytest.approx(once.tests.to_numpy(), rel=1e-5)
    assert "120 rows were averaged" in twice.model.readings[0]


def test_a_wide_sheet_keeps_the_order_of_its_columns():
    data = trial(["start", "mid", "late", "end"])
    wide = data.pivot(index=["arm", "pig"], columns="week", values="y").reset_index().drop(columns="pig")
    analysis = vs.analyze(wide, "y", "arm", wide=["start", "mid", "late", "end"], across="week", time="week")
    assert analysis.fit.loglik == pytest.approx(vs.analyze(data, **ROLES, time="week").fit.loglik)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: pd.concat([d, d[7:8]], ignore_index=True), "Rows 7 and 240 have the same"),
        (lambda d: d.assign(week=d.week + d.index / 1000), "belong to one unit alone"),
        (lambda d: d.assign(y=d.y.where(d.week > 1, 100)), "Every unit has 100 at `week` `1`"),
        (lambda d: d.assign(pig=d.index), "nothing was measured repeatedly"),
    ],
)
def test_times_that_are_not_repeated_visits(change, message):
    with pytest.raises(vs.VarsplitError, match=message):
        vs.analyze(change(trial()), **ROLES, time="week")


def test_a_larger_unit_varies_in_time_too():
    layout = vs.crossed(subject=6, drug=2, hour=4)
    plan = vs.skeleton(layout, within="drug", unit="subject", time="hour")
    assert plan.error_df == {"drug": 5, "hour": 15, "drug:hour": 15}


def test_within_stops_at_serial_correlation_and_each_reading_runs():
    with pytest.raises(AmbiguousDesign, match="neighbouring levels of `week`") as question:
        vs.analyze(trial(), **ROLES, within="week")
    in_time, split = (vs.analyze(trial(), **options) for _, options in question.value.readings)
    assert in_time.fit.residual == "ar1(week | pig)"
    assert split.tests.loc["arm:week", "den_df"] == pytest.approx(190)


@pytest.mark.parametrize(("visits", "lost"), [(3, 0), (6, 0), (6, 0.15)])
def test_the_check_of_within_holds_its_level(visits, lost):
    rng = np.random.default_rng(3)
    table = trial(range(visits), pigs=5).sample(frac=1 - lost, random_state=0)
    parts, pig = Partitions(table), pd.factorize(table["pig"])[0]
    trend = 5 * table["week"].to_numpy() * pd.factorize(table["arm"])[0]
    responses = trend + 3 * rng.normal(size=(1500, 10))[:, pig] + rng.normal(size=(1500, len(table)))
    p = np.array([p_neighbours(parts, y, ("pig",), ("arm",), "week") for y in responses])
    assert np.mean(p < 0.01) == pytest.approx(0.01, abs=0.008)
    assert np.mean(p < 0.2) == pytest.approx(0.2, abs=0.03)


def test_an_effect_that_rests_on_equal_variances_is_not_reported(tmp_path):
    quiet, noisy = np.linspace(-1, 1, 40), 3 + 8 * np.linspace(-1, 1, 8)
    data = pd.DataFrame({"y": [*quiet, *noisy], "arm": ["a"] * 40 + ["b"] * 8})
    analysis = vs.analyze(data, "y", "arm")
    welch_t2 = 3**2 / (quiet.var(ddof=1) / 40 + noisy.var(ddof=1) / 8)
    assert analysis.tests.loc["arm", "F"] == pytest.approx(welch_t2, rel=1e-4)
    errors = [arm.std(ddof=1) / np.sqrt(len(arm)) for arm in (quiet, noisy)]
    assert analysis.means["arm",]["se"].tolist() == pytest.approx(errors, rel=1e-4)
    assert analysis.spread.tests.loc["arm", "p_before"] < 0.01
    assert "varIdent" in analysis.code()["R"] and "refit" not in analysis.code()["R"]
    assert "p with one variance" in analysis.save(tmp_path / "report.html")[0].read_text(encoding="utf-8")
    assert vs.analyze(data, formula="y ~ arm").tests.loc["arm", "p"] < 0.01
    assert "does not survive" in analysis.cautions[0]
    assert analysis.to_dict()["unequal_spread"]["survives"] is False
    assert "The conclusion survives" in vs.analyze(data.assign(y=[*quiet, *noisy + 30]), "y", "arm").cautions[0]


def test_an_effect_that_only_the_refit_shows_comes_with_the_model_for_it():
    data = vs.datasets.orthodont()
    analysis = vs.analyze(data, **GROWTH)
    assert analysis.tests.loc["Sex:age", "p"] > 0.05
    (residual,) = re.findall(r'"([^"]+)"', analysis.spread.verdict)
    refitted = vs.analyze(data, **GROWTH, residual=residual)
    assert refitted.tests.loc["Sex:age", "p"] == pytest.approx(analysis.spread.tests.loc["Sex:age", "p"])
    assert refitted.tests.loc["Sex:age", "p"] < 0.05
    with pytest.raises(vs.VarsplitError, match="Sex"):
        vs.analyze(data, **GROWTH, residual="by(Sexx)")


def test_a_comparison_that_does_not_survive_is_named():
    quiet = np.linspace(-1, 1, 30)
    data = pd.DataFrame(
        {"y": [*quiet, *quiet + 30, *3 + 8 * np.linspace(-1, 1, 8)], "arm": [*"a" * 30, *"b" * 30, *"c" * 8]}
    )
    verdict = vs.analyze(data, "y", "arm").spread.verdict
    assert "The conclusion survives" in verdict and re.findall(r"`(. − .)`", verdict) == ["a − c"]


def test_the_command_and_its_report(tmp_path, capsys):
    roles = [f"--{role}={name}" for role, name in GROWTH.items()]
    out = tmp_path / "report.html"
    assert main(["analyze", str(vs.datasets.path("orthodont")), *roles, "--json", "--out", str(out)]) == 0
    assert json.loads(capsys.readouterr().out)["covariance"]["chosen"] == "cs"
    assert "Observed correlations stand above the diagonal" in out.read_text(encoding="utf-8")


def test_code_for_a_residual_structure(capsys):
    """In nlme 3.1-170, this call has the REML log-likelihood -212.3853."""
    data = vs.datasets.orthodont()
    code = vs.analyze(data, formula="distance ~ Sex * C(age)", residual="ar1(age | Subject) * by(Sex)").code()
    assert "form = ~ .step | .Subject)" in code["R"] and "weights = varIdent(form = ~ 1 | .Sex)" in code["R"]
    assert 'match(d$age, c("8", "10", "12", "14"))' in code["R"]
    assert "whichc(age, '8', '10', '12', '14')" in code["SAS"] and "subject=Subject type=ar(1) group=Sex" in code["SAS"]
    exec(code["varsplit"], names := {"data": data})
    assert names["fit"].loglik == pytest.approx(-212.3853, abs=1e-4)


def test_blocks_too_large_for_the_right_covariance_stop_with_a_model_that_fits():
    data = trial(pigs=700).assign(barn=lambda d: d.pig % 2)
    with pytest.raises(vs.VarsplitError, match="need the covariance `ar1`") as stop:
        vs.analyze(data, **ROLES, block="barn", time="week")
    formula, residual = re.findall(r'"([^"]+)"', str(stop.value))
    assert vs.analyze(data, formula=formula, residual=residual).fit.components.loc["phi", "variance"] > 0.75
    alike = trial(pigs=700, phi=1e-9).assign(barn=data.barn, y=lambda d: d.y + np.sin(d.pig))
    assert vs.analyze(alike, **ROLES, block="barn", time="week").covariance.name == "cs"
