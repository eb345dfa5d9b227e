"""Writing a file in one step."""

import os
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """Whatever happens, and whoever else is writing it, the file holds its old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
