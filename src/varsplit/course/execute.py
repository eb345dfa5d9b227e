"""Running a page's code, or finding that its last results still hold."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from nbformat import NotebookNode

from varsplit.course.edition import DATA, Edition
from varsplit.course.pages import cell_fields, code_digest, read_page
from varsplit.course.paths import PACKAGE, environment_digest, files_under
from varsplit.course.worker import Outcome, Step, run_steps
from varsplit.errors import VarsplitError
from varsplit.files import write_whole


@dataclass
class Results:
    """What running a page gave."""

    code: str  # the digest of the page's code
    outputs: list[list[dict]]  # for each code cell
    numbers: list[tuple[str, str]]  # each field, with its value
    imported: list[str]  # the package's modules that the page used
    environment: str  # the digest of those modules, the package's data and the libraries' versions


def _package_digests() -> dict[str, str]:
    return {path.relative_to(PACKAGE).as_posix(): environment_digest([path]) for path in files_under(PACKAGE)}


def _digest_of_used(package: dict[str, str], imported: list[str]) -> str:
    # A module that the page never imported counts by name only, so editing it does not run the page again.
    used = {name: digest if name in imported or not name.endswith(".py") else "" for name, digest in package.items()}
    return hashlib.sha256(json.dumps(used).encode()).hexdigest()


def results_of(edition: Edition, name: str, cache_folder: Path) -> Results:
    """The page's outputs and numbers. The page runs only if its code, or code that it used, has changed."""
    path = edition.pages[name]
    page = read_page(path)
    data = files_under(edition.folder / DATA) if edition.is_own(name) else []
    if not any(cell.cell_type == "code" or cell_fields(cell) for cell in page.cells):
        return Results(code_digest(page), [], [], [], "")
    package = _package_digests()  # taken first: a file edited while the page runs must count as changed
    package[DATA] = environment_digest(data)
    saved = cache_folder / f"{name.replace('/', '-')}-{package['course/execute.py'][:8]}.json"
    if saved.is_file():
        last = Results(**json.loads(saved.read_text(encoding="utf-8")))
        if (last.code, last.environment) == (code_digest(page), _digest_of_used(package, last.imported)):
            return last
    print(f"Running {path.name}", flush=True)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # The page runs where its notebook will: in its own folder, with the edition's data in the same place.
        Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
        if data:
            shutil.copytree(edition.folder / DATA, Path(scratch, DATA))
        outputs, numbers, imported = _run(page, path, Path(scratch, name).parent)
    results = Results(code_digest(page), outputs, numbers, imported, _digest_of_used(package, imported))
    write_whole(saved, json.dumps(asdict(results)).encode())
    return results


def _run(page: NotebookNode, path: Path, scratch: Path) -> Outcome:
    """Run the code cells, and work out each field at the place where the text has it."""
    steps: list[Step] = []
    for cell in page.cells:
        if cell.cell_type == "code":
            steps.append(("may fail" if "raises-exception" in cell.metadata.get("tags", []) else "code", cell.source))
        steps += [("field", field) for field in cell_fields(cell)]
    try:
        return run_steps(steps, scratch, {"VARSPLIT_HOST": "web", "IPYTHONDIR": str(scratch / ".ipython")})
    except VarsplitError as error:
        raise VarsplitError(f"The code of {path.name} failed. {error}") from None
