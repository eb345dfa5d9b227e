"""An assignment's key: its exercises and points, and the question and answer of every variant."""

import itertools
import json
import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from varsplit.classroom import numbering
from varsplit.classroom.reader import Handout
from varsplit.classroom.records import FORMAT_VERSION, fingerprint, parse_json, require_format
from varsplit.errors import VarsplitError
from varsplit.practice import Exercise, Question, Variant
from varsplit.practice.prepared import public_signatures

KEY_FILE = "key.json"
MOST_MISSES = 100  # draws in a row that are unfair or not new, after which there is taken to be nothing more


@dataclass(frozen=True)
class Draw:
    """One variant. Only `question` is public."""

    question: dict[str, Any]
    key: dict[str, Any]
    explanation: str
    code: str


@dataclass(frozen=True)
class Criterion:
    """One line of a rubric."""

    name: str
    text: str
    points: float
    row: str  # what marks.csv calls it


@dataclass(frozen=True)
class Item:
    """One exercise of an assignment, or one part of one. The draws of an exercise's parts go together, in order."""

    name: str
    title: str
    points: float
    blank: str  # the fingerprint of the answer cell as it was handed out
    draws: list[Draw]

    @cached_property
    def first(self) -> Question:
        """The first variant's question, for what all the variants share."""
        return Question.from_json(self.draws[0].question)

    def rubric(self, draw: Draw) -> list[Criterion]:
        criteria = draw.key.get("rubric", [])
        points = shares(self.points, [criterion["weight"] for criterion in criteria])
        return [
            Criterion(each["name"], each["text"], own, f"{self.name}: {each['name']}")
            for each, own in zip(criteria, points, strict=True)
        ]

    @property
    def written(self) -> bool:
        return self.draws[0].key["form"]["kind"] == "written"

    @property
    def distinct(self) -> int:
        """How many variants differ in more than the order of their options."""
        posed = [Question.from_json(draw.question) for draw in self.draws]
        return len({json.dumps([each.text, each.stored, each.form.get("inputs")]) for each in posed})


@dataclass(frozen=True)
class Key:
    """All that grading needs. Marks do not depend on the bank, a private file or a library staying as they were."""

    name: str
    token: str  # tells this assignment from another of the same name
    items: list[Item]
    seats: dict[str, int] = field(default_factory=dict)  # with a roster: each student's variant, by `seat_name`
    students: list[str] = field(default_factory=list)  # and one ID for each

    @property
    def exercises(self) -> list[list[Item]]:
        """The items, with the parts of each exercise together."""
        groups = itertools.groupby(self.items, lambda item: numbering.exercise_of(item.first))
        return [list(parts) for _, parts in groups]

    @cached_property
    def labels(self) -> dict[str, str]:
        return numbering.labels(item.first for item in self.items)

    @property
    def total(self) -> float:
        return math.fsum(item.points for item in self.items)

    @property
    def handouts(self) -> dict[str, Handout]:
        return {item.name: Handout.of(item.blank, [draw.question for draw in item.draws]) for item in self.items}

    def draw(self, item: Item, student: str) -> Draw:
        exercise = numbering.exercise_of(item.first)
        return item.draws[numbering.variant_number(self.token, exercise, student, len(item.draws), self.seats)]

    def public(self) -> dict[str, Any]:
        """What goes into the students' notebook."""
        items = {
            item.name: {"blank": item.blank, "questions": [numbering.without_repeats(d.question) for d in item.draws]}
            for item in self.items
        }
        return {"format": FORMAT_VERSION, "name": self.name, "items": items, "seats": self.seats}

    def text(self) -> str:
        def stored(item: Item) -> dict[str, Any]:
            draws = [vars(draw) | {"question": numbering.without_repeats(draw.question)} for draw in item.draws]
            return {"name": item.name, "title": item.title, "points": item.points, "blank": item.blank, "draws": draws}

        whole = {"format": FORMAT_VERSION, "name": self.name, "token": self.token}
        whole |= {"seats": self.seats, "students": self.students}
        return json.dumps(whole | {"items": list(map(stored, self.items))}, separators=(",", ":"))


def shares(points: float, weights: Sequence[float]) -> list[float]:
    """Points split by weight, to the hundredth, so that a marker can type each share and they add up."""
    if not weights:
        return []
    edges = [
        round(points * so_far / math.fsum(weights) + 1e-9, 2)
        for so_far in itertools.accumulate(weights[:-1], initial=0)
    ]
    return [round(high - low, 10) for low, high in itertools.pairwise([*edges, points])]


def read_key(folder: Path) -> Key:
    """The key of the assignment in this folder."""
    path = folder / KEY_FILE
    if not path.is_file():
        raise VarsplitError(f"{folder} has no {KEY_FILE}. Give the folder that `varsplit assign` made.")
    stored = parse_json(path.read_bytes(), str(path))
    try:
        require_format(stored["format"], str(path))
        items = [Item(**item | {"draws": [Draw(**draw) for draw in item["draws"]]}) for item in stored["items"]]
        numbering.restore_repeats([[draw.question for draw in item.draws] for item in items])
        return Key(stored["name"], stored["token"], items, stored.get("seats", {}), stored.get("students", []))
    except (KeyError, IndexError, TypeError):
        raise VarsplitError(f"{path} is damaged. Restore it from a copy.") from None


def read_notebook_key(folder: Path) -> Key:
    """The key of an assignment that students hand in as notebooks."""
    key = read_key(folder)
    if not (folder / "release" / f"{key.name}.ipynb").exists():
        if (folder / "marking-key.pdf").exists():
            raise VarsplitError(f"{folder} is an exam on paper, and has no notebooks. Mark it with marking-key.pdf.")
        if any(folder.glob("*-moodle.xml")) or any(folder.glob("*-canvas.zip")):
            raise VarsplitError(f"{folder} is a quiz, which Moodle or Canvas marks. It has no notebooks to grade.")
    return key


def draw_key(name: str, chosen: Sequence[tuple[Exercise, float]], variants: int | None) -> Key:
    """Draw this many variants of each exercise, or with None take the book's numbers."""
    from tqdm import tqdm

    items = []
    # A project for a large class takes most of a minute. The bar shows only in a terminal, and only after a while.
    with tqdm(total=len(chosen) * (variants or 1), unit=" variants", delay=2, leave=False, disable=None) as bar:
        for exercise, points in chosen:
            try:
                items += _draw_items(exercise, points, variants, bar.update)
            except VarsplitError as error:
                raise VarsplitError(f"`{exercise.name}` cannot be assigned. {error}") from error
    return Key(name, f"{name} {secrets.token_hex(4)}", items)


def _draw_items(exercise: Exercise, points: float, variants: int | None, tick: Callable[[], object]) -> list[Item]:
    if variants:
        drawn = _fresh_variants(exercise, variants, tick)
    else:
        drawn = [exercise.variant()]
        if clash := drawn[0].clash():  # the other variants are drawn again until they are fair
            raise VarsplitError(f"With the numbers in `given`, {clash}. Change them.")
    by_part = zip(*(variant.asked for variant in drawn), strict=True)
    return list(map(_item, by_part, shares(points, [part.points for part in exercise.asked])))


def _item(drawn: Sequence[Variant], points: float) -> Item:
    question = drawn[0].question
    for reserved in {"assignment", "student_id"} & {*question.stored, question.variable}:
        raise VarsplitError(f"It uses the name `{reserved}`, which the notebook needs. Choose another.")
    draws = [Draw(each.question.to_json(), each.key, each.explanation, each.code) for each in drawn]
    item = Item(question.name, question.title, points, fingerprint(answer_cell(question)), draws)
    if min([points, *(criterion.points for criterion in item.rubric(draws[0]))]) <= 0:
        raise VarsplitError("Its points are too few to share among its parts and criteria. Give it more.")
    return item


def _fresh_variants(exercise: Exercise, count: int, tick: Callable[[], object]) -> list[Variant]:
    """Distinct variants from secret seeds. Those of the book and of practice serve only where others run out."""
    book, *practised = public_signatures(exercise)
    seen, fresh, misses = {book, *practised}, list[Variant](), 0
    while len(fresh) < count and misses < MOST_MISSES:
        drawn, misses = next(exercise.draws(len(practised) + 1 + secrets.randbits(62))), misses + 1
        if drawn.signature not in seen:
            seen.add(drawn.signature)
            if not drawn.clash():
                fresh.append(drawn)
                misses = 0
                tick()
    spare = list({signature: number for number, signature in enumerate(practised, 1) if signature != book}.values())
    secrets.SystemRandom().shuffle(spare)
    return [*fresh, *map(exercise.variant, spare[: count - len(fresh)])] or [exercise.variant(1)]


def starter(question: Question) -> str:
    """The code to complete. It fetches its own givens, because other exercises use the same names.

    A later part does not, as that would undo what the student has done to them.
    """
    givens = f'{", ".join(question.stored)} = assignment.given("{question.name}")\n\n'
    return (givens if question.stored and not question.follows else "") + question.starter


def answer_cell(question: Question) -> str:
    """The cell in which a student answers."""
    return f'{starter(question)}\n\nassignment.record("{question.name}", {question.variable})'
