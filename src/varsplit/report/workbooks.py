"""The sheets of an Excel or OpenDocument workbook, read by calamine."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from varsplit.errors import DataError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MOST_EMPTY_CELLS = 3_000_000  # calamine holds 32 bytes for each cell of the rectangle round a sheet's values

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*><(?!/)')


def open_sheets(path: Path, choose: Callable[[list[str]], list[str]]) -> tuple[list["CalamineSheet"], list[str]]:
    """The chosen sheets, and a sentence on each that a stray cell makes too large to open."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = choose([sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet])
            strays = _stray_cells(path, names) if path.suffix.lower() in (".xlsx", ".xlsm") else {}
            sheets = [book.get_sheet_by_name(n, load_merged_cells=has_merges(path)) for n in names if n not in strays]
    except (CalamineError, zipfile.BadZipFile, KeyError) as error:
        raise DataError(
            f"`{path.name}` cannot be opened as a workbook ({error}). Save it again as .xlsx or CSV, with no password."
        ) from error
    return sheets, [
        f"The sheet `{name}` was not read, as its cell {cell} lies far from all the others. If the data are on it, "
        "delete that cell's row and column and save again."
        for name, cell in strays.items()
    ]


def has_merges(path: Path) -> bool:
    """Whether calamine can see merged cells in this kind of file."""
    return path.suffix.lower() != ".ods"


def rows_of(sheet: "CalamineSheet") -> list[list[Any]]:
    """Every row from the first. A formula that failed gives its error, such as #DIV/0!."""
    from python_calamine import CellError

    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in rows]


def _stray_cells(path: Path, names: list[str]) -> dict[str, str]:
    """The farthest cell of each sheet that is nearly all empty."""
    found = {}
    with zipfile.ZipFile(path) as archive:
        targets = {
            r.get("Id"): r.get("Target") for r in ElementTree.parse(archive.open("xl/_rels/workbook.xml.rels")).iter()
        }
        for sheet in ElementTree.parse(archive.open("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
            if sheet.attrib["name"] not in names:
                continue
            target = str(targets[next(value for key, value in sheet.items() if key.endswith("}id"))])
            member = archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}")
            # A cell takes at least 20 bytes, so a sheet that is mostly full has more bytes than cells.
            room = MOST_EMPTY_CELLS + member.file_size // 20
            stated = re.search(rb'<dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"', archive.open(member).read(4096))
            if stated and _column_number(stated[1]) * int(stated[2]) <= room:
                continue
            # What is stated includes cells that are only formatted, which cost nothing.
            bottom = right = (b"A", b"1")
            for cell in _FILLED_CELL.finditer(archive.read(member)):
                bottom = cell[1], cell[2]
                right = bottom if (len(cell[1]), cell[1]) > (len(right[0]), right[0]) else right
            if _column_number(right[0]) * int(bottom[1]) > room:
                found[sheet.attrib["name"]] = b"".join(right if len(right[0]) > 2 else bottom).decode()
    return found


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
