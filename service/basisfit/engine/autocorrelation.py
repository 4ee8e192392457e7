"""Estimates the ρ of AR(1) noise by restricted maximum likelihood. Plain ML would make intervals too narrow."""

import math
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
    z = GRID[best]
    if 0 < best < len(GRID) - 1 and deviance(z) < deviance(GRID[best + 1]):
        z = minimize_scalar(deviance, GRID[best - 1 : best + 2], options={"xtol": 1e-7}).x
    else:
        around = (GRID[max(best - 1, 0)], GRID[min(best + 1, len(GRID) - 1)])
        z = minimize_scalar(deviance, bounds=around, options={"xatol": 1e-7}).x
    return rows.whitened_by(Autoregressive(math.tanh(z)))
