"""Fixtures that tests of every part share."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    # The shell has no windows to set up, which saves a third of the time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def jupyterlab(tmp_path_factory):
    from lab_server import serve

    with serve(tmp_path_factory.mktemp("jupyterlab")) as server:
        yield server


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The whole book's HTML. It is built in the checkout's `_build`, so only changed pages run again."""
    from filelock import FileLock

    from varsplit.course.build import WARNINGS_FILE, build_site
    from varsplit.course.edition import Edition

    root, copy = Path(__file__).parents[1], tmp_path_factory.mktemp("site")
    with FileLock(root / "_build" / "build.lock", is_singleton=True):
        shutil.copytree(build_site(Edition(root)), copy / "html")
        shutil.copy(root / "_build" / WARNINGS_FILE, copy)
        for numbers in (root / "_build" / "numbers").glob("*.json"):
            shutil.copy(numbers, copy)
    return copy / "html"


@pytest.fixture(scope="session")
def small_book(tmp_path_factory):
    """A function that builds a book of the given pages ({path: text}) with our configuration, and returns its HTML."""
    from preview import copy_book

    from varsplit.course.build import build_site
    from varsplit.course.edition import Edition

    def build(pages, folder=None, strict=False):
        folder = folder or tmp_path_factory.mktemp("book")
        copy_book({"book/index.md": "# A small book\n"} | pages, folder / "source")
        return build_site(Edition(folder / "source"), folder, strict=strict)

    return build


def pytest_collection_modifyitems(items):
    """`make quick` leaves out whatever needs a browser, a kernel or a site build."""
    for item in items:
        if {"browser", "jupyterlab", "site", "small_book", "installed", "inbox"} & set(
            getattr(item, "fixturenames", ())
        ):
            item.add_marker(pytest.mark.slow)
