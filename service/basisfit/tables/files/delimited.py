"""Delimited text: finds the delimiter on a sample, then splits the whole file."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from basisfit.budget import Budget, Limits
from basisfit.errors import InvalidRequest, TooLarge, UnreadableFile
from basisfit.tables.files.cells import Cell, Classifier
from basisfit.tables.files.encoding import as_utf_8
from basisfit.tables.files.finder import Layout, find_table
from basisfit.tables.files.found import FoundTable, no_table
from basisfit.tables.files.sheet import Block, Sheet
from basisfit.tables.files.splitting import Splitter, count_lines, cut
from basisfit.tables.files.values import Values
from basisfit.tables.table import Table
from basisfit_schemas.dataset import FileOptions, Grid

DELIMITERS = "\t;|, "  # those that are least likely to occur for another reason come first
_STATED_DELIMITER = re.compile(rb'"?sep=([\t -~])"?[,;\t]*\r?\n', re.IGNORECASE)
_SAMPLE_BYTES = 2**15
_BLOCK_BYTES = 2**20
_LONGEST_LINE = 2**23
_SPARE_LINES = 10_000  # for what surrounds the rows


def read_delimited(content: bytes, options: FileOptions, grid: Grid | None, limits: Limits, budget: Budget) -> Table:
    text, encoding = as_utf_8(content, options.encoding)
    text = text.rstrip(b"\0\x1a")  # loggers pad their files
    if not text:
        raise UnreadableFile("The file is empty. Send delimited text, xlsx, Parquet or Arrow.")
    if (zero := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, zero) + 1
        raise UnreadableFile(
            f"Line {line} has a NUL byte, so the file is damaged or not text. Remove it, or set `file.encoding` "
            'to "utf_16_le" if this is UTF-16 without a byte-order mark.'
        )
    if text.find(b"\n", 0, _BLOCK_BYTES) < 0:
        text = text.replace(b"\r", b"\n")
    if len(text) > limits.max_rows and (lines := count_lines(text)) > limits.max_rows + _SPARE_LINES:
        limits.check("max_rows", lines, "rows")
    classifier = Classifier(options.time_format)
    sample = _sample(text, options.header_row or 0)
    layout = _best_split(sample, _delimiters(sample, options), classifier, options, limits)
    if layout and len(sample) < len(text):
        splitter = _body_splitter(layout, options)
        sheet = Sheet(budget.watch(_blocks(text, splitter)), classifier, limits, splitter.delimiter, splitter.mark)
        layout = find_table(sheet, options.header_row)
    if layout is None:
        raise no_table("The file", options)
    return FoundTable(layout, options, grid, limits, encoding=encoding, delimiter=layout.lines.sheet.delimiter)


def _piece(text: bytes, start: int, size: int) -> memoryview:
    end = cut(text, start, size)
    if end - start > size + _LONGEST_LINE:
        raise TooLarge(f"A line of the file is over {_LONGEST_LINE:,} bytes, a fixed limit. Give each row a line.")
    return memoryview(text)[start:end]


def _sample(text: bytes, header_row: int) -> bytes:
    """The start and some of the middle, since a preamble can be long."""
    head = len(_piece(text, 0, _SAMPLE_BYTES))
    while head < min(len(text), _LONGEST_LINE) and text.count(b"\n", 0, head) < header_row + 10:
        head += len(_piece(text, head, head))
    if len(text) < 3 * head:
        return text
    return text[:head] + _piece(text, text.find(b"\n", len(text) // 2) + 1 or len(text), _SAMPLE_BYTES)


def _delimiters(sample: bytes, options: FileOptions) -> list[str]:
    if options.delimiter:
        if not options.delimiter.isascii() or options.delimiter in '"\r\n\0':
            raise InvalidRequest("The delimiter must be ASCII, and no quote or line break.", "#/file/delimiter")
        return [options.delimiter]
    if (stated := _STATED_DELIMITER.match(sample)) and stated[1] != b'"':
        return [stated[1].decode()]
    present = [delimiter for delimiter in DELIMITERS if delimiter.encode() in sample]
    # One that never occurs stands for a single column.
    return present + [delimiter for delimiter in ",;\t" if delimiter not in present][:1]


def _best_split(
    sample: bytes, delimiters: list[str], classifier: Classifier, options: FileOptions, limits: Limits
) -> Layout | None:
    layouts = []
    for delimiter in delimiters:
        sheet = Sheet(Splitter(delimiter, classifier).blocks(memoryview(sample)), classifier, limits, delimiter)
        if layout := find_table(sheet, options.header_row):
            if all(_merits(layout)) and 2 * len(layout.rows) > sheet.height:
                return layout
            layouts.append(layout)
    most_rows = max((len(layout.rows) for layout in layouts if layout.values), default=0)
    rivals = [layout for layout in layouts if 2 * len(layout.rows) > most_rows]
    return max(rivals, key=lambda layout: (*(merits := _merits(layout)), merits[1] or layout.values), default=None)


def _merits(layout: Layout) -> tuple[bool, bool, bool, bool]:
    """Whether it has values, leaves no numbers joined, names its columns of values, and has several columns."""
    lines, names = layout.lines, layout.header.names if layout.header else []
    joined = layout.counts @ lines.sheet.by_pattern(lambda kinds: (kinds == Cell.JOINED).any(axis=1))
    is_named = bool(names) and all(column < len(names) for column in lines.value_columns.tolist())
    return layout.values > 0, bool(2 * joined < len(layout.rows)), is_named, len(lines.table_columns) > 1


def _body_splitter(sample: Layout, options: FileOptions) -> Splitter:
    values, sheet, width = Values(sample, options), sample.lines.sheet, sample.lines.width
    mark = options.decimal or ("," if values.marks == {","} else ".")
    plain = {
        Cell.PLAIN,
        *([Cell.POINT, Cell.POINT_OR_THOUSANDS] if mark == "." else [Cell.COMMA, Cell.COMMA_OR_THOUSANDS]),
    }
    is_sure = bool(options.decimal or values.marks) or sheet.delimiter == ","
    numbers = [
        column
        for column in sample.lines.value_columns.tolist()
        if is_sure and values.present(column) <= {Cell.ABSENT, Cell.EMPTY, Cell.MISSING, *plain}
    ]
    return Splitter(sheet.delimiter or ",", sheet.classifier, width, frozenset(numbers), mark)


def _blocks(text: bytes, splitter: Splitter) -> Iterator[Block]:
    """The first is small, because a header keeps it from the fast way."""
    size = min(max(_BLOCK_BYTES, 2**13 * splitter.width), 2**23)
    pieces = [_piece(text, 0, _SAMPLE_BYTES)]
    start = len(pieces[0])
    while start < len(text):
        left = len(text) - start  # and so is the last, for the footer
        pieces.append(_piece(text, start, min(size, left - _SAMPLE_BYTES if left > 2 * _SAMPLE_BYTES else left)))
        start += len(pieces[-1])
    pool = ThreadPoolExecutor(min(pa.cpu_count(), 4))
    try:
        for blocks in pool.map(splitter.blocks, pieces):
            yield from blocks
    finally:
        pool.shutdown(cancel_futures=True)
