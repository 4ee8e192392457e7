"""Reads strings as times.

A pattern is matched once against each shape, and says where the digits of each field lie in all rows of that shape.
"""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa

from basisfit.numerics.compiled import Integers, inlined_kernel
from basisfit.tables import buffers
from basisfit.tables.characters import Bytes, at, read_only
from basisfit.tables.column import Times
from basisfit.tables.shapes import group, shape

ZONE = r"(?:z|utc|gmt|(?:utc|gmt)?(?P<sign>[+-])(?P<zone_hour>00)(?::?(?P<zone_minute>00))?)"
ISO_8601 = (
    r"(?P<year>0000)-(?P<month>00)(?:-(?P<day>00)(?:[t ](?P<hour>00)"
    rf"(?::?(?P<minute>00)(?::?(?P<second>00)(?:[.,](?P<fraction>0{{1,18}}))?)?)? ?{ZONE}?)?)?"
)
MONTHS = {
    name.encode(): number
    for number, names in enumerate(
        [
            "jan january januar jän janv janvier ene enero",
            "feb february februar févr fév février febrero",
            "mar march mär mrz märz mars marzo",
            "apr april avr avril abr abril",
            "may mai mayo",
            "jun june juni juin junio",
            "jul july juli juil juillet julio",
            "aug august août ago agosto",
            "sep sept september septembre septiembre",
            "oct october okt oktober octobre octubre",
            "nov november novembre noviembre",
            "dec december dez dezember déc décembre dic diciembre",
        ],
        1,
    )
    for name in names.split()
}
_MOST_SHAPES = 10_000
_LONGEST = 400
# The rows of a layout. Each field has a start, a number of digits, and the value that it has without any.
_FIELDS = (
    "year",
    "month",
    "quarter",
    "day",
    "day_of_year",
    "hour",
    "minute",
    "second",
    "fraction",
    "zone_hour",
    "zone_minute",
)
_YEAR, _MONTH, _QUARTER, _DAY, _DAY_OF_YEAR, _HOUR, _MINUTE, _SECOND, _FRACTION, _ZONE_HOUR, _ZONE_MINUTE = range(11)
_HALF, _SIGN = 11, 12  # these have only a value
_DEFAULTS = {"year": 1970, "quarter": 1, "day": 1}
_NEW_YEARS = (np.arange(10_001) - 1970).astype("M8[Y]").astype("M8[D]").astype(np.int32)
_DAYS_BEFORE = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_TENS = 10 ** np.arange(10)


class BadCell(Exception):
    """The value at index `row` does not fit the reading that was tried."""

    def __init__(self, row: int) -> None:
        self.row = row


def match_shape(text: bytes, pattern: str) -> re.Match[bytes] | None:
    return re.fullmatch(pattern.encode(), shape(text))


def read_times(strings: pa.Array, *patterns: str) -> Times:
    """Each shape is read by the first of `patterns` that matches it. Raises BadCell."""
    if (missing := buffers.nulls(strings)) is None:
        return read_characters(*buffers.to_bytes(strings), *patterns)
    try:
        known = read_characters(*buffers.to_bytes(strings.drop_null()), *patterns)
    except BadCell as fault:
        raise BadCell(int(np.flatnonzero(~missing)[fault.row])) from None
    times = np.full(len(strings), "NaT", known.dtype)
    times[~missing] = known
    return times


def read_characters(data: Bytes, offsets: Integers, *patterns: str) -> Times:
    """The same for the strings data[offsets[i]:offsets[i + 1]]."""
    codes, firsts = group(data, offsets)
    layouts, has_fraction = np.empty((min(len(firsts), _MOST_SHAPES), _SIGN + 1, 3), np.int64), False
    for code, row in enumerate(firsts[: _MOST_SHAPES + 1].tolist()):
        text = shape(data[offsets[row] : offsets[row + 1]].tobytes())
        if code == _MOST_SHAPES or len(text) > _LONGEST or (layout := _layout(text, patterns)) is None:
            raise BadCell(row)
        layouts[code], has_fraction = layout, has_fraction or layout[_FRACTION, 1] > 0
    seconds, nanoseconds = np.empty(len(codes), np.int64), np.empty(len(codes) if has_fraction else 0, np.int64)
    if (row := _read(read_only(data), offsets, codes, layouts, seconds, nanoseconds)) < len(codes):
        raise BadCell(row)
    if not has_fraction:
        return seconds.view("M8[s]")
    if not (nanoseconds % 1000).any():
        return (seconds * 10**6 + nanoseconds // 1000).view("M8[us]")
    if (is_beyond := abs(seconds) >= 2**63 // 10**9).any():
        raise BadCell(int(is_beyond.argmax()))
    return (seconds * 10**9 + nanoseconds).view("M8[ns]")


@lru_cache(256)
def _layout(text: bytes, patterns: tuple[str, ...]) -> Integers | None:
    if not (match := next(filter(None, (match_shape(text, pattern) for pattern in patterns)), None)):
        return None
    found = match.groupdict()
    defaults = _DEFAULTS | {"month": MONTHS.get(name, 0) if (name := found.get("month_name")) else 1}
    fields = [
        (match.start(field), min(len(found[field]), 9), 0) if found.get(field) else (0, 0, defaults.get(field, 0))
        for field in _FIELDS
    ]
    half = -1 if not found.get("half") else 12 if found["half"].startswith(b"p") else 0
    return np.array([*fields, (0, 0, half), (0, 0, -1 if found.get("sign") == b"-" else 1)])


@inlined_kernel
def _read(
    data: Bytes, offsets: Integers, codes: Integers, layouts: Integers, seconds: Integers, nanoseconds: Integers
) -> int:
    """Fills in the whole seconds since 1970, and the rest if there is room. Stops at a time that does not exist."""
    for row in range(len(codes)):
        text, layout = data[offsets[row] :], layouts[codes[row]]
        hour, minute, second = _field(text, layout, _HOUR), _field(text, layout, _MINUTE), _field(text, layout, _SECOND)
        if layout[_HALF, 2] >= 0:
            if hour > 12:
                return row
            hour = hour % 12 + layout[_HALF, 2]
        clock = 3600 * hour + 60 * minute + second
        zone_hour, zone_minute = _field(text, layout, _ZONE_HOUR), _field(text, layout, _ZONE_MINUTE)
        days, exists = _days(text, layout)
        # Loggers write 24:00 for the end of a day, a leap second is a 60th, and a duration has any number of hours.
        exists &= (clock <= 86_400 or not layout[_YEAR, 1]) and minute < 60 and second <= 60
        if not exists or zone_hour >= 24 or zone_minute >= 60:
            return row
        seconds[row] = 86_400 * days + clock - layout[_SIGN, 2] * (3600 * zone_hour + 60 * zone_minute)
        if len(nanoseconds):
            nanoseconds[row] = _field(text, layout, _FRACTION) * _TENS[9 - layout[_FRACTION, 1]]
    return len(codes)


@inlined_kernel
def _days(text: Bytes, layout: Integers) -> tuple[int, bool]:
    """Since 1970, and whether there is such a date."""
    year = _field(text, layout, _YEAR)
    if layout[_YEAR, 1] == 2:
        year += 2000 if year < 69 else 1900  # as strptime does
    month = _field(text, layout, _MONTH) + 3 * (_field(text, layout, _QUARTER) - 1)
    if not 1 <= month <= 12:
        return 0, False
    is_leap = _NEW_YEARS[year + 1] - _NEW_YEARS[year] == 366
    first = _DAYS_BEFORE[month - 1] + (is_leap and month > 2)
    if layout[_DAY_OF_YEAR, 1]:
        day, length = _field(text, layout, _DAY_OF_YEAR), 365 + is_leap
    else:
        day, length = _field(text, layout, _DAY), _DAYS_BEFORE[month] + (is_leap and month > 1) - first
    return _NEW_YEARS[year] + first + day - 1, 1 <= day <= length


@inlined_kernel
def _field(text: Bytes, layout: Integers, field: int) -> int:
    start, digits, number = layout[field, 0], layout[field, 1], layout[field, 2]
    if digits == 2:  # as most have
        return 10 * (at(text, start) & 15) + (at(text, start + 1) & 15)
    for position in range(start, start + digits):
        number = 10 * number + (at(text, position) & 15)
    return number
