"""Delimited text: finds the delimiter on a sample, then splits the whole file."""

import itertools
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from basisfit.budget import Budget, Limits
from basisfit.errors import InvalidRequest, UnreadableFile
from basisfit.tables.characters import Bytes
from basisfit.tables.files.cells import Classifier
from basisfit.tables.files.encoding import as_utf_8
from basisfit.tables.files.finder import Layout, find_table
from basisfit.tables.files.found import FoundTable, no_table
from basisfit.tables.files.scanner import Numbers, count_lines
from basisfit.tables.files.sheet import MOST_COLUMNS, Block, Sheet, check_cells
from basisfit.tables.files.splitting import pieces, split
from basisfit.tables.table import Table
from basisfit_schemas.dataset import FileOptions, Grid

DELIMITERS = "\t;|, "  # those that are least likely to occur for another reason come first
_STATED_DELIMITER = re.compile(rb'"?sep=([\t -~])"?[,;\t]*\r?\n', re.IGNORECASE)
_SAMPLE_BYTES = 2**15
_LONGEST_HEAD = 2**23
_SPARE_LINES = 10_000  # for what surrounds the rows


def read_delimited(content: bytes, options: FileOptions, grid: Grid | None, limits: Limits, budget: Budget) -> Table:
    content, encoding = as_utf_8(content, options.encoding)
    text = list(pieces(_checked(content.rstrip(b"\0\x1a"))))  # loggers pad their files
    lines = list(map(count_lines, text))
    if sum(lines) > limits.max_rows + _SPARE_LINES:
        limits.check("max_rows", sum(lines), "rows")
    classifier = Classifier(options.time_format)
    sample = _sample(text, options.header_row or 0)
    layout = _best_split(sample, _delimiters(sample, options), classifier, options, limits)
    if layout and len(sample) < (size := sum(map(len, text))):
        delimiter, width = layout.lines.sheet.delimiter or ",", min(max(layout.lines.width, 1), size // sum(lines))
        check_cells(width * sum(lines), limits)
        numbers = np.empty((width, sum(lines)))
        blocks = budget.watch(_blocks(text, lines, delimiter, classifier, numbers))
        sheet = Sheet(blocks, classifier, limits, delimiter, numbers)
        layout = find_table(sheet, options.header_row)
    if layout is None:
        raise no_table("The file", options)
    return FoundTable(layout, options, grid, limits, encoding=encoding, delimiter=layout.lines.sheet.delimiter)


def _checked(text: bytes) -> bytes:
    if not text:
        raise UnreadableFile("The file is empty. Send delimited text, xlsx, Parquet or Arrow.")
    if (zero := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, zero) + 1
        raise UnreadableFile(
            f"Line {line} has a NUL byte, so the file is damaged or not text. Remove it, or set `file.encoding` "
            'to "utf_16_le" if this is UTF-16 without a byte-order mark.'
        )
    return text if text.find(b"\n", 0, 2**20) >= 0 else text.replace(b"\r", b"\n")


def _sample(text: list[Bytes], header_row: int) -> bytes:
    """The start and some of the middle, since a preamble can be long."""
    if (size := sum(map(len, text))) < 3 * _SAMPLE_BYTES:
        return b"".join(map(bytes, text))
    head, lines = bytearray(), 0
    for part in itertools.chain.from_iterable(map(_parts, text)):
        head += part.data
        lines += count_lines(part)
        if lines >= header_row + 10 or len(head) >= _LONGEST_HEAD:
            break
    if size < 3 * len(head):
        return b"".join(map(bytes, text))
    middle = _parts(text[len(text) // 2])
    return bytes(head) + bytes(middle[len(middle) // 2])


def _parts(piece: Bytes) -> list[Bytes]:
    return list(pieces(bytes(piece), _SAMPLE_BYTES))


def _delimiters(sample: bytes, options: FileOptions) -> list[str]:
    if options.delimiter:
        if not options.delimiter.isascii() or options.delimiter in '"\r\n\0':
            raise InvalidRequest("The delimiter must be ASCII, and no quote or line break.", "#/file/delimiter")
        return [options.delimiter]
    if (stated := _STATED_DELIMITER.match(sample)) and stated[1] != b'"':
        return [stated[1].decode()]
    present = [delimiter for delimiter in DELIMITERS if ord(delimiter) in sample]
    # One that never occurs stands for a single column.
    return present + [delimiter for delimiter in ",;\t" if delimiter not in present][:1]


def _best_split(
    sample: bytes, delimiters: list[str], classifier: Classifier, options: FileOptions, limits: Limits
) -> Layout | None:
    text, layouts = np.frombuffer(sample, np.uint8), []
    lines = count_lines(text)
    for delimiter in delimiters:
        numbers = np.empty((_likely_width(sample, delimiter, lines), lines))
        sheet = Sheet(split(text, lines, delimiter, classifier, numbers, 0), classifier, limits, delimiter, numbers)
        if layout := find_table(sheet, options.header_row):
            if all(_merits(layout)) and 2 * len(layout.rows) > sheet.height:
                return layout
            layouts.append(layout)
    most_rows = max((len(layout.rows) for layout in layouts if layout.values), default=0)
    rivals = [layout for layout in layouts if 2 * len(layout.rows) > most_rows]
    return max(rivals, key=lambda layout: (*(merits := _merits(layout)), merits[1] or layout.values), default=None)


def _likely_width(sample: bytes, delimiter: str, lines: int) -> int:
    """Only the speed depends on it. It is that of a line late in the sample, if all lines can be as wide."""
    middle = sample.rfind(b"\n", 0, 3 * len(sample) // 4) + 1
    line = sample[middle : sample.find(b"\n", middle)]
    width = len(line.split()) if delimiter == " " else line.count(ord(delimiter)) + 1
    return min(max(width, 1), len(sample) // lines, MOST_COLUMNS)


def _merits(layout: Layout) -> tuple[bool, bool, bool, bool]:
    """Whether it has values, leaves no numbers joined, names its columns of values, and has several columns."""
    lines, names = layout.lines, layout.header.names if layout.header else []
    joined = layout.counts @ lines.facts["is_joined"]
    is_named = bool(names) and all(column < len(names) for column in lines.value_columns)
    return layout.values > 0, bool(2 * joined < len(layout.rows)), is_named, len(lines.table_columns) > 1


def _blocks(
    text: list[Bytes], lines: list[int], delimiter: str, classifier: Classifier, numbers: Numbers
) -> Iterator[Block]:
    def read(piece: Bytes, count: int, first: int) -> list[Block]:
        return list(split(piece, count, delimiter, classifier, numbers, first))

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    try:
        for blocks in pool.map(read, text, lines, itertools.accumulate(lines, initial=0)):
            yield from blocks
    finally:
        pool.shutdown(cancel_futures=True)
