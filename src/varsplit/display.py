"""How results print, as text and as HTML."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from varsplit.phrases import sentence_html

TEXT_WIDTH = 100
MOST_ROWS = 60
NO_ANSWER = "–"


def number(value: float) -> str:
    """A number for reading: five significant digits, and nothing where there is no value."""
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e12 else f"{value:.5g}"


def rough(value: float) -> str:
    """A number for a sentence: three significant digits, and 1,430 rather than 1.43e+03."""
    return f"{float(f'{value:.3g}'):,.12g}"


def figure(value: float, digits: int = 3) -> str:
    """A number to so many significant digits, never with an exponent, and a dash where there is none."""
    if not math.isfinite(value):
        return NO_ANSWER
    if value == 0:
        return "0"
    decimals = digits - 1 - int(f"{value:.{digits - 1}e}".split("e")[1])
    return f"{value:,.{max(decimals, 0)}f}".replace("-", "−")


def percent(share: float, decimals: int | None = 0) -> str:
    """A share as a percentage, which reads as 0% or 100% only when it is so. `None` keeps one decimal below 10%."""
    if not math.isfinite(share):
        return NO_ANSWER
    if decimals is None:
        decimals = int(share < 0.0995)
    step = 10.0 ** -(decimals + 2)
    if 0 < share < step / 2:
        return f"< {step:.{decimals}%}"
    if 1 - step / 2 <= share < 1:
        return f"> {1 - step:.{decimals}%}"
    return f"{share:,.{decimals}%}"


def p_value(p: float) -> str:
    """A p-value as journals print it."""
    if pd.isna(p):
        return ""
    return "<0.0001" if p < 0.0001 else f"{p:.4f}"


def weighted_sum(
    weights: Iterable[float], names: Iterable[str], digits: int, times: str = " × ", minus: str = "−"
) -> str:
    """`a − 0.5 × b`. A name with no weight is left out, and a weight of 1 is not written."""
    parts = []
    for weight, name in zip(weights, names, strict=True):
        if weight:
            size = f"{abs(weight):.{digits}g}"
            parts.append(f"{minus if weight < 0 else '+'} {'' if size == '1' else size + times}{name}")
    return " ".join(parts).removeprefix("+ ")


def _layout(table: pd.DataFrame) -> dict[str, Any]:
    formatters = {"p": p_value, "loglik": "{:.6f}".format, "aic": "{:.1f}".format, "bic": "{:.1f}".format}
    return {"float_format": number, "formatters": formatters, "na_rep": "", "max_rows": MOST_ROWS}


def as_text(blocks: Sequence[str | pd.DataFrame]) -> str:
    """Paragraphs and tables as plain text."""
    return "\n\n".join(
        textwrap.fill(block, TEXT_WIDTH) if isinstance(block, str) else block.to_string(**_layout(block))
        for block in blocks
        if len(block)
    )


def as_html(blocks: Sequence[str | pd.DataFrame]) -> str:
    """Paragraphs and tables as HTML. All text is escaped."""
    parts = [
        f"<p>{sentence_html(block)}</p>" if isinstance(block, str) else block.to_html(border=0, **_layout(block))
        for block in blocks
        if len(block)
    ]
    # The class names keep MathJax away from a dollar sign in a user's label.
    return f'<div class="varsplit-result tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Printable:
    """A result that prints as a list of paragraphs and tables."""

    def blocks(self) -> list[str | pd.DataFrame]:
        """The paragraphs and tables of the printed summary."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


class Table(pd.DataFrame):
    """A DataFrame that prints a `note` on its method beneath it. Whatever is derived from it is a plain DataFrame."""

    _metadata = ["note", "no_effect"]  # noqa: RUF012 (pandas declares it so)
    note = ""
    no_effect: float | None = None

    def around(self, no_effect: float) -> "Table":
        """Say which estimate would mean no effect, for a plot to mark, and return the table."""
        self.no_effect = no_effect
        return self

    def noted(self, note: str) -> "Table":
        """Set the note, and return the table."""
        self.note = note
        return self

    def __repr__(self) -> str:
        return as_text([self, self.note]) if len(self) else self.note or "No rows."

    def _repr_html_(self) -> str:
        return as_html([self, self.note])
