"""The list of a class, from which every student gets a draw and a CSV file of their own."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from varsplit.classroom.key import Key
from varsplit.classroom.numbering import seat_name
from varsplit.classroom.records import MOST_ID_CHARACTERS, lookup_id, normal_id
from varsplit.classroom.sheets import from_text, heading, read_sheet
from varsplit.classroom.storage import digest, safe_name
from varsplit.errors import LimitError, VarsplitError
from varsplit.practice.givens import tables_as_csv

MOST_STUDENTS = 2_000
SPARE = 10  # draws for students who join late
DATA_FOLDER = "data"
# The headings of IDs, without their spaces. A student's files are named after the first that they have.
ID_COLUMNS = (
    *("sisloginid", "username", "login", "studentid", "studentnumber", "studentno", "idnumber", "sisuserid"),
    *("userid", "id", "integrationid", "emailaddress", "email"),
)
ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
WHOLE_NUMBER = re.compile(r"(\d+)[.,]0{1,2}|(\d{1,3}(?:[,. \u00a0\u202f]\d{3})+)")
ADVICE = "Give a list with one ID on each line, a CSV file with a column `student id`, or your platform's gradebook."


@dataclass(frozen=True)
class Roster:
    """For each student, the IDs that they might type."""

    students: list[tuple[str, ...]]

    def seated(self, key: Key) -> Key:
        """The key, with a variant for each student."""
        seats = {seat_name(key.token, each): seat for seat, ids in enumerate(self.students) for each in ids}
        # In the order of their digests, so that the notebook does not give away the order of the list.
        return replace(key, seats=dict(sorted(seats.items())), students=[ids[0] for ids in self.students])


def read_roster(path: Path) -> Roster:
    """Read a plain list of IDs, a sheet with a column of them, or a Canvas or Moodle export."""
    if not path.is_file():
        raise VarsplitError(f"There is no file {path}. {ADVICE}")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise VarsplitError(f"{path} is a workbook. Save its list of students as CSV.")
    numbered = enumerate(read_sheet(path).rows, 1)
    rows = {number: [from_text(cell).strip() for cell in row] for number, row in numbered if normal_id("".join(row))}
    header, columns = _id_columns(path, rows)
    listed: dict[str, tuple[int, list[str]]] = {}
    for number, row in rows.items():
        if number <= header or row == rows.get(header):
            continue
        where = f"Row {number} of {path}"
        if ids := [_id(where, row[at]) for at in columns if at < len(row) and normal_id(row[at])]:
            first, _ = listed.setdefault(lookup_id(ids[0]), (number, ids))
            # A student in two sections may be listed twice, with the same name or number at the start of the row.
            if lookup_id(rows[first][0]) != lookup_id(row[0]):
                raise VarsplitError(f"{where} has the ID `{ids[0]}`, as row {first} has for someone else. Correct one.")
        elif row[0] and heading(row[0]) != "points possible":  # under its header, Canvas has rows for no student
            raise VarsplitError(f"{where} has no ID. Fill it in, or delete the row if it is not a student's.")
    students = _unambiguous([ids for _, ids in listed.values()])
    if not students:
        raise VarsplitError(f"{path} lists no students. {ADVICE}")
    if len(students) > MOST_STUDENTS:
        raise LimitError(f"A roster has at most {MOST_STUDENTS:,} students. Make an assignment for each section.")
    return Roster(students)


def _id_columns(path: Path, rows: dict[int, list[str]]) -> tuple[int, list[int]]:
    """The number of the header's row, or 0 if there is none, and the columns that have IDs."""
    for headings in ID_COLUMNS, ("student", "students"):  # beside an ID, `student` is a name
        for number, row in rows.items():
            names = [re.sub(r"\W", "", heading(cell)) for cell in row]
            if columns := [names.index(name) for name in headings if name in names]:
                return number, columns
    if any(any(row[1:]) for row in rows.values()):
        raise VarsplitError(f"Which column of {path} has the IDs? Put `student id` above it.")
    _refuse_titles(path, {number: row[0] for number, row in rows.items()})
    return 0, [0]


def _refuse_titles(path: Path, lines: dict[int, str]) -> None:
    """At the top of a bare list, a line may be a title if it alone has spaces, or alone has no digit."""
    shapes = [(" " in line, bool(re.search(r"[\d@]", line))) for line in lines.values()]
    odd = [at for at, shape in enumerate(shapes) if shape != shapes[-1]]
    if odd and odd == list(range(len(odd))) and len(shapes) > 2 * len(odd):
        number, line = next(iter(lines.items()))
        raise VarsplitError(f"Is `{line[:40]}`, in row {number} of {path}, an ID? Put `student id` above the first ID.")


def _id(where: str, cell: str) -> str:
    if ROUNDED.fullmatch(cell):
        raise VarsplitError(f"{where} has `{cell}`, an ID that a spreadsheet has rounded. Export the list again.")
    if len(cell) > MOST_ID_CHARACTERS or "\n" in cell:
        raise VarsplitError(f"{where} has `{cell[:40]}…`, which is too long for an ID. {ADVICE}")
    if number := WHOLE_NUMBER.fullmatch(cell):  # as a spreadsheet may have formatted it
        return number[1] or re.sub(r"\D", "", cell)
    return cell


def _unambiguous(listed: list[list[str]]) -> list[tuple[str, ...]]:
    """Each student's IDs, with the part of an address before its @. One that is shared counts only as a first ID."""
    forms = [[form for each in ids for form in (each.partition("@")[0], each) if form] for ids in listed]
    owners = Counter(each for own in forms for each in set(map(lookup_id, own)))
    return [
        tuple(dict.fromkeys(each for each in own if each == ids[0] or owners[lookup_id(each)] == 1))
        for ids, own in zip(listed, forms, strict=True)
    ]


def data_files(key: Key) -> dict[Path, str]:
    """The tables of each student on the roster, by their paths within the assignment's folder."""
    names = Counter(safe_name(student).casefold() for student in key.students)
    files = {}
    for student in key.students:
        name = safe_name(student)
        folder = Path(DATA_FOLDER, name if names[name.casefold()] == 1 else f"{name}-{digest(student, length=6)}")
        for first, *_ in key.exercises:
            exercise = first.first.part.get("of", first.name)
            for table, text in tables_as_csv(key.draw(first, student).question["stored"]).items():
                files[folder / f"{exercise}-{table}.csv"] = text
    return files
