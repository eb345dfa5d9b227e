"""Exams on paper, and their marking key."""

import random
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from pdf_text import page_texts
from quiz_readers import seen
from scipy import stats

from varsplit.classroom.assigning import assign
from varsplit.classroom.key import draw_key
from varsplit.classroom.markup import with_tex
from varsplit.classroom.paper.answers import accepted
from varsplit.classroom.paper.printing import exam_pages
from varsplit.classroom.paper.quantiles import quantile_tables
from varsplit.classroom.selection import select
from varsplit.cli.main import main
from varsplit.errors import VarsplitError
from varsplit.practice import Choice, Number, bank, exercise
from varsplit.practice.options import why_python_must_mark

QUIZ, PENS = (str(Path(__file__).with_name(name)) for name in ("quiz.py", "pens.py"))


@pytest.fixture(scope="module")
def exam():
    """The key, and the pages of versions A and B and of the marking key."""
    chosen = [(each, points) for each, points in select([QUIZ, "5.3", PENS, "3.4"]) if not why_python_must_mark(each)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("secrets.randbits", random.Random(1).getrandbits)
        key = draw_key("exam", chosen, 2)
    pages = exam_pages(key, "AB", quantile_tables(each for each, _ in chosen))
    return key, *(BeautifulSoup(page, "html.parser").body for page in pages)


def said(element):
    return " ".join(element.get_text().split())


def test_each_version_has_its_own_questions_and_nothing_of_the_key(exam):
    key, *versions, _ = exam
    assert said(versions[0]) != said(versions[1]).replace("Version B", "Version A")
    for at, page in enumerate(versions):
        assert not re.search("secret|Accept|in quotes|dict", str(page))
        parts = page.select(".part")
        for item, part in zip(key.items, parts, strict=True):
            draw = item.draws[at % len(item.draws)]
            assert seen(with_tex(draw.question["text"])) in said(part)
            assert part.select(".option, .ruled, .boxes td")
            if "shape" in draw.key["form"]:
                assert len(part.select(".boxes td")) == len(draw.key["right"]["value"])


def test_data_are_printed_whole(exam):
    key, first, *_ = exam
    data = key.exercises[-2][0].first.given["data"]
    rows = [[float(cell.text) for cell in row.select("td")] for row in first.select(".data")[-1].select("tbody tr")]
    assert rows == data.astype(float).to_numpy().tolist()


def test_the_key_has_each_versions_answers_working_and_mistakes(exam):
    key, *_, marking = exam
    for at, paper in enumerate(marking.select(".paper")):
        assert said(paper.select_one(".version")) == f"Version {'AB'[at]}"
        for item, part in zip(key.items, paper.select(".part"), strict=True):
            draw = item.draws[at % len(item.draws)]
            texts = [draw.explanation, *(each["message"] for each in draw.key["mistakes"])]
            assert all(seen(with_tex(text)) in said(part) for text in texts)
            if "tolerance" in draw.key["right"]:
                printed = [float(each.text.replace("−", "-")) for each in part.select(".answer b")]
                assert printed == pytest.approx(np.ravel(draw.key["right"]["value"]), rel=1e-4)


def test_the_key_names_the_letter_that_the_right_formula_has_on_that_version(exam):
    key, *versions, marking = exam
    at, item = next((at, item) for at, item in enumerate(key.items) if item.first.kind == "formula")
    for page, paper in zip(versions, marking.select(".paper"), strict=True):
        options = {each.b.text: each.code.text for each in page.select(".part")[at].select(".option")}
        assert options[paper.select(".part")[at].select_one(".answer b").text] == item.draws[0].key["shown"]


def test_the_key_carries_errors_forward_and_has_the_rubric(exam):
    key, *_, marking = exam
    parts = dict(zip((item.name for item in key.items), marking.select(".paper")[0].select(".part"), strict=True))
    between, within = next(item for item in key.items if item.name == "pens-squares").draws[0].key["right"]["value"]
    earlier, follows, points = map(said, parts["pens-tau2"].select("table")[-1].select("td"))
    assert earlier.startswith("in (a)") and points == "2"
    assert float(follows) == pytest.approx((between / 4 - within) / 4, rel=1e-4)
    assert [said(cell) for cell in parts["pens-advice"].select("td")][:2] == ["Names the secret pen.", "2"]


def test_a_printed_range_holds_only_right_answers_and_those_rounded_as_asked():
    rng = np.random.default_rng(1)
    for value in (rng.normal(size=300) * 10.0 ** rng.integers(-6, 7, 300)).tolist():
        tolerance = Number().tolerance(value)
        low, high = (float(Decimal(end)) for end in accepted(value, tolerance).replace("−", "-").split(" to "))
        assert value - tolerance <= low <= float(f"{value:.3g}") <= high <= value + tolerance
        assert high - low > 1.7 * tolerance


def test_the_tables_are_those_that_are_needed_and_agree_with_published_ones(exam):
    assert [said(title) for title in exam[1].select(".quantiles h2")] == [r"Quantiles of \(\chi^2\)"]

    @exercise("significant", answer=Choice(yes="Yes.", no="No."))
    def significant():
        """Significant?

        Is an F of 3 on 3 and 12 df significant?

        Solution: No.
        """
        return "yes" if stats.f.isf(0.05, 3, 12) < 3 else "no"

    t, chi2, f = (table.rows for table in quantile_tables([significant, bank.find("3.4"), bank.find("5.4")]))

    def entry(rows, df, column):
        return next(row for row in rows if row[0] == df)[rows[0].index(column)]

    assert (entry(t, "10", "0.975"), entry(t, "∞", "0.975")) == ("2.228", "1.960")
    assert (entry(chi2, "20", "0.025"), entry(f, "12", "3")) == ("9.591", "3.490")
    degrees, every = [int(row[0]) for row in chi2[1:]], np.arange(1, 201)
    for column, level in enumerate(chi2[0][1:], 1):
        between = np.interp(every, degrees, [float(row[column]) for row in chi2[1:]])
        assert between == pytest.approx(stats.chi2.ppf(float(level), every), rel=0.003)


@pytest.mark.slow
def test_the_command_prints_exams_for_students_and_a_key_apart(tmp_path, capsys):
    folder = tmp_path / "exam 1"
    assert main(["assign", str(folder), f"{QUIZ}:icc=2", "1.7", "--format", "paper", "--versions", "2"]) == 0
    assert "first-mixed-model: its solution calls `vs.fit`" in capsys.readouterr().out
    files = sorted(path.relative_to(folder).as_posix() for path in tmp_path.rglob("*") if path.is_file())
    assert files == ["key.json", "marking-key.pdf", "release/exam 1-A.pdf", "release/exam 1-B.pdf"]
    marking, _, second = (page_texts(folder / name) for name in files[1:])
    assert all("Version B" in page and f"of {len(second)}" in page for page in second)
    assert "secret" in "".join(marking) and "secret" not in "".join(second)
    assert "τ" in second[1].replace("𝜏", "τ") and "\\tau" not in second[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"versions": 27}, "from 1 to 26"),
        ({"versions": 0}, "from 1 to 26"),
        ({"variants": 3}, "in place of --variants"),
        ({"versions": 2, "same_numbers": True}, "would be alike"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    with pytest.raises(VarsplitError, match=message):
        assign(tmp_path / "exam", ["7.3"], format="paper", **options)


def test_without_a_browser_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("varsplit.chromium.USUAL_PLACES", ())
    with pytest.raises(VarsplitError, match="needs Chromium"):
        assign(tmp_path / "exam", ["7.3"], format="paper")
    assert not list(tmp_path.iterdir())
