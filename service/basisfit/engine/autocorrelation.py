"""Estimates the ρ of AR(1) noise by restricted maximum likelihood. Plain ML would make intervals too narrow."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from basisfit.engine.factor import factorize
from basisfit.engine.numerics.triangular import triangle_of
from basisfit.engine.projection import Projection
from basisfit.engine.rows import Rows
from basisfit.engine.whitening import Autoregressive
from basisfit.errors import InvalidRequest

# In atanh ρ, where the likelihood is nearly quadratic. The ends are |ρ| = 1 - 1.7e-6.
GRID = (-7.0, -2.0, -0.7, 0.0, 0.7, 1.5, 2.5, 4.0, 7.0)
STEP = 0.002


def with_estimated_rho(rows: Rows) -> Rows:
    from scipy.optimize import minimize_scalar

    rows = rows.whitened_by(Autoregressive(0.0))
    white = Projection(rows.expansion, factorize(rows, with_rss=True))
    if (dof := white.rows[0] - white.rank) < 2:
        raise InvalidRequest(
            f"Estimating rho needs at least two more rows than independent terms, and there are {dof:.0f}. "
            "State `rho`, or use fewer terms.",
            "#/noise",
        )
    if white.rss[0] <= 1e-28 * np.sum(white.target**2):
        return rows  # an exact fit says nothing of the noise

    @cache
    def deviance(z: float) -> float:
        factor = factorize(rows.whitened_by(Autoregressive(math.tanh(z))), with_rss=True)
        r = factor.r[0]
        if white.null is not None:
            r = triangle_of(np.column_stack([r[:, :-1] @ white.root[0], r[:, -1]]))
        logs = np.log(r.diagonal() ** 2)
        return float(dof * logs[-1] + logs[:-1].sum() + factor.totals[2, 0])

    best = int(np.argmin([deviance(z) for z in GRID]))
    around = (GRID[max(best - 1, 0)], GRID[min(best + 1, len(GRID) - 1)])
    z = minimize_scalar(deviance, bounds=around, options={"xatol": STEP / 4}).x
    return rows.whitened_by(Autoregressive(math.tanh(_polished(deviance, z))))


def _polished(function: Callable[[float], float], z: float) -> float:
    """The minimum of a quartic through five points near z. Comparing values alone would find only half its digits."""
    values = [function(z + STEP * k) for k in range(-2, 3)]
    a, b, c, d = np.linalg.solve(np.vander(np.arange(-2.0, 3)), np.subtract(values, values[2]))[:4]
    t = 0.0
    for _ in range(4):
        t -= (((4 * a * t + 3 * b) * t + 2 * c) * t + d) / ((12 * a * t + 6 * b) * t + 2 * c)
    return z + STEP * t if c > 0 and abs(t) < 1 else z
