"""Where the book's sources are, where what is built from them goes, and whether they have changed."""

import hashlib
import json
import os
import shutil
import sys
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED_BOOK = PACKAGE / "_book"  # only a wheel has this
NOT_SOURCES = {"__pycache__", "_build", BUNDLED_BOOK.name}


def is_checkout(folder: Path) -> bool:
    """Whether the folder is a copy of this project's source."""
    return (folder / "_toc.yml").is_file() and (folder / "src" / "varsplit").is_dir()


def book_root() -> Path:
    """The folder that holds `_config.yml`, `book`, `chapters`, `exercises` and `solutions`.

    That is the current folder if it is a checkout, and otherwise the book that came with the package.
    """
    if is_checkout(Path.cwd()):
        return Path.cwd()
    return BUNDLED_BOOK if BUNDLED_BOOK.is_dir() else PACKAGE.parents[1]


def build_folder(root: Path) -> Path:
    """Where to build: `_build` in a checkout, and otherwise the user's cache, never the installed package."""
    return root / "_build" if is_checkout(root) else user_cache_path("varsplit", appauthor=False) / "book"


def chapter_paths(root: Path) -> list[Path]:
    """The chapters' sources, in order. A file's name starts with the chapter's number."""
    return sorted((root / "chapters").glob("[0-9][0-9]-*.md"))


def keep_numbers(chapter: Path, folder: Path) -> None:
    """Copy a chapter's numbers from a build's folder into the checkout."""
    kept = chapter.parents[1] / "book" / "numbers" / f"{chapter.stem}.json"
    kept.parent.mkdir(exist_ok=True)
    shutil.copyfile(folder / "numbers" / kept.name, kept)


def files_under(folder: Path) -> list[Path]:
    """The files below a folder, but for hidden ones, caches, builds and a wheel's copy of the book."""
    found = []
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in NOT_SOURCES]
        found += [Path(place, name) for name in names if name[0] != "."]
    return sorted(found)


@cache
def _installed() -> list[str]:
    places = [place for place in sys.path if not place.endswith("_vendor")]  # which importing setuptools adds
    return [sys.version, *sorted({f"{found.name} {found.version}" for found in distributions(path=places)})]


def environment_digest(files: list[Path]) -> str:
    """A digest of the files, and of the version of every installed library."""
    digest = hashlib.sha256(json.dumps(_installed()).encode())
    for path in files:
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()
