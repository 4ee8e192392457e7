"""POST /v1/predict"""

import math

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.inference.error_bars import coverage_factor
from basisfit.engine.survey import Survey
from basisfit.errors import InvalidNoise, NotFinite, quoted
from basisfit.numerics.compiled import Floats, Mask, kernel
from basisfit.operations import notices
from basisfit.operations.inputs import Needs
from basisfit.operations.sampling import Screen, check_has_rows
from basisfit.operations.stored_model import only_input, open_model
from basisfit.tables.table import Table
from basisfit_schemas.base import or_null
from basisfit_schemas.dataset import Notice
from basisfit_schemas.figures import Band
from basisfit_schemas.model import Model
from basisfit_schemas.prediction import PredictRequest, PredictResponse

NO_READING = np.empty(0)
EXTRAPOLATION = Notice(
    code="extrapolation",
    detail="Some points lie outside the fitted range, where the error bars hold only if the model does. "
    "Fit data that cover them.",
)


def predict(request: PredictRequest, table: Table, budget: Budget) -> PredictResponse:
    model, curve = request.model, open_model(request.model, budget.limits)
    if request.derivative:
        only_input(model, "A derivative")
    needs = Needs.of(model.basis)
    if table.rows <= needs.history:
        check_has_rows(table.rows, 0, 0, needs)
    inputs = needs.read(table, model.time, [own.name for own in model.inputs if own.is_time])
    screen = Screen(inputs, needs, np.array([0, inputs.size]), budget)
    draw = screen.draw(drop=True)
    mean, errors = curve.at(draw.sample, request.derivative)
    if _overflows(mean, mean if errors is None else errors, draw.survey.rows):
        raise NotFinite("The curve overflows float64 at some of the points. Ask for points nearer the fitted range.")
    extrapolated = _extrapolated(model, screen, draw.survey, mean)
    factor = confidence = prediction = None
    if errors is not None:
        factor = coverage_factor(request.level, model.dof)
        confidence = _band(mean, errors, NO_READING, factor)
        if not request.derivative and (variances := _reading_variances(model, table)) is not None:
            prediction = _band(mean, errors, variances, factor)
    warnings = [*model.warnings, *table.warnings, *notices.of_dropped(draw.dropped)]
    return PredictResponse.unchecked(
        dof=model.dof,
        coverage_factor=None if factor is None else or_null(factor)[0],
        warnings=warnings + [EXTRAPOLATION] * bool(np.count_nonzero(extrapolated)),
        mean=mean,
        standard_errors=errors,
        confidence=confidence,
        prediction=prediction,
        extrapolated=extrapolated,
    )


@kernel
def _overflows(mean: Floats, errors: Floats, count: int) -> bool:
    """`count` rows should have a mean."""
    finite = infinite = 0
    for n in range(len(mean)):
        finite += abs(mean[n]) < np.inf
        infinite += errors[n] == np.inf
    return finite < count or infinite > 0


def _band(mean: Floats, errors: Floats, variances: Floats, factor: float) -> Band:
    lower, upper = np.empty(len(mean)), np.empty(len(mean))
    _fill_band(mean, errors, variances, factor, lower, upper)
    return Band.unchecked(lower=lower, upper=upper)


@kernel
def _fill_band(mean: Floats, errors: Floats, variances: Floats, factor: float, lower: Floats, upper: Floats) -> None:
    """`variances` are added to those of the mean: none, one for all, or one for each."""
    for n in range(len(mean)):
        spread = errors[n]
        if len(variances):
            spread = math.sqrt(spread * spread + (variances[n] if len(variances) > 1 else variances[0]))
        lower[n], upper[n] = mean[n] - factor * spread, mean[n] + factor * spread


def _extrapolated(model: Model, screen: Screen, survey: Survey, mean: Floats) -> Mask:
    flags = np.zeros(len(mean), bool)
    for own in model.inputs:
        lower, upper, _, _ = survey.extents[0, survey.slots[own.name, own.is_lagged]].tolist()
        if own.lower <= lower and upper <= own.upper:
            continue
        values = (screen.inputs.series if own.is_lagged else screen.inputs.numbers)[own.name]
        is_outside = (values < np.float64(own.lower)) | (values > np.float64(own.upper))
        if not own.is_lagged:
            flags |= is_outside
        for name, first, last in screen.needs.windows if own.is_lagged else ():
            if name == own.name:
                flags |= screen.reaches(is_outside, first, last)
    return flags & ~np.isnan(mean) if np.count_nonzero(flags) else flags


def _reading_variances(model: Model, table: Table) -> Floats | None:
    """That of a new reading at each point, or one for all, if it is known."""
    if model.sigma is None or model.noise == "covariance":
        return None
    if (name := model.noise_column) is None:
        return np.array([model.sigma * model.sigma])
    if not table.has(name):
        return None
    values = table.column(name).numbers().astype(np.float64)
    if (is_bad := (values < 0) | np.isinf(values)).any():
        raise InvalidNoise(
            f"Column {quoted(name)} has {values[is_bad.argmax()]:g} in row {is_bad.argmax() + 1}. "
            "Weights and standard deviations must be finite, and 0 or more."
        )
    return values**2 if model.noise == "per_point" else np.where(values > 0, model.sigma * model.sigma / values, np.nan)
