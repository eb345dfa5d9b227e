"""`varsplit analyze`: a researcher's file in, a summary and a report out."""

import argparse
import json
import re
import shlex
import sys
import warnings
from pathlib import Path
from typing import Any

from varsplit.errors import VarsplitError

EXAMPLE = 'example:\n  varsplit analyze fish.csv --response "Weight (g)" --treatment Diet --unit Tank'
ROLES = {
    "response": "the measurement",
    "treatment": "what each unit received; always read as categories (repeat for a factorial)",
    "unit": "what received the treatment: a tank, plot, animal or batch",
    "subsample": "a level between the unit and the rows (repeat, outermost first)",
    "block": "a group of similar units, fitted as random (repeat for rows and columns)",
    "within": "a treatment that varies inside each unit, as in a split plot (repeatable)",
    "time": "when each unit was measured again: a day, a date, a visit",
    "site": "a place, year, laboratory or run in which the whole experiment was repeated",
    "covariate": "a number to adjust for (repeatable)",
}


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "analyze",
        help="analyse your own study, and write a report",
        description="Fit the mixed model that the columns' roles imply, print a summary and write an HTML report.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("file", type=Path, help="CSV, TSV or a workbook: one row per measurement, at most 5 million")
    roles = parser.add_argument_group("the role of each column")
    for role, meaning in ROLES.items():
        roles.add_argument(f"--{role}", action="append", default=[], metavar="COL", help=meaning)
    roles.add_argument(
        "--strata", help='in place of block, unit and within, such as "rep/(gen*nitro)": / nests, * crosses'
    )
    roles.add_argument("--labels-restart", action="store_true", help="a unit label under two treatments is two units")
    roles.add_argument("--formula", help='in place of roles, such as "y ~ Days + (Days | Subject)"')
    roles.add_argument(
        "--residual", help='with --time, a covariance such as us; "by(Diet)" gives each diet its own variance'
    )
    questions = parser.add_argument_group("what to compare")
    questions.add_argument("--control", action="append", metavar="LABEL", help="compare each treatment with this one")
    questions.add_argument("--log", action="store_true", help="analyse logarithms: geometric means, and ratios")
    wide = parser.add_argument_group("a wide sheet, with a column for each subsample or occasion")
    wide.add_argument(
        "--wide", nargs="+", action="extend", metavar="COL", help="those columns; --response names their values"
    )
    wide.add_argument("--across", metavar="NAME", help="what the columns are, such as Week, to use in a role")
    reading = parser.add_argument_group("reading the file (needed only if a message asks)")
    reading.add_argument("--sheet", help="the sheet's name, or its number from 1")
    reading.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    reading.add_argument("--missing", action="append", default=[], metavar="CODE", help="a further missing-value code")
    reading.add_argument("--letter-case", choices=["keep", "merge"], help="for labels that differ in case or a hyphen")
    reading.add_argument("--encoding", help="for text that is neither Unicode nor Western European, such as cp1251")
    output = parser.add_argument_group("output")
    output.add_argument("--out", type=Path, metavar="REPORT.html", help="default: FILE-RESPONSE-report.html, here")
    output.add_argument("--json", action="store_true", help="print the results as JSON; write a report only with --out")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from varsplit.design.questions import AmbiguousDesign
    from varsplit.report.analyzing import analyze

    output = {"out": arguments.out, "json": arguments.json}
    options = {name: value for name, value in vars(arguments).items() if name not in ("file", "run", *output)}
    try:
        analysis = analyze(arguments.file, **options)
    except AmbiguousDesign as question:
        raise AmbiguousDesign(
            question.problem, question.readings, lambda given: _command(arguments.file, given | output)
        ) from None
    except VarsplitError as error:
        raise type(error)(_with_options(str(error))) from error
    print(json.dumps(analysis.to_dict(), indent=2) if arguments.json else _with_options(str(analysis)))
    if arguments.out or not arguments.json:
        with warnings.catch_warnings(record=True) as said:
            report, table = analysis.save(arguments.out)
        lines = ["", *(str(warning.message) for warning in said), f"Report: {report}", f"Cleaned table: {table}"]
        print(*lines, sep="\n", file=sys.stderr if arguments.json else sys.stdout)


def _command(file: Path, options: dict[str, Any]) -> str:
    """The command that has these arguments, quoted for the user's shell."""
    words = ["varsplit", "analyze", str(file)]
    for name, value in options.items():
        for one in filter(None, value if isinstance(value, tuple) else [value]):
            option = _option(name)
            words += [option] if one is True else [f"{option}={one}"] if str(one)[0] == "-" else [option, str(one)]
    if sys.platform == "win32":
        return " ".join(word if shlex.quote(word) == word else '"' + word.replace('"', '""') + '"' for word in words)
    return shlex.join(words)


def _option(argument: str) -> str:
    return "--" + argument.replace("_", "-")


def _with_options(message: str) -> str:
    """Messages name Python's arguments, such as `letter_case=`; here they are options."""
    return re.sub(r"`([a-z_]+)=`", lambda name: _option(name[1]), message)
