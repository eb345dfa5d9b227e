"""The diagnosis of a covariance function that the user writes (chapter 11)."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from varsplit.arguments import finite_array, named_numbers, whole
from varsplit.errors import LimitError, VarsplitError, suggest
from varsplit.information.diagnosis import Diagnosis
from varsplit.information.fisher import covariance_root, replicated, trace_information, whitened_basis
from varsplit.information.precision import Precision
from varsplit.information.verdict import DesignVerdict, Parameter
from varsplit.phrases import counted

MOST_MEASUREMENTS = 2_000
FIRST_STEP, SHORTEST_STEP = 1e-3, 1e-12  # for a numerical derivative, as shares of the parameter's value
ACCURATE = 1e-11  # a derivative's relative error at which no other step could do better
ROUND_OFF = 1e-15  # relative, in each value that the user's function gives
NONE = 1e-7  # a part of a numerical derivative with this share of the whole is its error, and counts as zero
ALIKE = 1e-6  # likewise, when a derivative is compared with the change over a long step


def diagnose(
    covariance: Callable[..., ArrayLike],
    at: Mapping[str, float],
    mean: Callable[..., ArrayLike] | None = None,
    subjects: int = 30,
    X: ArrayLike | None = None,
) -> Diagnosis:
    r"""Diagnose a design from a covariance function: AR(1) errors, unequal variances, anything Gaussian.

    .. math:: I_{ab} = N \left[ \tfrac12 \operatorname{tr}(V^{-1} D_a V^{-1} D_b)
              + \frac{\partial\mu}{\partial a}^T V^{-1} \frac{\partial\mu}{\partial b} \right]

    The derivatives are found numerically. Where V is not linear in the parameters, the result is local: it does not
    prove that no distant values give the same distribution.

    Parameters
    ----------
    covariance : function
        Gives the covariance matrix of one subject's measurements. Its arguments are named in `at`.
    at : dict
        The nominal value of every parameter.
    mean : function, optional
        Gives one subject's expected measurements, from any of the parameters in `at`.
    subjects : int
        The number of independent subjects, N, all measured alike.
    X : array, optional
        One subject's columns for unknown linear fixed effects, which all subjects share and REML allows for.
        With neither `mean` nor `X`, there is one unknown common mean, as in the formula `~ 1`.

    Returns
    -------
    Diagnosis
        A relative standard error divides by the parameter's value. For a parameter that moves only correlations, it
        is the standard error of the correlation that moves most; for the log of a variance, that of the variance.

    Examples
    --------
    >>> lag = np.abs(np.subtract.outer(np.arange(4), np.arange(4)))
    >>> diagnose(lambda tau2, sigma2, phi: tau2 + sigma2 * phi**lag, at=dict(tau2=4, sigma2=9, phi=0.5)).rank
    3
    """
    values, subjects = named_numbers("at", at), whole("`subjects`", subjects)
    V_of = _Function("covariance", covariance, values)
    mean_of = None if mean is None else _Function("mean", mean, values)
    for name in values:
        if name not in V_of.names and (mean_of is None or name not in mean_of.names):
            raise VarsplitError(f"`at` gives `{name}`, but no function takes it. Remove it, or add that argument.")
    V = np.atleast_2d(V_of.value)
    if len(V) > MOST_MEASUREMENTS:
        raise LimitError(
            f"The covariance has {len(V):,} rows, and the limit is {MOST_MEASUREMENTS:,}. "
            "Give the matrix of one subject, and their number as `subjects`."
        )
    nominal = ", ".join(f"{name} = {value:g}" for name, value in values.items())
    root = covariance_root(f"The covariance at {nominal}", V_of.value)
    derivatives = [V_of.derivative(name).reshape(V.shape) for name in values]
    if X is None and mean is None:
        X = np.ones(len(V))
    basis = None if X is None else whitened_basis(root, X)

    one_subject = trace_information(root, derivatives, None)
    ml = subjects * one_subject
    reml = replicated(trace_information(root, derivatives, basis), one_subject, subjects)
    gradient = np.zeros((len(V), len(values)))
    if mean_of is not None:
        gradient = _mean_gradient(mean_of, len(V))
        from_mean = subjects * _mean_information(root, gradient, basis)
        ml, reml = ml + from_mean, reml + from_mean

    parameters = [
        _parameter(name, V_of, D, column) for name, D, column in zip(values, derivatives, gradient.T, strict=True)
    ]
    description = f"{counted(subjects, 'subject')} with {counted(len(V), 'measurement')} each."
    return Diagnosis(DesignVerdict(parameters, Precision.of(ml, ml), Precision.of(reml, ml)), description)


class _Function:
    """A user's function of some of the parameters, with its derivatives at the nominal values."""

    def __init__(self, role: str, function: Any, values: dict[str, float]) -> None:
        if not callable(function):
            raise VarsplitError(f"`{role}` must be a function of the parameters, such as `lambda tau2, sigma2: ...`.")
        arguments = inspect.signature(function).parameters
        for name, argument in arguments.items():
            named = argument.kind not in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL)
            if named and name not in values and argument.default is argument.empty:
                raise VarsplitError(f"`{role}` takes `{name}`, but `at` gives no value for it. {suggest(name, values)}")
        takes_all = any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values())
        self.role, self.function, self.values = role, function, values
        self.names = [name for name in values if takes_all or name in arguments]
        # A copy, in case the function fills the same array at each call.
        result = function(**{name: values[name] for name in self.names})
        self.value = finite_array(f"What `{role}` returns", result).copy()

    def moved(self, name: str, step: float) -> np.ndarray:
        """The change in the function when one parameter moves; NaN outside its domain."""
        point = {other: np.float64(self.values[other] + step * (other == name)) for other in self.names}
        try:
            with np.errstate(all="ignore"):
                return np.asarray(self.function(**point), dtype=float) - self.value
        except (ArithmeticError, ValueError, AssertionError):
            return np.full(self.value.shape, np.nan)

    def derivative(self, name: str) -> np.ndarray:
        """The derivative, at a step that is neither so long that it bends nor so short that rounding shows."""
        if name not in self.names:
            return np.zeros(self.value.shape)
        size = abs(self.values[name]) or 1.0
        start = FIRST_STEP * size
        for sides in (1, -1), (1,), (-1,):
            best, least = self._difference(name, start, sides)
            for factor in 0.1, 10.0:
                step = start
                for _ in range(40):
                    if least <= ACCURATE * np.abs(best).max():
                        return best
                    estimate, error = self._difference(name, step := step * factor, sides)
                    if error < least:
                        best, least = estimate, error
                    elif np.isfinite(least) or factor > 1 or step < SHORTEST_STEP * size:
                        break
            if least < np.abs(best).max():
                return best
            if np.isfinite(least):
                return np.zeros(self.value.shape)
        raise VarsplitError(
            f"`{self.role}` cannot be evaluated near {name} = {self.values[name]:g}, so it has no derivative there. "
            "Choose a nominal value inside the parameter's range."
        )

    def _difference(self, name: str, step: float, sides: tuple[int, ...]) -> tuple[np.ndarray, float]:
        """A finite difference with Richardson's extrapolation, and a bound on its error."""
        slopes = [
            sum(self.moved(name, side * h) / (side * h) for side in sides) / len(sides)
            for h in step / 2 ** np.arange(3)
        ]
        gain = 2 ** len(sides)
        coarse, fine = ((gain * slopes[i + 1] - slopes[i]) / (gain - 1) for i in range(2))
        error = np.abs(fine - coarse).max() + ROUND_OFF * np.abs(self.value).max() / step
        return np.asarray(fine), float(error) if np.isfinite(error) else np.inf


def _mean_gradient(mean: _Function, n: int) -> np.ndarray:
    if mean.value.size not in (1, n):
        raise VarsplitError(
            f"`mean` must return {n} values, one for each row of the covariance, not {mean.value.size}."
        )
    return np.column_stack([np.broadcast_to(mean.derivative(name).ravel(), n) for name in mean.values])


def _mean_information(root: np.ndarray, gradient: np.ndarray, basis: np.ndarray | None) -> np.ndarray:
    """The mean's information, less whatever the linear fixed effects could mimic."""
    whitened = linalg.solve_triangular(root, gradient, lower=True)
    if basis is not None:
        left = whitened - basis @ (basis.T @ whitened)
        whitened = left * (np.linalg.norm(left, axis=0) > NONE * np.linalg.norm(whitened, axis=0))
    return whitened.T @ whitened


def _parameter(name: str, covariance: _Function, D: np.ndarray, mean_slope: np.ndarray) -> Parameter:
    """Tell a variance from a correlation or anything else, by what it does to V."""
    value, V = covariance.values[name], np.atleast_2d(covariance.value)
    sds = np.sqrt(np.diag(V))
    pattern = D / np.outer(sds, sds)
    largest = np.abs(pattern).max()
    if largest and not mean_slope.any() and np.abs(np.diag(pattern)).max() < NONE * largest:
        return Parameter(name, value, size=1 / largest)
    if largest and value >= 0 and np.linalg.eigvalsh(pattern)[0] > -ALIKE * largest:
        step = max(value, 0.1 / largest)
        if np.allclose(covariance.moved(name, step), step * D, rtol=0, atol=ALIKE * step * np.abs(D).max()):
            residual = np.linalg.eigvalsh(V)[0] / np.diag(D).mean()
            return Parameter(name, value, size=value, is_variance=True, residual=residual)
    if largest and np.allclose(covariance.moved(name, 1.0), (np.e - 1) * D, rtol=0, atol=ALIKE * np.abs(D).max()):
        return Parameter(name, value, size=1.0)  # the log of a variance
    if not largest and mean_slope.any():
        return Parameter(name, value, size=abs(value), least_size=1 / np.abs(mean_slope / sds).max())
    return Parameter(name, value, size=abs(value))
