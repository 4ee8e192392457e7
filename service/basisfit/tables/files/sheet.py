"""Every cell of a file, before anything is known of where its table lies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basisfit.budget import Limits
from basisfit.errors import TooLarge
from basisfit.tables import buffers
from basisfit.tables.files.cells import Cell, Classifier, Kinds

MOST_COLUMNS = 60_000


class Block(ABC):
    """Consecutive lines. The cells of line i are of the kinds patterns[codes[i]]: most lines share a pattern."""

    def __init__(self, kinds: Kinds) -> None:
        """`kinds` has a row for each column."""
        self.width, self.height = kinds.shape
        self.parsed: dict[int, NDArray[np.float64]] = {}  # by column, for the cells that are PARSED
        if (kinds == kinds[:, :1]).all():
            self.patterns, self.codes = kinds[:, :1].T.copy(), np.broadcast_to(np.int32(0), self.height)
        else:
            self.codes, patterns = buffers.hash_encode(kinds.T.copy().view(f"S{self.width}").ravel())
            self.patterns = patterns.view(np.uint8).reshape(-1, self.width)

    @abstractmethod
    def strings(self, column: int) -> pa.Array:
        """Trimmed, and null where a line has ended."""

    @abstractmethod
    def cells(self, line: int) -> list[str]: ...

    def text(self, line: int) -> str:
        """The line as it was written, if the format has such a thing."""
        return ""


class Sheet:
    """Lines count from 0. `delimiter` is None for a workbook, and `parsed_mark` is that which PARSED cells had."""

    def __init__(
        self,
        blocks: Iterable[Block],
        classifier: Classifier,
        limits: Limits,
        delimiter: str | None = None,
        parsed_mark: str | None = None,
    ) -> None:
        self.classifier, self.delimiter, self.parsed_mark = classifier, delimiter, parsed_mark
        self.blocks: list[Block] = []
        cells = 0
        for block in blocks:
            cells += block.width * block.height
            limits.check("max_unpacked_bytes", 8 * cells, "bytes for the cells of the file")
            self.blocks.append(block)
        self._starts = np.cumsum([0, *(block.height for block in self.blocks)])
        self.height = int(self._starts[-1])
        # Numbers the patterns of all blocks in one sequence, which `by_pattern` follows.
        firsts = np.cumsum([0, *(len(block.patterns) for block in self.blocks)]).tolist()
        self.codes = np.concatenate([block.codes + first for block, first in zip(self.blocks, firsts)], dtype=np.intp)

    def by_pattern(self, feature: Callable[[Kinds], NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([feature(block.patterns) for block in self.blocks])

    def pattern(self, line: int) -> Kinds:
        block, offset = self._locate(line)
        return block.patterns[block.codes[offset]]

    def cells(self, line: int) -> list[str]:
        block, offset = self._locate(line)
        return block.cells(offset)

    def text(self, line: int) -> str:
        block, offset = self._locate(line)
        return block.text(offset)

    def kinds(self, column: int) -> Kinds:
        """For each pattern."""
        return self.by_pattern(lambda patterns: column_of(patterns, column))

    def strings(self, column: int) -> pa.Array:
        return pa.concat_arrays(
            [
                block.strings(column) if column < block.width else pa.nulls(block.height, buffers.TEXT)
                for block in self.blocks
            ]
        )

    def parsed(self, column: int) -> NDArray[np.float64]:
        parts = [block.parsed.get(column, np.broadcast_to(np.nan, block.height)) for block in self.blocks]
        return np.concatenate(parts)

    def unparsed(self, column: int) -> pa.Array:
        """As `strings`, without going back to the text of blocks where the column is all PARSED."""
        return pa.concat_arrays(
            [
                block.strings(column)
                if (column_of(block.patterns, column) > Cell.PARSED).any()
                else pa.nulls(block.height, buffers.TEXT)
                for block in self.blocks
            ]
        )

    def _locate(self, line: int) -> tuple[Block, int]:
        index = int(self._starts.searchsorted(line, "right")) - 1
        return self.blocks[index], line - int(self._starts[index])


def column_of(patterns: Kinds, column: int) -> Kinds:
    return patterns[:, column] if column < patterns.shape[1] else np.zeros(len(patterns), np.uint8)


def check_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise TooLarge(
            f"A line of the file has {width:,} cells, and {MOST_COLUMNS:,} is a fixed limit. Give each row a line."
        )
