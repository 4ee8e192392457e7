"""Per-row results as a folder of Parquet files. Each partition writes its own, so that no rows travel."""

import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from basisfit.engine.expansion import Expansion
from basisfit.engine.inference import figures
from basisfit.engine.inference.influence import influence
from basisfit.engine.residuals import measure
from basisfit.engine.rows import Rows
from basisfit.engine.solution import Solution
from basisfit.engine.whitening import Whitener
from basisfit.errors import InvalidRequest
from basisfit.numerics.compiled import Floats
from basisfit.streaming.dataset import Partition
from basisfit.streaming.parts import Part, Place, Reader
from basisfit.tables import buffers
from basisfit_schemas.fit import FitRequest, FitResponse

PER_ROW = ("residuals", "fitted", "influence")
FILE_NAME = re.compile(r"rows-[0-9]{15}\.parquet")


def with_rows(request: FitRequest) -> FitRequest:
    """An output holds the per-row results that `include` names, or else residuals and fitted values."""
    if "include" in request.model_fields_set and any(extra in PER_ROW for extra in request.include):
        return request
    return request.model_copy(update={"include": [*request.include, "residuals", "fitted"]})


def move_rows(response: FitResponse, folder: Path) -> FitResponse:
    """Writes the per-row results of a fit in memory, and gives the response without them."""
    columns = {"residuals": response.residuals.values, "fitted": response.fitted, **dict(response.influence or {})}
    _write(folder, 0, [{name: values for name, values in columns.items() if values is not None}])
    residuals = response.residuals.model_copy(update={"values": None})
    return response.model_copy(update={"residuals": residuals, "fitted": None, "influence": None})


@dataclass(frozen=True)
class RowResults:
    """As much of a solution as the per-row results need."""

    include: Sequence[str]
    expansion: Expansion
    whitener: Whitener
    working: Floats
    root: Floats
    lengths: Floats
    sigma: float
    parameters: float

    @staticmethod
    def of(solution: Solution, include: Sequence[str]) -> "RowResults":
        rows, smoother, sigma = solution.reduction.rows, solution.smoother, figures.figures_of(solution).sigma
        root, parameters = smoother.posterior.working[0], smoother.effective.item()
        lengths = solution.projection.lengths[0]
        return RowResults(include, rows.expansion, rows.whitener, solution.working, root, lengths, sigma, parameters)

    def columns(self, part: Part) -> dict[str, Floats]:
        rows, columns = Rows(part.sample, self.expansion, self.whitener), {}
        if "residuals" in self.include or "fitted" in self.include:
            residuals = np.full(part.sample.inputs.size, np.nan)
            measure(rows, self.working, residuals)
            both = {
                "residuals": residuals,
                "fitted": part.sample.inputs.numbers[str(self.expansion.response)] - residuals,
            }
            columns = {name: values for name, values in both.items() if name in self.include}
        if "influence" in self.include:
            columns |= dict(influence(rows, self.root, self.working, self.lengths, self.sigma, self.parameters))
        return {name: values[part.lead :] for name, values in columns.items()}


def write_rows(reader: Reader, partition: Partition, place: Place, results: RowResults, folder: Path) -> None:
    if not folder.is_dir():
        raise InvalidRequest("A worker cannot see the output's folder. Give --output a place that all workers share.")
    _write(folder, place.first, map(results.columns, reader.parts(partition, place, results.whitener.behind)))


def _write(folder: Path, first: int, chunks: Iterable[dict[str, Floats]]) -> None:
    """The file is named by its first row, so names sort in order and a task that is run again replaces its own."""
    path, writer = folder / f"rows-{first:015}.parquet", None
    with ExitStack() as stack:
        for columns in chunks:
            arrays = {name: buffers.from_numpy(values, np.isnan(values)) for name, values in columns.items()}
            stop = first + len(next(iter(columns.values())))
            table, first = pa.table({"row": buffers.from_numpy(np.arange(first, stop)), **arrays}), stop
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema, use_dictionary=False))
            writer.write_table(table)
