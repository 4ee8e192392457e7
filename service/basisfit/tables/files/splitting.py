"""Splits text into blocks of cells: by Arrow where the lines are alike, and by Python's csv module where not."""

import csv
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from basisfit.errors import UnreadableFile
from basisfit.lazy import lazy
from basisfit.tables import buffers
from basisfit.tables.files.cells import Cell, Classifier
from basisfit.tables.files.sheet import Block, check_width

_FEW_BYTES = 2**16
_MOST_PADDED_CELLS = 2**20
_LONGEST_RECORD = 50  # lines


@dataclass(frozen=True)
class Splitter:
    """If the table's `width` is known, its `number_columns` are converted on the way, with that decimal `mark`."""

    delimiter: str
    classifier: Classifier
    width: int = 0
    number_columns: frozenset[int] = frozenset()
    mark: str = "."

    def blocks(self, text: memoryview) -> list[Block]:
        """`text` is whole lines of UTF-8."""
        if self.width and len(text) > _FEW_BYTES:
            for numbers in dict.fromkeys([self.number_columns, frozenset()]):
                try:
                    return [_EvenBlock(text, self, numbers)]
                except pa.ArrowInvalid:
                    continue
        return list(self._ragged_blocks(self.records(text), text, 0))

    def records(self, text: memoryview) -> list[list[str]]:
        source = self._single_spaced(text)
        lines = [line.decode() for line in source.splitlines()]
        if b'"' not in source:
            return [line.split(self.delimiter) for line in lines]
        try:
            records = list(self._reader([*lines, ""]))[:-1]  # a quote left open swallows the extra line
        except csv.Error:
            records = []
        return records if len(records) == len(lines) else list(self._records_across_lines(lines))

    def arrow_table(self, text: memoryview, numbers: frozenset[int]) -> pa.Table:
        """Raises ArrowInvalid unless each line is one record of the table's width."""
        source = self._single_spaced(text)
        names = list(map(str, range(self.width)))
        table = pyarrow.csv.read_csv(
            pa.py_buffer(source),
            read_options=pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(source) + 1),
            parse_options=pyarrow.csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types={name: pa.float64() if int(name) in numbers else buffers.TEXT for name in names},
                null_values=["", "NA", "N/A", "#N/A", "null", "NULL"],
                decimal_point=self.mark,
                check_utf8=False,
            ),
        )
        if b'"' in source and (
            table.num_rows != source.count(b"\n", 0, -1) + 1 or f'{self.delimiter} "'.encode() in source
        ):
            raise pa.ArrowInvalid("quotes that span lines or follow a space")
        return table

    def _single_spaced(self, text: memoryview) -> bytes:
        """With a space as the delimiter, makes each run of blanks one space, and drops those at the ends of lines."""
        if self.delimiter != " ":
            return bytes(text)
        characters = np.frombuffer(bytes(text).replace(b"\t", b" "), np.uint8)
        characters = characters[(characters != 32) | np.append(characters[1:] > 32, False)]
        spaced = characters[(characters != 32) | np.append(False, characters[:-1] > 32)].tobytes()
        return spaced or b"\n"

    def _reader(self, lines: list[str]) -> Iterator[list[str]]:
        return csv.reader((line + "\n" for line in lines), delimiter=self.delimiter, skipinitialspace=True)

    def _records_across_lines(self, lines: list[str]) -> Iterator[list[str]]:
        """A quoted cell may hold line breaks, but a stray quote must not swallow the rows that follow it."""
        index = 0
        while index < len(lines):
            line, taken = lines[index], 1
            record = line.split(self.delimiter)
            if '"' in line:
                following = [*lines[index : index + _LONGEST_RECORD], ""]
                reader = self._reader(following)
                try:
                    quoted = next(reader)
                except csv.Error:
                    raise UnreadableFile("A quoted cell is longer than 131,072 characters. Shorten it.") from None
                taken = reader.line_num  # type: ignore[attr-defined]
                widths = [each.count(self.delimiter) + 1 for each in following[:taken]]
                has_rows = taken > 1 and (
                    min(widths) >= len(quoted) > 1 or max(widths[1:-1], default=0) > 1 < taken - 3
                )
                if taken < len(following) and not has_rows:
                    record = quoted
                else:
                    taken = 1
            yield record
            index += taken

    def _ragged_blocks(self, records: list[list[str]], text: memoryview, first: int) -> Iterator[Block]:
        """Halves the records until one long line cannot make the padding of the others costly."""
        width, half = max(map(len, records)), len(records) // 2
        check_width(width)
        if width * len(records) > _MOST_PADDED_CELLS:
            yield from self._ragged_blocks(records[:half], text, first)
            yield from self._ragged_blocks(records[half:], text, first + half)
        else:
            yield _RaggedBlock(records, text, first, self.classifier)


class _RaggedBlock(Block):
    def __init__(self, records: list[list[str]], text: memoryview, first: int, classifier: Classifier) -> None:
        widths = np.maximum(np.fromiter(map(len, records), np.intp, len(records)), 1)
        cells = itertools.chain.from_iterable(itertools.zip_longest(*records, fillvalue=""))
        absent = np.arange(widths.max())[:, None] >= widths
        strings = pc.utf8_trim_whitespace(buffers.from_strings(list(cells) or [""] * len(records)))
        self._strings, self._text, self._first = buffers.with_nulls(strings, absent.ravel()), text, first
        super().__init__(classifier.classify(self._strings).reshape(absent.shape))

    def strings(self, column: int) -> pa.Array:
        return self._strings.slice(column * self.height, self.height)

    def cells(self, line: int) -> list[str]:
        places = buffers.from_numpy(np.arange(line, len(self._strings), self.height))
        return [cell for cell in self._strings.take(places).to_pylist() if cell is not None]

    def text(self, line: int) -> str:
        return self._lines[self._first + line].decode()

    @lazy
    def _lines(self) -> list[bytes]:
        return bytes(self._text).splitlines()


class _EvenBlock(Block):
    def __init__(self, text: memoryview, splitter: Splitter, numbers: frozenset[int]) -> None:
        table = splitter.arrow_table(text, numbers)
        self._text, self._splitter = text, splitter
        self._strings, parsed = {}, {}
        kinds = np.full((table.num_columns, table.num_rows), Cell.PARSED, np.uint8)
        for column, values in enumerate(map(buffers.whole, table.columns)):
            if column in numbers:
                floats, missing = buffers.to_numpy(values, np.float64), buffers.nulls(values)
                parsed[column] = floats if missing is None else np.where(missing, np.nan, floats)
                kinds[column, np.isnan(parsed[column])] = Cell.MISSING
            else:
                self._strings[column] = pc.utf8_trim_whitespace(values)
                kinds[column] = splitter.classifier.classify(self._strings[column])
        super().__init__(kinds)
        if numbers and not (self.patterns >= Cell.PARSED).any(axis=1).all():
            raise pa.ArrowInvalid("a line without values, which only its text can tell from a blank one")
        self.parsed = parsed

    def strings(self, column: int) -> pa.Array:
        if column not in self._strings:
            columns = self._splitter.arrow_table(self._text, frozenset()).columns
            self._strings = dict(enumerate(pc.utf8_trim_whitespace(buffers.whole(values)) for values in columns))
        return self._strings[column]

    def cells(self, line: int) -> list[str]:
        return [self.strings(column)[line].as_py() for column in range(self.width)]


def count_lines(text: bytes | memoryview) -> int:
    characters = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(characters[at : at + 2**18] == ord("\n"))) for at in range(0, len(text), 2**18))


def cut(text: bytes, start: int, size: int) -> int:
    """The start of the first line that is at least `size` bytes on, and not inside quotes."""
    first = end = text.find(b"\n", start + size) + 1 or len(text)
    quotes = text.count(b'"', start, end) if text.find(b'"', start, end) >= 0 else 0
    for _ in range(_LONGEST_RECORD):
        if quotes % 2 == 0:
            return end
        start, end = end, text.find(b"\n", end) + 1 or len(text)
        quotes += text.count(b'"', start, end)
    return first
