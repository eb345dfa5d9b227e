"""Turn the cells as typed into a table that can be fitted, and keep a record of every change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from varsplit.errors import DataError, require_choice
from varsplit.phrases import counted, listed
from varsplit.report.labels import LabelColumn, Merge, read_labels, refuse_separate_units
from varsplit.report.numbers import read_numbers
from varsplit.report.sheets import TypedCells, folded, tidy
from varsplit.report.spills import refuse_spilt_decimals
from varsplit.report.summaries import refuse_summary_rows, summary_column

DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class Cleaned:
    """The complete rows, under the file's own row numbers, and what was done to get them."""

    table: pd.DataFrame
    dropped: pd.Series  # row number -> the first column in which it has no value
    merges: list[Merge]
    notes: list[str]  # how the file was laid out
    guesses: list[str]  # how its numbers were read


@dataclass(frozen=True)
class Wide:
    """Several `columns` hold one `response`. Stacked, `across` has their names and `record` the sheet's row."""

    columns: tuple[str, ...]
    response: str
    across: str
    record: str


def clean(
    sheet: TypedCells,
    numbers: Sequence[str],
    treatments: Collection[str] = (),
    *,
    wide: Wide | None = None,
    decimal: str | None = None,
    missing: Collection[object] = (),
    letter_case: str | None = None,
) -> Cleaned:
    """Read the columns in `numbers` as numbers and the others as labels, and drop the incomplete rows.

    The first of `numbers` is the response, unless the sheet is `wide`.
    """
    if decimal is not None:
        require_choice("decimal mark", decimal, DECIMAL_MARKS)
    if letter_case is not None:
        require_choice("setting for letter case", letter_case, ["keep", "merge"])
    cells, notes = sheet.cells, list(sheet.notes)
    codes = {folded(code) for code in missing}
    _refuse_second_header(cells)

    values, guesses = {}, []
    for name in numbers:
        if name in sheet.beside and decimal is None:
            refuse_spilt_decimals(cells[name], sheet.beside[name])
        values[name], remarks = read_numbers(cells[name], sheet.separator, DECIMAL_MARKS.get(decimal or ""), codes)
        guesses += remarks
    measured = (np.any if wide else np.all)([~np.isnan(column) for column in values.values()], axis=0)
    labels: dict[str, LabelColumn] = {}
    for name in (name for name in cells.columns if name not in numbers):
        column = cells[name]
        if spans := sheet.merged.get(name):
            column = _spread(column, spans)
            notes.append(f"In `{name}`, each merged cell labels all the rows that it spans.")
        labels[name] = read_labels(column, name in treatments, letter_case, codes)
    for name, read in labels.items():
        if (read.blank & measured).any():
            raise _blank_label(cells[name], read.blank & measured)
        refuse_separate_units(name, read, [labels[other] for other in labels if other != name], name in treatments)

    table = pd.DataFrame(values | {name: read.values for name, read in labels.items()}, index=cells.index)
    empty = table.isna().all(axis=1).to_numpy(copy=True)
    empty[empty] = _is_blank(cells[empty]).all(axis=1)
    if empty.all():
        raise DataError("There are no rows of data below the header.")
    if skipped := int(empty[: np.flatnonzero(~empty)[-1]].sum()):
        notes.append(f"Skipped {counted(skipped, 'empty row')}.")
    table = table[~empty] if empty.any() else table
    for name in wide.columns[:1] if wide else ():
        refuse_summary_rows(table.dropna(subset=[name, *labels]), name, list(labels))
    if wide:
        table = _stacked(table, cells[~empty], wide)
        notes.append(f"The columns {listed(wide.columns)} were stacked as `{wide.response}`, by `{wide.across}`.")

    gaps = table.isna()
    incomplete = gaps.any(axis=1).to_numpy()
    if incomplete.all():
        raise _nothing_left(gaps)
    table = table[~incomplete]
    factors = list(table.select_dtypes("category"))
    for name in factors:
        table[name] = table[name].cat.remove_unused_categories()
    if not wide:
        refuse_summary_rows(table, numbers[0], factors)
    elif found := summary_column(table, wide.response, wide.across, wide.record):
        raise DataError(f"`{found[1]}` holds the {found[0]} of the other columns. Leave it out of `wide=`.")
    merges = [merge for read in labels.values() for merge in read.merges]
    return Cleaned(table, gaps[incomplete].idxmax(axis=1), merges, notes, guesses)


def _is_blank(cells: pd.DataFrame) -> np.ndarray:
    return (cells.astype(object).fillna("").map(tidy) == "").to_numpy(dtype=bool)


def _stacked(table: pd.DataFrame, cells: pd.DataFrame, wide: Wide) -> pd.DataFrame:
    """A row for each cell of the wide columns. Units often have unequal numbers, so an empty cell is no loss."""
    values = table[list(wide.columns)].to_numpy()
    is_used = ~np.isnan(values)
    is_used[~is_used] = ~_is_blank(pd.DataFrame(cells[list(wide.columns)].to_numpy()[~is_used]))[:, 0]
    rows, columns = np.nonzero(is_used)
    stacked = table.drop(columns=list(wide.columns)).iloc[rows]
    stacked.insert(0, wide.response, values[is_used])
    stacked[wide.across] = pd.Categorical.from_codes(columns, pd.Index(wide.columns, dtype=object))
    names = table.index if table.index.is_unique else range(len(table))
    stacked[wide.record] = pd.Categorical.from_codes(rows, pd.Index(map(str, names), dtype=object))
    return stacked


def _spread(column: pd.Series, spans: Sequence[tuple[int, int]]) -> pd.Series:
    cells, start = column.to_numpy(copy=True), column.index[0]
    for first, last in spans:
        cells[first - start : last - start + 1] = cells[first - start]
    return pd.Series(cells, column.index, object, column.name)


def _refuse_second_header(cells: pd.DataFrame) -> None:
    first = cells.columns[0]
    if cells[first].dtype.kind != "O":
        return
    spellings = [first, first.lower(), first.upper(), first.title()]
    for row, values in cells[cells[first].isin(spellings)].head(1).iterrows():
        if list(map(folded, values)) == list(map(folded, cells.columns)):
            raise DataError(
                f"Row {row} repeats the header (column `{first}` holds its own name). If the rows below continue the "
                "same study, delete that row; if they are another study, move them to their own file."
            )


def _blank_label(column: pd.Series, blank: np.ndarray) -> DataError:
    at, count = int(np.argmax(blank)), int(blank.sum())
    problem = f"Row {column.index[at]}, column `{column.name}`, has no label"
    problem += f" ({count:,} rows have none)." if count > 1 else "."
    if not isinstance(column.iloc[at], str):
        return DataError(
            f"{problem} Fill it in or drop the row. If the label was None or NA, pandas took it for a missing value: "
            "pass the file's path in place of a DataFrame."
        )
    return DataError(
        f"{problem} A blank could mean 'as above' or 'not known', so write the label on every row, or n/a where it "
        "is not known. If the row is a total or a remark, delete it."
    )


def _nothing_left(gaps: pd.DataFrame) -> DataError:
    return DataError(
        f"No row is complete: column `{gaps.sum().idxmax()}` has no value in {counted(int(gaps.sum().max()), 'row')}. "
        "Fill it in; if it holds formulas, open the workbook and save it again so that their values are stored."
    )
