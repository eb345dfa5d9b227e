"""Find the wanted columns in a text file, a workbook or a DataFrame, and hand back their cells as they were typed."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from varsplit.delimited import Delimited
from varsplit.errors import DataError, LimitError, suggest
from varsplit.phrases import listed
from varsplit.report import workbooks

MOST_ROWS = 5_000_000
MOST_TEXT_BYTES = 500_000_000
MOST_WORKBOOK_BYTES = 100_000_000
HEADER_WITHIN = 200  # rows from the top
CHUNK = 500  # rows held at once: few enough that Python's garbage collector stays idle
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
SUMMARY_WORDS = {"total", "subtotal", "sum", "mean", "average", "avg", "median", "sd", "stdev", "se", "sem"}
_SUMMARY_SPELLINGS = {spell(word) for word in SUMMARY_WORDS for spell in (str.lower, str.title, str.upper)}
_INVISIBLE = dict.fromkeys([0x00AD, 0x200B, 0x2060, 0xFEFF, *range(0x09), *range(0x0E, 0x1C), 0x7F])

Row = Sequence[Any]


@dataclass
class TypedCells:
    """The wanted columns, under the names that were asked for. The index holds the row numbers that the user sees."""

    cells: pd.DataFrame
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    merged: dict[str, list[tuple[int, int]]] = field(default_factory=dict)  # first and last rows of merged cells
    beside: dict[str, np.ndarray] = field(default_factory=dict)  # the next column, where a decimal comma could spill


def tidy(cell: object) -> str:
    """A cell as text, without stray spaces or invisible characters."""
    if isinstance(cell, str) and cell.isalnum() and cell.isascii():
        return cell
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return unicodedata.normalize("NFC", " ".join((text if text.isprintable() else text.translate(_INVISIBLE)).split()))


def folded(cell: object) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFKC", tidy(cell)).casefold()


def read_sheet(
    source: str | Path | pd.DataFrame,
    wanted: Sequence[str],
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> TypedCells:
    """The columns named in `wanted`. The header is the first row that holds all those names."""
    is_workbook = not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() in workbooks.SUFFIXES
    if sheet is not None and not is_workbook:
        raise DataError("Only a workbook has sheets, and these data are not one. Leave out `sheet=`.")
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, wanted)
    path = Path(source)
    if not path.is_file():
        raise DataError(f"There is no file `{path}`. Check the name and the folder.")
    size, limit = path.stat().st_size, MOST_WORKBOOK_BYTES if is_workbook else MOST_TEXT_BYTES
    if size > limit:
        raise LimitError(
            f"`{path.name}` holds {size / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB. "
            "Save only the columns that the analysis needs, as CSV."
        )
    return _from_workbook(path, wanted, sheet) if is_workbook else _from_text(path, wanted, encoding)


def _require_few_enough(rows: int) -> None:
    if rows > MOST_ROWS + 1:
        raise LimitError(
            f"The table has about {rows:,} rows, and the limit is {MOST_ROWS:,}. "
            "Average the innermost subsamples first, or call `varsplit.fit` on a DataFrame."
        )


def _from_frame(frame: pd.DataFrame, wanted: Sequence[str]) -> TypedCells:
    _require_few_enough(len(frame))
    return TypedCells(
        frame.iloc[:, _positions(list(frame.columns), wanted, "The table")].set_axis(list(wanted), axis=1)
    )


def _from_text(path: Path, wanted: Sequence[str], encoding: str | None) -> TypedCells:
    file = Delimited.read(path, encoding)
    _require_few_enough(max(file.text.count("\n"), file.text.count("\r")))
    tops = {separator: file.top(separator, HEADER_WITHIN) for separator in SEPARATORS}
    separator = max(tops, key=lambda separator: _best_header(tops[separator], wanted)[0])
    found = _from_rows(file.rows(separator), tops[separator], wanted, separator, partial(file.columns, separator))
    found.notes.insert(0, f"The file was read as {file.encoding} text, separated by {SEPARATORS[separator]}.")
    return found


def _from_workbook(path: Path, wanted: Sequence[str], choice: str | int | None) -> TypedCells:
    sheets, unread = workbooks.open_sheets(path, lambda names: _chosen_sheets(names, choice))
    tops = {sheet.name: sheet.to_python(skip_empty_area=False, nrows=HEADER_WITHIN) for sheet in sheets}
    scores = {name: _best_header(top, wanted)[0] for name, top in tops.items()}
    if len(complete := [name for name, score in scores.items() if score[0] == len(wanted)]) > 1:
        raise DataError(f"The sheets {listed(complete)} all have these columns. Choose one with `sheet=`.")
    if unread and not complete:
        raise DataError(" ".join(unread))
    sheet = max(sheets, key=lambda sheet: scores[sheet.name])
    rows = workbooks.rows_of(sheet)
    found = _from_rows(iter(rows), tops[sheet.name], wanted)
    cells = found.cells
    header = rows[cells.index.start - 2]
    names_at = dict(zip(_positions(header, wanted, "The header"), wanted, strict=True))
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if workbooks.has_merges(path) else []:
        if left in names_at and top + 1 in cells.index:
            found.merged.setdefault(names_at[left], []).append((top + 1, bottom + 1))
    found.notes[:0] = [f"The data are on the sheet `{sheet.name}`.", *unread]
    return found


def _chosen_sheets(names: list[str], choice: str | int | None) -> list[str]:
    if choice is None:
        return names
    if matches := [name for name in names if folded(name) == folded(choice)]:
        return matches[:1]
    if str(choice).isdecimal() and 1 <= int(choice) <= len(names):
        return [names[int(choice) - 1]]
    raise DataError(f"There is no sheet `{choice}`. {suggest(choice, names)}")


def _key(name: object) -> str:
    return folded(name).replace(" ", "").replace("_", "")


def _best_header(top: Sequence[Row], wanted: Sequence[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header matches (names found, then words in it), and its position."""
    keys = [_key(name) for name in wanted]
    best = (0, 0), 0
    for position, row in enumerate(top):
        present = {_key(cell) for cell in row}
        score = sum(key in present for key in keys), sum(any(map(str.isalpha, key)) for key in present)
        if score[0] == len(keys):
            return score, position
        if score > best[0]:
            best = score, position
    return best


def _positions(header: Row, wanted: Sequence[str], where: str) -> list[int]:
    positions: dict[int, str] = {}
    for name in wanted:
        alike = [at for at, cell in enumerate(header) if _key(cell) == _key(name)]
        exact = [at for at in alike if tidy(header[at]) == tidy(name)]
        if not alike:
            hint = suggest(name, filter(None, map(tidy, header)))
            hint += "" if name.isascii() else " If letters look garbled, give the file's `encoding=`, such as cp1251."
            raise DataError(f"{where} has no column `{name}`. {hint}")
        if len(matches := exact or alike) > 1:
            raise DataError(
                f"{where} has the name `{name}` in columns {matches[0] + 1} and {matches[1] + 1}. "
                "Rename one, so that it is clear which is meant."
            )
        if matches[0] in positions:
            raise DataError(f"`{name}` and `{positions[matches[0]]}` are the same column. Spell it in one way.")
        positions[matches[0]] = name
    return list(positions)


def _from_rows(
    rows: Iterator[Row],
    top: Sequence[Row],
    wanted: Sequence[str],
    separator: str | None = None,
    at_once: Callable[[int, int, list[int]], pd.DataFrame | None] = lambda *_: None,
) -> TypedCells:
    """`at_once` gives some columns below a header, if the table is regular enough to be read without its `rows`."""
    if not any(tidy(cell) for row in top for cell in row):
        raise DataError("The file is empty. It needs a row of column names, then one row for each measurement.")
    above = _best_header(top, wanted)[1]
    header = top[above]
    positions = _positions(header, wanted, f"The header (row {above + 1})")
    # A word such as "Mean" gives away a summary row only in a column that otherwise counts or measures.
    first = next((row for row in top[above + 1 :] if any(map(tidy, row))), [])
    numbered = [at for at, cell in enumerate(first[: len(header)]) if tidy(cell)[:1].isdigit()]

    # A spilt decimal makes its row too long, and is caught as that, unless the last column has room for it.
    spare = separator == "," and len(header) - 1 not in positions
    needed = sorted({*numbered, *(at + step for at in positions for step in range(1 + spare))})
    if (grid := at_once(above, len(header), needed)) is None:
        usual = mode([sum(map(bool, row)) for row in top[above:] if any(row)] or [0]) if separator == " " else 0
        grid = _row_by_row(islice(rows, above + 1, None), needed, len(header), usual, above + 2)
    grid = grid.set_axis(pd.RangeIndex(above + 2, above + 2 + len(grid)))
    for at in numbered:
        _refuse_summary(grid, at, tidy(header[at]), positions)

    cells = grid[positions].set_axis(list(wanted), axis=1)
    notes = [f"The header is row {above + 1}; what stands above it was skipped."] if above else []
    beside = {name: grid[at + 1].to_numpy() for name, at in zip(wanted, positions, strict=True) if spare}
    return TypedCells(cells, separator, notes, beside=beside)


def _row_by_row(rows: Iterator[Row], needed: list[int], width: int, least: int, start: int) -> pd.DataFrame:
    """The needed columns of rows that may be ragged. A row that is not empty must fill `least` cells."""
    columns: dict[int, list[Any]] = {at: [] for at in needed}
    while chunk := list(islice(rows, CHUNK)):
        if least:
            _refuse_gap(chunk, least, start)
        if set(map(len, chunk)) != {width}:
            chunk = list(_same_width(chunk, width, start))
        for at, column in columns.items():
            column.extend(map(itemgetter(at), chunk))
        start += len(chunk)
    return pd.DataFrame({at: np.fromiter(cells, object, len(cells)) for at, cells in columns.items()}, dtype=object)


def _refuse_gap(chunk: Iterable[Row], usual: int, start: int) -> None:
    """Between spaces an empty cell leaves no trace, and the cells after it slide into the wrong columns."""
    for number, row in enumerate(chunk, start):
        if 0 < (filled := sum(map(bool, row))) < usual:
            raise DataError(
                f"Row {number} has {filled} cells where most have {usual}, and only spaces separate them, so there is "
                "no telling which is empty. Write NA in the gap, and run the same command again."
            )


def _same_width(chunk: Iterable[Row], width: int, start: int) -> Iterator[Row]:
    for number, row in enumerate(chunk, start):
        if any(map(tidy, row[width:])):
            raise DataError(
                f"Row {number} has {len(row)} cells, but the header has {width}. If a label or a decimal number "
                "contains the separator, put it in quotation marks; if there is a further column, give it a name."
            )
        yield list(islice(chain(row, [""] * width), width))


def _refuse_summary(grid: pd.DataFrame, at: int, column: str, positions: Sequence[int]) -> None:
    if _SUMMARY_SPELLINGS.isdisjoint(grid[at].tolist()):
        return
    for number, row in grid[grid[at].isin(_SUMMARY_SPELLINGS)].iterrows():
        if any(tidy(row[other]) for other in positions if other != at):
            raise summary_error(number, column, row[at])


def summary_error(row: object, column: str, word: str) -> DataError:
    return DataError(
        f"Row {row}, column `{column}`, says `{word}`, so it looks like a summary of other rows and not a "
        "measurement. Delete the rows of totals and averages."
    )
