"""Tables of means, slopes and comparisons. `grid.py` makes the rows L, and `linear.py` does the inference."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from varsplit.analysis.dunnett import dunnett
from varsplit.analysis.grid import Grid, position
from varsplit.analysis.inference import Inference
from varsplit.analysis.letters import letters
from varsplit.analysis.linear import Columns, Combinations, limits, t_limits
from varsplit.analysis.multiplicity import Family
from varsplit.analysis.nesting import Nesting
from varsplit.analysis.notes import blank_notes, method_note, nesting_notes
from varsplit.analysis.scales import scale_note, transformation_for
from varsplit.analysis.trends import DEGREES, polynomial_weights, scores_of
from varsplit.analysis.tukey import tukey
from varsplit.display import Table
from varsplit.errors import VarsplitError
from varsplit.model.arrays import Floats, Ints
from varsplit.phrases import listed

MOST_LETTERED = 300
ROUND_OFF = 1e-9  # in the sum of a contrast's weights, relative to their size


class Means:
    """The model's mean at each row of a grid or, with `slope`, its slope in that covariate there."""

    def __init__(self, inference: Inference, fitted_by: str, nesting: Nesting, grid: Grid, slope: str | None) -> None:
        structure = inference.estimates.structure
        assert structure.formula.response is not None
        self._response, self._method = structure.formula.response, method_note(inference, fitted_by)
        self._fixed, self._nesting, self._grid, self._slope = structure.fixed, nesting, grid, slope
        weights = grid.weights() if slope is None else grid.slope_weights(slope)
        self._rows = Combinations.of(inference, weights, self._terms_compared(weights))
        self._levels = grid.labels(grid.factors).to_flat_index() if grid.factors else pd.Index([slope or "mean"])
        self._name = ":".join(grid.factors)

    def _terms_compared(self, weights: Floats) -> list[str]:
        """The terms whose error the comparisons have, for the containment df."""
        terms, asked = self._fixed.terms, {*self._grid.factors, *self._grid.by}
        if self._slope is not None:
            owner = np.repeat(np.arange(len(terms)), [term.width for term in terms])
            return [terms[at].name for at in np.unique(owner[weights.any(axis=0)])] or [terms[0].name]
        involved = [term for term in terms if set(term.variables) & set(self._grid.factors)] or terms
        return [term.name for term in involved if set(term.variables) <= asked] or [term.name for term in involved]

    def table(self, level: float, scale: str) -> Table:
        transformation, columns = transformation_for(self._response, scale), self._rows.estimates()
        columns |= t_limits(columns, level)
        shown = transformation.means(columns) if transformation else columns
        marks, meaning = self._letters(shown["estimate"], level)
        scale = transformation.means_note() if transformation else scale_note(self._response, "the response's own")
        table = Table(shown | {"letters": marks}, index=self._index())
        return self._noted(table, f"{100 * level:g}% intervals", meaning, scale)

    def _letters(self, estimates: Floats, level: float) -> tuple[list[str], str]:
        families = self._grid.families
        if max(map(len, families)) > MOST_LETTERED:
            return [""] * len(estimates), f"Letters are given for at most {MOST_LETTERED} means."
        i, j, pairs, _ = self._compared(None)
        alike = np.ones((len(estimates),) * 2, dtype=bool)
        alike[i, j] = alike[j, i] = ~(pairs["p"] < 1 - level)
        marks = [mark for rows in families for mark in letters(estimates[rows], alike[np.ix_(rows, rows)])]
        meaning = f"Means{self._within} that share a letter do not differ by Tukey's test at {1 - level:.3g}."
        return marks, meaning if len(i) else ""

    def slopes(self, level: float) -> Table:
        table = Table(self._rows.t_tests(level), index=self._index())
        what = f"The change in `{self._response.label}` for each unit of `{self._slope}`: unadjusted p-values and"
        return self._noted(table, f"{what} {100 * level:g}% intervals").around(0)

    def pairwise(self, control: object, level: float, scale: str) -> Table:
        if self._slope is not None and scale == "response":
            raise VarsplitError("Slopes are compared on the model's own scale. Leave `scale` out.")
        transformation = transformation_for(self._response, scale, ratios=True)
        i, j, columns, families = self._compared(control)
        if not len(i):
            raise VarsplitError(f"`{self._name}` has no two levels to compare{self._within}. Check `by` and `control`.")
        multiplier = np.empty(len(i))
        for family, at in families:
            multiplier[at] = family.critical(1 - level, columns["df"][at])
        columns |= limits(columns, multiplier)
        names: dict[str, Any] = {name: self._grid.labels([name])[i] for name in self._grid.by}
        if clash := set(names) & {"level1", "level2", *columns}:  # a factor may well be called `t` or `p`
            names = {f"by {name}" if name in clash else name: labels for name, labels in names.items()}
        names |= {"level1": self._levels[i], "level2": self._levels[j]}
        table = Table(names | (transformation.ratios(columns) if transformation else columns))
        what = f"{'Tukey' if control is None else 'Dunnett'}-adjusted p-values and simultaneous {100 * level:g}%"
        slopes = f"The differences are of slopes in `{self._slope}`." if self._slope else ""
        offer = "" if self._slope else "ratios"
        scale = transformation.ratios_note() if transformation else scale_note(self._response, offer)
        return self._noted(table, f"{what} intervals{self._within}", slopes, scale).around(1 if transformation else 0)

    def _compared(self, control: object) -> tuple[Ints, Ints, Columns, list[tuple[Family, Ints]]]:
        """The rows i and j of each comparison, its adjusted test, and the comparisons that belong to each family."""
        pairs = [self._pairs(rows, control) for rows in self._grid.families]
        i, j = np.concatenate(pairs, axis=1)
        columns = self._rows.estimates((i, j))
        columns["t"], columns["p"] = columns["estimate"] / columns["se"], np.full(len(i), np.nan)
        covariance = self._rows.covariance if control is not None else None
        # Tukey's families of one size are alike, and are worked out together.
        members: dict[Family, list[Ints]] = {}
        for at in np.split(np.arange(len(i)), np.cumsum([len(each[0]) for each in pairs])[:-1]):
            known = at[np.isfinite(columns["t"][at])]
            a, b = i[known], j[known]
            if covariance is None or len(known) < 2:
                family = tukey(max(len(np.union1d(a, b)), 2))
            else:
                to_control = covariance[a, b[0]]
                family = dunnett(covariance[np.ix_(a, a)] - to_control - to_control[:, None] + covariance[b[0], b[0]])
            members.setdefault(family, []).append(at)
        families = [(family, np.concatenate(parts)) for family, parts in members.items()]
        for family, own in families:
            columns["p"][own] = family.p(columns["t"][own], columns["df"][own])
        return i, j, columns, families

    def _pairs(self, rows: Ints, control: object) -> Ints:
        if control is None:
            return rows[np.array(np.triu_indices(len(rows), 1))]
        codes, levels = self._levels.factorize()
        is_control = codes[rows] == position(levels, control, self._name)
        return np.array(np.meshgrid(rows[~is_control], rows[is_control])).reshape(2, -1)

    def slices(self) -> Table:
        families = self._grid.families
        tests = [self._rows.take(rows).test_of_equality() for rows in families]
        index = self._grid.labels(self._grid.by)[[rows[0] for rows in families]] if self._grid.by else [self._name]
        values = [(test.num_df, test.den_df[0], test.F[0], test.p[0]) for test in tests]
        table = Table(values, columns=["num_df", "den_df", "F", "p"], index=index)
        return self._noted(table, f"Unadjusted F tests of `{self._name}`{self._within}", scale_note(self._response))

    def trends(self, scores: Mapping[Any, float] | None, level: float) -> Table:
        if len(self._grid.factors) > 1:
            raise VarsplitError(f"A trend is in one factor. Give the others of `{self._name}` as `by`.")
        codes, levels = self._levels.factorize()
        x = scores_of(levels.rename(self._name), scores)[codes]
        sums = [(rows, polynomial_weights(x[rows])) for rows in self._grid.families if len(rows) > 1]
        if not sums:
            raise VarsplitError(f"`{self._name}` has only one level{self._within}, so it has no trend there.")
        names = [name for _, weights in sums for name in DEGREES[: len(weights)]]
        table = self._tests_of_sums(sums, pd.Index(names, name="trend"), level)
        meaning = f"Each estimate is the leading coefficient of a polynomial in `{self._name}` through the means."
        what = f"Unadjusted p-values and {100 * level:g}% intervals"
        return self._noted(table, what, meaning, scale_note(self._response)).around(0)

    def contrast(self, weights: Mapping[Any, float], sum_to_zero: bool, level: float, scale: str) -> Table:
        codes, levels = self._levels.factorize()
        vector = self._vector(weights, levels)
        total = 0 if abs(vector.sum()) <= ROUND_OFF * np.abs(vector).sum() else vector.sum()
        if total and sum_to_zero:
            raise VarsplitError(
                f"The weights sum to {total:.3g}, not 0, so the result would include that much of the overall mean. "
                "Write fractions exactly, as `1/3`. For an average or another sum of means, add `sum_to_zero=False`."
            )
        if scale == "response" and self._response.expression and total and abs(total - 1) > ROUND_OFF:
            raise VarsplitError("Only weights that sum to 0 or to 1 can be back-transformed. Leave `scale` out.")
        transformation = transformation_for(self._response, scale, ratios=not total)
        sums = [(rows, vector[codes[rows]][None]) for rows in self._grid.families]
        if not (sums := [each for each in sums if np.count_nonzero(each[1]) == np.count_nonzero(vector)]):
            raise VarsplitError(f"These levels of `{self._name}` never stand together{self._within}. Leave `by` out.")
        label = " ".join(f"{float(weight):+.4g}×[{name}]" for name, weight in weights.items())
        table = self._tests_of_sums(sums, pd.Index([label] * len(sums), name="contrast"), level)
        note = scale_note(self._response, "" if total else "ratios")
        if transformation:
            columns = {name: table[name].to_numpy() for name in table}
            table = Table(transformation.means(columns) if total else transformation.ratios(columns), index=table.index)
            note = transformation.means_note() if total else transformation.ratios_note()
        table = self._noted(table, f"An unadjusted p-value and {100 * level:g}% interval", note)
        return table if total else table.around(1 if transformation else 0)

    def _vector(self, weights: Mapping[Any, float], levels: pd.Index) -> Floats:
        if not isinstance(weights, Mapping | pd.Series):
            first, last = levels[[0, -1]].tolist()
            raise VarsplitError(f"Give the weights as a dict by level, such as {{{first!r}: 1, {last!r}: -1}}.")
        vector = np.zeros(len(levels))
        for level, weight in weights.items():
            vector[position(levels, level, self._name)] += pd.to_numeric(weight, errors="coerce")
        if not np.isfinite(vector).all() or not vector.any():
            raise VarsplitError("The weights must be finite numbers, and not all zero. Check their values.")
        return vector

    def _tests_of_sums(self, sums: list[tuple[Ints, Floats]], names: pd.Index, level: float) -> Table:
        """`sums` has the rows of some families, each with the weights of its sums."""
        weights = np.zeros((len(names), self._grid.size))
        first_rows: list[int] = []
        for rows, own in sums:
            weights[len(first_rows) : len(first_rows) + len(own), rows] = own
            first_rows += [rows[0]] * len(own)
        by = [self._grid.labels([name])[first_rows] for name in self._grid.by]
        index = pd.MultiIndex.from_arrays([*by, names]) if by else names
        return Table(self._rows.combined(weights).t_tests(level), index=index)

    def _index(self) -> pd.Index:
        names = self._grid.by + self._grid.factors
        return self._grid.labels(names) if names else self._levels

    @property
    def _within(self) -> str:
        return f" within each {listed(self._grid.by)}" if self._grid.by else ""

    def _noted(self, table: Table, what: str, *more: str) -> Table:
        held = ", ".join(f"`{name}` = {value}" for name, value in self._grid.held.items())
        sentences = [f"{what}{f' at {held}' if held else ''}, with {self._method}.", *more]
        sentences += nesting_notes(self._nesting)
        if "estimate" in table and table["estimate"].isna().any():
            sentences += blank_notes(self._fixed, self._nesting)
        return table.noted(" ".join(filter(None, sentences)))
