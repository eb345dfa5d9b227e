"""What the report says after the F tests: controls, logarithms, slices, trends, nesting and precision."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import varsplit as vs
from varsplit.cli.main import main
from varsplit.report.comparisons import doses


def one_way(groups):
    return pd.DataFrame([(name, y) for name, values in groups.items() for y in values], columns=["trt", "y"])


@pytest.fixture
def groups():
    rng = np.random.default_rng(2)
    return {name: np.exp(rng.normal(mean, 0.3, 6)) for name, mean in {"Drug": 0.5, "Placebo": 0, "Diet": 0.1}.items()}


def test_a_control_gives_dunnetts_comparisons(groups):
    analysis = vs.analyze(one_way(groups), "y", "trt", control=" placebo")
    expected = stats.dunnett(groups["Diet"], groups["Drug"], control=groups["Placebo"], rng=1)
    assert analysis.comparisons[0].differences["p"].tolist() == pytest.approx(expected.pvalue, abs=1e-3)
    assert "letters" not in analysis.means["trt",]
    assert "Dunnett" in analysis.methods and "Tukey" not in analysis.methods
    assert 'match("Placebo", ' in analysis.code()["R"] and "diff=control('Placebo')" in analysis.code()["SAS"]
    with pytest.raises(vs.VarsplitError, match="No treatment is labelled `Plasebo`"):
        vs.analyze(one_way(groups), "y", "trt", control="Plasebo")


def test_logarithms_give_geometric_means_and_ratios(groups, tmp_path, capsys):
    one_way(groups).to_csv(path := tmp_path / "a.csv", index=False)
    options = ["--response", "y", "--treatment", "trt", "--log", "--control", "Placebo", "--json"]
    assert main(["analyze", str(path), *options, "--out", str(tmp_path / "a.html")]) == 0
    result, means = json.loads(capsys.readouterr().out), {name: stats.gmean(y) for name, y in groups.items()}
    assert {name: row["estimate"] for name, row in result["means"]["trt"].items()} == pytest.approx(means)
    ratio = result["comparisons"]["trt"]["differences"]["Drug / Placebo"]["estimate"]
    assert ratio == pytest.approx(means["Drug"] / means["Placebo"])
    assert result["tests"]["trt"]["p"] == pytest.approx(stats.f_oneway(*map(np.log, groups.values())).pvalue)


def test_only_positive_measurements_are_told_to_take_logs():
    rng, means = np.random.default_rng(4), {"a": 1, "b": 4, "c": 20}
    counts = one_way({name: rng.negative_binomial(2, 2 / (2 + mean), 30) for name, mean in means.items()})
    said = " ".join(vs.analyze(counts, "y", "trt").cautions)
    assert "looks like counts" in said and "log" not in said.lower()
    with pytest.raises(vs.VarsplitError, match=r"no logarithm\. The values look like counts"):
        vs.analyze(counts, "y", "trt", log=True)
    sizes = one_way({name: mean * rng.lognormal(0, 0.4, 30) for name, mean in means.items()})
    assert "try `log=`" in " ".join(vs.analyze(sizes, "y", "trt").cautions)
    assert "log" not in " ".join(vs.analyze(sizes, "y", "trt", log=True).cautions).lower()


def test_an_interaction_is_followed_by_slices():
    layout = vs.crossed(a=2, b=3, rep=5)
    y = np.random.default_rng(0).normal(size=30)
    assert not any(each.by for each in vs.analyze(layout.assign(y=y), "y", ["a", "b"]).comparisons)
    data = layout.assign(y=y + np.repeat([0, 0, 0, 0, 0, 5], 5))
    analysis = vs.analyze(data, "y", ["a", "b"])
    slices = next(each.slices for each in analysis.comparisons if each.name == "b | a")
    cells = data["y"].to_numpy().reshape(2, 3, 5)
    assert slices["F"].tolist() == pytest.approx(5 * cells.mean(2).var(1, ddof=1) / cells.var(2, ddof=1).mean())
    exec(analysis.code()["varsplit"], {"data": data})


def test_doses_get_trends_in_their_own_spacing():
    data = one_way({dose: 0.2 * dose + np.random.default_rng(dose).normal(size=4) for dose in (0, 5, 10, 40)})
    trends = vs.analyze(data, "y", "trt").comparisons[0].trends
    assert trends.loc["linear", "estimate"] == pytest.approx(stats.linregress(data["trt"], data["y"]).slope)


@pytest.mark.parametrize(
    ("labels", "are_doses"),
    [
        ("101 102 205", False),
        ("0 1 2 5", True),
        ("0 50 100", True),
        ("1mg 2mg 3mg", True),
        ("n0 n2 n4", True),
        ("1 2 3", False),
        ("V12 V47 V90", False),
    ],
)
def test_codes_are_not_doses(labels, are_doses):
    assert bool(doses(pd.Index(labels.split()), is_time=False)) == are_doses


def test_nested_treatments_average_within_the_nesting():
    strains = pd.DataFrame({"geno": list("AABCCC"), "strain": list("uvwxyz")}).merge(vs.crossed(rep=4), how="cross")
    data = strains.assign(y=np.random.default_rng(1).normal(size=24)).drop(index=0)
    analysis = vs.analyze(data, "y", ["strain", "geno"])
    expected = data.groupby(["geno", "strain"])["y"].mean().groupby("geno").mean()
    assert analysis.means["geno",]["estimate"].tolist() == pytest.approx(expected.tolist())
    assert analysis.tests["num_df"].tolist() == [2, 3]
    assert "strain within geno" in analysis.methods
    assert " ".join(str(analysis).split()).count("is nested in") == 1


def test_a_study_with_no_treatment_gives_its_precision():
    turnip = vs.datasets.turnip()
    table = vs.analyze(turnip, "calcium", unit="plant", subsample="leaf").precision["estimate"]
    total = np.sqrt(0.3652 + 0.1611 + 0.00665)
    assert table.tolist() == pytest.approx([0.00665**0.5, total, *(100 * table[:2] / turnip["calcium"].mean())], 1e-3)
    assert len(vs.analyze(turnip.assign(y=turnip["calcium"] - 3), "y", unit="plant").precision) == 2
