"""Gives each line of a sheet a role, by comparing it with the pattern of values that most of the sheet follows."""

from collections import Counter
from enum import IntEnum

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from basisfit.tables import buffers
from basisfit.tables.files.cells import Cell, Kinds, is_clean_value, is_text, is_value
from basisfit.tables.files.sheet import Sheet


class Role(IntEnum):
    BLANK = 0
    ASIDE = 1  # a comment, or a total
    PROSE = 2  # a title, a header or a remark
    LABELLED = 3  # text where the first value belongs: a row only if it lies among rows
    VACANT = 4  # no value, but no text where values belong: the same
    ROW = 5


class Lines:
    """The arrays `roles` and `codes` have an entry for each line. The others have one for each pattern."""

    def __init__(self, sheet: Sheet, start: int) -> None:
        """Lines before `start` are taken as blank."""
        self.sheet, self.codes = sheet, sheet.codes
        counts = np.bincount(self.codes[start:], minlength=sum(len(block.patterns) for block in sheet.blocks))
        first, self.all_values = sheet.kinds(0), sheet.by_pattern(lambda kinds: is_value(kinds).sum(axis=1))
        # Where most values follow a #, it is part of a name such as #12.
        weights = counts * self.all_values
        is_comment = (first == Cell.HASH) & (weights[first == Cell.HASH].sum() <= 0.9 * weights.sum())
        self.is_value_column, self.is_table_column, self.width = self._usual_pattern(counts * ~is_comment)
        self.value_columns = np.flatnonzero(self.is_value_column)
        self.table_columns = np.flatnonzero(self.is_table_column)

        self.values = sheet.by_pattern(lambda kinds: is_clean_value(self._within(kinds, self.value_columns)).sum(1))
        self.widths = sheet.by_pattern(lambda kinds: (kinds != Cell.ABSENT).sum(axis=1))
        self.filled = sheet.by_pattern(lambda kinds: (kinds > Cell.EMPTY).sum(axis=1))
        self.ends = sheet.by_pattern(lambda kinds: _last(kinds > Cell.EMPTY))
        self.value_ends = sheet.by_pattern(lambda kinds: _last(is_value(kinds)))
        self.is_short = self.widths <= self.value_columns.max(initial=-1)
        self.is_missing = sheet.by_pattern(lambda kinds: (kinds == Cell.MISSING).any(axis=1))
        self.is_summary = sheet.by_pattern(lambda kinds: _first(kinds, kinds > Cell.EMPTY) == Cell.SUMMARY)
        self.is_comment = is_comment
        self.roles = np.where(is_comment, np.uint8(Role.ASIDE), self._roles()).take(self.codes)
        self.roles[:start] = Role.BLANK
        self._admit_named_gaps()

    def _admit_named_gaps(self) -> None:
        """Lines such as `B,,` that touch rows are rows without values. One or two that hold a phrase are remarks."""
        labels = np.flatnonzero(self.is_table_column & ~self.is_value_column)
        names = self.sheet.by_pattern(lambda kinds: is_text(self._within(kinds, labels)).sum(axis=1))
        others = self.sheet.by_pattern(lambda kinds: (kinds >= Cell.TEXT).sum(axis=1)) - names
        is_gap = (self.widths == self.width) & (names == len(labels)) & (others == 0) & ~self.is_summary
        if not len(labels) or not is_gap.any():
            return
        is_line_gap = is_gap[self.codes] & (self.roles != Role.BLANK)
        starts, stops = np.flatnonzero(np.diff(is_line_gap, prepend=False, append=False)).reshape(-1, 2).T
        is_row = np.append(self.roles == Role.ROW, False)
        is_phrase = buffers.to_flags(pc.match_substring(self.sheet.strings(int(labels[0])), " "))
        are_names = ~is_phrase[starts] | (self.filled[self.codes[starts]] > 1)
        are_rows = (is_row[starts - 1] & are_names) | (
            is_row[stops] & (are_names | (stops - starts > 2)) & (starts > 0)
        )
        self.roles[np.flatnonzero(is_line_gap)[np.repeat(are_rows, stops - starts)]] = Role.ROW

    def _usual_pattern(self, counts: NDArray[np.int64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_], int]:
        """The columns with values in the pattern that holds most; and those filled, and the width, in its lines."""
        patterns = [pattern for block in self.sheet.blocks for pattern in block.patterns]
        keys = [mask.tobytes().rstrip(b"\0") for block in self.sheet.blocks for mask in is_clean_value(block.patterns)]
        totals: Counter[bytes] = Counter()
        for key, count in zip(keys, counts.tolist()):
            totals[key] += count * key.count(1)
        best = max(reversed(totals), key=totals.__getitem__)
        usual = patterns[max((code for code, key in enumerate(keys) if key == best), key=counts.__getitem__)]
        is_filled = usual > Cell.EMPTY
        if not totals[best]:
            return np.zeros_like(is_filled), is_filled, 0
        return is_clean_value(usual), is_filled, int((usual != Cell.ABSENT).sum())

    def _roles(self) -> NDArray[np.uint8]:
        by_pattern = self.sheet.by_pattern
        texts = by_pattern(lambda kinds: is_text(self._within(kinds, self.value_columns)).sum(axis=1))
        all_texts = by_pattern(lambda kinds: is_text(kinds).sum(axis=1))
        is_labelled = by_pattern(lambda kinds: self._is_labelled(self._within(kinds, self.value_columns)))
        fits = self.widths == self.width if self.sheet.delimiter == " " else ~self.is_short
        choices = [
            (self.filled == 0, Role.BLANK),
            ((texts == 0) & ((self.all_values > 0) | (self.is_missing & fits)), Role.ROW),
            ((texts == 0) & ((self.filled > 1) | (all_texts == 0)), Role.VACANT),
            ((self.values == 0) | ~fits, Role.PROSE),
            (is_labelled & self.is_summary, Role.ASIDE),
            (is_labelled, Role.LABELLED),
        ]
        return np.select([case for case, _ in choices], [role for _, role in choices], Role.ROW).astype(np.uint8)

    @staticmethod
    def _within(kinds: Kinds, columns: NDArray[np.intp]) -> Kinds:
        return kinds[:, columns[columns < kinds.shape[1]]]

    @staticmethod
    def _is_labelled(kinds: Kinds) -> NDArray[np.bool_]:
        return is_text(_first(kinds, kinds >= Cell.TEXT)) if kinds.shape[1] else np.zeros(len(kinds), np.bool_)


def _first(kinds: Kinds, chosen: NDArray[np.bool_]) -> Kinds:
    return kinds[np.arange(len(kinds)), chosen.argmax(axis=1)]


def _last(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
    """One past the last chosen column of each row."""
    return (chosen.shape[1] - chosen[:, ::-1].argmax(axis=1)) * chosen.any(axis=1)
