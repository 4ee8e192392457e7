"""POST /v1/fit/batch: slabs of groups go through the engine as stacks, and any hard group is redone alone."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from itertools import compress

import numpy as np

from basisfit.budget import Budget
from basisfit.engine import threads
from basisfit.engine.bases import term_count
from basisfit.engine.inference.range_check import out_of_range
from basisfit.engine.solution import Solution
from basisfit.engine.survey import LOWER, UPPER, Survey
from basisfit.errors import InvalidNoise, InvalidRequest
from basisfit.numerics.compiled import Mask
from basisfit.operations import notices
from basisfit.operations.batch_columns import BatchColumns
from basisfit.operations.groups import Groups, Slab, by_column, by_response
from basisfit.operations.job import Job
from basisfit.operations.sampling import Draw, Screen
from basisfit.tables.table import Table
from basisfit_schemas.basis import Basis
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
    columns = BatchColumns(request, groups, batch.terms, table.rows)
    threads.spread(lambda slab: batch.fit_slab(columns, slab), batch.slabs)
    return columns.response(job.axis, [*table.warnings, *notices.of_dropped(groups.dropped)])


class _Batch:
    def __init__(self, job: Job, groups: Groups) -> None:
        """Settles the terms, and refuses what is wrong with the request rather than with a group."""
        self.job, self.groups, request = job, groups, job.plan.request
        fewest = term_count(request.basis, request.intercept, lambda _: 1)
        self.slabs = groups.slabs(max(fewest, 1))
        screen, draw = self._draw(self.slabs[0])
        self.drawn = {self.slabs[0]: (screen, draw)}  # a small batch has no other
        self.survey = None if all(map(_is_fixed, request.basis)) else self._survey_table(draw.survey)
        estimation = job.estimation(draw.sample, draw.survey, self.survey)
        self.terms = estimation.rows(request.basis).expansion.terms
        estimation.check_unpenalized(self.terms)
        if len(self.terms) > fewest:
            self.slabs = groups.slabs(len(self.terms))

    def _survey_table(self, of_first_slab: Survey) -> Survey:
        others = threads.spread(lambda slab: self._draw(slab)[1].survey.pooled(), self.slabs[1:])
        survey = reduce(Survey.merge, others, of_first_slab.pooled())
        if not survey.rows:
            self.job.draw(self.groups.inputs(0, 1), self.groups.rows(0, 1))  # no group has a row; this says why
        return survey

    def _draw(self, slab: Slab) -> tuple[Screen, Draw]:
        first, stop = slab
        starts = self.groups.starts[first : stop + 1] - self.groups.starts.item(first)
        screen = Screen(self.groups.inputs(first, stop), self.job.needs, starts, self.job.budget, is_stack=True)
        return screen, screen.draw(self.job.plan.request.missing == "drop")

    def fit_slab(self, columns: BatchColumns, slab: Slab) -> None:
        first, stop = slab
        left: Iterable[int] = range(first, stop)
        if stop - first > 1 and self._is_stackable():
            screen, draw = self.drawn.get(slab) or self._draw(slab)
            solution, _ = self.job.estimation_of(draw, self.survey).run(columns.residuals is not None)
            dropped = None if draw.dropped is None else screen.count_by_group(draw.dropped)
            is_done = columns.record(first, solution, None, _is_easy(solution), dropped, self._job_of)
            left = compress(left, (~is_done).tolist())
        for group in left:
            self.job.budget.check()
            try:
                self._fit_alone(columns, group)
            except InvalidRequest as error:
                columns.record_failure(group, error)

    def _is_stackable(self) -> bool:
        """Searches, the bootstrap and estimates of ρ work on one group at a time."""
        plan, request = self.job.plan, self.job.plan.request
        searches = plan.chooses_strength or (request.regularizer is not None and request.regularizer.kind == "l0")
        simulates = request.covariance_method.kind == "bootstrap"
        return not (searches or simulates or plan.estimates_rho or request.noise.kind == "covariance")

    def _job_of(self, group: int) -> Job:
        """With the response under its own name."""
        if not self.groups.rows_each:
            return self.job
        name, plan = self.groups.names[group], self.job.plan
        plan = plan._replace(request=plan.request.model_copy(update={"response": name}))
        return replace(self.job, plan=plan, needs=replace(self.job.needs, response=name))

    def _fit_alone(self, columns: BatchColumns, group: int) -> None:
        job, inputs, noise = self._job_of(group), self.groups.inputs(group, group + 1), self.job.plan.request.noise
        rows = None if self.groups.rows_each else self.groups.rows(group, group + 1)
        if rows is None:
            inputs.numbers[job.plan.request.response] = inputs.numbers.pop(EACH_RESPONSE)
        draw = job.draw(inputs, rows)
        matrix = noise.matrix[np.ix_(rows, rows)] if noise.kind == "covariance" and rows is not None else None
        solution, choice = job.estimation_of(draw, self.survey, matrix).run(columns.residuals is not None)
        dropped = None if draw.dropped is None else draw.dropped.sum(keepdims=True)
        if not columns.record(group, solution, choice, np.ones(1, bool), dropped, self._job_of)[0]:
            raise out_of_range()


def _is_fixed(spec: Basis) -> bool:
    """Whether the data decide nothing about its terms."""
    return spec.kind in ("linear", "fourier", "fir") or (spec.kind == "polynomial" and spec.family == "power")


def _is_easy(solution: Solution) -> Mask:
    """The groups that a stack fits as they would be fitted alone."""
    projection, expansion = solution.projection, solution.projection.expansion
    is_easy = ~projection.is_doubtful & (projection.rows >= projection.rank)
    # Alone, a group in which a `linear` input is constant would carry a constant, though the stack has none.
    for spec in expansion.specs if expansion.constant is None else ():
        for name in spec.inputs if spec.kind == "linear" else ():
            is_easy &= expansion.survey.of(name)[:, LOWER] != expansion.survey.of(name)[:, UPPER]
    return is_easy
