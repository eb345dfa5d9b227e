"""Showing a student what the grader will find in their saved notebook."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from varsplit.classroom.cells import read_cells
from varsplit.classroom.numbering import is_unlisted, labels
from varsplit.classroom.reader import START_CALL, Handout, Reading, State, read_answers
from varsplit.classroom.records import require_format, unpack
from varsplit.classroom.uploads import file_upload
from varsplit.display import Printable
from varsplit.errors import VarsplitError
from varsplit.phrases import counted
from varsplit.practice import Question

UNLISTED = "Your ID is not on the class list, so you have spare numbers. Check it, unless you joined the class late."
REWORK = "work it out again, or if it still holds, add a comment to its cell and run it"


@dataclass(repr=False)
class Verification(Printable):
    """What a saved notebook holds. It says nothing of whether the answers are right."""

    path: Path
    saved: float
    reading: Reading
    labels: dict[str, str]  # the exercises' numbers, by name
    unlisted: bool = False  # there is a roster, and the ID is not on it
    unsaved: bool = False  # the running notebook has other answers than the file

    @property
    def ready(self) -> bool:
        """Whether the file has an ID, and a well-formed answer to every exercise."""
        sound = all(found.state is State.ANSWERED and not found.outdated for found in self.reading.findings.values())
        return bool(self.reading.student) and sound and not self.unsaved

    def blocks(self) -> list[str | pd.DataFrame]:
        findings, student = self.reading.findings, self.reading.student
        missing = [
            f"Exercise {self.labels[name]}, `{name}`: {REWORK if finding.outdated else finding.state}. {finding.reason}"
            for name, finding in findings.items()
            if finding.state is not State.ANSWERED or finding.outdated
        ]
        return [
            f"`{self.path.name}`, as saved on {time.strftime('%d %b at %H:%M:%S', time.localtime(self.saved))}, has "
            f"{f'the ID `{student}`' if student else 'no ID'} and answers to {len(findings) - len(missing)} of "
            f"{counted(len(findings), 'exercise')}.",
            "" if student else "Type your ID in the first cell: without it the notebook cannot be marked.",
            UNLISTED if self.unlisted else "",
            *missing,
            "That file lacks your latest answers or ID. Save the notebook now." if self.unsaved else "",
            "Ready to hand in. This does not say whether the answers are right."
            if self.ready
            else "Finish what is missing, run all the cells, save, and check again.",
        ]


def verify(notebook: str | os.PathLike[str]) -> Verification:
    """Read a saved assignment as the grader will, and say what is missing.

    Parameters
    ----------
    notebook : path
        The `.ipynb` file that is to be handed in.

    Returns
    -------
    Verification
        Prints the ID and each exercise that lacks a usable answer. `.ready` is true if none does.
    """
    path = Path(notebook)
    if not path.is_file():
        raise VarsplitError(f"There is no file {path}. Save the notebook, and give its name.")
    upload = file_upload(path, path.name)
    cells = read_cells(upload.read())
    set_up = next((found for cell in cells if (found := START_CALL.search(cell.source))), None)
    if set_up is None:
        raise VarsplitError(
            f"{path} has no set-up cell. If it is an assignment, copy that cell from the notebook that you were given."
        )
    public = unpack(set_up[2])
    require_format(public["format"], str(path))
    handouts = {name: Handout.of(item["blank"], item["questions"]) for name, item in public["items"].items()}
    numbers = labels(Question.from_json(item["questions"][0]) for item in public["items"].values())
    reading = read_answers(cells, set_up[1], handouts)
    unlisted = is_unlisted(set_up[1], reading.student, public.get("seats", {}))
    return Verification(path, upload.modified, reading, numbers, unlisted)
