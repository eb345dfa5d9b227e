"""Pieces of sentences: plurals of a user's column names, counts and lists."""

import html
import re
from collections.abc import Iterable

_IRREGULAR = {
    "trt": "treatments",
    "leaf": "leaves",
    "calf": "calves",
    "shelf": "shelves",
    "mouse": "mice",
    "child": "children",
    "person": "people",
    "fish": "fish",
    "sheep": "sheep",
}


def plural(column: str, otherwise: str = "groups") -> str:
    """What to call the levels of a column: `vase` has vases, but `ID 2` just has groups."""
    word = column.lower()
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if not re.fullmatch(r"[a-z]{3,}", word) or not re.search(r"[aeiouy]", word) or re.search(r"[^s]s$|[oi]$|id$", word):
        return f"`{column}` {otherwise}"
    if re.search(r"(ss|x|z|ch|sh)$", word):
        return word + "es"
    return re.sub(r"(?<=[^aeiou])y$", "ie", word) + "s"


def counted(count: int, noun: str) -> str:
    """`1 row`, `2 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object], most: int | None = None) -> str:
    """Names in backticks, joined as in a sentence. Of more than `most`, the last are only counted."""
    shown = [f"`{name}`" for name in names]
    if most is not None and len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    *first, last = shown
    return f"{', '.join(first)} and {last}" if first else last


def sentence_html(text: str) -> str:
    """Text escaped for HTML, with what stands in backticks set as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))
