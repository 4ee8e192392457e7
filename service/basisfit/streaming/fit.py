"""A fit to a dataset: the steps of `operations.fit`, each over all partitions."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from basisfit.budget import LOCAL_LIMITS, Budget
from basisfit.engine.selection.candidates import with_value
from basisfit.errors import InvalidRequest
from basisfit.operations import notices
from basisfit.operations.fit import prepare
from basisfit.operations.inputs import Needs
from basisfit.operations.job import Job
from basisfit.operations.report import report
from basisfit.operations.sampling import check_has_rows
from basisfit.streaming.columns import Columns, Scan, scan
from basisfit.streaming.dataset import Dataset, Runner, in_turn
from basisfit.streaming.output import PER_ROW, RowResults, with_rows, write_rows
from basisfit.streaming.parts import Reader
from basisfit.streaming.stream import Stream
from basisfit.tables.table import Table
from basisfit_schemas.fit import FitRequest, FitResponse

LIMITS = replace(LOCAL_LIMITS, max_rows=np.inf)


def fit_dataset(
    request: FitRequest, dataset: Dataset, run: Runner = in_turn, output: Path | None = None
) -> FitResponse:
    """Per-row results are written to the folder `output`."""
    check_request(request, output is not None)
    with np.errstate(all="ignore"):  # as in `Operation.run`
        job, stream = _open(request, dataset, run)
        census = stream.census(job.whitener.behind + _stated_lags(request))
        check_has_rows(stream.rows, census.survey.rows if census.survey else 0, census.dropped, job.needs)
        assert census.survey is not None
        solution, choice = job.estimation(stream, census.survey).run(False, job.values)
        include = [extra for extra in request.include if extra not in PER_ROW]
        response = report(job, solution, choice, include, [*dataset.warnings, *notices.of_dropped(census.dropped)])
        if output:
            stream.each(write_rows, RowResults.of(solution, with_rows(request).include), output)
    dataset.check_unchanged()
    return response


def check_request(request: FitRequest, has_output: bool) -> None:
    """Refuses what needs all rows at once."""
    if request.noise.kind == "covariance":
        raise InvalidRequest(
            "A `covariance` noise ties every row to every other, so it cannot be streamed. Use `per_point` or `ar1`, "
            "or fit the table in memory.",
            "#/noise",
        )
    if request.file:
        raise InvalidRequest(
            "`file` tells how to read text or a workbook, and this is neither. Leave it out.", "#/file"
        )
    per_row = [extra for extra in request.include if extra in PER_ROW]
    if per_row and "include" in request.model_fields_set and not has_output:
        raise InvalidRequest(
            f"`include` asks for `{per_row[0]}`, and a streamed fit returns nothing for each row. Leave it out, or "
            "have `basisfit fit FOLDER --output OUT` write it to Parquet.",
            "#/include",
        )


def _open(request: FitRequest, dataset: Dataset, run: Runner) -> tuple[Job, Stream]:
    # The number of rows decides which candidates a selection tries, but not which columns are read.
    needs, grid = prepare(request, 2**40, Budget()).needs, request.grid
    used = [request.response, *needs.numbers, *needs.series, *needs.categories]
    used = list(dict.fromkeys([*used, needs.weights.column] if needs.weights else used))
    names = {name: dataset.find(name) for name in used if not (grid and name == grid.name)}
    partitions = dataset.partitions(list(names.values()))
    summary = _scan(dataset, needs, names, partitions, run)
    rows = sum(summary.lengths)
    if not rows:
        raise InvalidRequest("The table has no rows. Check the files, or the filters of the DataFrame.", "#/data")
    Table(dataset.names, rows, lambda index: summary.witness(""), grid, LIMITS)  # checks the grid
    job = prepare(request, rows, Budget())
    kinds = {name: summary.kind(name) for name in used}

    witnesses = {names.get(name, name): summary.witness(name) for name in used}
    outline = Table(used, 1, lambda index: witnesses[names.get(used[index], used[index])], None, LIMITS)
    job.needs.check_response(outline, [request.response])
    job.settle_times(outline)
    numeric = frozenset(name for name in used if kinds[name] == "number")
    columns = Columns(job.needs, names, grid, rows, job.axis, job.times, numeric, summary.resolutions)
    reader = Reader(columns, request.missing == "drop", _reach(job))
    return job, Stream(reader, partitions, summary.lengths, run, job.budget)


def _scan(dataset: Dataset, needs: Needs, names: dict[str, str], partitions: list[Any], run: Runner) -> Scan:
    """Reads only the columns of which the dataset cannot tell enough, and most often none."""
    kinds, lengths = {name: dataset.kind(stored) for name, stored in names.items()}, dataset.lengths()
    inputs = needs.numbers | needs.series
    unknown = {
        name: stored
        for name, stored in names.items()
        if kinds[name] in (None, "time") or (kinds[name] == "text" and name in inputs)
    }
    summary = Scan(lengths or [])
    if partitions and (unknown or lengths is None):
        summary = run([partial(scan, needs, unknown)] * len(partitions), partitions)
    summary.kinds |= {name: {kind: ""} for name, kind in kinds.items() if kind and name not in unknown}
    return summary


def _stated_lags(request: FitRequest) -> int:
    """Choosing the lags looks one row back."""
    method = request.covariance_method
    return (1 if method.lags is None else method.lags) if method.kind == "hac" else 0


def _reach(job: Job) -> int:
    """The longest lag of the model, or of any candidate."""
    select, specs = job.plan.select, list(job.plan.request.basis)
    if select and select.over in ("taps", "delay") and job.values:
        specs = with_value(specs, select.over, select.basis, max(job.values))
    return max((last for _, _, last in Needs.of(specs).windows), default=0)
