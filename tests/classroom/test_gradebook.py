"""Filling in the instructor's own export."""

import csv
import io
import time
from datetime import UTC, datetime

import pytest

from varsplit import VarsplitError

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,HW 10 (500),HW 1: Variances (501),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,12.00,(read only)
"Lovelace, Åda",11,00731,ada@example.edu,A,4.50,{},90.00
"Li, Bo",12,00732,bo@example.edu,A,,{},
"Roy, Cy",13,00733,cy@example.edu,A,1.00,EX,20.00
"Ng, Di",14,00734,di@example.edu,B,,N/A,
"Oz, Eve",15,00735,eve@example.edu,B,,3.00,
"""
MOODLE = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 71,Ada Lovelace,ada@example.edu,Submitted for grading -  - ,{},100.00,-,"Good, thanks"
Participant 72,Bo Li,bo@example.edu,Submitted for grading - 1 day 2 hours late -  - ,{},100.00,-,
"""
GERMAN = """\
ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Zuletzt geändert (Bewertung)
Teilnehmer/in71,Ada Lovelace,ada@example.edu,Zur Bewertung abgegeben,{},"100,00",-
Teilnehmer/in72,Bo Li,bo@example.edu,Zur Bewertung abgegeben,{},"100,00",-
"""


@pytest.fixture
def fill(course, tmp_path):
    def fill(export, files, **options):
        path = tmp_path / "export.csv"
        path.write_bytes(export.encode())
        course.by_file = course.grade(files, by="file", gradebook=path, **options)
        assert path.read_bytes() == export.encode()
        return (course.folder / "gradebook-filled.csv").read_bytes().decode()

    return fill


def canvas_files(course):
    return {
        "a_11_900_hw1.ipynb": course.notebook("Ada"),
        "b_12_901_hw1.ipynb": course.notebook("00732", icc=9),
        "c_13_902_hw1.ipynb": course.notebook("cy@example.edu"),
        "d_14_903_hw1.ipynb": course.notebook("di"),
    }


def moodle_files(course):
    return {
        "A_71_assignsubmission_file/hw1.ipynb": course.notebook("ada"),
        "B_72_assignsubmission_file/hw1.ipynb": course.notebook("bo", icc=9),
    }


def test_canvas_changes_only_the_marks(course, fill):
    assert fill(CANVAS.format("", ""), canvas_files(course)) == CANVAS.format("11", "8")
    assert [member.name for member in course.graded.absent] == ["Oz, Eve"]


def test_ids_that_were_saved_as_decimals_still_match(course, fill):
    export = "Student,ID,SIS User ID,SIS Login ID,hw1 (501)\nPoints Possible,,,,12\nAda,11.0,731.0,ada,{}\n"
    assert fill(export.format(""), {"a_11_900_hw1.ipynb": course.notebook("731")}) == export.format("11")


def test_canvas_in_another_locale_with_split_names_and_other_points(course, fill):
    export = (
        "\ufeffLastName;FirstName;ID;SIS Login ID;Section;Woche 3 (501)\r\n"
        "    Points Possible;;;;;10,00\r\n"
        "Lovelace;Åda;11;ada;A;{}\r\n"
    )
    assert fill(export.format(""), {"a_11_900_hw1.ipynb": course.notebook("ada")}) == export.format("9,17")
    assert "scaled" in course.graded.notes[0]


def test_moodle_is_scaled_to_its_maximum_and_tells_who_was_late(course, fill):
    assert fill(MOODLE.format("", ""), moodle_files(course)) == MOODLE.format("91.67", "66.67")
    assert [row["late"] for row in course.by_file.values()] == ["", "late"]


def test_moodle_in_another_language_needs_the_columns_name(course, fill):
    with pytest.raises(VarsplitError, match=r"--column.*Bewertung"):
        fill(GERMAN.format("", ""), moodle_files(course))
    assert fill(GERMAN.format("", ""), moodle_files(course), column="Bewertung") == GERMAN.format('"91,67"', '"66,67"')


def test_anonymous_marking_has_no_ids_to_check(course, fill):
    export = (
        "Identifier,Status,Grade,Maximum grade\nParticipant 71,Submitted,{},12.00\nParticipant 72,Submitted,{},12.00\n"
    )
    assert fill(export.format("", ""), moodle_files(course)) == export.format("11", "8")


def test_plain_files_are_matched_by_id(course, fill):
    files = {
        "x.ipynb": course.notebook("bo", icc=9),
        "y.ipynb": course.notebook("731"),
        "z.ipynb": course.notebook("zed"),
    }
    assert fill(CANVAS.format("", ""), files) == CANVAS.format("11", "8")
    assert course.by_file["z.ipynb"]["status"] == "needs attention"


def test_two_ids_of_one_student_are_not_both_entered(course, fill):
    files = {"x.ipynb": course.notebook("ada", icc=9), "y.ipynb": course.notebook("00731")}
    assert fill(CANVAS.format("", ""), files) == CANVAS.format("", "")


@pytest.mark.parametrize(("typed", "reason"), [("ada", "it is Lovelace, Åda's"), ("boo", "it is not in the gradebook")])
def test_an_id_that_is_not_the_submitters_stops_only_the_submitter(course, fill, typed, reason):
    files = {"a_11_900_hw1.ipynb": course.notebook("ada"), "b_12_901_hw1.ipynb": course.notebook(typed)}
    assert fill(CANVAS.format("", ""), files) == CANVAS.format("11", "")
    assert reason in course.by_file["b_12_901_hw1.ipynb"]["note"]
    assert "Lovelace" not in course.feedback("bo@example-edu")

    course.enter("Li, Bo", "total", mark="6")
    assert fill(CANVAS.format("", ""), files) == CANVAS.format("11", "6")


def test_a_mistyped_id_can_be_accepted_before_the_essay_is_marked(course, fill):
    files = {"b_12_901_hw1.ipynb": course.notebook("boo", why="Units.")}
    fill(CANVAS.format("", ""), files)
    course.enter("Li, Bo", "total", mark="Accept")
    assert fill(CANVAS.format("", ""), files) == CANVAS.format("", "")
    for mark, score in (("0.5", "11.5"), ("1", "12")):
        course.enter("Li, Bo", "why", mark=mark)
        assert fill(CANVAS.format("", ""), files) == CANVAS.format("", score)


def test_a_plain_file_can_be_accepted_for_a_named_student(course, fill):
    files = {"x.ipynb": course.notebook("boo")}
    fill(CANVAS.format("", ""), files)
    course.enter("x.ipynb", "total", mark="accept bo")
    assert fill(CANVAS.format("", ""), files) == fill(CANVAS.format("", ""), files) == CANVAS.format("", "11")
    course.enter("Li, Bo", "total", mark="accept zed")
    with pytest.raises(VarsplitError, match=r"`accept zed` .* does not single out"):
        fill(CANVAS.format("", ""), files)


def test_the_mark_of_a_copy_is_not_entered_for_the_owner_of_its_id(course, fill):
    files = {"x.ipynb": course.notebook("ada"), "y.ipynb": course.notebook("ada", icc=9)}
    fill(CANVAS.format("", ""), files)
    rows = course.rows("marks.csv")
    course.write_marks([row | {"mark": "0" if row["automatic"] == "8" else ""} for row in rows])
    assert fill(CANVAS.format("", ""), files) == CANVAS.format("", "")


def test_under_anonymous_grading_no_mark_is_claimed(course, fill):
    export = "Student,ID,SIS Login ID,hw1 (5)\n    Points Possible,,,12\nAda,11,ada,N/A\nBo,12,bo,N/A\n"
    assert fill(export, {"anon_aB3x9_905_hw1.ipynb": course.notebook("ada")}) == export
    assert "with 0 final marks" in course.graded.files[course.folder / "gradebook-filled.csv"]
    assert "until the grades are posted" in course.graded.notes[0]


def test_moodle_takes_a_corrected_mark_on_a_second_upload(course, fill, monkeypatch):
    held = {}  # Moodle's side: each participant's grade, and when it was last changed

    def upload(
        at,
    ):
        """Grade at this hour, and import the result a quarter of an hour later by Moodle's rule."""
        monkeypatch.setattr(time, "gmtime", lambda: datetime.fromtimestamp(3600 * at, UTC).timetuple())
        for row in csv.DictReader(io.StringIO(fill(MOODLE.format("", ""), moodle_files(course)))):
            date, (grade, changed) = row["Last modified (grade)"], held.get(row["Identifier"], ("", 0))
            dated = 0 if date == "-" else datetime.fromisoformat(date.replace(" UTC", "Z")).timestamp()
            if row["Grade"] != grade and changed <= dated + 60:
                held[row["Identifier"]] = row["Grade"], 3600 * (at + 0.25)
        return [grade for grade, _ in held.values()]

    assert upload(1) == ["91.67", "66.67"]
    held["Participant 71"] = "50", 3600 * 1.5  # changed by hand in Moodle, which no upload may undo
    course.enter("bo", "icc", mark="3")
    assert upload(2) == ["50", "91.67"]
    course.enter("bo", "icc", mark="0")
    assert upload(3) == ["50", "66.67"]
    held["Participant 72"] = "10", 3600 * 3.5
    assert upload(4) == ["50", "10"]


def test_in_another_language_the_corrections_that_moodle_would_skip_are_named(course, fill):
    def warned(export):
        fill(export, moodle_files(course), column="Bewertung")
        return [note for note in course.graded.notes if "Moodle will skip" in note]

    assert not warned(GERMAN.format("", ""))
    course.enter("bo", "icc", mark="3")
    for _ in range(2):
        assert "marks of Bo Li. " in warned(GERMAN.format("", ""))[0]
    assert not warned(GERMAN.format('"91,67"', '"66,67"').replace(",-", ',"2. Januar 2027, 18:00"'))


@pytest.mark.parametrize(("status", "reason"), [("Draft (not submitted)", "draft"), ("No submission", "Download it")])
def test_a_draft_and_work_that_the_worksheet_does_not_know_wait(course, fill, status, reason):
    export = MOODLE.replace("Submitted for grading", status, 1)
    assert fill(export.format("", ""), moodle_files(course)) == export.format("", "66.67")
    assert reason in course.by_file["A_71_assignsubmission_file/hw1.ipynb"]["note"]


def test_a_locked_grade_is_not_counted_as_entered(course, fill):
    export = "Identifier,Status,Grade,Maximum grade,Grade can be changed\n"
    export += "Participant 71,,,12,No\nParticipant 72,,{},12,Yes\n"
    assert fill(export.format(""), moodle_files(course)) == export.format("8")
    assert "with 1 final marks" in course.graded.files[course.folder / "gradebook-filled.csv"]


@pytest.mark.parametrize("header", ["Status,Group,Grade,Maximum grade", "Status,Gruppe,Bewertung,Bestwertung"])
def test_moodle_group_work_is_refused_by_name(course, fill, header):
    export = f"ID,Name,{header}\nParticipant 71,Ada,Submitted,Reds,,12\nParticipant 72,Bo,Submitted,Blues,,12\n"
    with pytest.raises(VarsplitError, match="group work"):
        fill(export, {"Blues_71_assignsubmission_file/hw1.ipynb": course.notebook("bo")}, column=header.split(",")[2])
    assert not (course.folder / "grades.csv").exists()


def test_a_submitter_who_has_left_the_class_takes_no_ones_row(course, fill):
    files = {"a_11_900_hw1.ipynb": course.notebook("ada"), "z_99_901_hw1.ipynb": course.notebook("bo")}
    assert fill(CANVAS.format("", ""), files) == CANVAS.format("11", "")
    assert "submitter is not in the gradebook" in course.by_file["z_99_901_hw1.ipynb"]["note"]


def test_ids_of_another_kind_can_be_allowed(course, fill):
    files = {"a_11_900_hw1.ipynb": course.notebook("seat 4")}
    assert fill(CANVAS.format("", ""), files, check_ids=False) == CANVAS.format("11", "")


def test_a_total_that_is_not_final_is_not_entered(course, fill):
    files = {"a_11_900_hw1.ipynb": course.notebook("ada", why="Because."), "b_12_901_hw1.ipynb": course.notebook("bo")}
    assert fill(CANVAS.format("", "2.00"), files) == CANVAS.format("", "11")
    assert "replaced by different ones: 1" in course.graded.notes[0]


def test_no_filled_gradebook_outlives_its_marks(course, fill):
    fill(CANVAS.format("", ""), canvas_files(course))
    course.grade()
    assert not (course.folder / "gradebook-filled.csv").exists()


@pytest.mark.parametrize(
    ("export", "options", "message"),
    [
        (CANVAS.replace("HW 1:", "Week 1:"), {}, "Name it with --column"),
        ("Student,ID,Section,Exam (9)\nAda,11,A,55\n", {}, "Name it with --column"),
        (CANVAS, {"column": "Current Score"}, "not an assignment's column"),
        (CANVAS, {"column": "HW 100 (500)"}, "Did you mean"),
        (CANVAS + "Again,11,,,,,,\n", {}, "same student in rows 4 and 9"),
        (MOODLE.replace("Maximum Grade", "Scale"), {}, "grade type to Point"),
        (MOODLE.replace("100.00", "", 1), {}, "lacks a maximum grade"),
        ("OrgDefinedId,Grade,Out of,End-of-Line Indicator\n#731,,12,#\n", {}, "is a Brightspace gradebook"),
        ("Username,Grade,Out of\ns731,,12\n", {}, "neither a Canvas"),
        ("name,mark\nAda,3\n", {}, "neither a Canvas"),
        ("", {}, "neither a Canvas"),
    ],
)
def test_a_doubtful_gradebook_is_refused_before_anything_is_written(course, fill, export, options, message):
    with pytest.raises(VarsplitError, match=message):
        fill(export.format("", ""), canvas_files(course), **options)
    assert not (course.folder / "grades.csv").exists()
