"""POST /v1/invert"""

from typing import get_args

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.inference.error_bars import coverage_factor
from basisfit.engine.inversion import evaluate, solutions
from basisfit.engine.numerics.compiled import Floats
from basisfit.errors import InvalidNoise, InvalidRequest, LengthMismatch
from basisfit.operations.predict import EXTRAPOLATION
from basisfit.operations.stored_model import only_input, open_model
from basisfit.tables.table import Table
from basisfit_schemas.prediction import InvertRequest, InvertResponse, Status

MARGIN = 0.05
STATUSES = np.array(get_args(Status), object)
OK, EXTRAPOLATED, OUT_OF_RANGE, AMBIGUOUS = range(4)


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
    status = np.array([OUT_OF_RANGE, OK, AMBIGUOUS]).take(counts)
    if request.range is None and (missed := counts == 0).any():
        margin = MARGIN * (fitted.upper - fitted.lower)
        counts, x[missed] = solutions(curve, readings[missed], fitted.lower - margin, fitted.upper + margin, budget)
        status[missed] = np.array([OUT_OF_RANGE, EXTRAPOLATED, AMBIGUOUS]).take(counts)

    factor = None if curve.root is None else coverage_factor(request.level, model.dof)
    solved, errors = status <= EXTRAPOLATED, np.full(len(x), np.nan)
    at = x[solved]
    (values, value_errors), (slopes, slope_errors) = (evaluate(curve, at, order, budget) for order in (0, 1))
    is_flat = slopes == 0
    if factor is not None and value_errors is not None and slope_errors is not None:
        errors[solved] = np.sqrt(sigmas[solved] ** 2 + value_errors**2) / np.abs(slopes)
        is_flat = ~(np.abs(slopes) > factor * slope_errors)
    # A spline with a step passes over some readings without giving them.
    rounding = 1e-9 * (np.abs(curve.working).sum() + np.abs(values)) + 1e-15 * np.abs(slopes * at)
    is_skipped = np.abs(values - readings[solved]) > rounding
    status[solved] = np.where(is_skipped, OUT_OF_RANGE, np.where(is_flat, AMBIGUOUS, status[solved]))
    x[status > EXTRAPOLATED] = errors[status > EXTRAPOLATED] = np.nan
    is_outside = bool(((x < fitted.lower) | (x > fitted.upper)).any())
    return InvertResponse(
        x=x,
        standard_errors=errors,
        lower=x - (factor or 0) * errors,
        upper=x + (factor or 0) * errors,
        status=STATUSES.take(status).tolist(),
        dof=model.dof,
        coverage_factor=factor,
        warnings=[*model.warnings, *[EXTRAPOLATION] * is_outside],
    )


def _sigmas(request: InvertRequest) -> Floats:
    model, sigmas, count = request.model, request.sigmas, len(request.values)
    if sigmas is None:
        if model.noise in ("per_point", "weights", "covariance"):
            raise InvalidRequest(
                f"With `{model.noise}` noise each reading has a variance of its own. Give `sigmas`.", "#/sigmas"
            )
        return np.full(count, np.nan if model.sigma is None else model.sigma)
    if len(sigmas) not in (1, count):
        raise LengthMismatch(f"There are {count} values and {len(sigmas)} sigmas. Give one for each.", "#/sigmas")
    if (sigmas < 0).any():
        raise InvalidNoise(f"A standard deviation must be 0 or more, and one is {sigmas.min():g}.", "#/sigmas")
    return np.broadcast_to(sigmas, count)
