"""POST /v1/fit"""

from basisfit.budget import Budget
from basisfit.errors import InvalidRequest
from basisfit.operations import notices
from basisfit.operations.job import Job
from basisfit.operations.report import report
from basisfit.tables.table import Table
from basisfit_schemas.fit import FitRequest, FitResponse

PER_ROW = frozenset({"residuals", "fitted"})


def fit(request: FitRequest, table: Table, budget: Budget) -> FitResponse:
    job = prepare(request, table.rows, budget)
    inputs = job.read(table)
    job.needs.check_response(table, [request.response])
    draw = job.draw(inputs)
    solution, choice = job.estimation_of(draw).run(not PER_ROW.isdisjoint(request.include), job.values)
    return report(job, solution, choice, request.include, [*table.warnings, *notices.of_dropped(draw.dropped)])


def prepare(request: FitRequest, rows: int, budget: Budget) -> Job:
    if request.regularizer is None and "path" in request.include:
        raise InvalidRequest("`path` follows the strength of a `regularizer`. Add one, or leave it out.", "#/include")
    return Job.of(request, rows, budget)
