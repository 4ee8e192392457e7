"""Gives each line of a sheet a role, by comparing it with the pattern of values that most of the sheet follows."""

from collections import Counter
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basisfit.numerics.compiled import inlined_kernel
from basisfit.tables import buffers
from basisfit.tables.files.cells import Cell, Kinds
from basisfit.tables.files.sheet import Sheet


class Role(IntEnum):
    BLANK = 0
    ASIDE = 1  # a comment, or a total
    PROSE = 2  # a title, a header or a remark
    LABELLED = 3  # text where the first value belongs: a row only if it lies among rows
    VACANT = 4  # no value, but no text where values belong: the same
    ROW = 5


# `<15` may as well be a name, so it is no clean value.
_TO_CLEAN = bytes(kind >= Cell.NUMBER and kind != Cell.FLAGGED for kind in range(256))
_TO_VALUE = bytes(kind >= Cell.NUMBER for kind in range(256))
_COUNTS = ("values", "all_values", "width", "filled", "end", "value_end")
_FLAGS = ("is_short", "is_summary", "is_comment", "is_gap", "is_usual", "is_unnamed", "is_joined")
_FACTS = np.dtype([*((name, "i4") for name in _COUNTS), *((name, "?") for name in _FLAGS), ("role", "u1")], align=True)


class Lines:
    """The arrays `roles` and `codes` have an entry for each line. The others have one for each pattern."""

    def __init__(self, sheet: Sheet, start: int) -> None:
        """Lines before `start` are taken as blank."""
        self.sheet, self.codes = sheet, sheet.codes
        self.counts = np.bincount(self.codes, minlength=sheet.pattern_count)
        above = np.bincount(self.codes[:start], minlength=sheet.pattern_count) if start else None
        usual, has_comments = _usual_pattern(sheet, self.counts if above is None else self.counts - above)
        self.value_columns = [column for column, kind in enumerate(usual) if _TO_CLEAN[kind]]
        self.table_columns = [column for column, kind in enumerate(usual) if kind > Cell.EMPTY]
        self.label_columns = [column for column in self.table_columns if not _TO_CLEAN[usual[column]]]
        self.width = len(usual.rstrip(b"\0")) if self.value_columns else 0
        self.facts = facts = np.zeros(sheet.pattern_count, _FACTS)
        usual_kinds, done = np.frombuffer(usual, np.uint8), 0
        for block in sheet.blocks:
            _describe(block.patterns, usual_kinds, self.width, sheet.delimiter == " ", has_comments, facts[done:])
            done += len(block.patterns)
        self.values, self.all_values = facts["values"], facts["all_values"]  # clean ones where values belong, and all
        self.widths, self.filled = facts["width"], facts["filled"]
        self.ends, self.value_ends = facts["end"], facts["value_end"]  # one past the last filled cell, and value
        self.is_short, self.is_summary, self.is_comment = facts["is_short"], facts["is_summary"], facts["is_comment"]
        self.roles = facts["role"].take(self.codes)
        self.roles[:start] = Role.BLANK.value
        if self.label_columns and facts["is_gap"].any():
            self._admit_named_gaps()

    def role(self, line: int) -> int:
        """A numpy scalar is slow to compare."""
        return self.roles.item(line)

    def _admit_named_gaps(self) -> None:
        """Lines such as `B,,` that touch rows are rows without values. One or two that hold a phrase are remarks."""
        is_line_gap = self.facts["is_gap"].take(self.codes) & (self.roles != Role.BLANK)
        starts, stops = np.flatnonzero(np.diff(is_line_gap, prepend=False, append=False)).reshape(-1, 2).T
        is_row = np.append(self.roles == Role.ROW, False)
        is_phrase = buffers.matches(self.sheet.strings(self.label_columns[0]), " ")
        are_names = ~is_phrase[starts] | (self.filled[self.codes[starts]] > 1)
        are_rows = (is_row[starts - 1] & are_names) | (
            is_row[stops] & (are_names | (stops - starts > 2)) & (starts > 0)
        )
        self.roles[np.flatnonzero(is_line_gap)[np.repeat(are_rows, stops - starts)]] = Role.ROW


def _usual_pattern(sheet: Sheet, counts: NDArray[np.int64]) -> tuple[bytes, bool]:
    """The commonest pattern with values in the columns that hold most; and whether a # starts a comment."""
    patterns = [pattern for block in sheet.blocks for pattern in block.patterns.view(f"S{block.width}")[:, 0].tolist()]
    lines: Counter[bytes] = Counter()
    for pattern, count in zip(patterns, counts.tolist()):
        lines[pattern] += count
    # Where most values follow a #, it is part of a name such as #12.
    weights = {pattern: count * pattern.translate(_TO_VALUE).count(1) for pattern, count in lines.items()}
    hashed = [pattern for pattern in lines if pattern[0] == Cell.HASH]
    if has_comments := sum(map(weights.__getitem__, hashed)) <= 0.9 * sum(weights.values()):
        dict.update(lines, dict.fromkeys(hashed, 0))
    keys = {pattern: pattern.translate(_TO_CLEAN).rstrip(b"\0") for pattern in lines}
    totals: Counter[bytes] = Counter()
    for pattern, key in keys.items():
        totals[key] += lines[pattern] * key.count(1)
    best = max(reversed(totals), key=totals.__getitem__)
    usual = max((pattern for pattern, key in keys.items() if key == best), key=lines.__getitem__)
    return usual if totals[best] else bytes(min(kind, Cell.TEXT) for kind in usual), has_comments


@inlined_kernel
def _describe(patterns: Kinds, usual: Kinds, width: int, is_spaced: bool, has_comments: bool, facts: Any) -> None:
    value_columns = label_columns = last_value = 0
    first_filled = len(usual)
    for column, kind in enumerate(usual):
        if _is_clean(kind):
            value_columns, last_value = value_columns + 1, column + 1
        if kind > Cell.EMPTY:
            label_columns, first_filled = label_columns + (not _is_clean(kind)), min(first_filled, column)
    for code in range(len(patterns)):
        line, texts, names, all_texts, is_missing, is_labelled = facts[code], 0, 0, 0, False, False
        has_begun = False  # whether text or a value has come where values belong
        for column in range(patterns.shape[1]):
            kind, expected = patterns[code, column], usual[column] if column < len(usual) else 0
            is_text = Cell.TEXT <= kind <= Cell.JOINED
            line.width += kind != Cell.ABSENT
            line.is_unnamed |= column == first_filled and kind == Cell.EMPTY
            if kind > Cell.EMPTY:
                line.is_summary |= not line.filled and kind == Cell.SUMMARY
                line.filled, line.end = line.filled + 1, column + 1
            if kind >= Cell.NUMBER:
                line.all_values, line.value_end = line.all_values + 1, column + 1
            if _is_clean(expected):
                line.values += _is_clean(kind)
                is_labelled |= is_text and not has_begun
                has_begun |= kind >= Cell.TEXT
                texts += is_text
            elif expected > Cell.EMPTY:
                names += is_text
            all_texts += is_text
            is_missing |= kind == Cell.MISSING
            line.is_joined |= kind == Cell.JOINED
        line.is_short = line.width < last_value
        line.is_comment = has_comments and patterns[code, 0] == Cell.HASH
        is_only_names = names == label_columns == all_texts + line.all_values
        line.is_gap = is_only_names and line.width == width and not line.is_summary
        fits = line.width == width if is_spaced else not line.is_short
        line.is_usual = fits and not line.is_short and 2 * line.values > value_columns and line.value_end <= width
        if line.is_comment:
            role = Role.ASIDE
        elif not line.filled:
            role = Role.BLANK
        elif not texts and (line.all_values or (is_missing and fits)):
            role = Role.ROW
        elif not texts and (line.filled > 1 or not all_texts):
            role = Role.VACANT
        elif not line.values or not fits:
            role = Role.PROSE
        elif is_labelled:
            role = Role.ASIDE if line.is_summary else Role.LABELLED
        else:
            role = Role.ROW
        line.role = role.value


@inlined_kernel
def _is_clean(kind: int) -> bool:
    return kind >= Cell.NUMBER and kind != Cell.FLAGGED
