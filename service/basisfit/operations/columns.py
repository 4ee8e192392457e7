"""Says what a table holds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basisfit.budget import Budget
from basisfit.errors import InvalidRequest
from basisfit.tables.column import Column
from basisfit.tables.labels import iso_strings
from basisfit.tables.table import Table
from basisfit_schemas.columns import ColumnsRequest, ColumnsResponse, ColumnSummary

FIRST_ROWS = 10


def columns(request: ColumnsRequest, table: Table, budget: Budget) -> ColumnsResponse:
    if not table.names:
        raise InvalidRequest("There is no table to describe. Upload a file, or send `data`.")
    count = min(table.rows, FIRST_ROWS if request.sample is None else request.sample)
    budget.limits.check("max_rows", count * len(table.names), "values in its sample")
    rows = np.arange(count) if request.sample is None else np.linspace(0, table.rows - 1, count).round().astype(int)
    summaries, data = [], {}
    for index, name in enumerate(table.names):
        budget.check()
        column = table.column_at(index)
        missing, values = _sample(column, rows)
        data[name] = [None if absent else value for value, absent in zip(values, missing[rows].tolist())]
        summaries.append(ColumnSummary(name=name, position=index + 1, type=column.kind, missing=int(missing.sum())))
    return ColumnsResponse(rows=table.rows, columns=summaries, data=data, file=table.options, warnings=table.warnings)


def _sample(column: Column, rows: NDArray[Any]) -> tuple[NDArray[np.bool_], list[Any]]:
    """Which of all rows are missing, and the values in the given ones."""
    if column.kind == "number":
        return np.isnan(column.numbers()), column.numbers()[rows].tolist()
    if column.kind == "time":
        return np.isnat(column.times()), iso_strings(column.times()[rows])
    codes, labels = column.labels()
    return codes < 0, [labels[code] for code in codes[rows].tolist()]
