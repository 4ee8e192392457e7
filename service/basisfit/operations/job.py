"""A fit request, prepared once and then run on any rows: a whole table, one group, or a simulated repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.bases import term_count
from basisfit.engine.estimation import Estimation
from basisfit.engine.plan import Plan, make_plan
from basisfit.engine.sample import Inputs, Source
from basisfit.engine.selection import candidates
from basisfit.engine.survey import Survey
from basisfit.engine.whitening import Dense, Whitener, row_wise_whitener
from basisfit.numerics.compiled import Floats, Integers
from basisfit.operations.inputs import Needs
from basisfit.operations.sampling import Draw, Screen, check_has_rows
from basisfit.tables.table import Table
from basisfit_schemas.basis import Basis
from basisfit_schemas.dataset import TimeAxis
from basisfit_schemas.fit import EstimateRequest


@dataclass
class Job:
    plan: Plan
    needs: Needs
    whitener: Whitener
    budget: Budget
    values: Sequence[float] | None = None  # the candidates of a basis field, unless the survey must decide them
    times: Sequence[str] = ()  # the inputs that hold times
    axis: TimeAxis | None = None

    @staticmethod
    def of(request: EstimateRequest, rows: int, budget: Budget) -> "Job":
        """`rows` is the number sent."""
        plan, whitener, specs, values = make_plan(request), row_wise_whitener(request.noise), request.basis, None
        if (select := request.select) is None or not plan.chooses_basis:
            budget.limits.check("max_terms", term_count(specs, request.intercept, lambda _: 1), "terms")
            if select and select.values:
                candidates.check_values(select.values, select.over, None, "select")
        else:
            tuned, values = candidates.tuned_basis(specs, select.over, select.basis, "select"), select.values
            if values is None and select.over != "width":
                values = candidates.default_counts(tuned, select.over, rows)
            candidates.check_values(values or [], select.over, tuned.kind, "select")
            if tuned.kind == "fir" and values:
                specs = _with_every_lag(specs, select.over, select.basis, values, rows)
        if request.noise.kind == "covariance":
            budget.limits.check("max_noise_matrix_rows", len(request.noise.matrix), "rows in the noise matrix")
        needs = Needs.of(specs, request.response, whitener)
        if select and select.fold_column:
            needs.categories[select.fold_column] = None
        return Job(plan, needs, whitener, budget, values)

    def read(self, table: Table) -> Inputs:
        """Also settles the time axis."""
        if not table.rows:
            check_has_rows(0, 0, 0, self.needs)
        self.settle_times(table)
        return self.needs.read(table, self.axis, self.times)

    def settle_times(self, table: Table) -> None:
        self.times = self.needs.time_inputs(table)
        self.axis = self.needs.time_axis(self.plan.request.time, table, self.times)

    def draw(self, inputs: Inputs, row_numbers: Integers | None = None) -> Draw:
        """Of a single group."""
        screen = Screen(inputs, self.needs, np.array([0, inputs.size]), self.budget, row_numbers)
        draw = screen.draw(self.plan.request.missing == "drop")
        check_has_rows(inputs.size, draw.survey.rows, draw.dropped is not None, self.needs)
        return draw

    def estimation(self, source: Source, survey: Survey, table_survey: Survey | None = None) -> Estimation:
        """For any noise but a stated matrix."""
        needs = self.needs
        facts = (needs.response is not None, bool(self.times), needs.history, table_survey)
        return Estimation(self.plan, source, survey, self.whitener, self.budget, *facts)

    def estimation_of(self, draw: Draw, table_survey: Survey | None = None, matrix: Floats | None = None) -> Estimation:
        """`matrix` is the group's own part of a stated noise matrix."""
        estimation, noise = self.estimation(draw.sample, draw.survey, table_survey), self.plan.request.noise
        if noise.kind == "covariance":
            is_penalized = self.plan.request.regularizer is not None
            estimation.whitener = Dense(noise.matrix if matrix is None else matrix, draw.sample, is_penalized)
        return estimation


def _with_every_lag(specs: Sequence[Basis], over: str, index: int, values: Sequence[float], rows: int) -> list[Basis]:
    """All candidates are scored on the same rows. One that would leave too few for itself takes none from the rest."""
    filters = [candidates.with_value(specs, over, index, value)[index] for value in sorted(set(values))]
    feasible = [spec for spec in filters if rows - Needs.of([spec]).history >= term_count([spec], False, len)]
    feasible = feasible or filters[:1]
    return [*specs[:index], *(feasible[-1:] if over == "taps" else feasible), *specs[index + 1 :]]
