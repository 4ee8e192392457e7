"""Writes the `model` of a response, and opens one again."""

import math

import numpy as np

from basisfit.budget import Limits
from basisfit.engine.bases import resolve, term_count
from basisfit.engine.curve import Curve
from basisfit.engine.expansion import Expansion
from basisfit.engine.inference.figures import NO_DOF
from basisfit.engine.inference.uncertainty import Uncertainty
from basisfit.engine.solution import Solution
from basisfit.engine.survey import Survey
from basisfit.errors import InvalidModel, InvalidRequest
from basisfit.operations.inputs import Needs
from basisfit.operations.job import Job
from basisfit.operations.notices import ONLY_OF_COEFFICIENTS
from basisfit.operations.time_axis import origin_of
from basisfit_schemas.dataset import Notice
from basisfit_schemas.model import FORMAT, Model, ModelInput


def make_model(
    job: Job, solution: Solution, group: int, errors: Uncertainty, sigma: float, warnings: list[Notice]
) -> Model:
    projection, needs, dof = solution.projection, job.needs, solution.smoother.dof.item(group)
    expansion, extents = projection.expansion, projection.expansion.survey.extents[group].tolist()
    inputs = []
    for (name, is_lagged), slot in expansion.survey.slots.items():
        if is_lagged or name in needs.numbers:
            lower, upper, center, weight = extents[slot]
            if not weight:  # a lagged input may lack every value, if only the zeros before it were fitted
                lower = upper = center
            inputs.append(
                ModelInput.unchecked(
                    name=name, is_time=name in job.times, is_lagged=is_lagged, lower=lower, upper=upper, center=center
                )
            )
    root = None if errors.intervals is None else errors.intervals.working[group]
    if root is not None and not math.isfinite(sigma if errors.kind == "classical" else root.sum()):
        root = None
    undetermined = None
    if projection.is_deficient and solution.estimates is None:
        undetermined = np.vstack([projection.scales, projection.null.T])
    model = Model.unchecked(
        format=FORMAT,
        response=job.plan.request.response,
        intercept=expansion.intercept,
        basis=list(expansion.specs),
        inputs=inputs,
        time=job.axis,
        offset=expansion.offset.item(group),
        coefficients=solution.working[0, group],
        covariance_factor=root,
        undetermined=undetermined,
        noise=job.plan.request.noise.kind,
        noise_column=needs.weights.column if needs.weights else None,
        sigma=None if math.isnan(sigma) else float(sigma),
        dof=None if job.plan.stated_sigma or dof <= NO_DOF else dof,
        warnings=[warning for warning in warnings if warning.code not in ONLY_OF_COEFFICIENTS],
        checksum="",
    )
    model.__dict__["checksum"] = model.compute_checksum()  # the last field, which the others decide
    return model


def open_model(model: Model, limits: Limits) -> Curve:
    if model.checksum != model.compute_checksum():
        raise _damaged("its values do not match its checksum")
    size = len(model.coefficients)
    limits.check("max_terms", size, "terms")
    if term_count(model.basis, model.intercept, lambda _: 0) != size:
        raise _damaged("its basis and its coefficients differ in length")
    root, undetermined = model.covariance_factor, model.undetermined
    if root is not None and not root.shape[1] <= len(root) == size:
        raise _damaged("its covariance does not match its coefficients")
    if undetermined is not None and not (
        0 < len(undetermined) - 1 <= undetermined.shape[1] == size and undetermined[0].min() > 0
    ):
        raise _damaged("its undetermined directions do not match its coefficients")
    needs, slots = Needs.of(model.basis), {(own.name, own.is_lagged): slot for slot, own in enumerate(model.inputs)}
    if list(slots) != [*((name, False) for name in needs.numbers), *((name, True) for name in needs.series)]:
        raise _damaged("its inputs are not those of its basis")
    if len(slots) < len(model.inputs) or not all(own.lower <= own.center <= own.upper for own in model.inputs):
        raise _damaged("the ranges of its inputs are inconsistent")
    if (model.noise in ("weights", "per_point")) != (model.noise_column is not None):
        raise _damaged("its noise and its noise column do not match")
    extents = np.array([(own.lower, own.upper, own.center, 1.0) for own in model.inputs]).reshape(1, -1, 4)
    survey = Survey(slots, extents, {name: [] for name in needs.categories}, frozenset(), 1)
    try:
        if any(own.is_time for own in model.inputs) and (
            not model.time or not model.time.unit or origin_of(model.time) is None
        ):
            raise _damaged("it lacks the origin or unit of its times")
        if list(map(vars, resolve(model.basis, survey))) != list(map(vars, model.basis)):
            raise _damaged("its basis is incomplete")
        expansion = Expansion(model.basis, model.intercept, None, survey)
    except InvalidModel:
        raise
    except InvalidRequest:
        raise _damaged("its basis or its time axis is not valid") from None
    return Curve(expansion, model.offset, model.coefficients, root, undetermined)


def only_input(model: Model, purpose: str) -> ModelInput:
    if len(model.inputs) != 1 or any(spec.kind in ("fir", "categorical") for spec in model.basis):
        raise InvalidRequest(
            f"{purpose} needs a model of one numeric input, without `fir` or `categorical` bases. Fit such a model.",
            "#/model/basis",
        )
    return model.inputs[0]


def _damaged(cause: str) -> InvalidModel:
    return InvalidModel(
        f"The model is damaged: {cause}. Send the `model` of a fit unchanged, with every digit, or fit again.",
        "#/model",
    )
