"""A draw for each student, from a list of the class as people save one."""

import io
import json
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import varsplit as vs
from varsplit.classroom.assigning import assign
from varsplit.classroom.grading import grade
from varsplit.classroom.reader import START_CALL
from varsplit.classroom.records import unpack
from varsplit.classroom.roster import read_roster
from varsplit.classroom.simulation import simulate_class
from varsplit.errors import VarsplitError
from varsplit.practice import Question

PENS = str(Path(__file__).with_name("pens.py"))
CLASS = [f"zq{number:03}" for number in range(1, 31)]


@pytest.fixture(scope="module")
def assigned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roster")
    rows = (f"{student},00{700 + at},{student}.mail@example.edu\n" for at, student in enumerate(CLASS))
    (folder / "class.csv").write_text("Username,ID number,Email address\n" + "".join(rows))
    assign(folder / "hw1", [PENS], roster=folder / "class.csv")
    return folder / "hw1"


def data_of(key, student):
    return Question.from_json(key.draw(key.items[-1], student).question).given["data"]


def test_no_two_students_share_data_and_each_csv_is_that_students(course):
    tables = {student: data_of(course.key, student) for student in CLASS}
    assert len({table.to_csv() for table in tables.values()}) == len(CLASS)
    for student, table in tables.items():
        pd.testing.assert_frame_equal(pd.read_csv(course.folder / "data" / student / "pens-data.csv"), table)
    for spelling in " ZQ002", "701", "00701", "zq002.mail", "zq002.mail@example.edu":
        assert data_of(course.key, spelling).equals(tables["zq002"])
    latecomers = {data_of(course.key, f"late{number}").to_csv() for number in range(40)}
    assert len(latecomers) > 5 and latecomers.isdisjoint(table.to_csv() for table in tables.values())


def test_the_release_does_not_list_the_class(course):
    public = json.dumps(unpack(START_CALL.search("".join(json.loads(course.handout)["cells"][2]["source"]))[2]))
    assert "zq0" not in public
    assert [path.name for path in (course.folder / "release").iterdir()] == ["hw1.ipynb"]


def test_an_id_that_is_not_on_the_roster_waits_and_the_student_is_told(course):
    blank = {"pens-advice": None}
    rows = course.grade({"a.ipynb": course.notebook("zq001", **blank), "b.ipynb": course.notebook("zq0001", **blank)})
    assert (rows["zq001"]["score"], rows["zq0001"]["score"]) == ("6", "")
    assert ["not on the class list" in repr(vs.verify(course.inbox / name)) for name in ("a.ipynb", "b.ipynb")] == [
        0,
        1,
    ]
    course.enter("zq0001?", "total", mark="accept")
    assert course.grade()["zq0001"]["score"] == "6"


def test_the_simulated_class_is_the_roster(course):
    submissions, gradebook = simulate_class(course.folder)
    graded = grade(course.folder, submissions, gradebook=gradebook)
    assert {result.submission.student for result in graded.results} == set(CLASS) - {"zq014"}
    assert any(mark.verdict.carried for result in graded.results for mark in result.marks)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "åda\nbo",
        "\r\n åda \r\n\r\nbo\r\nÅDA\r\n",
        "student\nåda\nbo\n",
        "Class list;;\n\nName;Student_ID;\nLovelace;åda;\n;;\nLi;bo;\n",
        "Student\tID\nLovelace\tåda\nLi\tbo\n",
        'Student,ID,SIS Login ID,HW (5)\n,,,Manual Posting\n    Points Possible,,,5\n"L, A",11,åda,\n"Li, B",12,bo,\n',
        "Identifier,Full name,Email address,Grade\nParticipant 71,A L,åda@x.edu,\nParticipant 72,B L,bo@x.edu,\n",
    ],
)
def test_a_list_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "class.csv").write_bytes(text.encode(encoding))
    assert [ids[0] for ids in read_roster(tmp_path / "class.csv").students] == ["åda", "bo"]


def test_two_addresses_that_start_alike_are_two_students(tmp_path):
    (tmp_path / "class.csv").write_text("email\njo@a.edu\njo@b.edu\n")
    key = assign(tmp_path / "hw", [PENS], roster=tmp_path / "class.csv").key
    assert key.students == ["jo@a.edu", "jo@b.edu"]
    assert not data_of(key, "jo@a.edu").equals(data_of(key, "jo@b.edu"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "lists no students"),
        ("Name,Group\nAda,1\n", {}, "Which column"),
        ("Name,ID\nAda,1\nBo,\n", {}, "Row 3 .* no ID"),
        ("Name,ID\nAda,1\nBo,1\n", {}, "Row 3 .* row 2"),
        ("ID\n1.23457E+11\n", {}, "rounded"),
        ("STAT 302 spring\nab1\ncd2\nef3\n", {}, "in row 1 .* an ID"),
        ("Roster\nab1\ncd2\nef3\n", {}, "in row 1 .* an ID"),
        ("\n".join(map(str, range(2001))), {}, "at most 2,000"),
        ("ada\n", {"same_numbers": True}, "Leave out"),
        ("ada\n", {"format": "moodle"}, "for notebooks"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_roster_writes_nothing(tmp_path, text, options, message):
    (tmp_path / "class.csv").write_text(text)
    with pytest.raises(VarsplitError, match=message):
        assign(tmp_path / "hw", [PENS], roster=tmp_path / "class.csv", **options)
    assert not (tmp_path / "hw").exists()


@pytest.mark.slow
def test_a_student_works_a_project_in_a_real_kernel_and_saves_their_data(tmp_path):
    (tmp_path / "class.txt").write_text("ada\nbo\n")
    made = assign(tmp_path / "hw", ["project-field-trial"], roster=tmp_path / "class.txt")
    notebook, work = nbformat.read(made.notebook, 4), tmp_path / "work"
    notebook.cells[1].source = notebook.cells[1].source.replace('""', '"bo"', 1)
    for item in made.key.items:
        (cell,) = (cell for cell in notebook.cells if f'.record("{item.name}"' in cell.source)
        cell.source = cell.source.replace(item.first.starter, made.key.draw(item, "bo").code)
    work.mkdir()
    (work / "project-field-trial-sheet-bo.csv").write_text("my own work")
    notebook.cells.append(nbformat.v4.new_code_cell("assignment.save_data(1)"))
    NotebookClient(notebook, resources={"metadata": {"path": work}}).execute()
    nbformat.write(notebook, work / "hw.ipynb")

    assert (work / "project-field-trial-sheet-bo.csv").read_text() == "my own work"
    saved = (work / "project-field-trial-sheet-bo-2.csv").read_text()
    assert saved == (tmp_path / "hw" / "data" / "bo" / "project-field-trial-sheet.csv").read_text()
    assert "grain" in pd.read_csv(io.StringIO(saved))
    result = next(each for each in grade(tmp_path / "hw", work).results if each.marks)
    assert (result.so_far, result.status) == (12, "needs marking")
