"""Tells what kind of thing each cell holds, from its shape alone."""

import re
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from basisfit.numerics.compiled import Integers
from basisfit.tables import buffers
from basisfit.tables.characters import Bytes
from basisfit.tables.files.dates import CLOCKS, DATES, format_pattern
from basisfit.tables.shapes import group, shape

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
    NUMBER = 8  # one that has no spelling, as in a workbook
    PLAIN = 9  # a number with no point or comma
    POINT = 10
    COMMA = 11
    POINT_OR_THOUSANDS = 12  # 1.234
    COMMA_OR_THOUSANDS = 13  # 1,234
    DATE = 14  # with or without a time of day
    CLOCK = 15
    FLAGGED = 16  # <0.5 or 62.8*: it stands where a number belongs, but is not one to fit
    UNCALCULATED = 17  # a formula whose result is not stored


TEXTS = range(Cell.TEXT, Cell.NUMBER)


def is_text(kinds: Kinds) -> NDArray[np.bool_]:
    return (kinds >= Cell.TEXT) & (kinds <= Cell.JOINED)


def is_value(kinds: Kinds) -> NDArray[np.bool_]:
    return kinds >= Cell.NUMBER


def is_number(kinds: Kinds) -> NDArray[np.bool_]:
    return (kinds >= Cell.NUMBER.value) & (kinds <= Cell.COMMA_OR_THOUSANDS.value)


THOUSANDS_SPACES = " \u00a0\u2009\u202f'’"
MINUS_SIGNS = "−–"
_SIGN = f"(?:(?:[-+]|{'|'.join(MINUS_SIGNS)}) {{0,4}})?"
_EXPONENT = f"(?:[ed]{_SIGN}0+)?"
_WHOLE = f"(?:0+|0{{1,3}}(?:(?:{'|'.join(THOUSANDS_SPACES)})000)+)"


def _decimal(mark: str, thousands: str) -> str:
    return f"{_SIGN}(?:(?:{_WHOLE}{mark}0*|{mark}0+){_EXPONENT}|0{{1,3}}(?:{thousands}000)+(?:{mark}0*)?)"


def _unnamed(*patterns: str) -> str:
    return re.sub(r"\?P<\w+>", "?:", "|".join(patterns))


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
_BY_GROUP = [Cell.TEXT, *_SPELLINGS]
SURE = {".": Cell.POINT, ",": Cell.COMMA}
UNSURE = {".": Cell.POINT_OR_THOUSANDS, ",": Cell.COMMA_OR_THOUSANDS}
_MANY_SHAPES = 200
_LONGEST_VALUE = 400


@lru_cache(16)
def _any_spelling(time_pattern: str | None) -> str:
    stated = {Cell.DATE: _unnamed(*DATES, time_pattern)} if time_pattern else {}
    return "|".join(f"({spelling})" for spelling in (_SPELLINGS | stated).values())


class Classifier:
    def __init__(self, time_format: str | None) -> None:
        self.time_pattern = format_pattern(time_format) if time_format else None
        self._any = _any_spelling(self.time_pattern)
        self._match = re.compile(self._any).fullmatch

    def classify(self, data: Bytes, offsets: Integers) -> Kinds:
        """Of the strings data[offsets[i]:offsets[i + 1]]."""
        codes, firsts = group(data, offsets)
        if len(firsts) > _MANY_SHAPES:  # free text, which Arrow sets aside faster than Python
            distinct = buffers.from_bytes(shape(data.tobytes()), offsets).take(buffers.from_numpy(firsts))
            may_be_other = buffers.matches(buffers.compute("utf8_trim_whitespace", distinct), f"^(?:{self._any})$")
            codes, firsts = (may_be_other.cumsum() * may_be_other).take(codes) - 1, firsts[may_be_other]
        spans = zip(offsets.take(firsts).tolist(), offsets[1:].take(firsts).tolist())
        found = bytes([*(self._kind(data[start:end].tobytes()) for start, end in spans), Cell.TEXT])
        kinds = np.frombuffer(found, np.uint8).take(codes)
        for mark, unsure in UNSURE.items():
            if unsure in found:  # 0,125 has the shape of 1,125, but cannot mean thousands
                has_zero = buffers.matches(buffers.from_bytes(data, offsets), "^[^0-9]*0")
                kinds[has_zero & (kinds == unsure)] = SURE[mark]
        return kinds

    def _kind(self, cell: bytes) -> Cell:
        text = shape(cell).decode().strip()
        if len(text) > _LONGEST_VALUE:
            return Cell.HASH if text.startswith("#") else Cell.TEXT
        match = self._match(text)
        return _BY_GROUP[match.lastindex or 0] if match else Cell.TEXT
