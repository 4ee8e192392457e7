"""Every cell of a file, before anything is known of where its table lies."""

import bisect
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basisfit.budget import Limits
from basisfit.errors import TooLarge
from basisfit.numerics.compiled import Integers
from basisfit.tables import buffers
from basisfit.tables.characters import Bytes
from basisfit.tables.files.cells import Cell, Classifier, Kinds
from basisfit.tables.shapes import group

MOST_COLUMNS = 60_000
_TO_PATTERN = bytes(Cell.NUMBER if Cell.NUMBER < kind < Cell.DATE else kind for kind in range(256))


class Block(ABC):
    """Consecutive lines. Line i has the pattern patterns[codes[i]]: its kinds, with NUMBER for any number."""

    def __init__(self, kinds: Kinds, numbers: NDArray[np.float64]) -> None:
        """They are indexed kinds[line, column] and numbers[column, line]. A number that is NaN has yet to be read."""
        self.kinds, self.numbers = kinds, numbers
        self.height, self.width = kinds.shape
        self.codes, firsts = group(kinds.ravel(), np.arange(0, kinds.size + 1, self.width), _TO_PATTERN)
        patterns = kinds.take(firsts, axis=0).tobytes().translate(_TO_PATTERN)
        self.patterns = np.ndarray((len(firsts), self.width), np.uint8, patterns)

    @abstractmethod
    def strings(self, column: int) -> tuple[Bytes, Integers]:
        """Their characters, and where each starts."""

    @abstractmethod
    def cells(self, line: int) -> list[str]: ...

    def text(self, line: int) -> str:
        """The line as it was written, if the format has such a thing."""
        return ""


class Sheet:
    """Lines count from 0. `delimiter` is None for a workbook."""

    def __init__(
        self,
        blocks: Iterable[Block],
        classifier: Classifier,
        limits: Limits,
        delimiter: str | None = None,
        numbers: NDArray[np.float64] | None = None,
    ) -> None:
        """`numbers` is the array that those of the blocks lie in, in order, if there is one."""
        self.classifier, self.delimiter, self._numbers = classifier, delimiter, numbers
        self.blocks: list[Block] = []
        self._starts: list[int] = []
        self.height = self.pattern_count = cells = 0
        for block in blocks:
            cells += block.width * block.height
            check_cells(cells, limits)
            self.blocks.append(block)
            self._starts.append(self.height)
            # The patterns of all blocks are numbered in one sequence.
            block.codes += self.pattern_count
            self.height, self.pattern_count = self.height + block.height, self.pattern_count + len(block.patterns)
        self.codes = _joined([block.codes for block in self.blocks])

    def line_kinds(self, line: int) -> list[int]:
        block, offset = self._locate(line)
        return block.kinds[offset].tolist()

    def cells(self, line: int) -> list[str]:
        block, offset = self._locate(line)
        return block.cells(offset)

    def text(self, line: int) -> str:
        block, offset = self._locate(line)
        return block.text(offset)

    def kinds(self, column: int) -> Kinds:
        return _joined(
            [each.kinds[:, column] if column < each.width else np.zeros(each.height, np.uint8) for each in self.blocks]
        )

    def numbers(self, column: int) -> NDArray[np.float64]:
        if self._numbers is not None and column < len(self._numbers) and self._numbers.shape[1] == self.height:
            return self._numbers[column]
        return _joined(
            [
                each.numbers[column] if column < len(each.numbers) else np.full(each.height, np.nan)
                for each in self.blocks
            ]
        )

    def strings(self, column: int) -> pa.Array:
        parts = [
            buffers.from_bytes(*each.strings(column)) if column < each.width else pa.nulls(each.height, buffers.TEXT)
            for each in self.blocks
        ]
        return buffers.compute("utf8_trim_whitespace", pa.concat_arrays(parts))

    def _locate(self, line: int) -> tuple[Block, int]:
        index = bisect.bisect(self._starts, line) - 1
        return self.blocks[index], line - self._starts[index]


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def check_cells(cells: int, limits: Limits) -> None:
    limits.check("max_unpacked_bytes", 8 * cells, "bytes for the cells of the file")


def check_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise TooLarge(
            f"A line of the file has {width:,} cells, and {MOST_COLUMNS:,} is a fixed limit. Give each row a line."
        )
