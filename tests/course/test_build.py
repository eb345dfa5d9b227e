"""The machinery, on small books: what a page may hold, and when its code runs again."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from page_checks import page_problems
from pdf_text import page_texts
from pikepdf import Pdf
from playwright.sync_api import expect

from varsplit.chromium import find_chromium
from varsplit.course import execute
from varsplit.course.edition import Edition
from varsplit.course.notebooks import page_notebooks
from varsplit.course.paths import PACKAGE, keep_numbers
from varsplit.course.pdf import print_book
from varsplit.errors import VarsplitError

ROOT = Path(__file__).parents[2]
APPENDICES = {
    "book/appendices/glossary.md": (ROOT / "book/appendices/glossary.md").read_text(encoding="utf-8"),
    "book/appendices/bibliography.md": "# Bibliography\n\n```{bibliography}\n```\n",
}


def chapter(code, text="The value is @{x}."):
    return f"# A chapter\n\n```{{code-cell}} python\n{code}\n```\n\n{text}\n"


def article(file):
    return BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser").select_one("article")


@pytest.fixture(scope="module")
def sample(small_book):
    text = Path(__file__).with_name("sample_chapter.md").read_text(encoding="utf-8")
    return small_book(APPENDICES | {"chapters/01-sample.md": text}, strict=True)


def test_every_kind_of_markup_passes_the_page_checks(sample, browser):
    assert page_problems(browser, sample / "chapters/01-sample.html", sample) == []


def test_numbers_reach_prose_maths_captions_and_alt_text(sample):
    page = article(sample / "chapters/01-sample.html")
    text = " ".join(page.get_text().split())
    assert "made 24 measurements, with a mean of 3.01 and a share of 24%" in text
    assert r"\frac{0.447}{−0.67} = 10\%" in text
    assert r"\bar y = 3.01" in page.select_one("figcaption").get_text()
    assert page.select_one("figure img")["alt"] == "A dot plot of calcium by plant: 50% lie above the mean."


def test_the_notebook_has_the_same_numbers_and_references_in_plain_markdown(sample):
    notebook = nbformat.read(sample / "chapters/01-sample.ipynb", as_version=4)
    nbformat.validate(notebook)
    text = " ".join(" ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown").split())
    assert "Snedecor and Cochran (1967) made 24 measurements, with a mean of 3.01" in text
    assert "see Figure 1.1, equation (1.1) and the next part. The ICC and random effects are" in text
    assert r"\tag{1.1} $$" in text
    assert "**Figure 1.1** Plants differ most" in text
    assert "Statistical Methods. Iowa State University Press, 6th edition, 1967." in text
    assert not re.search(r":::|@\{|\{[a-z:]+\}`|\)=", text)


def test_notebooks_come_from_the_kept_numbers_without_running(sample, monkeypatch):
    source = sample.parent / "source"
    keep_numbers(source / "chapters/01-sample.md", sample.parent)
    monkeypatch.delattr(execute, "_run")
    downloaded = nbformat.read(sample / "chapters/01-sample.ipynb", as_version=4)
    assert page_notebooks(Edition(source)) == {"chapters/01-sample": downloaded}


def test_the_notebook_runs_and_reads_cleanly_in_jupyterlab(sample, jupyterlab, browser):
    notebook = nbformat.read(sample / "chapters/01-sample.ipynb", as_version=4)
    nbformat.write(notebook, jupyterlab.root / "sample-chapter.ipynb")
    with browser.new_page() as page:
        jupyterlab.open(page, "sample-chapter.ipynb")
        jupyterlab.run_all(page)
        expect(page.locator(".jp-OutputArea img")).to_have_count(2, timeout=30_000)
        assert page.locator(".varsplit-mistake strong").inner_text().startswith("Common mistake")
        page.locator("details mjx-container[display]").wait_for(state="attached")
        shown = " ".join(page.locator(".jp-RenderedMarkdown").all_inner_texts())
        assert "a share of 24%" in shown
        assert not re.search(r"[$\\]|:::|\*\*", shown)


@pytest.mark.usefixtures("browser")
def test_the_pdf_has_every_page_with_its_maths_and_derivations(sample, tmp_path):
    print_book(sample, tmp_path / "book.pdf", find_chromium(), Edition(sample.parent / "source"))
    pages = page_texts(tmp_path / "book.pdf")
    text = " ".join(pages)
    for words in ("Contents", "made 24 measurements", "and then some", "Notation and glossary", "Iowa State"):
        assert words in text
    assert "\\" not in text
    assert "Show the code" not in text
    start = int(re.search(r"Notation and glossary (\d+)", pages[1])[1])
    assert "The book keeps to one notation" in pages[start - 1]
    with Pdf.open(tmp_path / "book.pdf") as pdf:
        assert pdf.open_outline().root
        assert all(link.Dest in pdf.Root.Dests for link in pdf.pages[1].Annots)
        links = [link for page in pdf.pages for link in page.get("/Annots", [])]
        assert not any(str(link.A.get("/URI", "")).startswith("file:") for link in links if "/A" in link)


def test_a_rebuild_runs_only_the_chapter_whose_code_changed(small_book, tmp_path, capfd):
    pages = {"chapters/01-a.md": chapter("x = 1"), "chapters/02-b.md": chapter("x = 2")}
    small_book(pages, tmp_path)
    assert sorted(re.findall(r"Running (\S+)", capfd.readouterr().out)) == ["01-a.md", "02-b.md"]

    pages = {"chapters/01-a.md": chapter("x = 1", "Reworded: @{x}."), "chapters/02-b.md": chapter("x = 3")}
    site = small_book(pages, tmp_path)
    assert re.findall(r"Running (\S+)", capfd.readouterr().out) == ["02-b.md"]
    assert "Reworded: 1." in article(site / "chapters/01-a.html").get_text()
    assert "The value is 3." in article(site / "chapters/02-b.html").get_text()


def test_a_change_to_the_package_never_leaves_stale_output(small_book, tmp_path, monkeypatch, capfd):
    package = tmp_path / "path" / "varsplit"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    monkeypatch.setattr("varsplit.course.build.PACKAGE", package)  # for this process, as the line above for the build's
    pages = {"chapters/01-a.md": chapter("from varsplit.answer import x"), "chapters/02-b.md": chapter("x = 2")}
    for value in (1, 100):
        capfd.readouterr()
        (package / "answer.py").write_text(f"x = {value}\n", encoding="utf-8")
        site = small_book(pages, tmp_path / "book")
        assert f"The value is {value}." in article(site / "chapters/01-a.html").get_text()
    assert re.findall(r"Running (\S+)", capfd.readouterr().out) == ["01-a.md"]


def test_code_that_fails_stops_the_build_and_is_named(small_book):
    with pytest.raises(VarsplitError, match=r"(?s)01-a\.md failed.*name 'x' is not defined"):
        small_book({"chapters/01-a.md": chapter("y = 1")})


def test_warnings_are_reported_by_every_build_until_they_are_fixed(small_book, tmp_path):
    code = "import warnings, matplotlib.pyplot as plt\nwarnings.warn('careful')\nplt.plot([1, 2]);"
    pages = {"chapters/01-a.md": chapter(code, "```{tip}\nNot in a notebook.\n```")}
    small_book(pages, tmp_path)
    with pytest.raises(VarsplitError) as refusal:
        small_book(pages, tmp_path, strict=True)
    for words in ("careful", "needs an :alt:", "cannot show the directive `tip`"):
        assert words in str(refusal.value)


def test_the_page_checks_find_maths_that_is_too_wide_for_a_phone(sample, browser):
    wide = r'<p><span style="white-space: nowrap" class="mathjax_process">\(\hspace{25em} x\)</span></p></article>'
    faulty = sample / "chapters/wide.html"
    faulty.write_text((sample / "chapters/01-sample.html").read_text("utf-8").replace("</article>", wide), "utf-8")
    assert any(problem.startswith("overflow at 320 px") for problem in page_problems(browser, faulty, sample))


def test_the_page_checks_find_each_kind_of_fault(sample, browser):
    faults = {
        "raw markup": r"<p>\frac{1}{2}</p>",
        "bad TeX": r'<span class="math">\(\nosuchmacro\)</span>',
        "broken link": '<a href="../book/index.html#nowhere">a link</a>',
        "image missing, or without alt text": '<img src="../_static/logo.svg" alt="">',
        "warning, traceback or stray": '<div class="cell"><div class="cell_output">RuntimeWarning: oh</div></div>',
        "script error": "<script>noSuchFunction()</script>",
        "outside request": '<img alt="outside the site" src="../../outside.png">',
        "axe, dark: color-contrast": '<p style="color: #222">Dark on dark</p>',
        "axe, light: color-contrast": '<div style="background: #333"><p>The usual text, on another ground</p></div>',
        "axe, light: button-name": "<button></button>",
        "axe, dark: label": "<style>@media (width > 400px) { #phone { display: none } }</style><input id=phone>",
        "overflow at 320 px": '<p style="width: 600px">Too wide</p>',
    }
    good = (sample / "chapters/01-sample.html").read_text(encoding="utf-8")
    faulty = sample / "chapters/faulty.html"
    faulty.write_text(good.replace("</article>", "".join(faults.values()) + "</article>"), encoding="utf-8")
    found = page_problems(browser, faulty, sample)
    assert [kind for kind in faults if not any(problem.startswith(kind) for problem in found)] == []
