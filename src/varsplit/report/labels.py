"""Read a column of labels, merging the spellings that differ only in spaces, padding, a hyphen or letter case."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from varsplit.errors import DataError
from varsplit.phrases import listed
from varsplit.report.numbers import MISSING
from varsplit.report.sheets import SUMMARY_WORDS, folded, summary_error, tidy

_PLAIN = re.compile(r"[A-Za-z]*(?:[1-9][0-9]*)?")  # as most labels are, with nothing to merge but letter case
_WHOLE_NUMBER = re.compile(r"0*([0-9]+?)(?:[.,]00?)?")
_DECIMAL = re.compile(r"-?[0-9]+[.,][0-9]+")
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DIGITS = re.compile(r"([0-9]+)")
_HYPHEN = re.compile(r"(?<=[^\W\d_])(?: ?[-_–] |[-_–])(?=\d)|(?<=\d)(?: [-_–] |[-_–])(?=[^\W\d_])")  # not "day -1"
_SPACE = re.compile(r"(?<!\d) | (?!\d)")  # one between digits keeps two numbers apart
_PADDING = re.compile(r"(?<!\d)(?<!\d[.,])(?<!^[.,])0+(?=\d)")  # but not the zero of 1.05
_DOTTED_DATE = re.compile(r"\d+\.\d+\.\d+\.?")
_GENOTYPE = re.compile(r"(?:([a-z])/?\1 ?)+")
_FAILED_FORMULAS = {"#div/0!", "#ref!", "#value!", "#name?", "#num!", "#null!"}
_NEVER_A_NAME = {".", "?", "n/a", "n.a.", "#n/a", "nan"}


class Merge(NamedTuple):
    """A spelling that was read as another."""

    column: str
    typed: str
    label: str
    rows: int
    first_row: object


class LabelColumn(NamedTuple):
    values: pd.Categorical  # NaN where the cell is blank or says that the label is missing
    blank: np.ndarray
    merges: list[Merge]
    forms: pd.Categorical  # the labels with their letter case and hyphens, which might matter


def read_labels(
    column: pd.Series, is_treatment: bool, letter_case: str | None, missing: Collection[str]
) -> LabelColumn:
    """The column as categories. Each takes its commonest spelling; numbers sort as numbers."""
    codes, cells = pd.factorize(column)
    cells = cells.tolist()
    counts = np.bincount(codes[codes >= 0], minlength=len(cells))
    spellings = [tidy(cell) for cell in cells]
    keys = [_key(spelling, letter_case) for spelling in spellings]

    uses: dict[str, dict[str, int]] = {}
    for key, spelling, count in zip(keys, spellings, counts.tolist(), strict=True):
        alike = uses.setdefault(key, {})
        alike[spelling] = alike.get(spelling, 0) + count
    uses.pop("", None)
    # The codes are given in order of appearance, so each first row is one where their running maximum rises.
    firsts = column.index[np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))]
    for at, key in enumerate(keys):
        # On many rows, "Total" or "Average" is the name of a treatment; with two letters, it may be anyone's code.
        if len(key) > 2 and key in SUMMARY_WORDS and sum(uses[key].values()) == 1:
            raise summary_error(firsts[at], str(column.name), spellings[at])
        if key in _FAILED_FORMULAS:
            raise DataError(f"Row {firsts[at]}, column `{column.name}`, holds `{spellings[at]}`. Mend its formula.")
    if letter_case is None:
        _refuse_genotypes(str(column.name), uses)
    for key in _missing_labels(uses, is_treatment, missing):
        del uses[key]
    names = {
        key: max(alike, key=alike.__getitem__) if len(alike) > 1 else next(iter(alike)) for key, alike in uses.items()
    }

    order = sorted(names, key=_natural)
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared = (_key(tidy(category), letter_case) for category in column.cat.categories)
        order = [key for key in dict.fromkeys(declared) if key in names]
    position = {key: at for at, key in enumerate(order)}
    recode = np.array([position.get(key, -1) for key in keys] + [-1])
    values = pd.Categorical.from_codes(recode[codes], pd.Index([names[key] for key in order], dtype=object))

    merges = [
        Merge(str(column.name), typed, names[key], int(counts[at]), firsts[at])
        for at, (cell, key) in enumerate(zip(cells, keys, strict=True))
        if key in names and (typed := cell if isinstance(cell, str) else spellings[at]) != names[key]
    ]
    forms = values
    if merges and letter_case is None:
        # A hyphen may be a minus sign in a dose or a day, but hardly in the name of a tank.
        kept = pd.Categorical([_key(s if is_treatment else _HYPHEN.sub("", s), "keep") for s in spellings])
        forms = pd.Categorical.from_codes(np.concatenate([kept.codes, [-1]])[codes], kept.categories)
    return LabelColumn(values, np.array([key == "" for key in keys] + [True])[codes], merges, forms)


def refuse_separate_units(name: str, labels: LabelColumn, others: Sequence[LabelColumn], is_treatment: bool) -> None:
    """A slip of case touches a few rows here and there. A spelling that has whole units to itself may be meant."""
    if labels.forms is labels.values:
        return
    rows = pd.DataFrame({"label": labels.values, "form": labels.forms})
    totals = rows.groupby(["label", "form"], observed=True).size().sort_values(ascending=False)
    is_minor = totals.index.get_level_values("label").duplicated()
    minors = totals[is_minor & (totals > 1)].head(20)
    if minors.empty:
        return
    codes = [other.values.codes for other in others]
    for beside in [codes, *([one] for one in codes if len(codes) > 1)]:
        cells = rows.groupby(["form", *beside], observed=True).size()
        form_of_cell = cells.index.get_level_values(0)
        usual = cells[form_of_cell.isin(totals.index.get_level_values("form")[~is_minor])].median()
        for (label, form), count in minors.items():
            has_whole_units = cells[form_of_cell == form].median() > 0.7 * usual
            if has_whole_units and (2 * count >= totals[label].max() or (is_treatment and usual > 1)):
                raise DataError(
                    f"In column `{name}`, {listed(totals[label].index[:4])} differ only in letter case or a hyphen, "
                    "but each has units of its own. Run the same command with `letter_case=` set to keep if they are "
                    "different, or to merge if they are the same."
                )


def same_label(a: object, b: object) -> bool:
    return _key(tidy(a), None) == _key(tidy(b), None)


def _key(spelling: str, letter_case: str | None) -> str:
    if _PLAIN.fullmatch(spelling):
        return spelling if letter_case == "keep" else spelling.lower()
    # 1, 01 and 1.0 are one label, but 1.1 and 1.10 may well be two.
    if not spelling[:1].isalpha():
        if whole := _WHOLE_NUMBER.fullmatch(spelling):
            return whole[1]
        if _DECIMAL.fullmatch(spelling):
            return spelling.replace(",", ".")
    if spelling.endswith(".") and spelling[:-1].isalpha():
        spelling = spelling[:-1]
    spelling = spelling.replace("−", "-")
    if letter_case != "keep":
        spelling = _HYPHEN.sub("", folded(spelling))
    if _DOTTED_DATE.fullmatch(spelling):
        return ".".join(str(int(part)) for part in _DIGITS.findall(spelling))
    return _PADDING.sub("", _SPACE.sub("", spelling))


def _natural(key: str) -> tuple[float, str]:
    """Sorts numbers by size, and T2 before T10."""
    if _NUMBER.fullmatch(key):
        return float(key), key
    parts = _DIGITS.split(key)
    for at in range(1, len(parts), 2):
        parts[at] = parts[at].zfill(12)
    return np.inf, "".join(parts)


def _refuse_genotypes(column: str, uses: dict[str, dict[str, int]]) -> None:
    for key, alike in uses.items():
        if len(alike) > 1 and _GENOTYPE.fullmatch(key) and sorted(alike.values())[-2] > 1:
            raise DataError(
                f"In column `{column}`, the labels {listed(alike)} differ only in letter case, as genotypes do. "
                "Set `letter_case=` to keep if they are different, or to merge if they are the same."
            )


def _missing_labels(uses: dict[str, dict[str, int]], is_treatment: bool, declared: Collection[str]) -> list[str]:
    """The labels that stand for a missing value. A treatment may well be called None, NA or a dash."""
    # A code such as 0, declared for the response, may also be a dose or the number of a tank.
    codes = {
        _key(word, None)
        for word in declared
        if not word.isdigit() or (is_treatment and set(word) == {"9"} and word[1:])
    }
    if is_treatment:
        rows = {key: sum(alike.values()) for key, alike in uses.items()}
        rare = np.median(list(rows.values())) / 2 if rows else 0
        return [
            key for key in uses if _key(key, None) in codes or (key.casefold() in _NEVER_A_NAME and rows[key] < rare)
        ]
    # Among other two-letter codes, NA is a place or somebody's initials.
    initials = all(len(key) == 2 and key.isalpha() for key in uses)
    words = MISSING - {"none"} - ({"na"} if initials else set())
    return [key for key in uses if key.casefold() in words or (codes and _key(key, None) in codes)]
