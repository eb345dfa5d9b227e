"""Making an assignment folder."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from urllib.parse import urlsplit

from varsplit.classroom import exporting
from varsplit.classroom.key import KEY_FILE, Key, draw_key
from varsplit.classroom.notebooks import nbgrader_notebook, release_notebook
from varsplit.classroom.roster import SPARE, data_files, read_roster
from varsplit.classroom.selection import explained, private_files, select
from varsplit.classroom.storage import save
from varsplit.classroom.uploads import MOST_BYTES
from varsplit.errors import LimitError, VarsplitError, require_choice

VARIANTS = 24
MOST_VARIANTS = 500
VERSIONS = 4
# Without dependencies pip replaces nothing. These are what an assignment needs beyond the usual scientific packages.
INSTALL = "%pip install --no-deps formulaic interface-meta lazy-loader narwhals threadpoolctl wrapt"
ALSO_NEEDED = "You also need numpy, pandas, scipy, matplotlib and statsmodels, which Colab and Anaconda have."


@dataclass(frozen=True)
class Assigned:
    """A new assignment: its key, the files that were written from it, and why any exercise was left out."""

    key: Key
    files: list[Path]
    left_out: dict[str, str] = field(default_factory=dict)
    lenient: list[str] = field(default_factory=list)  # where the book's numbers let a wrong method pass

    @property
    def notebook(self) -> Path:
        return self.files[0]


def assign(
    folder: str | os.PathLike[str],
    exercises: Sequence[str],
    *,
    same_numbers: bool = False,
    variants: int = VARIANTS,
    install_from: str | None = None,
    format: str = "varsplit",
    versions: int | None = None,
    roster: str | os.PathLike[str] | None = None,
) -> Assigned:
    """Write an assignment: `key.json` for the instructor, and in `release/` one notebook for the whole class.

    Parameters
    ----------
    folder : path
        Its name is the assignment's. It must not hold an assignment already.
    exercises : list of str
        Names or numbers (`"7.3"`) from the bank, chapters (`"7"`), or files of your own (`"exam.py"`,
        `"exam.py:name"`). Each is worth one point, or the total of its parts or rubric, unless `=POINTS` follows.
    same_numbers : bool
        Give everyone the numbers of the book, and not numbers selected by their ID.
    variants : int
        How many distinct sets of numbers to draw for each exercise. Every assignment draws afresh.
    install_from : str, optional
        A wheel to hand out with the notebook, or a git URL, from which students install the package.
    format : {"varsplit", "nbgrader", "moodle", "canvas", "paper"}
        With `"nbgrader"`, the folder gets only a source notebook for nbgrader. `"moodle"` and `"canvas"` write a quiz
        to import, beside the key. `"paper"` prints exams in `release/`, and their marking key beside the key. These
        three leave out the exercises that they cannot take.
    versions : int, optional
        For `"paper"`, in place of `variants`: how many versions of the exam to print. The default is 4.
    roster : path, optional
        In place of `variants`: a list of the students' IDs, or a gradebook from Canvas or Moodle. Each student gets a
        draw of their own, and its tables are also written as CSV, in `data/`.
    """
    require_choice("format", format, ("varsplit", "nbgrader", *exporting.OBSTACLES))
    folder = Path(folder)
    name, release = folder.resolve().name, folder / "release"
    if not re.fullmatch(r"\w[\w .()+-]*", name):
        raise VarsplitError(f"Name the assignment's folder with letters, digits, spaces and hyphens, not `{name}`.")
    if not 1 <= variants <= MOST_VARIANTS:
        raise LimitError(f"The number of variants must be from 1 to {MOST_VARIANTS}.")
    letters = _version_letters(format, versions, variants, same_numbers)
    exported = format in exporting.OBSTACLES
    if exported and install_from:
        raise VarsplitError(f"With --format {format} students install nothing, so leave out --install-from.")
    if roster is not None and exported:
        raise VarsplitError(f"--roster is for notebooks. With --format {format}, no ID selects a student's numbers.")
    if roster is not None and (same_numbers or variants != VARIANTS):
        raise VarsplitError("--roster gives each student a draw of their own. Leave out --same-numbers and --variants.")
    students = read_roster(Path(roster)) if roster is not None else None
    variants = len(students.students) + SPARE if students else variants
    # Students get a copy of everything in this folder.
    handed_out = folder if format == "nbgrader" else release
    files = exporting.exported_paths(folder, name, format, letters) if exported else [handed_out / f"{name}.ipynb"]
    for existing in filter(Path.exists, (folder / KEY_FILE, *files)):
        raise VarsplitError(
            f"{existing} exists, and students may be working on that assignment. Choose another folder, or delete "
            f"{folder} if it was never handed out."
        )
    private = private_files(exercises)
    for exposed in (file for file in private if file.is_relative_to(handed_out.resolve())):
        raise VarsplitError(f"{exposed} holds solutions, and students get all of {handed_out}. Move it out of there.")
    wheel, advice = _installation(install_from)

    chosen = select(exercises)
    try:
        left_out = exporting.left_out(chosen, format) if exported else {}
        kept = [(exercise, points) for exercise, points in chosen if exercise.name not in left_out]
        key = draw_key(name, kept, None if same_numbers else len(letters) or variants)
    except Exception as error:
        if not private or isinstance(error, VarsplitError):
            raise
        raise explained(error, *private) from error
    lenient = [exercise.name for exercise, _ in kept if same_numbers and exercise.variant().hides_a_slip]
    if exported:
        contents = exporting.exported_contents(folder, key, [exercise for exercise, _ in kept], format, letters)
        for path, content in zip(files, contents, strict=True):
            save(path, content)
        save(folder / KEY_FILE, key.text())
        return Assigned(key, files, left_out, lenient)

    key = students.seated(key) if students else key
    text = (nbgrader_notebook if format == "nbgrader" else release_notebook)(key, advice)
    if len(text) > MOST_BYTES / 2:
        raise LimitError("The notebook would be too large to hand in. Ask for fewer --variants, or give less data.")

    save(files[0], text)
    if wheel and wheel.parent.resolve() != handed_out.resolve():
        shutil.copyfile(wheel, handed_out / wheel.name)
    if format == "varsplit":
        save(folder / KEY_FILE, key.text())
        for path, table in data_files(key).items():
            files.append(folder / path)
            save(folder / path, table)
    return Assigned(key, files, lenient=lenient)


def _version_letters(format: str, versions: int | None, variants: int, same_numbers: bool) -> str:
    """A letter for each version of an exam on paper. No other format has any."""
    if format != "paper":
        if versions is not None:
            raise VarsplitError("--versions is for --format paper. The other formats take --variants.")
        return ""
    if variants != VARIANTS:
        raise VarsplitError("On paper, each version has one set of numbers. Give --versions in place of --variants.")
    if same_numbers and versions not in (None, 1):
        raise VarsplitError("With --same-numbers, all the versions would be alike. Leave out one of the two options.")
    count = 1 if same_numbers else VERSIONS if versions is None else versions
    if not 1 <= count <= len(ascii_uppercase):
        raise LimitError(f"The number of versions must be from 1 to {len(ascii_uppercase)}.")
    return ascii_uppercase[:count]


def _installation(source: str | None) -> tuple[Path | None, str]:
    """The wheel to hand out, if any, and what the notebook says when the package is missing."""
    missing = "varsplit is not installed here."
    if source is None:
        return None, f"{missing} Use the course's JupyterLab, or ask your instructor for the file to install."
    then = "Run the line below in a new cell, then restart and run all the cells. " + ALSO_NEEDED
    if url := re.fullmatch(r"(?:git\+)?((?:https?|ssh|git|file)://[\w.~:/@%+-]+)", source):
        parts = urlsplit(url[1])
        if parts.password or (parts.username and parts.scheme != "ssh"):
            raise VarsplitError(
                "That URL holds a login or a token, which every student would see. Give a wheel instead."
            )
        return None, f"{missing} {then}\n{INSTALL} {url[1] if url[1].endswith('.whl') else f'git+{url[1]}'}"
    wheel = Path(source)
    if wheel.suffix == ".whl" and not wheel.is_file():
        raise VarsplitError(f"There is no file {wheel}. `make wheel` builds it in `dist`, in the course's repository.")
    if not re.fullmatch(r"varsplit-[\w.+-]+\.whl", wheel.name):
        raise VarsplitError(
            f"--install-from takes varsplit's wheel (`make wheel` builds it) or a git URL that starts with https://. "
            f"`{source}` is neither."
        )
    where = f"Put {wheel.name} beside this notebook (on Colab, upload it in the Files panel)."
    return wheel, f"{missing} {where} {then}\n{INSTALL} {wheel.name}"
