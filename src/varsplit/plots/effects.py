"""Predicted effects of the groups."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from varsplit.analysis.result import Fit
from varsplit.errors import VarsplitError
from varsplit.model.arrays import Floats, Ints
from varsplit.model.random_terms import RandomTerm
from varsplit.phrases import counted
from varsplit.plots.canvas import canvas, footnote, legend_above, name_ticks, notes_beside, short
from varsplit.plots.groups import Grouping, predicted_effects, response_name, sample, terms_of
from varsplit.plots.theme import COLORS

MOST_NAMED_GROUPS = 40
MOST_PAIRS = 150
MOST_POINTS = 2_000
OWN_ESTIMATE: dict[str, Any] = {
    "facecolors": COLORS.paper,
    "edgecolors": COLORS.residual,
    "linewidths": 1.4,
    "zorder": 2,
}


def shrinkage(fit: Fit, group: str | None = None, *, label: str | None = None, ax: Axes | None = None) -> Figure:
    """Plot each group's own estimate of its effect beside the model's prediction, which is pulled towards zero.

    A group's own estimate is the least-squares fit to its rows alone, once the fixed part and the predicted effects of
    outer and crossed terms are taken away. With a random slope, the first two effects are drawn against each other.

    Parameters
    ----------
    fit
        The result of `vs.fit`.
    group
        The random group, as typed in the formula. By default, the first.
    label
        The name of the response, for the axis.
    ax
        Axes to draw on. By default a new figure is made.
    """
    terms = terms_of(fit.structure, group or terms_of(fit.structure, None)[0].group)
    unit, names = Grouping.of_term(terms[0]), [name for term in terms for name in term.effect_names]
    own, predicted = _own_estimates(fit, terms), np.hstack([predicted_effects(fit, term) for term in terms])
    usable = np.flatnonzero(~np.isnan(own[:, 0]))
    if not len(usable):
        raise VarsplitError(f"No group of `{unit.name}` has enough rows for an estimate of its own to compare with.")
    shown = usable[sample(len(usable), MOST_POINTS if len(names) == 1 else MOST_PAIRS)]
    response = label or short(response_name(fit.structure))
    titles = [
        f"Effect on {response}" if name == "Intercept" else f"Effect on the slope of {short(name)}" for name in names
    ]
    as_rows = len(names) == 1 and unit.count <= MOST_NAMED_GROUPS
    with canvas(ax, size=(6.4, max(1.4 + 0.21 * unit.count, 2.8) if as_rows else 4.4)) as (figure, (ax,)):
        if as_rows:
            _draw_rows(ax, unit, shown[np.argsort(own[shown, 0])], own[:, 0], predicted[:, 0])
            ax.set_xlabel(titles[0])
        elif len(names) == 1:
            _draw_against(ax, own[shown, 0], predicted[shown, 0], unit.sizes[shown])
            ax.set(xlabel=f"{titles[0]}: own estimate of each {short(unit.name)}", ylabel="The model's prediction")
        else:
            _draw_pairs(ax, own[shown, :2], predicted[shown, :2])
            ax.axhline(0, color=COLORS.muted, linewidth=0.8, zorder=0)
            ax.set(xlabel=titles[0], ylabel=titles[1])
        if len(shown) < unit.count:
            why = "chosen at random" if len(shown) < len(usable) else "as the rest have too few distinct rows"
            footnote(ax, f"{len(shown):,} of {unit.count:,} groups, {why}.")
    return figure


def _own_estimates(fit: Fit, terms: list[RandomTerm]) -> Floats:
    """Least squares within each group. A group whose rows cannot determine its effects gets NaN."""
    first, y = terms[0], fit.residuals.to_numpy()
    for term in fit.structure.terms:
        if term.is_within(first):
            y = y + np.vecdot(predicted_effects(fit, term)[term.codes], term.effects)
    Z = np.hstack([term.effects for term in terms])
    root = np.asarray(np.linalg.qr(Z, mode="r"))
    Q = np.linalg.solve(root.T, Z.T)  # orthonormal, so that the test of rank does not depend on a covariate's units

    def sums(values: Floats) -> Floats:
        return np.column_stack([np.bincount(first.codes, row * values, first.n_groups) for row in Q])

    gram = np.stack([sums(row) for row in Q], axis=1)
    full = np.linalg.matrix_rank(gram, hermitian=True, rtol=1e-10) == len(Q)
    own = np.full((first.n_groups, len(Q)), np.nan)
    own[full] = np.linalg.solve(gram[full], sums(y)[full, :, None])[..., 0] @ np.linalg.inv(root).T
    return own


def _draw_pairs(ax: Axes, own: Floats, predicted: Floats) -> None:
    """Join each own estimate to its prediction. Both are rows of (x, y)."""
    area = 36 if len(own) <= MOST_NAMED_GROUPS else 14
    ax.axvline(0, color=COLORS.muted, linewidth=0.8, zorder=0)
    ax.add_collection(LineCollection(list(np.stack([own, predicted], axis=1)), colors=COLORS.muted, lw=0.9, zorder=1))
    before = ax.scatter(own[:, 0], own[:, 1], 1.3 * area, **OWN_ESTIMATE)
    after = ax.scatter(predicted[:, 0], predicted[:, 1], area, COLORS.unit, linewidths=0, zorder=3)
    legend_above(ax, [(before, "the group's own estimate"), (after, "the model's prediction")])


def _draw_rows(ax: Axes, unit: Grouping, order: Ints, own: Floats, predicted: Floats) -> None:
    rows = np.arange(len(order))
    ax.set(ylim=(-0.7, len(order) - 0.3), ylabel=short(unit.name))
    _draw_pairs(ax, np.column_stack([own[order], rows]), np.column_stack([predicted[order], rows]))
    name_ticks(ax.yaxis, rows, unit.names_at(unit.rows[order]))
    if np.ptp(unit.sizes):
        notes_beside(ax, rows, [counted(size, "row") for size in unit.sizes[order]], size=9)


def _draw_against(ax: Axes, own: Floats, predicted: Floats, sizes: Ints) -> None:
    ax.axhline(0, color=COLORS.muted, linewidth=0.8)
    line = ax.axline((0, 0), slope=1, color=COLORS.muted, linestyle="--", linewidth=1)
    ax.legend([line], ["no shrinkage"], loc="upper left")
    if np.ptp(sizes):
        colors = LinearSegmentedColormap.from_list("sizes", [COLORS.residual, COLORS.unit])
        points = ax.scatter(own, predicted, 12, sizes, cmap=colors, linewidths=0)
        ax.figure.colorbar(points, ax=ax, label="Rows in the group", ticks=MaxNLocator(5, integer=True))
    else:
        ax.scatter(own, predicted, 12, COLORS.unit, linewidths=0)
