"""POST /v1/bias-variance"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.bases import resolve, term_count
from basisfit.engine.curve import Curve
from basisfit.engine.estimation import Estimation
from basisfit.engine.expansion import Expansion
from basisfit.engine.inference.range_check import out_of_range
from basisfit.engine.plan import STRENGTHS, make_plan, prior_of
from basisfit.engine.repeats import (
    Outcome,
    exact_outcome,
    repeats_at_one_strength,
    repeats_with_choice,
    simulated_outcome,
)
from basisfit.engine.sample import Inputs, Sample
from basisfit.engine.selection import candidates
from basisfit.engine.whitening import WHITE
from basisfit.errors import InvalidRequest, LengthMismatch
from basisfit.numerics.compiled import Floats
from basisfit.operations.inputs import Needs
from basisfit.operations.job import Job
from basisfit.operations.notices import NOTICES
from basisfit.tables.table import Table
from basisfit_schemas.fit import EstimateRequest
from basisfit_schemas.noise import KnownNoise
from basisfit_schemas.planning import BiasVarianceRequest, BiasVarianceResponse, BiasVarianceResult

DEFAULT_POINTS = 200
TRUTH = "\0truth"  # the name of the response, which no column of the caller's has


@dataclass
class _Variant:
    value: float | None
    fit: EstimateRequest
    table: Table


def bias_variance(request: BiasVarianceRequest, table: Table, budget: Budget) -> BiasVarianceResponse:
    variants = list(_variants(request, table, budget))
    # One job reads for the truth and every variant, so that all see the same rows and the same time axis.
    specs = [*request.truth.basis, *(spec for variant in variants for spec in variant.fit.basis)]
    reader = Job(make_plan(EstimateRequest(basis=[], time=request.time)), Needs.of(specs), WHITE, budget)
    inputs = reader.read(table)
    truth = _truth(request, reader, inputs)
    points = reader.draw(_evaluation_inputs(request, reader, inputs)).sample
    wanted = truth.at(points)[0]
    results, is_proven = [], True
    for variant in variants:
        if variant.table is not table:
            inputs = reader.needs.read(variant.table, reader.axis, reader.times)
        outcome = _outcome(request, variant.fit, reader, inputs, truth, points, wanted)
        results.append(_result(variant.value, outcome, wanted, request.sigma))
        is_proven &= outcome.is_proven
    warnings = [*table.warnings, *[NOTICES["not_proven_optimal"]] * (not is_proven)]
    return BiasVarianceResponse(truth=wanted, results=results, warnings=warnings)


def _variants(request: BiasVarianceRequest, table: Table, budget: Budget) -> Iterator[_Variant]:
    sweep, regularizer, grid = request.sweep, request.regularizer, request.grid
    fit = EstimateRequest(basis=request.basis, intercept=request.intercept, regularizer=regularizer, response=TRUTH)
    if regularizer and prior_of(regularizer) and request.sigma:
        fit = fit.model_copy(update={"noise": KnownNoise(kind="known", sigma=request.sigma)})
    if sweep is None:
        yield _Variant(None, fit, table)
        return
    over = sweep.over
    kind = None if over in (*STRENGTHS, "rows") else candidates.tuned_basis(fit.basis, over, sweep.basis, "sweep").kind
    candidates.check_values(sweep.values, over, kind, "sweep")
    for value in sweep.values:
        if over == "rows":
            if grid is None or grid.stop is None or len(table.names) > 1:
                raise InvalidRequest("A sweep over `rows` needs a `grid` with `stop`, and no `data`.", "#/sweep/over")
            yield _Variant(
                value, fit, Table.from_data(None, grid.model_copy(update={"count": int(value)}), budget.limits)
            )
        elif kind:
            specs = candidates.with_value(fit.basis, over, sweep.basis, value)
            # Degree 0 leaves a penalty nothing to act on.
            is_free = term_count(specs, False, lambda _: 2) == 0 and regularizer and not regularizer.penalize_intercept
            yield _Variant(value, fit.updated(basis=specs, regularizer=None if is_free else regularizer), table)
        elif regularizer is None or (over == "size" and regularizer.kind != "l0"):
            needed = "an `l0`" if over == "size" else "a"
            raise InvalidRequest(f"A sweep over `{over}` needs {needed} `regularizer`. Add one.", "#/sweep/over")
        else:
            strength: dict[str, float | None] = {"lambda_": None, regularizer.alternative or "lambda_": None}
            strength |= {"size": int(value)} if over == "size" else {"lambda_": value}
            yield _Variant(
                value, fit.model_copy(update={"regularizer": regularizer.model_copy(update=strength)}), table
            )


def _truth(request: BiasVarianceRequest, reader: Job, inputs: Inputs) -> Curve:
    truth, survey = request.truth, reader.draw(inputs).survey
    count = term_count(truth.basis, truth.intercept, lambda name: len(survey.levels[name]))
    reader.budget.limits.check("max_terms", count, "terms")
    expansion = Expansion(resolve(truth.basis, survey), truth.intercept, None, survey)
    if count != len(truth.coefficients):
        raise LengthMismatch(
            f"The truth has {count} terms and {len(truth.coefficients)} coefficients. Give one for each term"
            f"{', the intercept first' * truth.intercept}.",
            "#/truth/coefficients",
        )
    return Curve(expansion, 0.0, expansion.change.backward[0] @ truth.coefficients)


def _evaluation_inputs(request: BiasVarianceRequest, reader: Job, inputs: Inputs) -> Inputs:
    if request.evaluate is not None:
        table = Table.from_data(request.evaluate.data, request.evaluate.grid, reader.budget.limits)
        if not table.rows:
            raise InvalidRequest("`evaluate` has no rows. Give it `data` or a `grid`, or leave it out.", "#/evaluate")
        return reader.needs.read(table, reader.axis, reader.times)
    if len(inputs.numbers) != 1 or inputs.series or inputs.categories:
        return inputs
    ((name, values),) = inputs.numbers.items()
    return Inputs(DEFAULT_POINTS, {name: np.linspace(float(values.min()), float(values.max()), DEFAULT_POINTS)}, {}, {})


def _outcome(
    request: BiasVarianceRequest,
    fit: EstimateRequest,
    reader: Job,
    inputs: Inputs,
    truth: Curve,
    points: Sample,
    wanted: Floats,
) -> Outcome:
    job = Job.of(fit, inputs.size, reader.budget)
    job.needs, job.times = replace(reader.needs, response=TRUTH), reader.times
    exact = truth.at(reader.draw(inputs).sample)[0]

    def estimation(response: Floats) -> Estimation:
        return job.estimation_of(job.draw(replace(inputs, numbers=inputs.numbers | {TRUTH: response})))

    if not job.plan.chooses_strength:
        reduction = estimation(exact).reduce(fit.basis)
        if (projection := reduction.projection).is_deficient and fit.regularizer is None:
            raise projection.refusal(projection.undetermined, "or add a `regularizer`")
        if reduction.estimator.is_linear:
            return exact_outcome(reduction, request.sigma, points)
        repeats = repeats_at_one_strength(reduction, request.sigma, request.trials, request.seed)
    else:
        repeats = repeats_with_choice(estimation, exact, request.sigma, request.trials, request.seed)
    return simulated_outcome(repeats, points, wanted)


def _result(value: float | None, outcome: Outcome, wanted: Floats, sigma: float) -> BiasVarianceResult:
    variance = float(np.nanmean(outcome.pointwise_variance))
    # The mean of a finite simulation is itself noisy, which would otherwise count as bias.
    bias_squared = max(float(np.nanmean((outcome.mean - wanted) ** 2)) - variance / outcome.trials, 0.0)
    total, covariance = bias_squared + variance + sigma * sigma, outcome.theta_root @ outcome.theta_root.T
    if not np.isfinite(total + outcome.training_error + covariance.sum() + outcome.theta_mean.sum()):
        raise out_of_range()
    return BiasVarianceResult(
        value=value,
        method="exact" if outcome.trials == np.inf else "monte_carlo",
        bias_squared=bias_squared,
        variance=variance,
        noise=sigma * sigma,
        total=total,
        total_standard_error=outcome.total_error,
        training_error=outcome.training_error,
        mean=outcome.mean,
        pointwise_variance=outcome.pointwise_variance,
        coefficient_mean=outcome.theta_mean,
        coefficient_covariance=covariance,
    )
