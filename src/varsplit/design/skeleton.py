"""The skeleton ANOVA: the strata of a design, the treatment terms tested in each, and their degrees of freedom."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from varsplit.design import hasse, remarks
from varsplit.design.naming import design_name
from varsplit.design.occasions import one_row_at_each_time
from varsplit.design.partitions import ROWS, Factor, Partitions
from varsplit.design.questions import require_one_reading
from varsplit.design.roles import Names, Roles
from varsplit.design.strata import Strata
from varsplit.display import Printable, Table, as_html, as_text, rough
from varsplit.errors import DataError, suggest
from varsplit.model.formula import quote
from varsplit.phrases import listed, plural

ERROR = "error"


def skeleton(
    table: pd.DataFrame,
    treatment: Names = None,
    *,
    strata: str | None = None,
    site: Names = None,
    block: Names = None,
    unit: Names = None,
    within: Names = None,
    time: str | None = None,
    subsample: Names = None,
    covariate: Names = None,
    labels_restart: bool = False,
    response: str | None = None,
) -> "Skeleton":
    """Work out a design's strata, error terms and model from its layout, before there are any data.

    The roles are those of `analyze`. Rows that lack one of the labels are left out. `response` only names the left
    side of the formula, so it need not be in the table. With a `time`, the formula is that of compound symmetry.

    Returns
    -------
    Skeleton
        Print it for the skeleton ANOVA and the Hasse diagram. Its `formula` is for `fit` and `Study`.

    Raises
    ------
    VarsplitError
        If the roles fit two layouts (the message gives the call for each), or a treatment has no replication.

    Examples
    --------
    >>> import varsplit as vs
    >>> layout = vs.crossed(rep=4, water=2, variety=3)
    >>> plan = vs.skeleton(layout, treatment=["water", "variety"], strata="rep/water")
    >>> plan.formula
    '~ C(water) * C(variety) + (1 | rep) + (1 | rep:water)'
    >>> plan.error_df
    {'water': 3, 'variety': 12, 'water:variety': 12}
    """
    if not isinstance(table, pd.DataFrame):
        raise DataError(f"The layout must be a pandas DataFrame, not a {type(table).__name__}.")
    several = {"treatment": treatment, "site": site, "block": block, "within": within, "subsample": subsample}
    roles = Roles.of(response, unit, time, strata, labels_restart, covariate=covariate, **several)
    table = table.rename(columns=str)
    for name in (columns := [*roles.labels, *roles.covariate]):
        if list(table.columns).count(name) != 1:
            raise DataError(f"The table must have one column `{name}`. {suggest(name, table.columns)}")
    if not len(table := table[columns].dropna()):
        raise DataError("No row has a value in every column that the roles name. Check for an empty column.")
    return derive(*one_row_at_each_time(roles, table))


def derive(roles: Roles, table: pd.DataFrame, also: Sequence[Factor] = ()) -> "Skeleton":
    """The design of a table with no missing values, with any strata that it is `also` known to have."""
    strata = Strata(roles, Partitions(table))
    remarks.require_variation(strata)
    response = table[roles.response].to_numpy() if roles.response in table else None
    require_one_reading(strata, np.log(response) if roles.log and response is not None else response)
    remarks.require_replication(strata)
    random = strata.parts.distinct([*strata.random, *(f for f in also if strata.parts.count(f) < len(table))])
    if not random and not roles.factors and not roles.covariate:
        random = strata.described[:1]  # there is nothing else to estimate, and the fit says why it cannot
    return Skeleton(write_model(strata, random), strata.parts, strata.terms, random, roles.covariate, strata)


def write_model(strata: Strata, random: Sequence[Factor]) -> str:
    """The formula that has the design's fixed terms, and these random ones."""
    roles, terms = strata.roles, [[f"C({quote(name)})" for name in term] for term in strata.terms]
    is_factorial = len(terms) == 2 ** len(roles.factors) - 1
    fixed = [" * ".join(terms[-1])] if terms and is_factorial else [":".join(term) for term in terms]
    fixed = [*fixed, *map(quote, roles.covariate)] or ["1"]
    model = " + ".join([*fixed, *(f"(1 | {':'.join(map(quote, factor))})" for factor in random)])
    if not roles.response:
        return f"~ {model}"
    return f"log({quote(roles.response)}) ~ {model}" if roles.log else f"{quote(roles.response)} ~ {model}"


class Skeleton(Printable):
    """A design's strata and degrees of freedom, made by `skeleton`.

    Attributes
    ----------
    formula : str
        The model: treatments are fixed, and crossed unless one is nested in another. Every stratum is random.
    """

    def __init__(
        self,
        formula: str,
        parts: Partitions,
        terms: list[Factor],
        random: list[Factor],
        covariates: Sequence[str],
        strata: Strata | None = None,
    ) -> None:
        self.formula, self.strata, self.random = formula, strata, random
        self._parts, self._terms, self._covariates = parts, terms, covariates
        self._levels = [*sorted(random, key=parts.count), ROWS]

    @property
    def name(self) -> str:
        """The design's usual name, such as "a split-plot design in complete blocks"."""
        return design_name(self.strata) if self.strata else ""

    @property
    def readings(self) -> list[str]:
        """Each way in which the labels were read that you should confirm."""
        return list(remarks.readings(self.strata)) if self.strata else []

    @property
    def cautions(self) -> list[str]:
        """Signs of a slip in the labels or in the roles."""
        return list(remarks.cautions(self.strata)) if self.strata else []

    @cached_property
    def anova(self) -> Table:
        """For each stratum, the `df` of the terms tested in it and of its error, beside its number of `units`."""
        rows = {
            (_name(level), source): (self._parts.count(level), df)
            for level, sources in self._df.items()
            for source, df in sources.items()
        }
        table = Table(rows.values(), pd.MultiIndex.from_tuples(rows, names=["stratum", "source"]), ["units", "df"])
        return table.noted("Each term is tested against the error of its own stratum.")

    @property
    def error_df(self) -> dict[str, int]:
        """The df of each term's error. With unequal counts, those of the fitted model differ a little."""
        return {source: each[ERROR] for each in self._df.values() for source in each if source != ERROR}

    @cached_property
    def hasse(self) -> list[hasse.Node]:
        """The nodes of the Hasse diagram, coarsest first."""
        parts, df = self._parts, self.anova["df"].groupby("source").sum()
        factors = sorted([(), *self._terms, *self._levels], key=parts.count)
        nodes = []
        for at, factor in enumerate(factors):
            above = [k for k, other in enumerate(factors[:at]) if parts.is_within(factor, other)]
            parents = tuple(
                k for k in above if not any(k < j and parts.is_within(factors[j], factors[k]) for j in above)
            )
            is_random = factor in self._levels
            own = self._df[factor][ERROR] if is_random else df.get(_name(factor), 0) if factor else 1
            nodes.append(hasse.Node(_name(factor) or "Mean", parts.count(factor), int(own), is_random, parents))
        return nodes

    def explain_df(self, fitted: pd.Series, cause: str = "") -> list[str]:
        """For each stratum, the count that gives its error df, and why the `fitted` df of its terms differ."""
        sentences = []
        for level, sources in self._df.items():
            if terms := [source for source in sources if source in fitted.dropna()]:
                sentence = f"The error for {listed(terms)}: "
                sentence += f"{self._count(level)} less {self._spent(level)} leaves {sources[ERROR]:,} df"
                low, high = fitted[terms].min(), fitted[terms].max()
                if max(abs(low - sources[ERROR]), abs(high - sources[ERROR])) >= 0.005:
                    shown = " to ".join(dict.fromkeys(rough(df) if df < 100 else f"{df:,.0f}" for df in (low, high)))
                    sentence += (
                        f"; {cause or self._cause(level, terms)} it {shown}" if shown != f"{sources[ERROR]:,}" else ""
                    )
                sentences.append(sentence + ".")
        return sentences

    def describe(self) -> str:
        """How many units of each kind there are."""
        return f"{self._count(ROWS)}: {', '.join(map(self._count, self._levels[:-1]))}."

    def blocks(self) -> list[str | pd.DataFrame]:
        heading = f"{self.name[:1].upper()}{self.name[1:]}. " if self.name else ""
        return [f"{heading}Model: {self.formula}", self.anova, self.anova.note, *self.readings, *self.cautions]

    def __repr__(self) -> str:
        key = "Hasse diagram (○ fixed, ● random, ⊂ is nested in), with the number of groups and the df:"
        return f"{as_text(self.blocks())}\n\n{key}\n{hasse.as_lines(self.hasse)}"

    def _repr_html_(self) -> str:
        drawing = hasse.as_svg(self.hasse) if len(self.hasse) <= hasse.MOST_NODES else ""
        return f'{as_html(self.blocks())}<div class="tex2jax_ignore mathjax_ignore">{drawing}</div>'

    @cached_property
    def _df(self) -> dict[Factor, dict[str, int]]:
        """A term's df in a stratum are the contrasts that it adds there: those that compare only whole units."""
        parts, result = self._parts, {}
        treatments = [self._terms[: k + 1] for k in range(len(self._terms))]
        before, placed = np.ones(len(treatments) + 2, dtype=int), set()
        for at, level in enumerate(self._levels):
            units = self._levels[: at + 1]
            # Two spaces share as many dimensions as their ranks exceed the rank of both together.
            shared = [parts.rank(terms) + parts.rank(units) - parts.rank([*terms, *units]) for terms in treatments]
            now = np.array([1, *shared, parts.rank(units)])
            *own, error = np.diff(now - before).tolist()
            sources = {_name(term): df for term, df in zip(self._terms, own, strict=True) if df > 0}
            slopes = [name for name in self._covariates if name not in placed and parts.is_within(level, (name,))]
            placed.update(slopes)
            result[level], before = sources | dict.fromkeys(slopes, 1) | {ERROR: error - len(slopes)}, now
        return result

    def _count(self, level: Factor) -> str:
        return f"{self._parts.count(level):,} {self._noun(level)}"

    def _noun(self, level: Factor) -> str:
        elsewhere = {name for other in [*self._terms, *self._levels] if set(other) < set(level) for name in other}
        own = [name for name in level if name not in elsewhere]
        return "rows" if level == ROWS else plural(own[0]) if len(own) == 1 else f"`{_name(level)}` groups"

    def _spent(self, level: Factor) -> str:
        """What uses up the df of a stratum's units."""
        parts, spent = self._parts, self._parts.count(level) - self._df[level][ERROR]
        fixed = [term for term in self._terms if parts.is_within(level, term)]
        larger = [other for other in self._levels if other != level and parts.is_within(level, other)]
        if not larger and fixed and spent == parts.count(fixed[-1]):
            kind = plural(fixed[-1][0], "levels") if len(fixed[-1]) == 1 else "treatment combinations"
            return f"{spent:,} {kind}"
        here = [name for name in self._df[level] if name != ERROR]
        tested = sum(self._df[level][name] for name in here)
        nearest = parts.finest(larger)
        rest = f"{spent - tested:,} for the mean and {'the larger units' if larger else 'the other terms'}"
        if len(nearest) < 2 and spent - tested == parts.count(*nearest):
            rest = self._count(nearest[0]) if nearest else "1 for the mean"
        return f"{rest} and {tested:,} for {listed(here) if len(here) == 1 else 'these terms'}"

    def _cause(self, level: Factor, terms: list[str]) -> str:
        parts, term = self._parts, next((term for term in self._terms if _name(term) in terms), level)
        errors = parts.coarsest(other for other in self._levels if parts.is_within(other, term))
        if others := [_name(other) for other in errors if other != level]:
            return f"the error also draws on {listed(others)}, which makes"
        if np.ptp(np.bincount(parts.groups(level).codes)):
            named = self.strata.roles.subsample if self.strata else ()
            return f"unequal numbers of {plural(named[-1], 'rows') if named else 'rows'} in them make"
        return "comparisons between the larger units carry some information too, which makes"


def _name(factor: Factor) -> str:
    return ":".join(factor)
