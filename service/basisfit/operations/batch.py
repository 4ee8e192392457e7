"""POST /v1/fit/batch: slabs of groups go through the engine as stacks, and any hard group is redone alone."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np

from basisfit.budget import Budget
from basisfit.engine import threads
from basisfit.engine.bases import term_count
from basisfit.engine.inference.range_check import out_of_range
from basisfit.engine.solution import Solution
from basisfit.engine.survey import LOWER, UPPER, Survey
from basisfit.errors import InvalidNoise, InvalidRequest
from basisfit.numerics.compiled import Integers, Mask
from basisfit.operations import notices
from basisfit.operations.batch_columns import BatchColumns
from basisfit.operations.groups import Groups, Slab, by_column, by_response
from basisfit.operations.job import Job
from basisfit.operations.sampling import Draw, Screen
from basisfit.operations.shared_rows import draw_shared, pays_to_share, shared_slabs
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
    threads.spread(lambda slab: batch.fit(columns, slab), batch.slabs)
    return columns.response(job.axis, [*table.warnings, *notices.of_dropped(groups.dropped)])


class _Batch:
    def __init__(self, job: Job, groups: Groups) -> None:
        """Settles the terms, and refuses what is wrong with the request rather than with a group."""
        self.job, self.groups, request = job, groups, job.plan.request
        fewest, count = max(term_count(request.basis, request.intercept, lambda _: 1), 1), len(groups.names)
        self.slabs = groups.slabs(fewest, (0, count))
        first = (0, 1) if groups.shared else self.slabs[0]
        screen, draw = self._draw(first)
        self.drawn = {first: (screen, draw)}  # a small batch has no other
        self.survey = None if all(map(_is_fixed, request.basis)) else self._survey_table(draw, fewest)
        estimation = job.estimation(draw.sample, draw.survey, self.survey)
        expansion = estimation.rows(request.basis).expansion
        self.terms = expansion.terms
        estimation.check_unpenalized(self.terms)
        self.is_shared = bool(groups.shared and self._is_direct() and pays_to_share(job, expansion, draw.sample.count))
        if groups.shared and self.is_shared:
            self.slabs = shared_slabs(count, groups.shared.size, len(self.terms))
        elif len(self.terms) > fewest:
            self.slabs = groups.slabs(len(self.terms), (0, count))

    def _survey_table(self, first: Draw, terms: int) -> Survey:
        groups, survey = self.groups, first.survey.pooled()
        if groups.shared and survey.rows and first.dropped is None:  # no other response can have more rows
            return survey
        slabs = groups.slabs(terms, (len(first.survey.extents), len(groups.names)))
        survey = reduce(Survey.merge, threads.spread(lambda slab: self._draw(slab)[1].survey.pooled(), slabs), survey)
        if not survey.rows:
            self.job.draw(groups.inputs(0, 1), groups.rows(0, 1))  # no group has a row; this says why
        return survey

    def _draw(self, slab: Slab) -> tuple[Screen, Draw]:
        first, stop = slab
        starts = self.groups.starts[first : stop + 1] - self.groups.starts.item(first)
        screen = Screen(self.groups.inputs(first, stop), self.job.needs, starts, self.job.budget, is_stack=True)
        return screen, screen.draw(self.job.plan.request.missing == "drop")

    def fit(self, columns: BatchColumns, slab: Slab) -> None:
        if not self.is_shared:
            self._fit_apart(columns, slab)
        elif (left := self._fit_shared(columns, *slab)) is not None:
            self._fit_each(columns, left)
        else:
            for part in self.groups.slabs(len(self.terms), slab):
                self._fit_apart(columns, part)

    def _fit_shared(self, columns: BatchColumns, first: int, stop: int) -> list[int] | None:
        """None if these responses cannot share their rows after all."""
        inputs, responses = self.groups.shared, self.groups.responses[first:stop]
        if inputs and len(responses) > 1 and (draw := draw_shared(self.job, inputs, responses)):
            with suppress(InvalidNoise):  # each response is to be told of a bad noise matrix
                return self._fit_stack(columns, first, draw, None)
        return None

    def _fit_apart(self, columns: BatchColumns, slab: Slab) -> None:
        """Each group has rows of its own."""
        first, stop = slab
        left: Iterable[int] = range(first, stop)
        if stop - first > 1 and self._is_direct() and self.job.plan.request.noise.kind != "covariance":
            screen, draw = self.drawn.get(slab) or self._draw(slab)
            dropped = None if draw.dropped is None else screen.count_by_group(draw.dropped)
            left = self._fit_stack(columns, first, draw, dropped)
        self._fit_each(columns, left)

    def _fit_stack(self, columns: BatchColumns, first: int, draw: Draw, dropped: Integers | None) -> list[int]:
        """Returns the groups that must be redone alone."""
        solution, _ = self.job.estimation_of(draw, self.survey).run(columns.residuals is not None)
        is_done = columns.record(first, solution, None, _is_easy(solution), dropped, self._job_of)
        return [first + index for index in (~is_done).nonzero()[0].tolist()]

    def _fit_each(self, columns: BatchColumns, groups: Iterable[int]) -> None:
        for group in groups:
            self.job.budget.check()
            try:
                self._fit_alone(columns, group)
            except InvalidRequest as error:
                columns.record_failure(group, error)

    def _is_direct(self) -> bool:
        """Searches, the bootstrap and estimates of ρ work on one group at a time."""
        plan, request = self.job.plan, self.job.plan.request
        searches = plan.chooses_strength or (request.regularizer is not None and request.regularizer.kind == "l0")
        return not (searches or request.covariance_method.kind == "bootstrap" or plan.estimates_rho)

    def _job_of(self, group: int) -> Job:
        """With the response under its own name."""
        if not self.groups.shared:
            return self.job
        name, plan = self.groups.names[group], self.job.plan
        plan = plan._replace(request=plan.request.model_copy(update={"response": name}))
        return replace(self.job, plan=plan, needs=replace(self.job.needs, response=name))

    def _fit_alone(self, columns: BatchColumns, group: int) -> None:
        job, inputs, noise = self._job_of(group), self.groups.inputs(group, group + 1), self.job.plan.request.noise
        rows = None if self.groups.shared else self.groups.rows(group, group + 1)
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
