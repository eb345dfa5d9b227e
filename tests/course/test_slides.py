"""A chapter's deck: what it takes from the chapter, and how it behaves in a lecture."""

from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from deck_checks import SCREEN, deck_problems
from pdf_text import page_texts
from playwright.sync_api import expect

from varsplit.chromium import find_chromium
from varsplit.course.markup import spans
from varsplit.course.slides.choosing import choose_slides, sentences
from varsplit.course.slides.export import export_deck
from varsplit.errors import VarsplitError

ROOT = Path(__file__).parents[2]
DECK = "slides/02-nested-variation.html"


def soup(html):
    return BeautifulSoup(html, "html.parser")


@pytest.fixture(scope="module")
def guide(small_book):
    """The site of the chapter in the guide, which must build as it stands."""
    text = (ROOT / "docs/adding-a-chapter.md").read_text(encoding="utf-8").split("`````")[1]
    pages = {
        "chapters/02-nested-variation.md": text.removeprefix("markdown\n"),
        "book/appendices/glossary.md": (ROOT / "book/appendices/glossary.md").read_text(encoding="utf-8"),
        "book/appendices/bibliography.md": "# Bibliography\n\n```{bibliography}\n```\n",
    }
    return small_book(pages, strict=True)


@pytest.fixture
def lecture(guide, browser):
    with browser.new_page(viewport=SCREEN, offline=True) as page:
        page.goto((guide / DECK).as_uri())
        page.wait_for_selector("body.ready")
        yield page


def go_to(page, kind):
    page.evaluate("kind => Reveal.slide(Reveal.getSlides().findIndex(s => s.matches(`.slide-${kind}`)))", kind)


def test_a_sentence_does_not_end_inside_a_number_or_a_formula():
    paragraph = soup('<p>Bates et al. (2015) got 2.5 for <span class="math">a. B</span> &lt; 3. Why? So.</p>').p
    assert [soup(sentence).get_text() for sentence in sentences(paragraph)] == [
        "Bates et al. (2015) got 2.5 for a. B < 3.",
        "Why?",
        "So.",
    ]


def test_the_parser_finds_roles_and_links_but_not_in_code_or_maths():
    text = "``{eq}`no` [no](a.md)`` $[no](b)$ {term}`yes` [a [b] {eq}`c`](d.md#e)"
    found = [(span.role, span.content, text[span.start : span.end]) for span in spans(text)]
    assert found == [("term", "yes", "{term}`yes`"), (None, "a [b] {eq}`c`", "[a [b] {eq}`c`](d.md#e)")]


def test_marks_choose_what_is_shown():
    def page(kind, show):
        return soup(
            '<h1>T</h1><table id="t"></table>'
            f'<div class="slide-mark" data-kind="{kind}" data-show="{show}"></div>'
            '<div class="math" id="equation-eq-a"></div>'
        )

    def shown(kind, show):
        return [[tag["id"] for tag in slide.shown] for slide in choose_slides(page(kind, show))]

    assert shown("slide", "above") == [["t"], ["equation-eq-a"]]
    assert shown("slide", "above, eq-a") == [["t", "equation-eq-a"]]
    assert shown("no-slide", "below") == []
    with pytest.raises(VarsplitError, match="eq-a"):
        shown("slide", "eq-b")


def test_the_deck_follows_the_chapter_and_the_marks_stay_out_of_the_rest(guide, browser):
    deck = soup((guide / DECK).read_text(encoding="utf-8"))
    kinds = [slide["class"][0].removeprefix("slide-") for slide in deck.select(".slides > section")]
    assert " ".join(kinds) == "title opening slide objectives slide predict explorer mistake ask takeaways"
    assert [title.get_text() for title in deck.select("h2")[:2]] == [
        "Where does the variation in 24 calcium readings come from?",
        "Plants differ more than samples do",
    ]
    assert "SD between plants" in deck.select_one(".slide-explorer .notes").get_text()
    assert deck_problems(browser, guide / DECK) == []

    chapter = guide / "chapters/02-nested-variation"
    notebook = " ".join(cell.source for cell in nbformat.read(chapter.with_suffix(".ipynb"), 4).cells)
    for words in ("Ask which terms", "Are pupils nested"):
        assert words in deck.get_text()
        assert words not in chapter.with_suffix(".html").read_text(encoding="utf-8") + notebook


def test_an_answer_comes_on_a_click(lecture):
    go_to(lecture, "predict")
    answer = lecture.locator(".sheet").get_by_text("Only the plants")
    expect(answer).to_be_hidden()
    lecture.mouse.click(640, 600)
    expect(answer).to_be_visible()


def test_the_explorer_is_live_and_a_remote_still_turns_the_page(lecture):
    go_to(lecture, "explorer")
    said = lecture.locator(".vs-live .vs-sentence")
    before = said.inner_text()
    lecture.get_by_role("button", name="Identical plants").click()
    expect(said).not_to_have_text(before)
    lecture.locator(".present [type=range]").first.focus()
    lecture.keyboard.press("PageDown")
    expect(lecture.locator("section.present")).to_contain_text("Common mistake")


def test_the_speaker_sees_the_notes_with_their_maths(lecture):
    lecture.evaluate("Reveal.slide(4)")
    with lecture.expect_popup() as opened:
        lecture.keyboard.press("s")
    expect(opened.value.locator(".speaker-controls-notes")).to_contain_text("Ask which terms", timeout=60_000)


def test_the_checks_find_a_slide_that_overflows(guide, browser):
    good = (guide / DECK).read_text(encoding="utf-8")
    faulty = guide / "slides/faulty.html"
    faulty.write_text(good.replace("Only the plants", "Word " * 300).replace("Leaf 1 of", "W" * 99), encoding="utf-8")
    assert [problem[:18] for problem in deck_problems(browser, faulty)] == ["slide 6: overflows", "slide 8: overflows"]


@pytest.mark.usefixtures("browser")
def test_a_deck_prints_with_each_answer_after_its_question_and_its_figures_have_names(guide, tmp_path):
    export_deck(guide, "02-nested-variation", tmp_path, find_chromium())
    pages = page_texts(tmp_path / "02-nested-variation.pdf")
    assert len(pages) == 12  # ten slides, and two answers
    assert ["Only the plants" in text for text in pages if "were identical" in text] == [False, True]
    assert not [text for text in pages if "\\" in text or "Ask which terms" in text]
    figures = sorted(path.name for path in (tmp_path / "02-nested-variation").iterdir())
    assert figures == ["figure-2-1-turnip.png", "figure-2-1-turnip.svg"]
