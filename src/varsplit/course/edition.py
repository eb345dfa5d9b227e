"""An edition: the pages, title and solutions that a `_config.yml` and a `_toc.yml` describe.

The whole book is one. A lecturer's edition is a folder with those two files and their own pages, laid over the book.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from sphinx_external_toc.api import FileItem, GlobItem, SiteMap
from sphinx_external_toc.parsing import MalformedError, parse_toc_data

from varsplit.course.paths import book_root, build_folder, files_under
from varsplit.errors import VarsplitError, suggest

CONFIG, TOC = "_config.yml", "_toc.yml"
DATA = "data"  # an edition's folder of files for its students
BIBLIOGRAPHY = "book/appendices/bibliography"


def chapter_number(page: str) -> int | None:
    """7 for `chapters/07-information`, and None for a page that is no chapter."""
    found = re.fullmatch(r"chapters/(\d\d)-[^/]*", page)
    return int(found[1]) if found else None


def as_file_name(title: str) -> str:
    """`splitting-variance` for Splitting Variance."""
    return re.sub(r"\W+", "-", title.lower()).strip("-")[:60] or "book"


class Edition:
    """The book in the folder `book`, or else the lecturer's edition of it in `folder`.

    A page is named as the table of contents names it: by its path, without `.md`.
    """

    def __init__(self, book: Path | None = None, folder: Path | None = None) -> None:
        self.book = (book or book_root()).resolve()
        self.folder = (folder or self.book).expanduser().resolve()
        if not (self.folder / TOC).is_file() or not (self.folder / CONFIG).is_file():
            raise VarsplitError(
                f"`{self.folder}` is not an edition, which has a {CONFIG} and a {TOC}. "
                "Make one with `varsplit edition DIR CHAPTER...`."
            )
        self.is_whole_book = self.folder == self.book
        self.build_folder = build_folder(self.book) if self.is_whole_book else self.folder / "_build"

    @cached_property
    def config(self) -> dict[str, Any]:
        """The book's settings, with the edition's laid over them."""
        settings = _read_yaml(self.book / CONFIG)
        if self.is_whole_book:
            return settings
        # The book's subtitle is not the edition's, and no solution is shown until the edition says so.
        return _overlaid(settings | {"varsplit": {}}, _read_yaml(self.folder / CONFIG))

    @property
    def title(self) -> str:
        return str(self.config["title"])

    @property
    def subtitle(self) -> str:
        return str(self._own_settings.get("subtitle") or "")

    @property
    def lecturer(self) -> str:
        """The author of a lecturer's edition. The book's own are in its credit."""
        return "" if self.is_whole_book else str(_read_yaml(self.folder / CONFIG).get("author") or "")

    @cached_property
    def credit(self) -> str:
        """The line that the licence asks for."""
        book = _read_yaml(self.book / CONFIG)
        source = f"{book['title']}, by {book['author']}. Text and figures: CC BY 4.0. Code: MIT."
        return source if self.is_whole_book else f"Adapted from {source}"

    @cached_property
    def _own_settings(self) -> dict[str, Any]:
        settings = self.config["varsplit"]
        if not isinstance(settings, dict) or settings.keys() - {"subtitle", "solutions"}:
            raise VarsplitError(f"In {self.folder / CONFIG}, `varsplit:` may hold only `subtitle:` and `solutions:`.")
        return settings

    @cached_property
    def released(self) -> set[int]:
        """The chapters whose worked solutions students may see."""
        listed, numbers = self._own_settings.get("solutions") or [], set(self.chapters.values())
        if listed == "all":
            return numbers
        typed = [str(number) for number in (listed if isinstance(listed, list) else [listed])]
        if wrong := [number for number in typed if not number.isdecimal() or int(number) not in numbers]:
            raise VarsplitError(
                f"In {self.folder / CONFIG}, `solutions:` has `{wrong[0]}`, which is no chapter of this edition. "
                f"Give `all`, or a list such as {sorted(numbers)[:2]}."
            )
        return set(map(int, typed))

    @cached_property
    def in_the_book(self) -> dict[str, Path]:
        """Every page that the book has, whether or not this edition keeps it."""
        paths = [*self.book.glob("book/**/*.md"), *self.book.glob("chapters/[0-9][0-9]-*.md")]
        return {_page_name(path, self.book): path for path in sorted(paths)}

    @cached_property
    def site_map(self) -> SiteMap:
        try:
            return parse_toc_data(_read_yaml(self.folder / TOC))
        except (MalformedError, TypeError, ValueError) as error:
            raise VarsplitError(f"{self.folder / TOC} is not a table of contents: {error}") from None

    @cached_property
    def available(self) -> dict[str, Path]:
        """The file of each page that the contents may name. One of the edition's own hides the book's."""
        if self.is_whole_book:
            return self.in_the_book
        own = (path for path in files_under(self.folder) if path.suffix == ".md")
        return self.in_the_book | {_page_name(path, self.folder): path for path in own}

    @cached_property
    def pages(self) -> dict[str, Path]:
        """The file of each page, in the order of the contents. The first is the front page."""
        pages = {page: self.available[page] for page in self._listed(self.site_map.root.docname)}
        if BIBLIOGRAPHY in self.in_the_book and BIBLIOGRAPHY not in pages:
            raise VarsplitError(f"{self.folder / TOC} must keep `{BIBLIOGRAPHY}`, which credits what the pages cite.")
        return pages

    def _listed(self, entry: str) -> Iterator[str]:
        page = entry.removesuffix(".md")
        if page not in self.available:
            raise VarsplitError(
                f"{self.folder / TOC} lists `{entry}`, but there is no Markdown file {page}.md, there or in the book. "
                f"{suggest(page, self.available)}"
            )
        if not self.available[page].read_bytes().strip():
            raise VarsplitError(f"{self.available[page]} is empty. Start it with a title, as in `# Our trial`.")
        yield page
        for subtree in self.site_map[entry].subtrees:
            for item in subtree.items:
                if isinstance(item, GlobItem):
                    yield from self.matching(item)
                elif isinstance(item, FileItem):
                    yield from self._listed(item)

    def matching(self, pattern: str) -> list[str]:
        """The pages that a `glob:` of the contents stands for."""
        return sorted(page for page in self.available if PurePosixPath("/", page).match(f"/{pattern}"))

    @property
    def front_page(self) -> str:
        return next(iter(self.pages))

    @cached_property
    def chapters(self) -> dict[str, int]:
        """Each chapter's number, which is the same in every edition."""
        return {page: number for page in self.pages if (number := chapter_number(page)) is not None}

    def is_own(self, page: str) -> bool:
        """Whether the lecturer wrote the page."""
        return self.pages[page] != self.in_the_book.get(page)

    @cached_property
    def notebooks(self) -> dict[str, str]:
        """The pages that students also get as notebooks, and the path of each in their folder."""
        return {
            page: f"{page.removeprefix('book/')}.ipynb"
            for page in list(self.pages)[1:]
            if page.startswith(("chapters/", "book/labs/")) or page not in self.in_the_book
        }


def _page_name(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix().removesuffix(".md")


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise VarsplitError(
            f"{path} is not valid YAML in UTF-8. Put any text with a colon in quotes.\n{error}"
        ) from None
    if not isinstance(content, dict):
        raise VarsplitError(f"{path} must hold settings, each as `name: value`.")
    return content


def _overlaid(ours: Any, theirs: Any) -> Any:
    """Their value in place of ours. Groups of settings are merged, and lists are added to."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours | {key: _overlaid(ours.get(key), value) for key, value in theirs.items()}
    if isinstance(ours, list) and isinstance(theirs, list):
        return ours + [item for item in theirs if item not in ours]
    return ours if theirs is None else theirs
