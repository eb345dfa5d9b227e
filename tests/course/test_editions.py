"""A lecturer's own edition: its folder, what students get of it, and its site."""

import json
import re
from pathlib import Path
from zipfile import ZipFile

import nbformat
import pytest
from bs4 import BeautifulSoup
from own_edition import SECRETS, SIX, add_own_page
from pdf_text import page_texts

from varsplit.cli.main import main
from varsplit.course.build import build_site
from varsplit.course.edition import Edition
from varsplit.course.handouts import handouts, pack
from varsplit.course.lab import START, copy_course, course_folder
from varsplit.errors import VarsplitError

TITLE = 'STAT 302: "Mixed" <i>models</i> & *more*'


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE", "XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))


def make(*chapters, name="module"):
    assert main(["edition", name, *chapters, "--title", TITLE]) == 0
    return Path(name).resolve()


def change(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def names(folder):
    return sorted(path.stem for path in folder.glob("*.ipynb"))


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [(SIX, [1, 2, 4, 5, 6, 10]), (["1-3", "2"], [1, 2, 3]), (["10,04-subsamples", "ch2"], [10, 4, 2])],
)
def test_an_edition_has_the_chapters_as_they_were_typed(typed, numbers):
    edition = Edition(folder=make(*typed))
    assert (list(edition.chapters.values()), edition.title, edition.released) == (numbers, TITLE, set())
    assert "book/appendices/glossary" in edition.pages
    assert not [page for page in edition.pages if "instructors" in page or "weeks" in page]


@pytest.mark.parametrize("typed", ["0", "99", "5-3", "subsamples", ""])
def test_a_chapter_that_does_not_exist_is_refused_and_nothing_is_written(typed, capsys):
    assert main(["edition", "module", "1", typed]) == 1
    assert "There is no chapter" in capsys.readouterr().err
    assert not Path("module").exists()


def test_an_edition_is_never_written_over():
    folder = make("1")
    assert main(["edition", "module", "2"]) == 1
    assert list(Edition(folder=folder).chapters.values()) == [1]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("_config.yml", "solutions: []", "solutions: [7]", "no chapter of this edition"),
        ("_config.yml", "solutions: []", "solution: all", "may hold only"),
        ("_config.yml", 'author: ""', "author: a: b", "not valid YAML"),
        ("_toc.yml", "04-subsamples", "04-subsample", "04-subsamples"),
        ("_toc.yml", "chapters/04-subsamples", "../elsewhere", "no Markdown file"),
        ("_toc.yml", "root: index", "", "not a table of contents"),
        ("_toc.yml", "      - file: book/appendices/bibliography\n", "", "must keep"),
    ],
)
def test_a_slip_in_the_settings_is_named(file, old, new, message):
    folder = make("4")
    change(folder / file, old, new)
    with pytest.raises(VarsplitError, match=message):
        handouts(Edition(folder=folder))


def test_an_empty_page_is_named():
    folder = make("4")
    (folder / "index.md").write_text("\n", encoding="utf-8")
    with pytest.raises(VarsplitError, match=r"index\.md is empty"):
        handouts(Edition(folder=folder))


def test_students_get_the_chosen_chapters_and_each_solution_when_it_is_released():
    folder, course = make("4", "5"), Path("course")
    copy_course(course, edition=folder)
    assert names(course / "chapters") == names(course / "exercises") == ["04-subsamples", "05-mixed-model"]
    assert not (course / "solutions").exists()
    for notebook in course.rglob("*.ipynb"):
        text = "\n".join(cell.source for cell in nbformat.read(notebook, 4).cells)
        links = re.findall(r"\]\(([^():]+\.ipynb)\)", text)
        assert [link for link in links if not (notebook.parent / link).is_file()] == [], notebook

    (course / "exercises/04-subsamples.ipynb").write_bytes(b"my work")
    change(folder / "_config.yml", "solutions: []", "solutions: [4]")
    Path("notebooks.zip").write_bytes(pack(handouts(Edition(folder=folder))))
    assert copy_course(course, edition=Path("notebooks.zip")).added == ["solutions/04-subsamples.ipynb"]
    assert (course / "exercises/04-subsamples.ipynb").read_bytes() == b"my work"

    # Plain `varsplit lab` keeps to the edition, though the lecturer's files have gone.
    Path("notebooks.zip").unlink()
    assert copy_course(course).added == []
    assert main(["lab", "course", "--fresh", "solutions/5"]) == 1
    assert course_folder(None, folder).name == "varsplit-course"


def test_another_edition_does_not_go_into_the_course_that_a_student_has():
    first = make("4")
    assert main(["lab", "--edition", str(first), "--copy-only"]) == 0
    assert course_folder(None, first).name == "varsplit-course"
    assert main(["edition", "other", "5", "--title", "Field trials"]) == 0
    assert course_folder(None, Path("other")).name == "field-trials"


@pytest.mark.parametrize("name", ["../outside.txt", "..\\outside.txt", "notes.txt"])
def test_a_zip_that_is_not_a_course_is_refused(name):
    with ZipFile("notebooks.zip", "w") as archive:
        archive.writestr(name, "words")
        if ".." in name:
            archive.writestr(START, "{}")
    with pytest.raises(VarsplitError, match="is not a course's"):
        copy_course(Path("course"), edition=Path("notebooks.zip"))
    assert not Path("course").exists()


@pytest.mark.slow
def test_an_own_page_is_a_notebook_with_its_question_and_data_but_no_solution():
    folder = make("4")
    add_own_page(folder)
    change(folder / "_config.yml", "solutions: []", "solutions: all")
    files = handouts(Edition(folder=folder))
    assert files["data/pens.csv"] == b"pen\n1\n2\n3\n"
    assert not [secret for secret in SECRETS if secret in files["pigs.ipynb"].decode()]
    cells = nbformat.reads(files["pigs.ipynb"].decode(), 4).cells
    text = " ".join(" ".join(cell.source for cell in cells).split())
    assert "See [chapter 4](chapters/04-subsamples.ipynb), and later the information, with Figure 7.1." in text
    assert "There are 3 pens." in text
    given = {}
    exec(cells[-3].source + "\n" + cells[-1].source, given)
    assert (given["between"], list(given["pens"]["pen"]), given["answer"]) == (33.7, ["a", "b"], ...)
    assert json.loads(files[START])["metadata"]["title"] == TITLE


@pytest.mark.usefixtures("browser")
def test_the_site_the_decks_and_the_pdf_follow_the_edition(tmp_path, monkeypatch):
    from preview import copy_book

    one = "# One\n\n$$ a $$ (eq-a)\n\n(sec-a)=\n## Part A\n"
    four = (
        "# Four\n\nSee [the *first*](01-a.md), [](#sec-a), {eq}`eq-a`, {eq}`eq-b` and [the last](10-c.md).\n\n"
        "## Part B\n\n$$ b $$ (eq-b)\n\n```{exercises}\n```\n"
    )
    pages = {"chapters/01-a.md": one, "chapters/04-subsamples.md": four, "chapters/10-c.md": "# Ten\n"}
    copy_book(pages | {"book/index.md": "# Book\n"}, tmp_path / "book")
    monkeypatch.setattr("varsplit.course.edition.book_root", lambda: tmp_path / "book")
    folder = make("4", "10")
    assert main(["site", "--edition", "module", "--strict", "--pdf", "--slides"]) == 0

    html = folder / "_build/html"
    page = BeautifulSoup((html / "chapters/04-subsamples.html").read_text(encoding="utf-8"), "html.parser")
    sentence = page.select_one("article p")
    assert sentence.get_text() == "See the first, Part A, (1.1), (4.1) and the last."
    assert [link.get_text() for link in sentence.select("a")] == ["(4.1)", "the last"]
    assert [number.get_text() for number in page.select("article .section-number")] == ["4. ", "4.1. "]
    assert page.select_one(".logo__title").get_text() == TITLE
    assert TITLE in page.title.get_text()
    assert "Show the solution" not in str(page)
    assert TITLE in BeautifulSoup((html / "slides/10-c.html").read_text(encoding="utf-8"), "html.parser").get_text()
    assert not list(html.rglob("01-a*"))

    (pdf,) = (folder / "_build").glob("*.pdf")
    cover, contents = page_texts(pdf)[:2]
    assert TITLE in cover
    assert re.search(r"4\. Four \d+ .*10\. Ten \d+", contents)
    assert len(list(folder.glob("_build/*-slides/*.pdf"))) == 2

    change(folder / "_config.yml", "solutions: []", "solutions: 4")
    build_site(Edition(folder=folder), strict=True)
    assert "Show the solution" in (html / "chapters/04-subsamples.html").read_text(encoding="utf-8")
