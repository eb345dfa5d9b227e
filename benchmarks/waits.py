"""How long people wait for everything that has no peer to time it beside: commands, calls and pages.

    varsplit site --build-only
    python benchmarks/waits.py [WORDS]

With WORDS, only the rows that have them are timed. Each is run once, by the clock. All data are simulated.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import varsplit as vs
from varsplit.chromium import find_chromium
from varsplit.practice import bank

BANK = " ".join(map(str, bank.files()))
SITE = Path(__file__).resolve().parents[1] / "_build/html"
EXPLORER = "import varsplit as vs; vs.explorers.pooling()._repr_mimebundle_()"
STRATA = "rep/(a*b)/c"


def with_response(layout, *groupings):
    rng = np.random.default_rng(7)
    layout = layout.sample(frac=0.93, random_state=7).sort_index()
    codes = [layout.groupby(list(names), observed=True).ngroup().to_numpy() for names in groupings]
    return layout.assign(y=30 + rng.normal(size=len(layout)) + sum(rng.normal(size=c.max() + 1)[c] for c in codes))


def visits(units, times):
    layout = vs.nested(arm=3, pig=units // 3).merge(pd.DataFrame({"week": range(times)}), how="cross")
    table = with_response(layout, ["arm", "pig"])
    drift = pd.Series(np.random.default_rng(8).normal(0, 0.5, len(table)), table.index)
    return table.assign(y=table["y"] + drift.groupby([table["arm"], table["pig"]]).cumsum())


def strips(reps, rows):
    layout = vs.crossed(rep=reps, a=4, b=3, c=2, replicates=rows)
    return with_response(layout, ["rep", "a"], ["rep", "b"], ["rep", "a", "b"], ["rep", "a", "b", "c"])


def sites(count, varieties):
    return with_response(vs.crossed(site=count, block=3, gen=varieties), ["site", "block"], ["site", "gen"])


def wide(units):
    table = with_response(vs.nested(diet=4, tank=units // 4, fish=6), ["diet", "tank"])
    table["fish"] = "F" + table.groupby(["diet", "tank"]).cumcount().astype(str)
    return table.pivot(index=["diet", "tank"], columns="fish", values="y").reset_index()


def varsplit(words):
    subprocess.run([sys.executable, "-m", "varsplit", *words.split()], check=True, capture_output=True)


def command(words, *before):
    for earlier in before:
        varsplit(earlier)
    return partial(varsplit, words)


def analyze(table, roles):
    table.round(3).to_csv("study.csv", index=False)
    return command(f"analyze study.csv --response y {roles}")


def project(students, graded):
    Path("class.txt").write_text("\n".join(f"s{number}" for number in range(students)), encoding="utf-8")
    assign = "assign hw project-field-trial --roster class.txt"
    return command("grade hw hw/simulated/submissions.zip", assign, "simulate-class hw") if graded else command(assign)


def planned(residual, units, times):
    table = visits(units, times)
    fit = vs.fit("y ~ arm * C(week)", table, residual=f"{residual}(week | arm:pig)")
    return vs.Study(fit.formula, table, fit.components["variance"], residual=fit.residual)


def plan(levels, spread, **goal):
    names = "abcde"[:levels]
    costs = dict(zip(names, np.geomspace(spread, 1, levels), strict=True))
    return partial(vs.plan_comparison, dict(zip(names, [1, 2, 0.5, 3, 4], strict=False)), costs, 3, 0.6, **goal)


def power(study):
    return partial(study.smallest_difference, "arm:week")


def checked(name):
    return lambda: bank.find(name).variant(31).key


@cache
def browser():
    return sync_playwright().start().chromium.launch(executable_path=find_chromium())


def opening(address, ready):
    page = browser().new_page()
    time.sleep(2)  # a new window is busy for a while

    def wait():
        page.goto(f"{SITE.as_uri()}/{address}")
        page.wait_for_selector(ready, state="attached")
        page.evaluate("window.MathJax?.startup?.promise")

    return wait


IN_TIME, IN_SITES = "--treatment arm --unit pig --time week", "--treatment gen --site site --block block"
IN_STRIPS = f"--treatment a --treatment b --treatment c --strata {STRATA}"
ACROSS = "--treatment diet --unit tank --wide F0 F1 F2 F3 F4 F5"
# Each entry prepares its input, and returns what is to be timed.
WAITS = {
    "`analyze --time`, 24 units × 5 visits": lambda: analyze(visits(24, 5), IN_TIME),
    "`analyze --time`, 60 units × 11 visits": lambda: analyze(visits(60, 11), IN_TIME),
    "`analyze --time`, 6,000 units × 10 visits": lambda: analyze(visits(6000, 10), IN_TIME),
    "`analyze --time`, 90 units × 40 visits": lambda: analyze(visits(90, 40), IN_TIME),
    "`analyze --strata`, a strip-split plot of 134 rows": lambda: analyze(strips(3, 2), IN_STRIPS),
    "`analyze --strata`, the same of 89,000 rows": lambda: analyze(strips(80, 50), IN_STRIPS),
    "`analyze --site`, 5 sites × 8 varieties": lambda: analyze(sites(5, 8), IN_SITES),
    "`analyze --site`, 40 sites × 150 varieties": lambda: analyze(sites(40, 150), IN_SITES),
    "`analyze --wide`, 12 rows": lambda: analyze(wide(12), ACROSS),
    "`analyze --wide`, 40,000 rows": lambda: analyze(wide(40_000), ACROSS),
    "`vs.skeleton`, 89,000 rows": lambda: partial(
        lambda table: vs.skeleton(table, ["a", "b", "c"], strata=STRATA).anova, strips(80, 50)
    ),
    "`smallest_difference` under `ar1`, 24 units × 5 visits": lambda: power(planned("ar1", 24, 5)),
    "`smallest_difference` under `csh`, 24 units × 5 visits": lambda: power(planned("csh", 24, 5)),
    "`smallest_difference` under `us`, 24 units × 5 visits": lambda: power(planned("us", 24, 5)),
    "`smallest_difference` under `us`, 300 units × 8 visits": lambda: power(planned("us", 300, 8)),
    "`plan_comparison`, 3 levels, for a power": lambda: plan(3, 100, power=0.9),
    "`plan_comparison`, 5 levels with costs from 1 to 10⁸": lambda: plan(5, 1e8, budget=1e10),
    "the key for `vs.check` of a project's new variant": lambda: checked("project-field-trial-usable"),
    "the first explorer in a notebook": lambda: partial(subprocess.run, [sys.executable, "-c", EXPLORER], check=True),
    "`lab --copy-only`": lambda: command("lab course --copy-only"),
    "`exercises`": lambda: command("exercises"),
    "`edition`": lambda: command("edition module 1-5 10"),
    "`site --edition`, 6 chapters, first": lambda: command("site --edition ed --build-only", "edition ed 1-5 10"),
    "`assign`, a chapter": lambda: command("assign hw 13"),
    "`assign --format moodle`, a chapter": lambda: command("assign hw 4 --format moodle"),
    "`assign --format moodle`, the whole bank": lambda: command(f"assign hw {BANK} --format moodle"),
    "`assign --format canvas`, the whole bank": lambda: command(f"assign hw {BANK} --format canvas"),
    "`assign --format paper`, 2 chapters": lambda: command("assign hw 3 4 --format paper"),
    "`assign --roster`, a project for 30": lambda: project(30, graded=False),
    "`assign --roster`, a project for 400": lambda: project(400, graded=False),
    "`grade`, a project for 400": lambda: project(400, graded=True),
    "page: chapter 4, with its maths and explorer": lambda: opening("chapters/04-subsamples.html", ".vs-live"),
    "page: chapter 7, which has the most maths": lambda: opening("chapters/07-information.html", ".vs-live"),
    "page: the design tools": lambda: opening("book/tools.html", ".vs-live"),
    "page: a search": lambda: opening("search.html?q=split+plot", "#search-results h2"),
    "page: the deck of chapter 7": lambda: opening("slides/07-information.html", "body.ready"),
}


if __name__ == "__main__":
    vs.analyze(visits(12, 3), "y", "arm", "pig")  # so that no call pays for the imports
    print("| wait | seconds |\n|---|--:|")
    for name, prepare in WAITS.items():
        if " ".join(sys.argv[1:]) in name:
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                call, start = prepare(), time.perf_counter()
                call()
                print(f"| {name} | {time.perf_counter() - start:.2g} |", flush=True)
