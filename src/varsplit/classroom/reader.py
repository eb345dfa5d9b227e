"""Reading the recorded answers in a saved notebook. Nothing in it is run, and no metadata is used."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from varsplit.classroom.cells import CLOSING, Cell, as_typed, sections, stray_writing
from varsplit.classroom.records import MOST_ID_CHARACTERS, WORKED_FOR, Record, fingerprint, normal_id
from varsplit.errors import VarsplitError
from varsplit.practice import Question

ID_LINE = re.compile(r"""^student_id *= *(?:"([^"\\\n]*)"|'([^'\\\n]*)'|(\d+)) *(?:#.*)?\r?$""", re.MULTILINE)
START_CALL = re.compile(r"""\bAssignment\(\s*student_id,\s*["']([^"'\n]+)["'],\s*["']([\w+/=]*)""")
RECORD_CALL = re.compile(r"""^[^#\n]*?\.record\(\s*["']([a-z0-9-]+)["']""", re.MULTILINE)
# Errors that may say nothing about the answer: the cell was stopped, or its machine lacked something.
OUTSIDE_ERROR = re.compile(r"KeyboardInterrupt|ModuleNotFoundError|FileNotFoundError|MemoryError")
UNDEFINED_NAME = re.compile(r"NameError: name '(\w+)'")


class State(StrEnum):
    ANSWERED = "recorded"
    BLANK = "not answered"
    FAULTY = "not usable"  # the answer has the wrong form, or the cell raised an error
    UNSURE = "needs attention"  # the file does not show what the answer is


class WrongAssignmentError(VarsplitError):
    """A sound notebook that belongs to something else."""


@dataclass(frozen=True)
class Handout:
    """One exercise as it was handed out."""

    blank: str  # the fingerprint of its answer cell
    essay: bool
    lines: frozenset[str]  # of its question, where that stands in a Markdown cell
    variable: str

    @classmethod
    def of(cls, blank: str, questions: Sequence[dict[str, Any]]) -> "Handout":
        first = Question.from_json(questions[0])
        lines = f"{first.stem}\n{first.markdown}".splitlines() if len(questions) == 1 else []
        variable = first.part.get("variable", "answer")
        return cls(blank, first.kind == "written", frozenset(map(str.strip, lines)), variable)


@dataclass(frozen=True)
class Finding:
    """What a notebook holds for one exercise."""

    state: State
    value: Any = None
    reason: str = ""
    writing: str = ""  # an essay as it was typed, with whatever the student wrote around the answer cell
    outdated: bool = False  # the answer was worked out for other numbers, and is unchanged


@dataclass(frozen=True)
class Reading:
    """What a notebook holds."""

    student: str
    findings: dict[str, Finding]
    time: float | None  # when the last answer was recorded

    @property
    def untouched(self) -> bool:
        return all(finding.state is State.BLANK for finding in self.findings.values())

    @property
    def answers(self) -> dict[str, Any]:
        return {name: finding.value for name, finding in self.findings.items() if finding.state is State.ANSWERED}


def read_answers(notebook: list[Cell], assignment: str, handouts: Mapping[str, Handout]) -> Reading:
    """Find the ID and the answers."""
    cells = [cell for cell in notebook if cell.is_code]
    named = {name for cell in cells for name, _ in START_CALL.findall(cell.source)}
    named |= {record.assignment for cell in cells for record in cell.records}
    if assignment not in named:
        what = f"is for `{min(named)[:80]}`" if named else "is not a varsplit assignment"
        raise WrongAssignmentError(f"Wrong assignment: the notebook {what}, and the key is for `{assignment}`.")

    by_exercise: dict[str, list[Cell]] = defaultdict(list)
    around: dict[str, list[Cell]] = defaultdict(list)
    records, after_the_end = [], []
    for section in sections(notebook):
        exercises: set[str] = set()
        for cell in (cell for cell in section if cell.is_code):
            cell.records = [record for record in cell.records if record.assignment == assignment]
            records += cell.records
            calls = RECORD_CALL.findall(cell.source) if ".record(" in cell.source else []  # a set-up cell can be long
            for exercise in {*calls, *(record.exercise for record in cell.records)}:
                by_exercise[exercise].append(cell)
                exercises.add(exercise)
        for exercise in exercises & handouts.keys():
            # Where headings were deleted, one section holds the code of several exercises.
            around[exercise] += [cell for cell in section if len(exercises) == 1 or cell.is_prose]
            around[exercise] += by_exercise[exercise][-1:] if len(exercises) > 1 else []
        if section and not exercises and CLOSING.match(section[0].source):
            after_the_end += [cell for cell in section if cell.is_prose]

    student = _student(cells, records)
    source = "\n".join(cell.source for cell in cells)
    handed_out = frozenset().union(*(handout.lines for handout in handouts.values()))
    findings = {}
    for exercise, handout in handouts.items():
        finding = _finding(exercise, by_exercise[exercise], handout.blank, student, source)
        if finding.state is not State.ANSWERED:
            near = around[exercise] + (after_the_end if handout.essay else [])
            finding = _unanswered(
                finding, stray_writing(near, handed_out, handout.essay, handout.variable), handout.essay
            )
        elif handout.essay and isinstance(finding.value, str):
            notes = stray_writing([cell for cell in around[exercise] if cell.is_prose], handed_out, essay=True)
            finding = replace(finding, writing=f"{as_typed(finding.value, source)}\n\n{notes}".strip())
        findings[exercise] = finding
    return Reading(student, findings, max((record.time for record in records), default=None))


def _unanswered(finding: Finding, writing: str, essay: bool) -> Finding:
    if writing and finding.state is State.BLANK:
        reason = "No answer was recorded, but one may stand in or beside the answer cell."
        return Finding(State.UNSURE, reason=reason, writing=writing)
    return replace(finding, writing=writing) if essay else finding


def _student(cells: list[Cell], records: list[Record]) -> str:
    """The ID typed in the notebook. The one last used to record settles it if there are several, or none."""
    typed = ["".join(groups).strip() for cell in cells for groups in ID_LINE.findall(cell.source)]
    typed = [student for student in typed if normal_id(student) and len(student) <= MOST_ID_CHARACTERS]
    used = [record for record in records if normal_id(record.student)]
    latest = max(used, key=lambda record: record.time).student if used else ""
    return typed[0] if typed and normal_id(latest) not in map(normal_id, typed) else latest


def _finding(exercise: str, cells: list[Cell], blank: str, student: str, source: str) -> Finding:
    if not cells:
        return Finding(State.UNSURE, reason="The cell that records this answer is missing, or has lost its last line.")
    records: list[Record] = []
    ran, unrun = {blank}, {}
    for cell in cells:
        mark = fingerprint(cell.source)
        own = [record for record in cell.records if record.exercise == exercise]
        given = [record for record in own if record.answer.get("status") != "blank"]
        if any(record.cell != mark for record in given):
            return Finding(State.UNSURE, reason="The cell was edited after it last ran, so its output is stale.")
        answered = any(record.answer.get("status") == "answered" for record in given)
        # An error counts only with a record, which shows that it came from the cell as it stands.
        if any(record.cell == mark for record in own) and (answered or not _failed_from_outside(cell, source)):
            records += given
            ran.add(mark)
        else:
            unrun[mark] = cell
    # A copy of a cell that did run, or the cell as it was handed out, hides no answer.
    for mark, cell in unrun.items():
        if mark not in ran:
            return Finding(State.UNSURE, reason=_why_unrecorded(cell))
    if other := next((record for record in records if normal_id(record.student) != normal_id(student)), None):
        used = f"the ID `{other.student}`" if other.student else "no ID"
        return Finding(State.UNSURE, reason=f"The answer was recorded with {used}, so its numbers were not this ID's.")
    answers = [record.answer.get("value") for record in records if record.answer.get("status") == "answered"]
    if any(answer != answers[0] for answer in answers[1:]):
        return Finding(State.UNSURE, reason="The notebook records conflicting answers to this exercise.")
    for record in records:
        if record.answer.get("status") == "answered" and isinstance(earlier := record.answer.get(WORKED_FOR), str):
            return Finding(State.ANSWERED, answers[0], outdated_reason(earlier), outdated=True)
    if answers:
        return Finding(State.ANSWERED, answers[0])
    return (
        Finding(State.FAULTY, reason=str(records[0].answer.get("problem"))[:500]) if records else Finding(State.BLANK)
    )


def outdated_reason(earlier: str) -> str:
    used = f"the ID `{earlier[:MOST_ID_CHARACTERS]}`" if earlier else "no ID"
    return f"The answer was given with {used}, and has not changed although the question's numbers have."


def _failed_from_outside(cell: Cell, source: str) -> bool:
    """Whether the cell's error may have its cause elsewhere, as when a cell that defines a name was not run."""
    if undefined := UNDEFINED_NAME.match(cell.error):
        name = re.compile(rf"\b{undefined[1]}\b")
        return len(name.findall(source)) > len(name.findall(cell.source))
    return bool(OUTSIDE_ERROR.match(cell.error))


def _why_unrecorded(cell: Cell) -> str:
    if cell.error:
        return f"The cell could not run ({cell.error}), and the fault may lie elsewhere or have been corrected since."
    if cell.records:
        return "The cell was edited after it last ran, so its output is stale."
    return "The cell was filled in but not run, or its output was cleared."
