"""A student's own copy of the course's notebooks, and JupyterLab on it."""

import hashlib
import itertools
import json
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_state_path

from varsplit.course.edition import Edition, as_file_name
from varsplit.course.handouts import START, handouts, pack, unpack
from varsplit.errors import VarsplitError
from varsplit.files import write_whole
from varsplit.practice.progress import COURSE_RECORD, enclosing_course

# The digest of each notebook as it was handed out, which tells an untouched notebook from a student's work.
RECORD = COURSE_RECORD
RECORD_FORMAT = 1
# A copy of what an edition handed out, so that the folder needs nothing more of the lecturer's.
KEPT_EDITION = ".varsplit-edition.zip"
USUAL_FOLDER = "varsplit-course"
# JupyterLab's settings and our small extension, laid out as Jupyter looks for them.
JUPYTER_FILES = Path(__file__).with_name("jupyter")


@dataclass
class Copied:
    """What `copy_course` did with each notebook. Those in `outdated` were kept, though the course has moved on."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)


def _last_used() -> Path:
    """The file that names the course that this user last opened."""
    return user_state_path("varsplit", appauthor=False) / "last-course"


def existing_course() -> Path | None:
    """The student's course: the one that they are in or beside, or else the one that they last opened."""
    places = [enclosing_course(Path.cwd()), Path(USUAL_FOLDER)]
    with suppress(OSError):
        places.append(Path(os.fsdecode(_last_used().read_bytes())))
    places.append(Path.home() / USUAL_FOLDER)  # where a new terminal starts
    return next((place.resolve() for place in places if place and (place / RECORD).is_file()), None)


def course_folder(named: Path | None, edition: Path | None = None) -> Path:
    """Where the notebooks are, or are to go. A student gets a second course only by naming it, or another edition."""
    if named is None:
        folder = existing_course() or Path(USUAL_FOLDER).resolve()
        if edition and (folder / RECORD).is_file():
            title = _title(course_files(edition=edition))
            if not (folder / KEPT_EDITION).is_file() or _title(unpack(folder / KEPT_EDITION)) != title:
                return Path(as_file_name(title)).resolve()
        return folder
    folder = named.expanduser().resolve()
    if folder.name in ("chapters", "exercises", "solutions") and (folder.parent / RECORD).is_file():
        return folder.parent
    if (folder / USUAL_FOLDER / RECORD).is_file() and not (folder / RECORD).is_file():
        return folder / USUAL_FOLDER
    return folder


def _title(files: dict[str, bytes]) -> str:
    return json.loads(files[START])["metadata"]["title"]


def remember(folder: Path) -> None:
    """Have `varsplit lab` find this course from anywhere."""
    with suppress(OSError):  # a home folder may be read-only
        _last_used().parent.mkdir(parents=True, exist_ok=True)
        _last_used().write_bytes(os.fsencode(folder))


def course_files(root: Path | None = None, edition: Path | None = None) -> dict[str, bytes]:
    """Every file of the book, or of an edition's folder or ZIP, by its path in a student's folder."""
    return unpack(edition) if edition and edition.is_file() else handouts(Edition(root, edition))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _handed_out(folder: Path) -> dict[str, str]:
    """The record of earlier copies. Without one, every notebook that differs from ours counts as a student's work."""
    try:
        match json.loads((folder / RECORD).read_bytes()):
            case {"format": version, "notebooks": dict(digests)} if version == RECORD_FORMAT:
                return digests
    except (FileNotFoundError, ValueError):
        pass
    return {}


def _files_for(folder: Path, root: Path | None, edition: Path | None) -> dict[str, bytes]:
    """What a folder should hold. One that was made from an edition keeps to that edition."""
    if edition is None and (folder / KEPT_EDITION).is_file():
        return unpack(folder / KEPT_EDITION)
    return course_files(root, edition)


def copy_course(folder: Path, root: Path | None = None, *, edition: Path | None = None) -> Copied:
    """Add the notebooks that are missing, and bring up to date those that are still exactly as they were handed out."""
    if folder.is_file():
        raise VarsplitError(f"`{folder}` is a file. Name a folder for the notebooks, or none for the usual one.")
    files, handed_out, copied = _files_for(folder, root, edition), _handed_out(folder), Copied()
    if edition:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / KEPT_EDITION).write_bytes(pack(files))
    for name, content in files.items():
        path, latest = folder / name, _digest(content)
        present = _digest(path.read_bytes()) if path.exists() else None
        if present not in (None, latest, handed_out.get(name)):
            copied.kept.append(name)
            if name != START and handed_out.get(name, latest) != latest:
                copied.outdated.append(name)
            continue
        if present != latest:
            write_whole(path, content)  # an interrupted copy must not pass for a student's work
            (copied.updated if present else copied.added).append(name)
        handed_out[name] = latest
    record = {"format": RECORD_FORMAT, "notebooks": handed_out}
    (folder / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
    return copied


def fresh_copy(folder: Path, typed: str, root: Path | None = None, *, edition: Path | None = None) -> Path:
    """Write a clean copy of one notebook (`7`, `chapters/7`, `exercises/07-information.ipynb`) under a free name."""
    files = _files_for(folder, root, edition)
    *parents, last = re.split(r"[/\\]", typed.strip().casefold())
    number = re.match(r"(\d{1,2})(?!\d)", last)
    prefix = (
        f"{parents[-1] if parents else 'exercises'}/{int(number[1]):02}-" if number else last.removesuffix(".ipynb")
    )
    name = next((name for name in files if name.startswith(prefix) and (number or name == f"{prefix}.ipynb")), None)
    if name is None:
        raise VarsplitError(
            f"There is no notebook `{typed}`. Give a chapter's number for its exercises, as in `7`, "
            "or else `chapters/7` or `solutions/7`."
        )
    if not (folder / RECORD).is_file() and not (folder / name).exists():
        raise VarsplitError(f"The course is not in `{folder}`. Name its folder: `varsplit lab FOLDER --fresh {typed}`.")
    usual = folder / name
    others = (usual.with_stem(f"{usual.stem}-fresh{f'-{count}' if count > 1 else ''}") for count in itertools.count(1))
    path = next(path for path in itertools.chain([usual], others) if not path.exists())
    path.parent.mkdir(exist_ok=True)
    with path.open("xb") as file:
        file.write(files[name])
    return path


def run_jupyterlab(folder: Path, *, browser: bool = True, port: int | None = None) -> None:
    """Run JupyterLab on the start page until the student stops it. It listens on 127.0.0.1, behind its usual token."""
    options = [
        "--ip=127.0.0.1",
        "--allow-root",  # the only user in many containers
        f"--LabApp.default_url=/lab/tree/{START}",
        f"--ServerApp.root_dir={folder.resolve()}",
        *([] if browser else ["--no-browser"]),
        *([] if port is None else [f"--port={port}"]),
    ]
    # The kernel, and `varsplit` in JupyterLab's terminal, must be this Python's even if it was never activated.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    first = {"PATH": Path(sys.executable).parent, "JUPYTER_PATH": JUPYTER_FILES, "JUPYTER_CONFIG_PATH": JUPYTER_FILES}
    for variable, place in first.items():
        os.environ[variable] = os.pathsep.join(filter(None, [str(place), os.environ.get(variable)]))
    os.chdir(folder)
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(options)
