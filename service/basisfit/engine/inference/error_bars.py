"""Standard errors, intervals and tests of the coefficients."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from basisfit.numerics.compiled import Floats, dot, kernel


class ErrorBars(NamedTuple):
    """Each is (p)."""

    deviations: Floats
    lower: Floats
    upper: Floats
    squared_ratios: Floats  # of each estimate to its standard error

    def p_values(self, dof: float | None) -> Floats:
        """Two-sided."""
        if dof is None:
            return special.chdtrc(1.0, self.squared_ratios)
        return special.fdtrc(1.0, dof, self.squared_ratios)


def error_bars(theta: Floats, root: Floats, level: float, dof: float | None) -> ErrorBars:
    """`root` (p, k) is a factor of the covariance of `theta`."""
    table = np.empty((len(ErrorBars._fields), len(theta)))
    _fill(theta, np.ascontiguousarray(root), coverage_factor(level, dof), table)
    return ErrorBars(table[0], table[1], table[2], table[3])


@lru_cache(256)
def coverage_factor(level: float, dof: float | None) -> float:
    """Half the width of an interval in standard errors: Student's t, or normal without `dof`."""
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if dof is None else special.stdtrit(dof, tail))


@kernel
def _fill(theta: Floats, root: Floats, factor: float, table: Floats) -> None:
    for j, estimate in enumerate(theta):
        deviation = math.sqrt(dot(root[j], root[j]))
        table[0, j], table[3, j] = deviation, (estimate / deviation) ** 2
        table[1, j], table[2, j] = estimate - factor * deviation, estimate + factor * deviation
