"""POST /v1/invert"""

import math
from typing import get_args

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.inference.error_bars import coverage_factor
from basisfit.engine.inversion import solutions
from basisfit.errors import InvalidNoise, InvalidRequest, LengthMismatch
from basisfit.numerics.compiled import Floats, Integers, kernel
from basisfit.operations.predict import EXTRAPOLATION
from basisfit.operations.stored_model import only_input, open_model
from basisfit.tables.table import Table
from basisfit_schemas.prediction import InvertRequest, InvertResponse, Status

MARGIN = 0.05
STATUSES = np.array(get_args(Status), object)
OK, EXTRAPOLATED, OUT_OF_RANGE, AMBIGUOUS = range(4)
# By the number of solutions.
IN_RANGE, IN_MARGIN = np.array([OUT_OF_RANGE, OK, AMBIGUOUS]), np.array([OUT_OF_RANGE, EXTRAPOLATED, AMBIGUOUS])


def invert(request: InvertRequest, table: Table, budget: Budget) -> InvertResponse:
    model, readings, curve = request.model, request.values, open_model(request.model, budget.limits)
    fitted, sigmas = only_input(model, "Inversion"), _sigmas(request)
    budget.limits.check("max_rows", len(readings), "readings")
    search = request.range or fitted
    if search.lower == search.upper:
        raise InvalidRequest(
            "The model was fitted at a single input. Give a `range` to look for solutions in.", "#/range"
        )
    counts, x = solutions(curve, readings, search.lower, search.upper, budget)
    status = IN_RANGE.take(counts)
    if request.range is None and np.count_nonzero(counts) < len(counts):
        missed, margin = counts == 0, MARGIN * (fitted.upper - fitted.lower)
        counts, x[missed] = solutions(curve, readings[missed], fitted.lower - margin, fitted.upper + margin, budget)
        status[missed] = IN_MARGIN.take(counts)

    (values, value_errors), (slopes, slope_errors) = curve.along(x, 0, budget), curve.along(x, 1, budget)
    if value_errors is None or slope_errors is None:
        factor, variances, slope_errors = None, np.full(len(x), np.nan), np.zeros(len(x))
    else:
        factor, variances = coverage_factor(request.level, model.dof), sigmas * sigmas + value_errors * value_errors
    at_x, size = (values, values - readings, variances, slopes, slope_errors), sum(map(abs, curve.working.tolist()))
    figures = np.empty((3, len(x)))
    is_outside = _judge(x, at_x, size, factor or 0.0, fitted.lower, fitted.upper, status, figures)
    return InvertResponse(
        x=x,
        standard_errors=figures[0],
        lower=figures[1],
        upper=figures[2],
        status=STATUSES.take(status).tolist(),
        dof=model.dof,
        coverage_factor=factor,
        warnings=[*model.warnings, *[EXTRAPOLATION] * is_outside],
    )


@kernel
def _judge(
    x: Floats,
    at_x: tuple[Floats, ...],
    size: float,
    factor: float,
    lower: float,
    upper: float,
    status: Integers,
    figures: Floats,
) -> bool:
    """Rejects the solutions that are unsound, and fills in the standard error and the interval of the others.

    `size` is that of the coefficients. Returns whether a solution lies outside `lower` to `upper`.
    """
    (values, misses, variances, slopes, slope_errors), is_outside = at_x, False
    for n in range(len(x)):
        if status[n] <= EXTRAPOLATED:
            # A spline with a step passes over some readings without giving them.
            if abs(misses[n]) > 1e-9 * (size + abs(values[n])) + 1e-15 * abs(slopes[n] * x[n]):
                status[n] = OUT_OF_RANGE
            elif not abs(slopes[n]) > factor * slope_errors[n]:
                status[n] = AMBIGUOUS
        error = math.sqrt(variances[n]) / abs(slopes[n])
        if status[n] > EXTRAPOLATED:
            x[n] = error = np.nan
        figures[0, n], figures[1, n], figures[2, n] = error, x[n] - factor * error, x[n] + factor * error
        is_outside |= x[n] < lower or x[n] > upper
    return is_outside


def _sigmas(request: InvertRequest) -> Floats | float:
    model, sigmas, count = request.model, request.sigmas, len(request.values)
    if sigmas is None:
        if model.noise in ("per_point", "weights", "covariance"):
            raise InvalidRequest(
                f"With `{model.noise}` noise each reading has a variance of its own. Give `sigmas`.", "#/sigmas"
            )
        return np.nan if model.sigma is None else model.sigma
    if len(sigmas) not in (1, count):
        raise LengthMismatch(f"There are {count} values and {len(sigmas)} sigmas. Give one for each.", "#/sigmas")
    if (sigmas < 0).any():
        raise InvalidNoise(f"A standard deviation must be 0 or more, and one is {sigmas.min():g}.", "#/sigmas")
    return sigmas
