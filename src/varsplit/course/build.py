"""Building the website."""

import gc
import io
import shutil
import subprocess
import sys
from contextlib import redirect_stderr
from pathlib import Path

from filelock import FileLock

from varsplit.course.edition import CONFIG, TOC, Edition
from varsplit.course.paths import PACKAGE, environment_digest, files_under
from varsplit.course.staging import machinery, stage
from varsplit.errors import VarsplitError

WARNINGS_FILE = "warnings.txt"


def build_site(edition: Edition, folder: Path | None = None, *, strict: bool = False) -> Path:
    """Build an edition into its own build folder, or into `folder`, and return the folder of HTML.

    Warnings go to `warnings.txt` there; with `strict` they are errors. Code that fails is always an error.
    """
    folder = (folder or edition.build_folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    html, stamp, log = folder / "html", folder / "stamp.txt", folder / WARNINGS_FILE
    source = edition.book if edition.is_whole_book else folder / "source"
    with FileLock(folder / "build.lock", is_singleton=True):
        if not edition.is_whole_book:
            stage(edition, source)
        digest = _machinery_digest(edition)
        if not stamp.is_file() or stamp.read_text(encoding="utf-8") != digest:
            # Sphinx starts afresh. The results of the pages' code are kept apart, and judged one by one.
            for stale in (html, folder / ".doctrees", folder / "numbers", folder / "jupyter_execute"):
                shutil.rmtree(stale, ignore_errors=True)
        stamp.unlink(missing_ok=True)
        log.unlink(missing_ok=True)
        # Sphinx keeps state in its process, so each build has its own. -B: no bytecode beside the book's extensions.
        command = [
            sys.executable,
            "-B",
            "-P",
            "-m",
            __name__,
            *map(str, (edition.book, edition.folder, source, folder)),
        ]
        failed = subprocess.run(command, check=False).returncode
        warnings = log.read_text(encoding="utf-8").strip() if log.is_file() else ""
        if failed or (strict and warnings):
            raise VarsplitError(f"The book did not build.\n{warnings}")
        if not warnings:  # Sphinx warns only of pages that it reads, so after a warning it must read them all again
            stamp.write_text(digest, encoding="utf-8")
    return html


def _machinery_digest(edition: Edition) -> str:
    """A digest of all that shapes the site, apart from the text of the pages."""
    settings = [place / name for place in (edition.book, edition.folder) for name in (CONFIG, TOC)]
    files = [*settings, *files_under(PACKAGE), *machinery(edition.book).values()]
    return f"{edition.folder} {environment_digest(files)} {list(edition.pages)} {sorted(edition.released)}"


def _run_sphinx(book: Path, own: Path, source: Path, folder: Path) -> int:
    gc.set_threshold(100_000)  # the documents' trees last to the end, and need not be searched for garbage so often
    from jupyter_book.sphinx import build_sphinx
    from sphinx.util.console import nocolor

    nocolor()
    with redirect_stderr(io.StringIO()) as warnings:
        outcome = build_sphinx(
            source,
            folder / "html",
            path_config=source / CONFIG,
            noconfig=True,
            confoverrides={"latex_individualpages": False, "edition_folders": [str(book), str(own)]},
            quiet=True,
        )
    (folder / WARNINGS_FILE).write_text(warnings.getvalue().replace(str(source), str(own)), encoding="utf-8")
    return 1 if outcome else 0


if __name__ == "__main__":
    sys.exit(_run_sphinx(*map(Path, sys.argv[1:])))
