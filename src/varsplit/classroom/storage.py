"""Writing files so that an interrupted run loses nothing, under names that are safe everywhere."""

import hashlib
import re
import time
from pathlib import Path

from varsplit.errors import VarsplitError
from varsplit.files import write_whole

BACKUPS = "backups"
SEAL = b"\n<!-- varsplit "


def save(path: Path, content: str | bytes) -> None:
    """Replace a file in one step: whatever happens, it holds the old content or the new."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    if path.is_file() and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)  # a failure here is not a spreadsheet's doing
    try:
        write_whole(path, data)
    except PermissionError as error:
        raise VarsplitError(f"Cannot write {path}. If it is open in a spreadsheet, close it and try again.") from error


def back_up(path: Path, folder: Path) -> None:
    """Copy a file to the assignment's backups."""
    old, stamp = path.read_bytes(), time.strftime("%Y-%m-%d-%H%M%S", time.localtime(path.stat().st_mtime))
    save(folder / BACKUPS / f"{path.stem}-{stamp}-{digest(old, length=4)}{path.suffix}", old)


def save_sheet(path: Path, text: str) -> None:
    """The instructor may have typed in the old sheet, so keep it."""
    if path.is_file() and path.read_bytes() != text.encode("utf-8", "replace"):
        back_up(path, path.parent)
    save(path, text)


def save_pages(folder: Path, pages: dict[str, str]) -> None:
    """Write these pages, and remove an earlier run's. A seal tells those from what the instructor added or edited."""
    for old in filter(Path.is_file, folder.glob("*.html")):
        data = old.read_bytes()
        ours = data == _sealed(old.name, data.rpartition(SEAL)[0])
        if ours and old.name not in pages:
            old.unlink()
        elif not ours and old.name in pages and data != pages[old.name].encode("utf-8", "replace"):
            back_up(old, folder.parent)
    for name, page in pages.items():
        save(folder / name, _sealed(name, page.encode("utf-8", "replace")))


def _sealed(name: str, page: bytes) -> bytes:
    return page + SEAL + f"{digest(name, page)} -->\n".encode()


def digest(*parts: str | bytes, length: int = 12) -> str:
    """A short fingerprint of some text."""
    data = b"\0".join(part.encode("utf-8", "replace") if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(data).hexdigest()[:length]


def safe_name(text: str) -> str:
    """Text as part of a file name: no separator, no leading dot, and short."""
    return re.sub(r"[^\w@]+", "-", text).strip("-")[:50] or "unnamed"
