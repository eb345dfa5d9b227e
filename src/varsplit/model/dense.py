"""Factoring and inverting whole matrices."""

from functools import cache

import numpy as np
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

from varsplit.model.arrays import Floats

RIDGE = 1e-14  # added to a unit diagonal, so that a matrix which is singular to round-off can still be solved
ALIASED = 1e-10  # a column with only this share of its length left, after the earlier ones, is a combination of them
MOST_ROWS_TOGETHER = 60  # larger matrices are quicker one at a time, by Cholesky's method
# NumPy and SciPy each bring threads of their own, which fight for the cores when the two take turns. That can treble
# the time of a fit. So SciPy gets its threads only for a matrix with more rows than this, where they repay it.
MOST_ROWS_UNTHREADED = 2_000

_thread_pools = cache(ThreadpoolController)


def triangle_of(columns: Floats) -> Floats:
    """The R of a QR decomposition: columns with the same lengths and angles, in as few rows as possible."""
    return np.asarray(np.linalg.qr(columns, mode="r"))


def invert_positive(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses and log-determinants of symmetric matrices. One that is not positive definite gives NaN."""
    size = matrices.shape[-1]
    if size > MOST_ROWS_TOGETHER:
        with _thread_pools().limit(limits=1 if size <= MOST_ROWS_UNTHREADED else None):
            inverses, logs = zip(*(_invert_large(matrix) for matrix in matrices), strict=True)
        return inverses[0][None] if len(inverses) == 1 else np.array(inverses), np.array(logs)
    root = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1))
    scale = root[:, :, None] * root[:, None, :]
    unit = matrices / scale
    sign, log_determinant = np.linalg.slogdet(unit)
    unit[sign <= 0] = np.nan
    return np.linalg.inv(unit) / scale, np.where(sign > 0, log_determinant, np.nan) + 2 * np.log(root).sum(axis=-1)


def solve(matrices: Floats, columns: Floats) -> Floats:
    """NumPy's `solve`, except that a singular matrix gives NaN, and does not stop the others."""
    try:
        return np.linalg.solve(matrices, columns)
    except np.linalg.LinAlgError:
        is_singular = np.linalg.slogdet(matrices)[0] == 0
        return np.linalg.solve(np.where(is_singular[:, None, None], np.nan, matrices), columns)


def solve_scaled(matrices: Floats, columns: Floats) -> Floats:
    """matrices⁻¹ columns, for symmetric matrices whose rows have very different units, and may be nearly singular."""
    scale = 1 / np.sqrt(np.abs(np.einsum("raa->ra", matrices)))[:, :, None]
    return scale * solve(scale * matrices * scale.mT + RIDGE * np.eye(matrices.shape[1]), scale * columns)


def _invert_large(matrix: Floats) -> tuple[Floats, float]:
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed:
        return np.full_like(matrix, np.nan), np.nan
    log_determinant = 2 * np.log(np.diag(factor)).sum()
    triangle = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    result = triangle.T + triangle
    np.fill_diagonal(result, np.diag(triangle))
    return result, log_determinant
