"""Predictions for new rows: the fixed part, plus the predicted effects of the groups that the data had."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from varsplit.analysis.inference import Inference
from varsplit.analysis.linear import NO_GAP, Columns, t_limits
from varsplit.analysis.prediction_error import PredictionErrors, cross_products
from varsplit.analysis.scales import scale_note, transformation_for
from varsplit.display import Table
from varsplit.errors import DataError, suggest
from varsplit.model.arrays import Floats, Ints, Mask
from varsplit.model.coding import CodedTerm, code_terms
from varsplit.model.formula import Variable
from varsplit.model.labels import Labels, combine, one_row_each
from varsplit.model.structure import Structure
from varsplit.model.table import Numbers, UsedTable, as_numbers, column_of
from varsplit.phrases import counted

INTERVALS = {"mean": "the row's expected value", "observation": "one new, independent measurement"}
STEP = 1e-5  # in each parameter, relative to its standard error, for the derivatives behind the df
ROWS_AT_ONCE = 20_000


class NewRows:
    """A table, coded as the fitted one was. A row that lacks a value which its mean needs is not `complete`."""

    def __init__(self, structure: Structure, fitted: pd.DataFrame, table: pd.DataFrame) -> None:
        if not isinstance(table, pd.DataFrame):
            raise DataError(f"The new rows must be a pandas DataFrame, not a {type(table).__name__}.")
        self._structure, self._table, self.n = structure, table, len(table)
        self.index, self.terms = table.index, structure.terms
        self.complete = np.ones(self.n, dtype=bool)
        self._values: dict[str, np.ndarray] = {}
        for term in structure.fixed.terms:
            self._read(term)
        # Rows with the same treatments share their row of X.
        factors = [(self._values[name], len(labels.levels)) for name, labels in structure.fixed.factors.items()]
        self.cell, cells = combine([(np.zeros(self.n, dtype=int), 1), *factors], self.n)
        if structure.fixed.has_covariates or not self.n:
            self.cell, cells = np.arange(self.n), self.n
        self._rows = one_row_each(self.cell, cells)
        self.groups = [self._groups(term.labels, term.codes, term.n_groups) for term in structure.terms]
        effects = self._effects(fitted)
        self.effects = [np.column_stack([effects[name] for name in term.effect_names]) for term in structure.terms]

    def _read(self, term: CodedTerm) -> None:
        for name, variable in term.variables.items():
            if name not in self._values:
                self._values[name] = (
                    self._levels(name, variable) if isinstance(variable, Labels) else self._at(variable)
                )

    def _at(self, variable: Numbers) -> Floats:
        columns = {name: as_numbers(column_of(self._table, name)) for name in variable.columns}
        present = np.isfinite(list(columns.values())).all(axis=0)
        values = np.zeros((self.n, variable.values.shape[1]))
        if present.any():
            values[present] = variable.at({name: column[present] for name, column in columns.items()})
        self.complete &= present & np.isfinite(values).all(axis=1)
        values[~self.complete] = 0
        return values

    def _levels(self, name: str, fitted: Labels) -> Ints:
        column = column_of(self._table, name)
        codes = fitted.codes_of(column)
        if (unknown := (codes < 0) & column.notna().to_numpy()).any():
            level = column[unknown].iloc[0]
            raise DataError(
                f"The fit has no level `{level}` of the fixed factor `{name}`. {suggest(level, fitted.levels)}"
            )
        self.complete &= codes >= 0
        return np.maximum(codes, 0)

    def _groups(self, labels: dict[str, Labels], codes: Ints, count: int) -> Ints:
        """Which of a term's groups each row is in, or −1 for a new one. Without its column, every group is new."""
        rows = one_row_each(codes, count)
        if not set(labels) <= set(map(str, self._table.columns)):
            return np.full(self.n, -1)
        both = [
            (np.append(each.codes[rows], each.codes_of(column_of(self._table, name))) + 1, len(each.levels) + 1)
            for name, each in labels.items()
        ]
        combined, size = combine(both, count + self.n)
        group = np.full(size, -1)
        group[combined[:count]] = np.arange(count)
        return group[combined[count:]]

    def _effects(self, fitted: pd.DataFrame) -> dict[str, Floats]:
        """Every column that a random term has a coefficient on, by name."""
        effects: dict[str, Floats] = {"Intercept": np.ones(self.n)}
        if self._structure.has_slopes:
            used = UsedTable(self._structure.formula, fitted)
            for term in (term for spec in self._structure.formula.random for term in code_terms(spec.effects, used)):
                self._read(term)
                effects.update(zip(term.column_names(), self._columns([term], np.arange(self.n)).T, strict=True))
        return effects

    def _columns(self, terms: Sequence[CodedTerm], rows: Ints) -> Floats:
        def values(name: str, variable: Labels | Numbers) -> Floats:
            own = self._values[name][rows]
            return own[:, None] == np.arange(len(variable.levels)) if isinstance(variable, Labels) else own

        return np.hstack([np.empty((len(rows), 0)), *(term.multiply(values, len(rows)) for term in terms)])

    @cached_property
    def _design(self) -> tuple[sparse.csr_array, Mask]:
        fixed = self._structure.fixed
        parts, estimable = [sparse.csr_array((0, fixed.p))], [np.empty(0, dtype=bool)]
        for start in range(0, len(self._rows), ROWS_AT_ONCE):
            columns = self._columns(fixed.terms, self._rows[start : start + ROWS_AT_ONCE])
            parts.append(sparse.csr_array(columns if fixed.estimated.all() else columns[:, fixed.estimated]))
            estimable.append(np.abs(fixed.undetermined(columns)).max(axis=1, initial=0) < NO_GAP)
        return sparse.vstack(parts, format="csr"), np.concatenate(estimable)

    def means(self, beta: Floats, effects: list[Floats]) -> Columns:
        """`estimate`, with the effects of known groups, and `population`, with none."""
        (X, estimable), to_user = self._design, self._structure.fixed.to_user
        population = np.where(self.complete & estimable[self.cell], (X @ (to_user @ beta))[self.cell], np.nan)
        estimate = population.copy()
        for groups, z, predicted in zip(self.groups, self.effects, effects, strict=True):
            estimate += np.where(groups >= 0, np.vecdot(z, predicted[groups]), 0)
        return {"estimate": estimate, "population": population}

    def intervals(self, estimate: Floats, inference: Inference, theta: Floats, kind: str, level: float) -> Columns:
        """With Satterthwaite's df, from how much the variance of each error would change if θ did."""
        structure = self._structure
        products = cross_products(structure, theta)
        variance, W = self._variances(theta, products, kind), inference.parameter_covariance[0]
        steps = STEP * np.sqrt(np.abs(np.diag(W)))
        gradient = np.zeros((len(theta), self.n))
        for k in np.flatnonzero(steps):
            moved = theta + steps[k] * np.eye(len(theta))[k]
            if k < structure.covariance.at_residual.start or structure.residual.is_simple:
                own = products * (theta[-1] / moved[-1] if structure.residual.is_simple else 1)
            else:
                own = cross_products(structure, moved)
            gradient[k] = (self._variances(moved, own, kind) - variance) / steps[k]
        known = np.where(np.isnan(estimate), np.nan, 1)
        with np.errstate(invalid="ignore"):
            df = 2 * variance**2 / (W @ gradient * gradient).sum(axis=0)
        columns = {"se": np.sqrt(variance) * known, "df": df * known}
        return columns | t_limits(columns | {"estimate": estimate}, level)

    def _variances(self, theta: Floats, products: sparse.csr_array, kind: str) -> Floats:
        structure, errors = self._structure, PredictionErrors(self._structure, theta, products)
        X = (self._design[0] @ sparse.csr_array(structure.fixed.to_user))[self.cell]
        pairs = list(zip(self.groups, self.effects, strict=True))
        variance = errors.variances(X, [(np.maximum(groups, 0), z * (groups >= 0)[:, None]) for groups, z in pairs])
        for (groups, z), root in zip(pairs, errors.roots, strict=True):
            variance += (groups < 0) * np.square(z @ root).sum(axis=1)
        if kind == "mean":
            return variance
        residual, own = structure.residual, theta[structure.covariance.at_residual_variances]
        group = self._groups(residual.by, residual.groups, len(own)) if residual.by else np.zeros(self.n, dtype=int)
        if (group < 0).any():
            raise DataError(
                f"The residual variance depends on `{':'.join(residual.by)}`, so the interval for an observation needs "
                "a value of it that the data had, in every new row."
            )
        return variance + own[group]


def prediction_table(rows: NewRows, columns: Columns, response: Variable, scale: str, interval: str) -> Table:
    """`interval` is a sentence about the limits, if there are any."""
    sentences = ["`estimate` includes the predicted effects of the row's groups, and `population` does not.", interval]
    for term, groups in zip(rows.terms, rows.groups, strict=True):
        if new := int(np.count_nonzero(groups < 0)):
            sentences.append(f"In {counted(new, 'row')}, `{term.group}` is new or not given, and has no effect.")
    if transformation := transformation_for(response, scale):
        columns = transformation.means(columns)
        columns["population"] = transformation.means({"estimate": columns["population"]})["estimate"]
    sentences.append(transformation.means_note() if transformation else scale_note(response, "the response's own"))
    if np.isnan(columns["estimate"]).any():
        sentences.append("A blank row lacks a value that it needs, or is not estimable.")
    return Table(columns, index=rows.index).noted(" ".join(filter(None, sentences)))
