"""Cuts text into pieces of whole lines, and splits each into blocks of cells."""

from collections.abc import Iterator

import numpy as np

from basisfit.errors import TooLarge
from basisfit.numerics.compiled import Integers
from basisfit.tables.characters import Bytes
from basisfit.tables.files.cells import Cell, Classifier, Kinds
from basisfit.tables.files.scanner import LONGEST_RECORD, Edges, Numbers, gather, scan
from basisfit.tables.files.sheet import Block, check_width

_PIECE_BYTES = 2**20
_LONGEST_LINE = 2**23
_FEW_CELLS = 2**14
_MOST_CELLS = 2**20


def pieces(text: bytes, size: int = _PIECE_BYTES) -> Iterator[Bytes]:
    """Each ends with a newline."""
    start = 0
    while start < len(text):
        stop = _cut(text, start, size)
        if stop - start > size + _LONGEST_LINE:
            raise TooLarge(f"A line of the file is over {_LONGEST_LINE:,} bytes, a fixed limit. Give each row a line.")
        piece = memoryview(text)[start:stop]
        yield np.frombuffer(piece if piece[-1] == ord("\n") else bytes(piece) + b"\n", np.uint8)
        start = stop


def _cut(text: bytes, start: int, size: int) -> int:
    """The start of the first line that is at least `size` bytes on, and not inside quotes."""
    end = len(text)
    first = stop = text.find(b"\n", start + size) + 1 or end
    if stop == end or text.find(b'"', start, stop) < 0:
        return stop
    quotes = 0
    for _ in range(LONGEST_RECORD):
        quotes += int(np.count_nonzero(np.frombuffer(text, np.uint8, stop - start, start) == ord('"')))
        if quotes % 2 == 0:
            return stop
        start, stop = stop, text.find(b"\n", stop) + 1 or end
    return first


def split(
    text: Bytes, lines: int, delimiter: str, classifier: Classifier, numbers: Numbers, first: int
) -> Iterator[Block]:
    """`numbers[:, first:]` takes those of its `lines`, of which a quoted line break makes one fewer.

    Lines are padded to the widest of their block, so a wider line starts a new one unless that costs little.
    """
    width = len(numbers)
    while len(text):
        height = min(lines, _MOST_CELLS // width)
        kinds, edges = np.empty((height, width), np.uint8), np.empty(height * width + 1, np.int32)
        done, wider = scan(text, ord(delimiter), kinds, edges, numbers, first)
        check_width(wider)
        if not wider or done * wider > _FEW_CELLS:
            if done < height:
                kinds, edges = kinds[:done].copy(), edges[: done * width + 1].copy()
            yield _TextBlock(text, edges, kinds, numbers[:, first : first + done], classifier)
            text, lines, first = text[edges[-1] :], lines - done, first + done
        width = wider or len(numbers)


class _TextBlock(Block):
    def __init__(self, text: Bytes, edges: Edges, kinds: Kinds, numbers: Numbers, classifier: Classifier) -> None:
        self._text, self._edges = text, edges
        cells = kinds.ravel()
        if len(unread := (cells == Cell.TEXT.value).nonzero()[0]):
            cells[unread] = classifier.classify(*self._gather(unread))
        super().__init__(kinds, numbers)

    def strings(self, column: int) -> tuple[Bytes, Integers]:
        return self._gather(np.arange(column, self.kinds.size, self.width))

    def cells(self, line: int) -> list[str]:
        width = np.count_nonzero(self.kinds[line])
        data, offsets = self._gather(np.arange(line * self.width, line * self.width + width))
        text, ends = data.tobytes(), offsets.tolist()
        return [text[start:end].decode().strip() for start, end in zip(ends, ends[1:])]  # noqa: RUF007

    def text(self, line: int) -> str:
        start, end = self._edges[[line * self.width, (line + 1) * self.width]]
        return self._text[start:end].tobytes().decode().rstrip("\r\n")

    def _gather(self, cells: Integers) -> tuple[Bytes, Integers]:
        return gather(self._text, self._edges, cells)
