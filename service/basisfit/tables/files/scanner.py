"""The compiled loops that part text into cells. It must end with a newline, which is what keeps them within it.

Cell i, with the delimiter or line break that ends it, is text[edges[i]:edges[i + 1]]. Cells count along the lines.
"""

import numpy as np
from numpy.typing import NDArray

from basisfit.numerics.compiled import Integers, allocating_kernel, inlined_kernel
from basisfit.tables.characters import Bytes, at
from basisfit.tables.files.cells import Cell, Kinds
from basisfit.tables.files.numerals import read_number

LONGEST_RECORD = 50  # lines
_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _COMMA = b'\t\n\r ",'
_IS_NUMERAL = np.array([character in b"+-.0123456789eE" for character in range(128)])
Edges = NDArray[np.int32]
Numbers = NDArray[np.float64]


@inlined_kernel
def scan(text: Bytes, delimiter: int, kinds: Kinds, edges: Edges, numbers: Numbers, first: int) -> tuple[int, int]:
    """Fills `kinds[line, column]`, and `numbers[column, first + line]` as far as that has columns.

    A cell that is neither empty nor a bare number is left as TEXT. Returns the number of lines, and the width of the
    next one if it stopped because that is too wide, or else 0.
    """
    height, width = kinds.shape
    line = position = edges[0] = 0
    heeds_quotes, is_tidy = True, delimiter != _SPACE and not _IS_NUMERAL[delimiter]
    while line < height and position < len(text):
        start, column, breaks, is_last = position, 0, 0, False
        while not is_last and breaks < LONGEST_RECORD:
            value, end, kind = read_number(text, position, delimiter != _COMMA)
            if is_tidy and kind != Cell.TEXT and (at(text, end) == delimiter or _is_break(at(text, end))):
                position, more = end, 0  # by far the commonest case
            else:
                value, kind, position, more = _cell(text, position, delimiter, heeds_quotes)
            is_last = _is_break(at(text, position))
            position += 1 + (at(text, position) == _RETURN and not _ends_line(text, position))
            if column < width:
                kinds[line, column], edges[line * width + column + 1] = kind, position
            if column < len(numbers):
                numbers[column, first + line] = value
            column, breaks = column + 1, breaks + more
        if breaks and (breaks >= LONGEST_RECORD or _holds_rows(text, start, position, delimiter, column)):
            position, heeds_quotes = start, False  # a stray quote must not swallow the rows that follow it
            continue
        if column > width:
            return line, column
        for absent in range(column, width):
            kinds[line, absent], edges[line * width + absent + 1] = Cell.ABSENT.value, position
        for absent in range(column, len(numbers)):
            numbers[absent, first + line] = np.nan
        line, heeds_quotes = line + 1, True
    return line, 0


@inlined_kernel
def count_lines(text: Bytes) -> int:
    total = np.int32(1)
    for position in range(len(text) - 1):
        total = np.int32(total + _ends_line(text, position))
    return int(total)


@allocating_kernel
def gather(text: Bytes, edges: Edges, cells: Integers) -> tuple[Bytes, Integers]:
    """What those cells hold, without quotes or the blanks around them: the characters, and where each starts."""
    size = 0
    for cell in cells:
        size += edges[cell + 1] - edges[cell]
    data, offsets = np.empty(size, np.uint8), np.empty(len(cells) + 1, np.int64)
    size = offsets[0] = 0
    for index, cell in enumerate(cells):
        size = offsets[index + 1] = _copy_content(text, int(np.int64(edges[cell])), edges[cell + 1] - 1, data, size)
    return data[:size], offsets


@inlined_kernel
def _copy_content(text: Bytes, start: int, end: int, data: Bytes, size: int) -> int:
    """To data[size:]. Returns the new size."""
    while start < end and _is_blank(at(text, start)):
        start += 1
    while start < end and _is_blank(at(text, end - 1)):
        end -= 1
    position, filled = start + 1, size
    while position < end and at(text, start) == _QUOTE:
        character = at(text, position)
        position += 1
        if character == _QUOTE:
            if position == end or at(text, position) != _QUOTE:
                start, size = position, filled  # it is closed, so what was copied stays
                break
            position += 1
        if character != _RETURN or at(text, position) != _NEWLINE:
            data[np.uint64(filled)] = character
            filled += 1
    for place in range(end - start):
        data[np.uint64(size + place)] = at(text, start + place)
    return size + max(end - start, 0)  # a cell beyond the end of its line lacks even a delimiter


@inlined_kernel
def _cell(text: Bytes, position: int, delimiter: int, heeds_quotes: bool) -> tuple[float, int, int, int]:
    """Its value and kind, where the character lies that ends it, and how many line breaks it has in quotes."""
    start = _after_blanks(text, position, delimiter)
    is_quoted = heeds_quotes and at(text, start) == _QUOTE
    value, end, kind = read_number(text, start + is_quoted, is_quoted or delimiter != _COMMA)
    if _IS_NUMERAL[delimiter]:
        kind = Cell.TEXT.value  # the number may have run over it
    breaks, rest = 0, start
    if is_quoted:
        rest, breaks = _closing_quote(text, start)
        if at(text, rest) != _QUOTE or (breaks and not _ends_cell(at(text, rest + 1), delimiter)):
            return np.nan, Cell.TEXT.value, rest, LONGEST_RECORD  # the quote is a stray one
        kind, end = kind if end == rest else Cell.TEXT.value, rest + 1
    stop = end if kind != Cell.TEXT else rest
    while not _ends_cell(at(text, stop), delimiter):
        stop += 1
    following = _after_blanks(text, stop, delimiter)
    if kind == Cell.TEXT or _after_blanks(text, end, delimiter) != following:
        value, kind = np.nan, Cell.EMPTY.value if stop == start else Cell.TEXT.value
    return value, kind, following if _is_break(at(text, following)) else stop, breaks


@inlined_kernel
def _closing_quote(text: Bytes, opening: int) -> tuple[int, int]:
    """Where it lies, or else where the search ended; and the line breaks on the way."""
    position, breaks = opening + 1, 0
    while position < len(text) - 1 and breaks < LONGEST_RECORD:
        if at(text, position) == _QUOTE:
            if at(text, position + 1) != _QUOTE:
                break
            position += 1
        breaks += _ends_line(text, position)
        position += 1
    return position, breaks


@inlined_kernel
def _holds_rows(text: Bytes, start: int, end: int, delimiter: int, width: int) -> bool:
    """Whether the lines of a record of `width` cells are rather rows: all are as wide, or many have delimiters."""
    lines, cells, narrowest, widest_within = 0, 1, width, 0
    for position in range(start, end):
        if position == end - 1 or _ends_line(text, position):
            narrowest = min(narrowest, cells)
            widest_within = max(widest_within, cells if lines and position < end - 1 else 0)
            lines, cells = lines + 1, 1
        elif _ends_cell(at(text, position), delimiter) and at(text, position) != _RETURN:
            cells += delimiter != _SPACE or (position > start and at(text, position - 1) > _SPACE)
    return narrowest == width > 1 or (widest_within > 1 and lines > 4)


@inlined_kernel
def _after_blanks(text: Bytes, position: int, delimiter: int) -> int:
    while at(text, position) == _SPACE or (at(text, position) == _TAB and delimiter != _TAB):
        position += 1
    return position


@inlined_kernel
def _ends_cell(character: int, delimiter: int) -> bool:
    return character == delimiter or _is_break(character) or (character == _TAB and delimiter == _SPACE)


@inlined_kernel
def _ends_line(text: Bytes, position: int) -> bool:
    """The CR of a CRLF does not. Without branches, many are tested at once."""
    character, following = at(text, position), at(text, position + 1)
    return (character == np.uint8(_NEWLINE)) | ((character == np.uint8(_RETURN)) & (following != np.uint8(_NEWLINE)))


@inlined_kernel
def _is_blank(character: int) -> bool:
    return character == _SPACE or _TAB <= character <= _RETURN


@inlined_kernel
def _is_break(character: int) -> bool:
    return (character == _NEWLINE) | (character == _RETURN)
