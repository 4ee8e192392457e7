"""What a table holds."""

from typing import Annotated, Literal

from pydantic import Field

from basisfit_schemas.base import Result
from basisfit_schemas.dataset import Dataset, FileOptions, Notice, TableRequest


class ColumnsRequest(TableRequest):
    """Asks what an uploaded file holds."""

    sample: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """How many rows to send back, spread evenly from the first to the last. Without it, the first 10 are sent."""


class ColumnSummary(Result):
    """One column of a table."""

    name: str
    """Its header, or `column1`, `column2`... if it has none or shares it with another column."""
    position: int
    """Its place in the table, counted from 1."""
    type: Literal["number", "time", "text"]
    """What it can be used as."""
    missing: int
    """The number of rows that have no value."""
    header: str | None = None
    """The header as written, if that is not its name."""
    problem: str | None = None
    """Why it cannot be read as the numbers or times that it seems to hold, and what settles that."""


class ColumnsResponse(Result):
    """The columns of a table, and some of its rows."""

    rows: int
    """The number of rows in the whole table."""
    columns: list[ColumnSummary]
    """The columns, in order."""
    data: Dataset
    """The first rows or the sample, by column name. Times are ISO 8601 strings in UTC."""
    file: FileOptions | None
    """The options as they were settled. Sending them back reads the file in the same way."""
    warnings: list[Notice]
    """Lines of the file that were left out."""
