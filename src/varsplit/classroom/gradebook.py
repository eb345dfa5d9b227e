"""The instructor's own Canvas gradebook export or Moodle grading worksheet: who is in the class, and filling it in."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from varsplit.classroom.records import lookup_id, normal_id
from varsplit.classroom.sheets import Sheet, format_mark, heading, parse_number, read_sheet
from varsplit.errors import VarsplitError, suggest

CANVAS_ASSIGNMENT = re.compile(r"(?P<title>.*) \(\d+\)", re.DOTALL)
CANVAS_ID_COLUMNS = ("sis login id", "sis user id", "integration id", "id")
MOODLE_IDENTIFIER = re.compile(r"[^\W\d]\D+(?P<user>\d+)")
MOODLE_ID_COLUMNS = ("username", "id number", "email address")
MOODLE_DATE = "last modified (grade)"
OUR_DATE = re.compile(r"[\d :-]+ UTC")
KEPT = ("EX", "N/A")  # Canvas's excused and not assigned
MOODLE_DOUBTS = {
    "draft": "Moodle has this as a draft that was never submitted.",
    "no submission": "The worksheet shows no submission, so it cannot tell if this is late. Download it again.",
}


@dataclass(frozen=True)
class Member:
    """One student's row."""

    row: int
    user: str  # the platform's number, as in its file names
    name: str
    ids: tuple[str, ...]  # what the student might give as an ID; none under anonymous marking
    out_of: float | None
    late: bool = False
    doubt: str = ""  # what the row says against work from this student
    closed: bool = False  # the platform takes no mark in this cell


@dataclass
class Gradebook:
    """An export, and the column that takes the marks."""

    platform: str
    sheet: Sheet
    column: int
    title: str
    members: list[Member]
    decimal_comma: bool

    @cached_property
    def _by_id(self) -> dict[str, set[Member]]:
        found = defaultdict(set)
        for member in self.members:
            for student in member.ids:
                found[lookup_id(student)].add(member)
        return found

    def owners(self, student: str) -> set[Member]:
        """The students who might give this ID."""
        return self._by_id.get(lookup_id(student), set())

    def refuse_teams(self, senders: set[str]) -> None:
        """Moodle numbers a team's folder by its group, and that number may be an unrelated participant's."""
        if self.platform != "Moodle":
            return
        # The column is known by its heading in English, and otherwise by holding the names of the folders.
        grouped = any(heading(cell) == "group" for row in self.sheet.rows[: self.members[0].row] for cell in row)
        teams = {heading(cell) for member in self.members for cell in self.sheet.rows[member.row][2 : self.column]}
        teams -= {"", *(heading(form) for member in self.members for form in (member.name, *member.ids))}
        if grouped or teams & set(map(heading, senders)):
            raise VarsplitError(
                "This Moodle assignment is group work, whose files name teams and not students. Grade it without "
                "--gradebook, and enter each team's mark in Moodle yourself. Do not upload feedback.zip."
            )

    def date_corrections(self, filled: Sheet, earlier: Sequence[Sheet]) -> list[str]:
        """Date each mark that corrects one in an earlier filled copy of this export, of which the latest comes first.

        Moodle skips a row whose grade has changed there since the row's date, even if only by the instructor's own
        first upload. Returns the students whose rows it would still skip, as the worksheet's column is not known.
        """
        column, undated = self.column, []
        names = [heading(cell) for row in self.sheet.rows[: self.members[0].row] if any(row) for cell in row]
        dated = names.index(MOODLE_DATE) if MOODLE_DATE in names else None
        now = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())

        def rest(row: list[str]) -> list[str]:
            return [cell for at, cell in enumerate(row) if at not in (column, dated)]

        for member in self.members:
            new, exported = filled.rows[member.row], self.sheet.rows[member.row]
            copies = (sheet.rows[member.row] for sheet in earlier if len(sheet.rows) == len(filled.rows))
            olds = [old for old in copies if len(old) == len(new) and rest(old) == rest(new)]
            if all(old[column] in (exported[column], new[column]) for old in olds):
                continue
            if dated is None:
                undated.append(member.name or new[0])
            elif olds[0][column] == new[column] and OUR_DATE.fullmatch(olds[0][dated]):
                new[dated] = olds[0][dated]  # grading again must not move the date past a change made in Moodle
            else:
                new[dated] = now
        return undated

    def filled(self, scores: dict[Member, float], out_of: float) -> tuple[Sheet, int, list[str]]:
        """A copy with these scores in the assignment's column, how many it took, and what else to know about it."""
        rows = [list(row) for row in self.sheet.rows]
        kept = changed = 0
        for member, score in scores.items():
            old = rows[member.row][self.column].strip()
            if member.closed:
                kept += 1
                continue
            mark = round(score * (member.out_of or out_of) / out_of, 2)
            changed += bool(old) and parse_number(old) != mark
            rows[member.row][self.column] = format_mark(mark).replace(".", "," if self.decimal_comma else ".")
        notes = [
            f"`{self.title}` is out of {format_mark(scale)} in {self.platform}, so the scores out of "
            f"{format_mark(out_of)} were scaled to that."
            for scale in sorted({member.out_of for member in scores if member.out_of} - {out_of})
        ]
        if changed:
            notes.append(f"Marks already in `{self.title}` that were replaced by different ones: {changed}.")
        if kept and all(rows[member.row][self.column].strip().upper() == "N/A" for member in self.members):
            notes.append(
                f"No mark could be entered: `{self.title}` is N/A for everyone, as it is under anonymous grading. "
                "Canvas imports no marks until the grades are posted. Post them, export again and grade again."
            )
        elif kept:
            notes.append(f"Students who handed in work but stay excused, not assigned or locked: {kept}.")
        return replace(self.sheet, rows=rows), len(scores) - kept, notes


def read_gradebook(path: Path, assignment: str, column: str | None = None) -> Gradebook:
    """Read either platform's export. `column` names the column for the marks, where that is not plain."""
    sheet = read_sheet(path)
    filled = [number for number, row in enumerate(sheet.rows) if any(map(str.strip, row))]
    if len(filled) > 1:
        header = sheet.rows[filled[0]]
        names = [heading(cell) for cell in header]
        for number in filled[1:]:
            row = sheet.rows[number]
            if any(map(str.strip, row[len(header) :])):
                raise VarsplitError(f"{path}, row {number + 1}, has more cells than the header. Export it again.")
            row.extend([""] * (len(header) - len(row)))
        if "end-of-line indicator" in names or "orgdefinedid" in names:
            raise VarsplitError(
                f"{path} is a Brightspace gradebook, and only Canvas's and Moodle's can be filled in. Leave out "
                "--gradebook, and take the scores from grades.csv."
            )
        if "id" in names and ("student" in names or "lastname" in names):
            return _canvas(path, sheet, header, filled[1:], assignment, column)
        identifier = _position(names, "identifier", 0)
        if all(MOODLE_IDENTIFIER.fullmatch(sheet.rows[number][identifier].strip()) for number in filled[1:]):
            return _moodle(path, sheet, header, filled[1:], column)
    raise VarsplitError(
        f"{path} is neither a Canvas gradebook export (Grades, Export) nor a Moodle grading worksheet (the "
        "assignment's Download grading worksheet). Give one of those as it was downloaded."
    )


def _named_column(path: Path, header: list[str], typed: str) -> int:
    """The column that the instructor named; a Canvas assignment may be named without its number."""
    titles = [found["title"] if (found := CANVAS_ASSIGNMENT.fullmatch(cell.strip())) else cell for cell in header]
    matches = [i for i, cell in enumerate(header) if heading(typed) in (heading(cell), heading(titles[i]))]
    if len(matches) != 1:
        choices = [header[i] for i in matches] or header
        raise VarsplitError(f"{path} has no single column `{typed}`. {suggest(typed, choices)}")
    return matches[0]


def _canvas_column(path: Path, header: list[str], students: list[list[str]], assignment: str) -> int:
    titles = {
        i: found["title"] for i, cell in enumerate(header) if (found := CANVAS_ASSIGNMENT.fullmatch(cell.strip()))
    }

    def squeezed(title: str) -> str:
        return re.sub(r"[\W_]", "", title).casefold()

    matches = [
        i for i, title in titles.items() if squeezed(assignment) in (squeezed(title), squeezed(title.split(":")[0]))
    ]
    if not matches and len(titles) == 1:
        # A lone column with marks in it may be another assignment's.
        matches = [i for i in titles if all(row[i].strip().upper() in ("", *KEPT) for row in students)]
    if len(matches) != 1:
        choices = (
            ", ".join(f'"{header[i]}"' for i in matches or titles) or "none: create the assignment in Canvas first"
        )
        raise VarsplitError(
            f"Which column of {path} is `{assignment}`? Name it with --column. The choices are {choices}."
        )
    return matches[0]


def _canvas(
    path: Path, sheet: Sheet, header: list[str], numbers: list[int], assignment: str, column: str | None
) -> Gradebook:
    names = [heading(cell) for cell in header]
    user = names.index("id")
    students = {number: sheet.rows[number] for number in numbers if sheet.rows[number][user].strip()}
    target = (
        _named_column(path, header, column)
        if column
        else _canvas_column(path, header, [*students.values()], assignment)
    )
    if not CANVAS_ASSIGNMENT.fullmatch(header[target].strip()):
        raise VarsplitError(f"`{header[target]}` is not an assignment's column. Those end with a number in brackets.")
    possible = next((sheet.rows[n][target] for n in numbers if "points possible" in map(heading, sheet.rows[n])), "")
    out_of = _out_of(path, possible)
    name_columns = [names.index(name) for name in ("student", "lastname", "firstname") if name in names]
    id_columns = [names.index(name) for name in CANVAS_ID_COLUMNS if name in names]
    members = [
        Member(
            number,
            _as_id(row[user]),
            ", ".join(row[i].strip() for i in name_columns),
            _ids(row[i] for i in id_columns),
            out_of,
            closed=row[target].strip().upper() in KEPT,
        )
        for number, row in students.items()
    ]
    return Gradebook("Canvas", sheet, target, header[target], _distinct(path, members), "," in possible)


def _moodle(path: Path, sheet: Sheet, header: list[str], numbers: list[int], column: str | None) -> Gradebook:
    """Headers are in the site's language, but the order is fixed: identifier, name, IDs, status, grade, maximum."""
    names = [heading(cell) for cell in header]
    if column is None and "grade" not in names:
        raise VarsplitError(f"{path} has no column `Grade`. Name it with --column. It is one of: {', '.join(header)}.")
    target = _named_column(path, header, column or "Grade")
    maximum, status = _position(names, "maximum grade", target + 1), _position(names, "status", target - 1)
    identifier, full_name = _position(names, "identifier", 0), _position(names, "full name", 1)
    id_columns = [i for i, name in enumerate(names) if name in MOODLE_ID_COLUMNS] or range(2, status)
    changeable = _position(names, "grade can be changed", target)
    if "scale" in names or maximum == len(header) or not all(parse_number(sheet.rows[n][maximum]) for n in numbers):
        raise VarsplitError(
            f"In {path}, `{header[target]}` lacks a maximum grade. Set the assignment's grade type to "
            "Point in Moodle, and download the worksheet again."
        )
    members = []
    for number in numbers:
        row = sheet.rows[number]
        user = re.sub(r"\D", "", row[identifier])
        late = bool(re.search(r"\blate\b", row[status]))
        name = row[full_name].strip() if full_name != status else ""  # anonymous marking leaves out names and IDs
        doubt = next((why for start, why in MOODLE_DOUBTS.items() if heading(row[status]).startswith(start)), "")
        ids, locked = _ids(row[i] for i in id_columns), heading(row[changeable]) == "no"
        members.append(Member(number, user, name, ids, parse_number(row[maximum]), late, doubt, locked))
    comma = "," in sheet.rows[numbers[0]][maximum]
    return Gradebook("Moodle", sheet, target, header[target], _distinct(path, members), comma)


def _position(names: list[str], english: str, usual: int) -> int:
    return names.index(english) if english in names else usual


def _out_of(path: Path, cell: str) -> float | None:
    if cell.strip() and parse_number(cell) is None:
        raise VarsplitError(f"{path} gives `{cell}` as the points possible, which is not a number. Check --column.")
    return parse_number(cell)


def _as_id(cell: str) -> str:
    """Without the decimals that a program may have given to a column of numbers."""
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell.strip())


def _ids(cells: Iterable[str]) -> tuple[str, ...]:
    """The cells, and for an e-mail address the part before the @ too."""
    ids = [form for cell in map(_as_id, cells) for form in (cell, cell.partition("@")[0])]
    return tuple(dict.fromkeys(form for form in ids if normal_id(form)))


def _distinct(path: Path, members: list[Member]) -> list[Member]:
    rows: dict[str, int] = {}
    for member in members:
        if rows.setdefault(member.user, member.row) != member.row:
            raise VarsplitError(
                f"{path} has the same student in rows {rows[member.user] + 1} and {member.row + 1}. Export it again."
            )
    return members
