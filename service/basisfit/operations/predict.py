"""POST /v1/predict"""

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.inference.error_bars import coverage_factor
from basisfit.engine.numerics.compiled import Floats, Mask
from basisfit.errors import InvalidNoise, NotFinite, quoted
from basisfit.operations import notices
from basisfit.operations.inputs import Needs
from basisfit.operations.sampling import Screen, check_has_rows
from basisfit.operations.stored_model import only_input, open_model
from basisfit.tables.table import Table
from basisfit_schemas.dataset import Notice
from basisfit_schemas.figures import Band
from basisfit_schemas.model import Model
from basisfit_schemas.prediction import PredictRequest, PredictResponse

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
    if np.count_nonzero(np.isfinite(mean)) < draw.survey.rows or (
        errors is not None and np.fmax.reduce(errors) == np.inf
    ):
        raise NotFinite("The curve overflows float64 at some of the points. Ask for points nearer the fitted range.")
    extrapolated = _extrapolated(model, screen, mean)
    factor = confidence = prediction = None
    if errors is not None:
        factor = coverage_factor(request.level, model.dof)
        confidence = _band(mean, factor * errors)
        if not request.derivative and (variance := _reading_variance(model, table)) is not None:
            margins = errors * errors
            margins += variance
            prediction = _band(mean, np.multiply(np.sqrt(margins, out=margins), factor, out=margins))
    return PredictResponse(
        mean=mean,
        standard_errors=errors,
        confidence=confidence,
        prediction=prediction,
        dof=model.dof,
        coverage_factor=factor,
        extrapolated=extrapolated,
        warnings=[
            *model.warnings,
            *table.warnings,
            *notices.of_dropped(draw.dropped),
            *[EXTRAPOLATION] * bool(extrapolated.any()),
        ],
    )


def _band(mean: Floats, margins: Floats) -> Band:
    """Overwrites `margins`."""
    return Band(lower=mean - margins, upper=np.add(mean, margins, out=margins))


def _extrapolated(model: Model, screen: Screen, mean: Floats) -> Mask:
    flags = np.zeros(len(mean), bool)
    for own in model.inputs:
        values = (screen.inputs.series if own.is_lagged else screen.inputs.numbers)[own.name]
        is_outside = (values < np.float64(own.lower)) | (values > np.float64(own.upper))
        if not own.is_lagged:
            flags |= is_outside
        for name, first, last in screen.needs.windows if own.is_lagged else ():
            if name == own.name:
                flags |= screen.reaches(is_outside, first, last)
    return flags & ~np.isnan(mean) if flags.any() else flags


def _reading_variance(model: Model, table: Table) -> Floats | float | None:
    """That of a new reading at each point, if it is known."""
    if model.sigma is None or model.noise == "covariance":
        return None
    if (name := model.noise_column) is None:
        return model.sigma * model.sigma
    if not table.has(name):
        return None
    values = table.column(name).numbers().astype(np.float64)
    if (is_bad := (values < 0) | np.isinf(values)).any():
        raise InvalidNoise(
            f"Column {quoted(name)} has {values[is_bad.argmax()]:g} in row {is_bad.argmax() + 1}. "
            "Weights and standard deviations must be finite, and 0 or more."
        )
    return values**2 if model.noise == "per_point" else np.where(values > 0, model.sigma * model.sigma / values, np.nan)
