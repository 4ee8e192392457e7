"""Tells what kind of thing each cell holds, from its shape alone."""

import re
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from basisfit.tables import buffers
from basisfit.tables.files.dates import CLOCKS, DATES, format_pattern
from basisfit.tables.times import shape

Kinds = NDArray[np.uint8]


class Cell(IntEnum):
    """In an order that makes each family a range."""

    ABSENT = 0  # beyond the end of its line
    EMPTY = 1
    MISSING = 2
    DASH = 3  # a missing value among numbers, and a label among text
    HASH = 4  # the same, but at the start of a line it makes a comment
    TEXT = 5
    SUMMARY = 6  # text such as "Total"
    JOINED = 7  # text such as "5;2": numbers that another delimiter would part
    PARSED = 8  # a number that the reader of the format has already converted
    PLAIN = 9  # a number with no point or comma
    POINT = 10
    COMMA = 11
    POINT_OR_THOUSANDS = 12  # 1.234
    COMMA_OR_THOUSANDS = 13  # 1,234
    DATE = 14  # with or without a time of day
    CLOCK = 15
    FLAGGED = 16  # <0.5 or 62.8*: it stands where a number belongs, but is not one to fit
    UNCALCULATED = 17  # a formula whose result is not stored


def is_text(kinds: Kinds) -> NDArray[np.bool_]:
    return (kinds >= Cell.TEXT) & (kinds <= Cell.JOINED)


def is_value(kinds: Kinds) -> NDArray[np.bool_]:
    return kinds >= Cell.PARSED


def is_clean_value(kinds: Kinds) -> NDArray[np.bool_]:
    """`<15` may as well be a name."""
    return is_value(kinds) & (kinds != Cell.FLAGGED)


def is_number(kinds: Kinds) -> NDArray[np.bool_]:
    return (kinds >= Cell.PARSED) & (kinds <= Cell.COMMA_OR_THOUSANDS)


THOUSANDS_SPACES = " \u00a0\u2009\u202f'’"
MINUS_SIGNS = "−–"
_SIGN = f"(?:(?:[-+]|{'|'.join(MINUS_SIGNS)}) {{0,4}})?"
_EXPONENT = f"(?:[ed]{_SIGN}0+)?"
_WHOLE = f"(?:0+|0{{1,3}}(?:(?:{'|'.join(THOUSANDS_SPACES)})000)+)"


def _decimal(mark: str, thousands: str) -> str:
    return f"{_SIGN}(?:(?:{_WHOLE}{mark}0*|{mark}0+){_EXPONENT}|0{{1,3}}(?:{thousands}000)+(?:{mark}0*)?)"


def _unnamed(*patterns: re.Pattern[bytes]) -> str:
    return re.sub(r"\?P<\w+>", "?:", b"|".join(pattern.pattern for pattern in patterns).decode())


# The first that matches decides. They are written so that both Python and Arrow read them.
_SPELLINGS = {
    Cell.EMPTY: "",
    Cell.MISSING: r"n/?a|n\.a\.|[-+]?nan(?:\([a-z]*\))?|nat|null|<na>|\\n|-?0\.#(?:ind|qnan)0*"
    r"|#(?:n/a|nv|[a-z/0]+[!?]|-0+|#{2,15})",
    Cell.DASH: r"[-_=*?.:]+|–|—|…|none|missing",
    Cell.HASH: "#.*",
    Cell.PLAIN: f"{_SIGN}(?:{_WHOLE}(?:e{_SIGN}0+)?|inf|infinity)",
    Cell.POINT_OR_THOUSANDS: rf"{_SIGN}0{{1,3}}\.000",
    Cell.COMMA_OR_THOUSANDS: f"{_SIGN}0{{1,3}},000",
    Cell.POINT: _decimal(r"\.", ","),
    Cell.COMMA: _decimal(",", r"\."),
    Cell.DATE: _unnamed(*DATES),
    Cell.CLOCK: _unnamed(*CLOCKS),
    Cell.FLAGGED: r"(?:[<>~]=?|≤|≥) ?-?[0.,]+|-?0[0.,]*(?: ?\*+| ?\([a-z0]\)| [a-z0]\))|-?∞",
    Cell.SUMMARY: "(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|somme|mean|average|avg|mittelwert|moyenne|median"
    r"|minimum|maximum|std\.? ?dev|standard deviation)\.?:?",
    Cell.JOINED: "[-+.]*0[-+0.:/e]*(?:[,;|\t ]+[-+0.:/e]+)*[,;|\t ]+[-+0.:/e]*",
}
_MANY_SHAPES = 1000
_LONGEST_VALUE = 400


class Classifier:
    def __init__(self, time_format: str | None) -> None:
        self.time_pattern = format_pattern(time_format) if time_format else None
        spellings = dict(_SPELLINGS)
        if self.time_pattern:
            spellings[Cell.DATE] += "|" + _unnamed(self.time_pattern)
        self._kinds = [Cell.TEXT, *spellings]
        self._any = "|".join(f"({spelling})" for spelling in spellings.values())
        self._match = re.compile(self._any).fullmatch

    def classify(self, strings: pa.Array) -> Kinds:
        """`strings` are trimmed, and null where a line has ended."""
        data, offsets = buffers.to_bytes(strings)
        codes, shapes = buffers.encode(buffers.from_bytes(shape(data.tobytes()), offsets, buffers.nulls(strings)))
        kinds = np.full(len(shapes) + 1, Cell.TEXT, np.uint8)
        kinds[-1] = Cell.ABSENT
        chosen = np.arange(len(shapes))
        if len(shapes) > _MANY_SHAPES:  # free text, which Arrow sets aside faster than Python
            chosen = np.flatnonzero(buffers.to_flags(pc.match_substring_regex(shapes, f"^(?:{self._any})$")))
            shapes = shapes.take(buffers.from_numpy(chosen))
        kinds[chosen] = list(map(self.kind, shapes.to_pylist()))
        return kinds.take(codes)

    def kind(self, text: str) -> Cell:
        """Of one shape."""
        if len(text) > _LONGEST_VALUE:
            return Cell.HASH if text.startswith("#") else Cell.TEXT
        match = self._match(text)
        return self._kinds[match.lastindex or 0] if match else Cell.TEXT
