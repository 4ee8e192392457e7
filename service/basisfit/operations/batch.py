"""POST /v1/fit/batch: slabs of groups go through the engine as stacks, and any hard group is redone alone."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from basisfit.budget import Budget
from basisfit.engine import threads
from basisfit.engine.bases import term_count
from basisfit.engine.inference import figures
from basisfit.engine.inference.conditioning import scaled_condition
from basisfit.engine.inference.range_check import is_in_range
from basisfit.engine.inference.uncertainty import standard_errors, uncertainty
from basisfit.engine.numerics.compiled import Mask
from basisfit.engine.solution import Solution
from basisfit.engine.survey import LOWER, UPPER, Survey
from basisfit.errors import InvalidNoise, InvalidRequest
from basisfit.operations import notices
from basisfit.operations.batch_columns import BatchColumns
from basisfit.operations.groups import Groups, by_column, by_response
from basisfit.operations.job import Job
from basisfit.operations.report import bound_of, report
from basisfit.operations.sampling import Draw, Screen
from basisfit.operations.stored_model import make_model
from basisfit.tables.table import Table
from basisfit_schemas.batch import BatchRequest, BatchResponse

EACH_RESPONSE = "\0response"  # stands for whichever is being fitted; no column of the caller's has this name


def fit_batch(request: BatchRequest, table: Table, budget: Budget) -> BatchResponse:
    job = Job.of(
        request.model_copy(update={"response": EACH_RESPONSE}) if request.responses else request, table.rows, budget
    )
    if job.plan.chooses_basis and request.select:
        raise InvalidRequest(
            f"All groups of a batch have the same terms, so `{request.select.over}` cannot be chosen for each. "
            "Choose it with a single fit, and state it here.",
            "#/select/over",
        )
    if request.noise.kind == "covariance" and request.noise.matrix.shape != (table.rows,) * 2:
        raise InvalidNoise(
            f"The noise matrix needs a row and a column for each of the {table.rows} rows.", "#/noise/matrix"
        )
    groups = (
        by_response(job, table, request.responses)
        if request.responses
        else by_column(job, table, request.group_by or "")
    )
    batch = _Batch(job, groups)
    terms = batch.resolve()
    columns = BatchColumns(request, groups, terms, table.rows)
    threads.spread(lambda slab: batch.fit_slab(columns, *slab), groups.slabs(len(terms)))
    return columns.response(job.axis, [*table.warnings, *notices.of_dropped(groups.dropped)])


@dataclass
class _Batch:
    job: Job
    groups: Groups
    survey: Survey | None = None  # of the whole table

    def resolve(self) -> list[str]:
        """Settles the terms, and refuses what is wrong with the request rather than with a group."""
        request = self.job.plan.request
        slabs = self.groups.slabs(term_count(request.basis, request.intercept, lambda _: 1) + 1)
        is_fixed = all(
            spec.kind in ("linear", "fourier", "fir") or getattr(spec, "family", "") == "power"
            for spec in request.basis
        )
        surveys = threads.spread(lambda slab: self._survey(*slab), slabs[:1] if is_fixed else slabs)
        self.survey = reduce(Survey.merge, surveys)
        if not self.survey.rows and not is_fixed:
            self.job.draw(self.groups.inputs(0, 1), self.groups.rows(0, 1))  # no group has a row; this says why
        estimation = self.job.estimation(self._draw(0, 1)[1].sample, self.survey)
        terms = estimation.rows(request.basis).expansion.terms
        estimation.check_unpenalized(terms)
        return terms

    def _survey(self, first: int, stop: int) -> Survey:
        return self._draw(first, stop)[1].survey.pooled()

    def _draw(self, first: int, stop: int) -> tuple[Screen, Draw]:
        starts = self.groups.starts[first : stop + 1] - self.groups.starts[first]
        screen = Screen(self.groups.inputs(first, stop), self.job.needs, starts, self.job.budget, is_stack=True)
        return screen, screen.draw(self.job.plan.request.missing == "drop")

    def fit_slab(self, columns: BatchColumns, first: int, stop: int) -> None:
        is_done = np.zeros(stop - first, bool)
        if stop - first > 1 and self._is_stackable():
            screen, draw = self._draw(first, stop)
            solution, _ = self.job.estimation_of(draw, self.survey).run(columns.residuals is not None)
            is_done = self._record_stack(columns, first, solution, screen, draw)
        for group in (first + np.flatnonzero(~is_done)).tolist():
            self.job.budget.check()
            try:
                self._fit_alone(columns, group)
            except InvalidRequest as error:
                columns.record_failure(group, error)

    def _is_stackable(self) -> bool:
        """Searches, robust covariances and estimates of ρ work on one group at a time."""
        plan, request = self.job.plan, self.job.plan.request
        is_linear = request.regularizer is None or (request.regularizer.kind == "ridge" and not plan.chooses_strength)
        is_classical = request.covariance_method.kind == "classical"
        return is_linear and is_classical and not plan.estimates_rho and request.noise.kind != "covariance"

    def _record_stack(self, columns: BatchColumns, first: int, solution: Solution, screen: Screen, draw: Draw) -> Mask:
        """Returns the groups whose figures stand."""
        projection, is_stated = solution.projection, bool(self.job.plan.stated_sigma)
        variance, bound_variance = figures.variance(solution), figures.bound_variance(solution)
        is_done = ~projection.is_doubtful & is_in_range(solution, bound_variance) & ~_has_own_constant(solution)
        is_done &= projection.rows >= projection.rank
        sigma, condition = np.sqrt(variance), scaled_condition(projection)
        errors, p_values = uncertainty(solution, sigma), figures.chi2(solution)[1] if is_stated else None
        assert errors.sampling is not None and errors.intervals is not None
        root = errors.sampling.theta
        columns.record(
            slice(first, first + len(sigma)),
            coefficients=solution.theta,
            standard_errors=standard_errors(root),
            sigma=sigma,
            rss=solution.residuals.rss,
            r_squared=figures.r_squared(solution, figures.explained_squares(solution)),
            chi2_p_value=p_values,
            max_residual=solution.residuals.largest / sigma,
            rows=projection.rows,
            condition=condition,
            strength=solution.strength[:, 0],
            covariance=root @ root.mT if "covariance" in columns.include else None,
            residuals=solution.residual_values,
        )
        if draw.dropped is not None:
            counts = screen.count_by_group(draw.dropped) * is_done
            for index in np.flatnonzero(counts).tolist():
                columns.warn(first + index, notices.of_dropped(counts[index]))
        for code, applies in notices.by_group(solution, condition, p_values, figures.response_length(solution)).items():
            for index in np.flatnonzero(applies & is_done).tolist():
                columns.warn(first + index, [notices.NOTICES[code]])
        columns.warn(first, [notices.NOTICES[code] for code in notices.of_method(solution, None, True)])
        for index in np.flatnonzero(is_done).tolist() if columns.crlb or columns.models else ():
            if columns.crlb:
                unit_root, rows = projection.directions.theta[index], projection.rows[index]
                columns.crlb[first + index] = bound_of(unit_root, bound_variance[index], rows, not is_stated)
            if columns.models:
                own_root = None if np.isnan(sigma[index]) else errors.intervals.working[index]
                warnings = columns.warnings.get(first + index, [])
                columns.models[first + index] = make_model(
                    self._job_of(first + index), solution, index, own_root, sigma[index], warnings
                )
        return is_done

    def _job_of(self, group: int) -> Job:
        """With the response under its own name."""
        if not self.groups.rows_each:
            return self.job
        name, plan = self.groups.names[group], self.job.plan
        plan = replace(plan, request=plan.request.model_copy(update={"response": name}))
        return replace(self.job, plan=plan, needs=replace(self.job.needs, response=name))

    def _fit_alone(self, columns: BatchColumns, group: int) -> None:
        job, inputs, noise = self._job_of(group), self.groups.inputs(group, group + 1), self.job.plan.request.noise
        rows = None if self.groups.rows_each else self.groups.rows(group, group + 1)
        if rows is None:
            inputs.numbers[job.plan.request.response] = inputs.numbers.pop(EACH_RESPONSE)
        draw = job.draw(inputs, rows)
        matrix = noise.matrix[np.ix_(rows, rows)] if noise.kind == "covariance" and rows is not None else None
        solution, choice = job.estimation_of(draw, self.survey, matrix).run(columns.residuals is not None)
        fit = report(job, solution, choice, ["residuals"], notices.of_dropped(draw.dropped))
        columns.record_fit(group, fit, solution.residuals.largest.item(), solution.strength.item())


def _has_own_constant(solution: Solution) -> Mask:
    """The groups in which a `linear` input is constant, if the stack carries no constant. Alone, they would."""
    expansion, found = solution.projection.expansion, np.zeros(len(solution.theta), bool)
    for spec in expansion.specs if expansion.constant is None else ():
        for name in spec.inputs if spec.kind == "linear" else ():
            found |= expansion.survey.of(name)[:, LOWER] == expansion.survey.of(name)[:, UPPER]
    return found
