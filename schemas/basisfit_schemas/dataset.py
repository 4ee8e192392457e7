"""Where the numbers come from: columns, grids, times and uploaded files."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, WithJsonSchema, model_validator

from basisfit_schemas.base import Count, Name, PositiveCount, Real, Result, Schema

# A column is checked when it is first used, so that unused ones cost nothing and arrays are never copied.
Dataset = Annotated[
    Any,
    WithJsonSchema(
        {
            "type": "object",
            "additionalProperties": {
                "type": "array",
                "items": {"description": "A number, a string (a category or an ISO 8601 time), or null if missing."},
            },
        }
    ),
]


class Range(Schema):
    """A closed interval."""

    lower: Real
    """The lower end."""
    upper: Real
    """The upper end."""

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if not self.lower < self.upper:
            raise ValueError("`lower` must be less than `upper`")
        return self


class Grid(Schema):
    """An evenly spaced column."""

    name: Name = "x"
    """The name of the column."""
    start: Real
    """The first value."""
    step: Real | None = None
    """The spacing. Give this or `stop`."""
    stop: Real | None = None
    """The last value, which is included. Give this or `step`."""
    count: PositiveCount | None = None
    """The number of values. Defaults to the length of `data`."""

    @model_validator(mode="after")
    def _has_one_spacing(self) -> Self:
        if self._count_given("step", "stop") != 1:
            raise ValueError("give exactly one of `step` and `stop`")
        return self


class TimeAxis(Schema):
    """How a column of times becomes numbers."""

    origin: Name | None = None
    """The ISO 8601 time that counts as 0; UTC if it has no offset. Defaults to the earliest time sent."""
    unit: Literal["s", "min", "h", "d", "year"] | None = None
    """The unit; a year is 365.25 days. Defaults to seconds, but a `fourier` basis needs it stated."""


class FileOptions(Schema):
    """Settles what an uploaded file leaves ambiguous."""

    encoding: Name | None = None
    """The text encoding, such as `utf_8` or `cp1250`."""
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """The character between cells. A space stands for any run of spaces."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    header_row: Count | None = None
    """The line that names the columns, counted from 1; 0 if there is none."""
    sheet: Name | None = None
    """The name of the worksheet."""
    time_format: Name | None = None
    """The spelling of times, as for strptime: `%d/%m/%Y %H:%M`."""


class Points(Schema):
    """A table, given as columns, as a grid, or as both."""

    data: Dataset = None
    """The columns by name, all of one length."""
    grid: Grid | None = None
    """Adds an evenly spaced column."""


class TableRequest(Points):
    """A request whose table may also be an uploaded file."""

    file: FileOptions | None = None
    """How to read the uploaded file, where it is ambiguous."""


class Notice(Result):
    """A reason to doubt or take care with an answer."""

    code: str
    """What kind of warning this is, such as `ill_conditioned`."""
    detail: str
    """What was found, and what to do about it."""
