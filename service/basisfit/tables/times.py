"""Reads strings as times.

A column has few *shapes*, such as `0000-00-00t00:00`: what is left when each digit is made a 0 and each letter small.
A pattern is matched once against each shape, and says where the digits of each field lie in all rows of that shape.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basisfit.tables import buffers
from basisfit.tables.column import Times
from basisfit.tables.shapes import shape

ZONE = r"(?:z|utc|gmt|(?:utc|gmt)?(?P<sign>[+-])(?P<zone_hour>00)(?::?(?P<zone_minute>00))?)"
ISO_8601 = re.compile(
    r"(?P<year>0000)-(?P<month>00)(?:-(?P<day>00)(?:[t ](?P<hour>00)"
    rf"(?::?(?P<minute>00)(?::?(?P<second>00)(?:[.,](?P<fraction>0{{1,18}}))?)?)? ?{ZONE}?)?)?".encode()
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
_BLOCK_ROWS = 32_768
_Integers = NDArray[np.int64]


class BadCell(Exception):
    """The value at index `row` does not fit the reading that was tried."""

    def __init__(self, row: int) -> None:
        self.row = row


def read_iso_times(strings: pa.Array) -> Times:
    """Arrow is faster, where all have whole seconds and either all or none have an offset. Raises BadCell."""
    if not strings.null_count:
        for zone in (None, "UTC"):
            with contextlib.suppress(pa.ArrowInvalid):
                # In slices, because Arrow spells out an error for every string that does not fit.
                parts = [strings[:1], *(strings.slice(at, _BLOCK_ROWS) for at in range(1, len(strings), _BLOCK_ROWS))]
                return np.concatenate([buffers.to_numpy(part.cast(pa.timestamp("s", zone)), "M8[s]") for part in parts])
    return read_times(strings, ISO_8601)


def read_times(strings: pa.Array, *patterns: re.Pattern[bytes]) -> Times:
    """Each shape is read by the first of `patterns` that matches it. Raises BadCell."""
    seconds, nanoseconds = np.zeros(len(strings), np.int64), np.zeros(len(strings), np.int64)
    valid, digits = np.ones(len(strings), np.bool_), 0
    for rows, match, characters in _by_shape(strings, patterns):
        fields = _Fields(match, characters)
        seconds[rows], valid[rows] = _seconds(fields)
        if fraction := len(fields.text("fraction")[:9]):
            nanoseconds[rows], digits = fields.number("fraction") * 10 ** (9 - fraction), max(digits, fraction)
    if digits > 6 and (nanoseconds % 1000).any():
        valid &= abs(seconds) < 2**63 // 10**9
        times = (seconds * 10**9 + nanoseconds).view("M8[ns]")
    else:
        times = (seconds * 10**6 + nanoseconds // 1000).view("M8[us]") if digits else seconds.view("M8[s]")
    if not valid.all():
        raise BadCell(int(valid.argmin()))
    if (missing := buffers.nulls(strings)) is not None:
        times[missing] = np.datetime64("NaT")
    return times


def _by_shape(
    strings: pa.Array, patterns: tuple[re.Pattern[bytes], ...]
) -> Iterator[tuple[Any, re.Match[bytes], NDArray[np.uint8]]]:
    """Yields row indices, the match of their common shape, and their characters as a matrix."""
    matches: dict[bytes, re.Match[bytes]] = {}
    for start in range(0, len(strings), _BLOCK_ROWS):
        block = strings.slice(start, _BLOCK_ROWS)
        data, offsets = buffers.to_bytes(block)
        codes, shapes = buffers.encode(buffers.from_bytes(shape(data.tobytes()), offsets, buffers.nulls(block)))
        for code, text in enumerate(shapes.cast(pa.large_binary()).to_pylist()):
            rows = np.flatnonzero(codes == code)
            if text not in matches:
                match = next(filter(None, (pattern.fullmatch(text) for pattern in patterns)), None)
                if match is None or len(matches) > _MOST_SHAPES:
                    raise BadCell(start + int(rows[0]))
                matches[text] = match
            if len(rows) == len(block):
                yield slice(start, start + len(block)), matches[text], data.reshape(len(block), -1)
            else:
                windows = np.lib.stride_tricks.sliding_window_view(data, len(text))
                yield start + rows, matches[text], windows[offsets[rows]]


class _Fields:
    def __init__(self, match: re.Match[bytes], characters: NDArray[np.uint8]) -> None:
        self._match, self._groups, self._characters = match, match.groupdict(), characters

    def text(self, field: str) -> bytes:
        return self._groups.get(field) or b""

    def number(self, field: str, default: int = 0) -> Any:
        """Its first nine digits in each row, or the default if this shape lacks the field."""
        if not self.text(field):
            return np.int32(default)
        start, end = self._match.span(field)
        number = self._characters[:, start].astype(np.int32) - ord("0")
        for position in range(start + 1, min(end, start + 9)):
            number = 10 * number + (self._characters[:, position] - ord("0"))
        return number


def _seconds(fields: _Fields) -> tuple[_Integers, NDArray[np.bool_]]:
    """Whole seconds since 1970, and whether each is a time that exists."""
    days, valid = _days(fields)
    hour, minute, second = fields.number("hour"), fields.number("minute"), fields.number("second")
    if half := fields.text("half"):
        valid = valid & (hour <= 12)
        hour = hour % 12 + (12 if half.startswith(b"p") else 0)
    clock = 3600 * hour + 60 * minute + second
    zone_hour, zone_minute = fields.number("zone_hour"), fields.number("zone_minute")
    # Loggers write 24:00 for the end of a day, a leap second is a 60th, and a duration has any number of hours.
    valid = (
        valid
        & ((clock <= 86_400) | (not fields.text("year")))
        & (minute < 60)
        & (second <= 60)
        & (zone_hour < 24)
        & (zone_minute < 60)
    )
    zone = (3600 * zone_hour + 60 * zone_minute) * (-1 if fields.text("sign") == b"-" else 1)
    return 86_400 * days + (clock - zone), valid


def _days(fields: _Fields) -> tuple[_Integers, NDArray[np.bool_]]:
    year = fields.number("year", 1970)
    if len(fields.text("year")) == 2:
        year = year + np.where(year < 69, 2000, 1900)  # as strptime does
    name = fields.text("month_name")
    month = fields.number("month", MONTHS.get(name, 0) if name else 1) + 3 * (fields.number("quarter", 1) - 1)
    day = fields.number("day_of_year" if fields.text("day_of_year") else "day", 1)
    months = 12 * (year - 1970) + month - 1
    span, earliest = 12 if fields.text("day_of_year") else 1, months.min()
    first_days = np.arange(earliest, months.max() + span + 1).astype("M8[M]").astype("M8[D]").view(np.int64)
    days = first_days[months - earliest] + (day - 1)
    return days, (month >= 1) & (month <= 12) & (day >= 1) & (days < first_days[months - earliest + span])
