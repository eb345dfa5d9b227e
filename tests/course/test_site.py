"""The whole book, as a reader meets it."""

import re
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import nbformat
import pytest
from deck_checks import deck_problems
from page_checks import NARROW, page_problems, settle
from pdf_text import page_texts
from pikepdf import Pdf
from playwright.sync_api import expect

import varsplit as vs
from varsplit.chromium import find_chromium
from varsplit.course.build import WARNINGS_FILE
from varsplit.course.edition import Edition
from varsplit.course.notebooks import page_notebooks
from varsplit.course.pages import read_page
from varsplit.course.paths import chapter_paths
from varsplit.course.pdf import print_book
from varsplit.course.serve import site_server
from varsplit.errors import VarsplitError

ROOT = Path(__file__).parents[2]
SOURCES = sorted([*(ROOT / "book").rglob("*.md"), *(ROOT / "chapters").glob("*.md")])
PAGES = [source.relative_to(ROOT).with_suffix(".html").as_posix() for source in SOURCES]
GLOSSARY = "book/appendices/glossary.html"


@contextmanager
def serving(folder):
    with site_server(folder, 0) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_book_builds_without_a_warning(site):
    assert (site.parent / WARNINGS_FILE).read_text(encoding="utf-8") == ""


# The longest test comes early, so that the other cores are not left waiting for it at the end.
@pytest.mark.usefixtures("browser")
def test_the_whole_book_prints(site, tmp_path):
    print_book(site, tmp_path / "book.pdf", find_chromium(), Edition(ROOT))
    with Pdf.open(tmp_path / "book.pdf") as pdf:
        titles = [entry.title for entry in pdf.open_outline().root]
    assert len(titles) == len(PAGES) + 1  # and the contents
    pages = page_texts(tmp_path / "book.pdf")
    assert not re.findall(r".{0,40}\\[(\[].{0,40}", "\n".join(pages))
    for title in (title for title in titles if title[0].isdigit()):
        start = int(re.search(rf"{re.escape(title)} (\d+)", " ".join(pages[1:3]))[1])
        assert pages[start - 1].startswith(f"{start} {title}")


@pytest.mark.parametrize("name", [*PAGES, "search.html"])
def test_every_page_is_sound(name, site, browser):
    assert page_problems(browser, site / name, site) == []


def test_the_kept_numbers_are_the_ones_that_the_code_gives(site):
    def contents(folder):
        return {file.name: file.read_text(encoding="utf-8") for file in folder.glob("*.json")}

    assert contents(ROOT / "book/numbers") == contents(site.parent), "Run `varsplit site --build-only`, and commit."


def test_each_chapter_downloads_as_the_clean_notebook_that_the_lab_gets(site, browser):
    for name, notebook in page_notebooks(Edition(ROOT)).items():
        assert nbformat.read(site / f"{name}.ipynb", as_version=4) == notebook
        text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        assert not re.findall(r"^ *:::.*|`{3}\{.*|@\{.*|\{[a-z:]+\}`.*|^\([\w-]+\)=|\]\([\w./-]+\.md", text, re.M), name
    first = chapter_paths(ROOT)[0].stem
    with serving(site) as server, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{server.server_port}/chapters/{first}.html")
        with page.expect_download() as download:
            page.get_by_role("link", name="download this chapter").click()
        assert download.value.suggested_filename == f"{first}.ipynb"


@pytest.mark.slow
def test_a_chapters_notebook_has_the_very_code_that_the_build_ran():
    """The build also holds that each figure's cell draws one figure, so the notebooks need not run as well."""
    edition = Edition(ROOT)
    notebooks = page_notebooks(edition)
    for name in edition.chapters:
        ran = [cell for cell in read_page(edition.pages[name]).cells if cell.cell_type == "code"]
        given = [cell for cell in notebooks[name].cells if cell.cell_type == "code"]
        assert "import matplotlib.pyplot as plt" in given[0].source, name
        assert sum("alt" in cell.metadata for cell in ran) >= 5, name
        for ours, theirs in zip(ran, given, strict=True):
            ending = "\nplt.show()" if "alt" in ours.metadata else ""
            assert theirs.source.removeprefix("# Draw the figure\n") == ours.source + ending


@pytest.mark.parametrize("path", chapter_paths(ROOT), ids=lambda path: path.stem)
def test_no_slide_overflows_and_every_deck_is_a_whole_lecture(path, site, browser):
    deck = site / "slides" / f"{path.stem}.html"
    assert deck_problems(browser, deck) == []
    kinds = re.findall(r'<section class="slide-(\w+)"', deck.read_text(encoding="utf-8"))
    assert {"opening", "objectives", "slide", "predict", "explorer", "takeaways"} <= set(kinds)
    assert kinds.count("ask") >= 2
    assert "slide-mark" not in (site / "chapters" / deck.name).read_text(encoding="utf-8")


def test_the_api_reference_has_every_public_name_and_the_results(site):
    page = (site / "book/appendices/api.html").read_text(encoding="utf-8")
    names = [f"varsplit.{name}" for name in vs.__all__ if callable(getattr(vs, name))]
    for name in [*names, "varsplit.datasets.turnip", "varsplit.plots.means", "Fit.anova", "Study.power"]:
        assert re.search(rf'id="[\w.]*{re.escape(name)}"', page), name


def test_search_works_from_a_file(site, browser):
    with browser.new_page() as page:
        errors = []
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto((site / "index.html").as_uri())
        page.wait_for_url("**/book/index.html")
        page.keyboard.press("Control+k")
        page.keyboard.type("whitening\n")
        page.locator("#search-results a[href*='glossary']").first.click()
        page.wait_for_url("**/glossary.html*")
        assert errors == []


def test_the_site_works_under_a_sub_path(site, browser):
    with serving(site.parent) as server, browser.new_page() as page:
        base, responses = f"http://127.0.0.1:{server.server_port}/html/", []
        page.on("response", lambda response: responses.append(response))
        page.goto(base)
        page.locator("nav.bd-links").get_by_role("link", name="Notation and glossary").click()
        page.wait_for_url(base + GLOSSARY)
        settle(page)
        assert page.locator("mjx-container").count() > 50
        assert page.request.get(page.locator("link[rel=icon]").evaluate("link => link.href")).ok
        served = [response for response in responses if response.url.startswith("http")]
        assert [(r.url, r.status) for r in served if r.status >= 400 or not r.url.startswith(base)] == []


def test_a_keyboard_can_skip_to_the_text_and_change_the_theme(site, browser):
    with browser.new_page() as page:
        page.goto((site / GLOSSARY).as_uri())
        page.keyboard.press("Tab")
        expect(page.locator(":focus")).to_have_text("Skip to main content")
        page.keyboard.press("Enter")
        for _ in range(3):
            page.keyboard.press("Tab")
            if page.locator(".theme-switch-button:focus").count():
                break
        page.keyboard.press("Enter")
        page.locator("[data-mode=dark]:visible").last.press("Enter")
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 30)")


def test_the_contents_open_on_a_phone(site, browser):
    with browser.new_page(viewport=NARROW) as page:
        page.goto((site / GLOSSARY).as_uri())
        page.locator(".primary-toggle:visible").press("Enter")
        page.locator("nav.bd-links").get_by_role("link", name="Bibliography").click(timeout=10_000)
        page.wait_for_url("**/bibliography.html")


def test_a_port_in_use_is_named(tmp_path):
    with site_server(tmp_path, 0) as first, pytest.raises(VarsplitError, match=f"port {first.server_port}"):
        site_server(tmp_path, first.server_port)
