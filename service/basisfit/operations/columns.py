"""Says what a table holds."""

import math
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
LONGEST_TEXT = 1000


def columns(request: ColumnsRequest, table: Table, budget: Budget) -> ColumnsResponse:
    if not table.names:
        raise InvalidRequest("There is no table to describe. Upload a file, or send `data`.")
    count = min(table.rows, FIRST_ROWS if request.sample is None else request.sample)
    budget.limits.check("max_rows", count * len(table.names), "values in its sample")
    rows = np.arange(count) if request.sample is None else np.linspace(0, table.rows - 1, count).round().astype(int)
    summaries, data = [], {}
    for index, name in enumerate(table.names):
        budget.check()
        try:
            column = table.column_at(index)
            kind, problem, (missing, values) = column.kind, column.problem, _sample(column, rows)
        except InvalidRequest as error:  # one column that cannot be read must not hide the others
            kind, problem, missing, values = "text", error.detail, np.ones(table.rows, np.bool_), [None] * count
        data[name] = [None if absent else value for value, absent in zip(values, missing[rows].tolist())]
        summaries.append(
            ColumnSummary(
                name=name,
                position=index + 1,
                type=kind,
                missing=int(missing.sum()),
                header=table.header(index),
                problem=problem,
            )
        )
    return ColumnsResponse(rows=table.rows, columns=summaries, data=data, file=table.options(), warnings=table.warnings)


def _sample(column: Column, rows: NDArray[Any]) -> tuple[NDArray[np.bool_], list[Any]]:
    """Which of all rows are missing, and the values in the given ones."""
    if column.kind == "number":
        numbers = column.numbers()[rows].tolist()
        return np.isnan(column.numbers()), [number if math.isfinite(number) else None for number in numbers]
    if column.kind == "time":
        return np.isnat(column.times()), iso_strings(column.times()[rows])
    codes, labels = column.labels()
    return codes < 0, [labels[code][:LONGEST_TEXT] if code >= 0 else None for code in codes[rows].tolist()]
