"""The usual spellings of dates and times, as patterns for their shapes, and the choice of day or month first."""

import re

import numpy as np
import pyarrow as pa

from basisfit.errors import InvalidRequest, quoted
from basisfit.tables.column import Times
from basisfit.tables.shapes import shape
from basisfit.tables.times import ISO_8601, MONTHS, ZONE, BadCell, match_shape, read_times

_YEAR, _LONG_YEAR = "(?P<year>0000|00)", "(?P<year>0000)"
_MONTH, _DAY = "(?P<month>00?)", "(?P<day>00?)"
_NAME = f"(?P<month_name>{b'|'.join(MONTHS).decode()})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_HALF = r"(?P<half>[ap]\.? ?m\.?)"
_SECONDS = "(?P<second>00?)(?:[.,:](?P<fraction>0{1,18}))?"
_CLOCK = f"(?P<hour>00?):(?P<minute>00?)(?::{_SECONDS})?(?:(?: |\u202f)?{_HALF})? ?{ZONE}?"
_THEN_CLOCK = f"(?:(?:t|_|,? +|,| - ){_CLOCK})?"
_ORDINAL = "(?:st|nd|rd|th)?"


CLOCKS = (_CLOCK.replace("00?", "0{1,5}", 1), r"(?P<minute>00?):(?P<second>00)[.,](?P<fraction>0{1,18})")
_EVIDENT = (
    ISO_8601,
    f"{_LONG_YEAR}[-/.] ?{_MONTH}[-/.] ?{_DAY}{_THEN_CLOCK}",
    f"{_LONG_YEAR}(?P<month>00)(?P<day>00)[t _]{_CLOCK}",
    f"{_LONG_YEAR}(?P<month>00)(?P<day>00)[t_](?P<hour>00)(?P<minute>00)(?P<second>00){ZONE}?",
    rf"{_DAY}\. ?{_MONTH}\. ?{_YEAR}{_THEN_CLOCK}",
    rf"{_WEEKDAY}{_DAY}{_ORDINAL}[-/. ]{{0,2}}{_NAME}[-/., ]{{0,2}}{_YEAR}{_THEN_CLOCK}",
    rf"{_WEEKDAY}{_NAME}[-/. ]{{1,2}}{_DAY}{_ORDINAL}[-/, ]{{1,2}}{_YEAR}{_THEN_CLOCK}",
    rf"{_WEEKDAY}{_NAME} +{_DAY} {_CLOCK} {_LONG_YEAR}",
    rf"{_LONG_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}{_THEN_CLOCK}",
    rf"{_NAME}[-/. ]{{1,2}}{_LONG_YEAR}",
    f"{_LONG_YEAR}[- ]?(?:{_NAME}|m{_MONTH}|q(?P<quarter>0))",
    f"(?:q(?P<quarter>0)[-/ ]|{_MONTH}/){_LONG_YEAR}",
)
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = (
    f"{_WEEKDAY}{_DAY}[-/]{_MONTH}[-/]{_YEAR}{_THEN_CLOCK}",
    f"{_WEEKDAY}{_MONTH}[-/]{_DAY}[-/]{_YEAR}{_THEN_CLOCK}",
    f"(?P<year>00)[-/]{_MONTH}[-/]{_DAY}{_THEN_CLOCK}",
)
DATES = (*_EVIDENT, _DAY_FIRST)

_DIRECTIVES = {
    "Y": _LONG_YEAR,
    "y": "(?P<year>00)",
    "m": _MONTH,
    "d": _DAY,
    "j": "(?P<day_of_year>0{1,3})",
    "b": _NAME,
    "B": _NAME,
    "a": "[a-z]{2,9}",
    "A": "[a-z]{2,9}",
    "H": "(?P<hour>00?)",
    "I": "(?P<hour>00?)",
    "M": "(?P<minute>00?)",
    "S": "(?P<second>00?)",
    "f": "(?P<fraction>0{1,18})",
    "p": _HALF,
    "z": ZONE,
    "Z": "(?:utc|gmt|z)",
    "%": "%",
}
_FIELD_DIRECTIVES = {
    "year": "%Y",
    "month": "%m",
    "day": "%d",
    "hour": "%H",
    "minute": "%M",
    "second": "%S",
    "fraction": "%f",
    "half": "%p",
    "sign": "%z",
    "zone_hour": "",
    "zone_minute": "",
}


class Ambiguous(Exception):
    """Two orders of day, month and year fit the whole column. `formats` spell them for the value at `row`."""

    def __init__(self, row: int, formats: list[str]) -> None:
        self.row, self.formats = row, formats


def format_pattern(time_format: str) -> str:
    """The pattern for the shapes that a strptime format describes."""
    pattern = ""
    for part in re.findall(r"%.?|\s+|.", time_format.strip().replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")):
        if part[0] != "%":
            pattern += " +" if part.isspace() else re.escape(shape(part.encode(errors="replace")).decode())
        elif part[1:] in _DIRECTIVES:
            pattern += _DIRECTIVES[part[1:]]
        else:
            known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
            raise InvalidRequest(f"`time_format` cannot have {quoted(part)}. It knows {known}.", "#/file/time_format")
    if re.search("%[Yymdj]%[Yymdj]|%[HI]%M", time_format):
        pattern = pattern.replace("00?", "00")  # where fields touch, only their widths part them
    try:
        re.compile(pattern)
    except re.error:
        raise InvalidRequest("`time_format` names a field twice. Name each once.", "#/file/time_format") from None
    return pattern


def read_dates(strings: pa.Array, time_format: str | None) -> tuple[Times, str | None]:
    """The times, and the order that had to be found for them, if any. Raises BadCell or Ambiguous.

    A `time_format` that spells the cells in another way still says whether the day comes first.
    """
    try:
        return read_times(strings, *_EVIDENT), None
    except BadCell as fault:
        faults = [fault]
    readings: list[tuple[Times, str]] = []
    day, month, year = ((time_format or "").lower().find(directive) for directive in ("%d", "%m", "%y"))
    if min(day, month) >= 0:
        order = _YEAR_FIRST if 0 <= year < min(day, month) else _DAY_FIRST if day < month else _MONTH_FIRST
        return read_times(strings, order, *_EVIDENT), None
    for order in (_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST):
        try:
            times = read_times(strings, order, *_EVIDENT)
        except BadCell as fault:
            faults.append(fault)
            continue
        # A short year in front is rare. It is a rival only where it brings the dates closer together.
        if order is not _YEAR_FIRST or (readings and _span(times) < _span(readings[0][0])):
            readings.append((times, order))
    if not readings:
        raise max(faults, key=lambda fault: fault.row)
    for times, order in readings[1:]:
        if (differs := times.view(np.int64) != readings[0][0].view(np.int64)).any():
            row = int(differs.argmax())
            raise Ambiguous(row, [spelling(strings[row].as_py(), each) or "" for each in (readings[0][1], order)])
    return readings[0]


def spelling(text: str, order: str) -> str | None:
    """The strptime format of one value."""
    if not (match := match_shape(text.encode(), order)):
        return None
    spelled = text.encode()
    for field in sorted((field for field in _FIELD_DIRECTIVES if match[field]), key=match.start, reverse=True):
        directive = _FIELD_DIRECTIVES[field]
        if (field == "year" and len(match[field]) == 2) or (field == "hour" and match["half"]):
            directive = {"%Y": "%y", "%H": "%I"}[directive]
        spelled = spelled[: match.start(field)] + directive.encode() + spelled[match.end(field) :]
    return spelled.decode().replace("%z:", "%z")


def _span(times: Times) -> int:
    return int(np.ptp(times[~np.isnat(times)].view(np.int64)))
