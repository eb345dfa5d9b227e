"""The HTML pages of a grading run. Each is one file, with no script and nothing fetched."""

import math
import re
import statistics
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from varsplit.classroom.gradebook import Member
from varsplit.classroom.key import Criterion, Item, Key
from varsplit.classroom.marking import Mark, Result
from varsplit.classroom.markup import with_mathml
from varsplit.classroom.notebooks import text_notebook
from varsplit.classroom.sheets import format_mark
from varsplit.classroom.storage import digest, safe_name
from varsplit.classroom.tables import notes
from varsplit.phrases import sentence_html
from varsplit.practice import Question, Verdict

MOST_BARS = 12
OUTCOMES = ("written", "right", "followed through", "partly right", "wrong", "not usable", "blank")


@dataclass(frozen=True)
class Summary:
    """How the class did on one exercise."""

    item: Item
    mean: float | None
    outcomes: dict[str, int]
    mistakes: list[tuple[str, str, int]]  # name, feedback and count, commonest first
    criteria: list[tuple[Criterion, float | None]]  # with the mean mark for each


def feedback_name(result: Result) -> str:
    submission = result.submission
    label = safe_name(submission.label)
    return f"{label}-{digest(submission.identity, length=6)}.html"


def feedback_page(key: Key, result: Result, answers: bool) -> str:
    """One student's marks and feedback. It names no other student."""
    return _render("feedback.html", key=key, result=result, answers=answers)


def feedback_notebook(key: Key, result: Result, answers: bool) -> str:
    """A final page as a notebook, for a platform that returns it under the name of the student's own file."""
    return text_notebook(_render("feedback.md", key=key, result=result, answers=answers))


def written_answers(key: Key, results: list[Result]) -> str:
    """The written answers, question by question, each variant under its model answer."""
    questions: dict[str, dict[int, list[tuple[Result, Mark]]]] = {item.name: {} for item in key.items if item.written}
    for result in results:
        for mark in result.marks:
            if mark.item.written and mark.shown:
                questions[mark.item.name].setdefault(id(mark.draw), []).append((result, mark))
    return _render("written.html", key=key, questions=questions)


def class_report(key: Key, results: list[Result], absent: list[Member], remarks: list[str], copies: set[str]) -> str:
    """What needs attention, and charts of the scores and the mistakes."""
    final = [result.score for result in results if result.score is not None]
    # Until the written answers are marked there is no final score, but the rest is worth seeing.
    scores = [
        result.score if result.score is not None else result.so_far or 0.0 for result in results if not result.reasons
    ]
    believed = [result.marks for result in results if result.marks and not result.reasons]
    return _render(
        "report.html",
        key=key,
        results=results,
        absent=absent,
        remarks=remarks,
        copies=copies,
        scores=scores,
        provisional=len(scores) > len(final),
        mean=statistics.fmean(scores) if scores else None,
        median=statistics.median(scores) if scores else None,
        bars=histogram(scores, key.total),
        summaries=[summarise(item, [marks[at] for marks in believed]) for at, item in enumerate(key.items)],
    )


def histogram(scores: list[float], total: float) -> list[tuple[str, int]]:
    """A bar for each whole score if that shows them all, and otherwise for ranges of scores."""
    if total <= MOST_BARS and all(score == round(score) for score in [*scores, total]):
        return [(str(value), scores.count(value)) for value in range(int(total) + 1)]
    widths = (step * 10.0**power for power in range(-3, 8) for step in (1, 2, 5))
    width = next(width for width in widths if total / width <= MOST_BARS)
    bars = math.ceil(round(total / width, 6))
    counts = Counter(min(int(round(score / width, 6)), bars - 1) for score in scores)
    edges = [format_mark(min(at * width, total)) for at in range(bars + 1)]
    return [(f"{edges[at]} to {'' if at == bars - 1 else '<'}{edges[at + 1]}", counts[at]) for at in range(bars)]


def summarise(item: Item, marks: list[Mark]) -> Summary:
    points = [mark.points for mark in marks if mark.points is not None]
    statuses = Counter(_outcome(mark.verdict) for mark in marks)
    wrong = [mark.verdict for mark in marks if mark.verdict.status == "wrong"]
    messages = {verdict.mistake: verdict.message for verdict in wrong}
    mistakes = [
        (name.replace("_", " "), messages[name], count) if name else ("other wrong answers", "", count)
        for name, count in Counter(verdict.mistake for verdict in wrong).most_common()
    ]
    criteria = []
    for at, criterion in enumerate(item.rubric(item.draws[0])):
        given = [each.points for each in (mark.criteria[at] for mark in marks) if each.points is not None]
        criteria.append((criterion, statistics.fmean(given) if given else None))
    outcomes = {outcome: statuses[outcome] for outcome in OUTCOMES}
    return Summary(item, statistics.fmean(points) if points else None, outcomes, mistakes, criteria)


def _outcome(verdict: Verdict) -> str:
    if verdict.correct:
        return "followed through" if verdict.carried else "right"
    return "partly right" if verdict.credit else "not usable" if verdict.status == "unreadable" else verdict.status


def _plain(text: str) -> Markup:
    """Text that may come from a student: only what stands in backticks is set apart."""
    return Markup(sentence_html(text))


def _fenced(text: str) -> str:
    """Text as a Markdown block in which nothing is markup."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _question(stored: dict[str, Any]) -> Markup:
    return with_mathml(Question.from_json(stored).markdown)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("varsplit.classroom"),
        autoescape=jinja2.select_autoescape(["html"]),
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"markdown": with_mathml, "plain": _plain, "question": _question, "mark": format_mark}
    templates.filters |= {"feedback_name": feedback_name, "notes": notes, "fenced": _fenced, "outcome": _outcome}
    templates.filters["question_text"] = lambda stored: Question.from_json(stored).markdown
    return templates


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
