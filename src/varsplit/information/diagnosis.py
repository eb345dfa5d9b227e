"""Whether a design separates its variances, and how precisely it estimates them (chapter 8)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from varsplit.display import Printable
from varsplit.errors import VarsplitError, require_choice
from varsplit.information.appraisal import Appraisal
from varsplit.information.precision import Precision, unit_diagonal
from varsplit.information.verdict import DesignVerdict, relative_se
from varsplit.model.structure import Structure
from varsplit.phrases import listed

SCALES = {"variance": "variance", "sd": "sd", "log": "log_variance"}


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Printable):
    r"""What a design can say about the parameters of its covariance, at given nominal values.

    Print it for the verdict in words. The verdict rests on the rank and the relative standard errors of the REML
    information, since the ML information treats the fixed effects as known and so flatters small studies.

    Precision is *good* when every relative standard error is within 25%, *moderate* within 50%, and otherwise *weak*.
    A variance at or near zero also passes if its value plus two standard errors adds under 10% (good) or 20%
    (moderate) of what the residual does.
    """

    _verdict: DesignVerdict
    description: str
    """A sentence on the design that was diagnosed."""
    scale: str = "variance"

    @property
    def information(self) -> pd.DataFrame:
        r"""The ML information of the whole study, :math:`I_{ab} = \frac12 \operatorname{tr}(V^{-1}D_aV^{-1}D_b)`."""
        return self._labelled(self._ml.information)

    @property
    def information_reml(self) -> pd.DataFrame:
        """The REML information, which allows for estimating the fixed effects."""
        return self._labelled(self._reml.information)

    @property
    def cross_information(self) -> pd.DataFrame:
        r"""The ML information normalised to a unit diagonal, :math:`I_{ab} / \sqrt{I_{aa} I_{bb}}`."""
        return self._labelled(unit_diagonal(self._ml.information))

    @property
    def cross_information_reml(self) -> pd.DataFrame:
        """The REML information normalised to a unit diagonal."""
        return self._labelled(unit_diagonal(self._reml.information))

    @property
    def rho(self) -> float:
        """The normalised ML cross-information of a model with two components."""
        if len(self._names) != 2:
            raise VarsplitError("`rho` is for a model with two components. See `cross_information` for every pair.")
        return float(unit_diagonal(self._ml.information)[0, 1])

    @property
    def correlation(self) -> pd.DataFrame:
        """The large-sample correlations of the REML estimates; NaN for what cannot be estimated."""
        return self._labelled(unit_diagonal(self._reml.covariance))

    @property
    def correlation_ml(self) -> pd.DataFrame:
        """The same for the ML estimates. With two components, their correlation is minus `rho`."""
        return self._labelled(unit_diagonal(self._ml.covariance))

    @property
    def components(self) -> pd.DataFrame:
        """Each nominal value, with its standard error by ML (`se`) and by REML (`se_reml`).

        `relative_se` is `se_reml` over the value; for a covariance, over the product of its two standard deviations.
        For a correlation it is the standard error of the correlation between neighbouring measurements.
        A standard error is infinite where the parameter cannot be estimated.
        """
        parameters = self._verdict.parameters
        values, relative = self._values.copy(), relative_se(parameters, self._verdict.reml.se)
        if self.scale == "sd":
            values[self._is_variance] **= 0.5
            relative[self._is_variance] /= 2
        elif self.scale == "log":
            values[self._is_variance] = np.log(values[self._is_variance])
        first = SCALES[self.scale] if all(p.is_variance or p.between for p in parameters) else "value"
        columns = {first: values, "se": self._ml.se, "se_reml": self._reml.se, "relative_se": relative}
        return pd.DataFrame(columns, index=self._names)

    @property
    def rank(self) -> int:
        """The rank of the REML information: how many separate combinations of the parameters can be estimated."""
        return self._reml.rank

    @property
    def separable(self) -> bool:
        """Whether every parameter can be estimated. That says nothing of how precisely: see `grade`."""
        return self.rank == len(self._names)

    @property
    def condition_number(self) -> float:
        """The largest over the smallest eigenvalue of `cross_information_reml`, which has no units."""
        if not self.separable:
            return np.inf
        return float(np.linalg.eigvalsh(self.cross_information_reml)[-1] / self._reml.weakest()[0])

    @property
    def weakest(self) -> pd.Series:
        """The joint change in the parameters that the data see least: that eigenvector of `cross_information_reml`."""
        return pd.Series(self._reml.weakest()[1], index=self._names, name="weakest")

    @property
    def grade(self) -> str:
        """One of "not separable", "weak", "moderate" and "good"."""
        return self._verdict.grade

    @property
    def headline(self) -> str:
        """The verdict in one sentence."""
        return self._verdict.paragraphs()[0]

    @property
    def verdict(self) -> str:
        """The verdict with its reasons, its remedy and its limits."""
        return " ".join(self._verdict.paragraphs())

    def on_scale(self, scale: str) -> "Diagnosis":
        r"""The same diagnosis with each variance expressed as a `"variance"`, an `"sd"` or its `"log"`.

        By the chain rule, each row and column of the information is multiplied by :math:`d\theta / d\psi`, which is
        twice the standard deviation for `"sd"` and the variance for `"log"`. The rank, the cross-information and the
        verdict do not change. Other parameters, such as covariances, keep their own scale.
        """
        require_choice("scale", scale, SCALES)
        if scale != "variance" and len(zero := self._names[self._is_variance & (self._values == 0)]):
            raise VarsplitError(
                f"A variance of zero ({listed(zero)}) has no standard error on the {scale} scale. "
                "Use the variance scale, or a nominal value above zero."
            )
        return replace(self, scale=scale)

    def blocks(self) -> list[str | pd.DataFrame]:
        headline, *reasons = self._verdict.paragraphs()
        key = "`se` is by ML and `se_reml` by REML; `relative_se` and the verdict use REML."
        if self.scale != "variance":
            key += (
                f" The table has {listed(self._names[self._is_variance])} on the {self.scale} scale; the words do not."
            )
        summary = f"Rank {self.rank} of {len(self._names)}; condition number {self.condition_number:.3g}."
        overlap: list[str | pd.DataFrame] = []
        if len(self._names) == 2:
            summary += f" Normalised cross-information (ML): ρ = {self.rho:.4g}." if np.isfinite(self.rho) else ""
        elif len(self._names) > 2:
            summary += " Normalised cross-information (ML):"
            overlap = [self.cross_information.round(3) + 0.0]
        return [self.description, headline, self.components, *reasons, f"{key} {summary}", *overlap]

    @property
    def _names(self) -> pd.Index:
        return pd.Index([parameter.name for parameter in self._verdict.parameters], name="component")

    @property
    def _values(self) -> np.ndarray:
        return np.array([parameter.value for parameter in self._verdict.parameters])

    @property
    def _is_variance(self) -> np.ndarray:
        return np.array([parameter.is_variance for parameter in self._verdict.parameters])

    @property
    def _slope(self) -> np.ndarray:
        variances = np.abs(self._values)
        slope = {"variance": 1.0, "sd": 2 * np.sqrt(variances), "log": variances}[self.scale]
        return np.where(self._is_variance, slope, 1.0)  # type: ignore[call-overload]

    @property
    def _ml(self) -> Precision:
        return self._verdict.ml.rescaled(self._slope)

    @property
    def _reml(self) -> Precision:
        return self._verdict.reml.rescaled(self._slope)

    def _labelled(self, matrix: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(matrix, index=self._names, columns=list(self._names))


def diagnose_structure(structure: Structure, theta: np.ndarray) -> Diagnosis:
    """The diagnosis of a formula's structure at the components θ."""
    return Diagnosis(Appraisal(structure).verdict(theta), structure.describe())
