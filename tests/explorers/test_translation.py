"""Translated code gives what Python gives, and code that cannot be translated is refused."""

import heapq
import json
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest

from varsplit.display import figure, percent
from varsplit.explorers.kit.translation import to_javascript
from varsplit.phrases import counted


def formats(x):
    plain = [f"{x:.0f}", f"{x:,.2f}", f"{x:g}", f"{x:,.2g}", f"{x:,.12g}", f"{x:.0e}", f"{x:.3e}", f"{x:,.1%}"]
    return [*plain, figure(x), figure(x, 4), percent(abs(x)), round(x), counted(int(x), "row")]


@dataclass(frozen=True)
class Pair:
    first: float
    second: float = 2

    @cached_property
    def both(self):
        return [self.first, self.second]

    def scaled(self, by):
        return Pair(second=self.both[-1] * by, first=self.first)


def operations(x):
    heap, table = [], {"a": x} | {"b": -x}
    for entry in [(2, [1, 10]), (2, [1, 9]), (x, [])]:
        heapq.heappush(heap, entry)
    table["c"] = [] or [0] * 2 + [1]
    return [
        [x // 3, x % 3, -(x**2), 1 < x <= 7, not {}, x and "set", [x] == [x], x is None, math.prod([]), sum([])],
        [heapq.heappop(heap) for _ in range(3)],
        {key: value for key, value in table.items() if key != "a"},
        [i * j for i in range(1, 7, 2) for j in reversed(range(i)) if j][1:-1],
        sorted([10, x, 9]),
        max([1, x], [1, 0]),
        Pair(x).scaled(3).both,
        "s" * (x > 0) + "-".join(table).capitalize(),
    ]


def test_the_browser_agrees_with_python(browser):
    rng = np.random.default_rng(0)
    ties = [0, 0.5, 1.5, 2.5, -2.5, 0.125, 0.375, 2.675, 1250, 1350, 999.5, 99999.95, 1e-5, 0.0001, 100, 1e15]
    numbers = [*ties, *(rng.choice([-1, 1], 300) * 10 ** rng.uniform(-9, 12, 300)).tolist()]
    program = to_javascript({"formats": formats, "operations": operations})
    run = "([program, name, inputs]) => inputs.map(x => new Function(program)()[name](x))"
    with browser.new_page() as page:
        for function, inputs in (formats, numbers), (operations, [-7, 0, 2, 7, 11.5]):
            expected = json.loads(json.dumps(list(map(function, inputs))))
            assert page.evaluate(run, [program, function.__name__, inputs]) == expected


def with_numpy(x):
    return np.sqrt(x)


def with_a_set(x):
    return {x}


def with_a_key(x):
    return sorted(x, key=abs)


@pytest.mark.parametrize("function", [with_numpy, with_a_set, with_a_key])
def test_other_python_stops_the_build(function):
    with pytest.raises(TypeError, match="cannot be translated"):
        to_javascript({"function": function})
