"""Iterative refinement of least squares, with residuals and gradient in double-double.

The pass that gives the residuals is also the first step, and in most fits the only one.
"""

import math

import numpy as np

from basisfit.engine.projection import Projection
from basisfit.engine.residuals import RSS, SQUARED_STEPS, WEIGHTED_RSS, ResidualSums, measure
from basisfit.engine.rows import Rows
from basisfit.numerics.compiled import Floats, dot, kernel
from basisfit.numerics.double_double import add

MOST_STEPS = 6
SETTLED = 1e-12  # a step this small, relative to the residual, leaves the residuals as they are
EXACT = 1e-28  # a residual this small, relative to the response, is the arithmetic's own: the curve meets the data


def refine(rows: Rows, projection: Projection, working: Floats, values: Floats | None) -> ResidualSums:
    """Improves `working` (2, g, p) in place, and gives the sums of its residuals. `values` gets each row's."""
    last_sizes = np.empty(working.shape[1])
    last_sizes.fill(np.inf)
    root, r, scratch = projection.root, projection.factor.r, np.empty(projection.rank)
    for _ in range(MOST_STEPS):
        residuals = rows.reduce(measure, working, values)
        if _step(root, r, residuals.gradient, residuals.sums, last_sizes, working, scratch):
            break
    return residuals


@kernel
def _step(
    root: Floats, r: Floats, gradient: Floats, sums: Floats, last_sizes: Floats, working: Floats, coordinates: Floats
) -> bool:
    """Takes each group's step if it is smaller than its last. Returns whether no group needs another pass."""
    is_done = True
    for s in range(len(root)):
        response = 0.0
        for j in range(r.shape[1]):
            response += r[s, j, -1] ** 2
        for k in range(len(coordinates)):
            coordinates[k] = 0.0
        for j in range(root.shape[1]):
            for k in range(len(coordinates)):
                coordinates[k] += root[s, j, k] * gradient[0, s, j]
        size, residual = math.sqrt(dot(coordinates, coordinates)), math.sqrt(sums[s, WEIGHTED_RSS])
        if size < last_sizes[s] / 2:
            for j in range(root.shape[1]):
                step = (dot(coordinates, root[s, j]), 0.0)
                working[0, s, j], working[1, s, j] = add((working[0, s, j], working[1, s, j]), step)
        if residual <= EXACT * math.sqrt(response):
            sums[s, RSS] = sums[s, WEIGHTED_RSS] = sums[s, SQUARED_STEPS] = 0.0
        elif SETTLED * residual < size < last_sizes[s] / 2:
            is_done = False
        last_sizes[s] = size
    return is_done
