"""Finds the line that names a table's columns."""

import re
from dataclasses import dataclass, field

from basisfit.tables.files.cells import TEXTS, Cell
from basisfit.tables.files.lines import Lines, Role

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%‰]|(?:\d|in ).*|(?:°|deg).{0,9}|(?i:sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|volts?"
    r"|amp(?:ere)?s?|counts?|ppm|rpm|units?|avg|smp|ts|rn|a\.u\.|hh:mm.*|[dmy]{2,4}[-./].*)"
    r"|[pnµμumckhMG]?(?:[smghlLAVWJNKC]|Hz|Pa|bar|mol|[Oo]hms?|Ω|dBm?|eV|rad)(?:[ /^*·²³⁻-].*|\d)?"
)
_COMMENT_MARK = re.compile(r"^\s*(?:[#%!;]+|//)\s*")
_NAME_AND_UNIT = re.compile(r'"([^"]*)"|(\S+(?:\s+(?:\([^)]*\)|\[[^\]]*\]))?)')
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d")
_MOST_LINES = 12


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    others: list[list[str]] = field(default_factory=list)  # its further lines, such as the units


def find_header(lines: Lines, first_row: int, floor: int) -> Header | None:
    """The best of the lines that fill the table's columns, directly above `first_row` and not above `floor`."""
    found: list[Header] = []
    passed = 0
    for line in range(first_row - 1, max(floor, first_row - 4 * _MOST_LINES) - 1, -1):
        if lines.role(line) == Role.BLANK:
            if not _unit_share(lines, found[-1]) if found else passed and lines.sheet.delimiter == " ":
                break
        elif _fills(lines, names := names_in(lines, line, first_row)):
            found.append(Header(line, names))
        elif (passed := passed + 1) > 3 or (found and lines.filled[lines.codes[line]] == 1):
            break
        if len(found) == _MOST_LINES:
            break
    # Lines with numbers are settings, such as `Gain,5`, unless there is just one and it touches the rows.
    are_numeric = [lines.sheet.delimiter != " " and lines.values[lines.codes[header.line]] > 0 for header in found]
    if not found or (len(found) > 1 and all(are_numeric)):
        return None
    is_apart = are_numeric[0] and lines.roles[found[0].line + 1 : first_row].any()
    if is_apart and (len(found) == 1 or len(lines.table_columns) <= 2):  # over two columns, every setting fits
        return None
    best = max(found, key=lambda header: _merit(lines, header)) if len(found) > 1 else found[0]
    return Header(best.line, best.names, [header.names for header in found if header is not best])


def header_of_numbers(lines: Lines, line: int, above: Header | None) -> Header | None:
    """The header, if the first row is rather a part of it: years, dates or serial numbers over the columns."""
    sheet, columns = lines.sheet, lines.value_columns
    if any(lines.is_short[code] for code in lines.codes[line : line + 2].tolist()) or lines.role(line + 1) != Role.ROW:
        return None
    cells = sheet.cells(line)
    is_serial = len(columns) > 1 and [cells[column] for column in columns] == list(map(str, range(1, len(columns) + 1)))
    if above and len(set(_named(lines, above.names))) == len(lines.table_columns):
        return above if is_serial and _YEAR.fullmatch(sheet.cells(line + 1)[0]) else None
    following = sheet.cells(line + 1)
    own, below = (
        [kinds[column] == Cell.DATE or bool(_YEAR.fullmatch(row[column])) for column in columns]
        for kinds, row in ((sheet.line_kinds(line), cells), (sheet.line_kinds(line + 1), following))
    )
    is_over_labels = lines.table_columns[0] < columns[0] and (is_serial or all(own) > all(below))
    has_corner = not above and not cells[0] and all(cells[1:]) and following[0]
    others = [above.names, *above.others] if above else []
    return Header(line, cells, others) if is_over_labels or has_corner else None


def names_in(lines: Lines, line: int, first_row: int) -> list[str]:
    """The cells of a line, each above the column that it would name."""
    sheet = lines.sheet
    cells = sheet.cells(line)
    if sheet.delimiter == " ":
        text = _COMMENT_MARK.sub("", sheet.text(line)).strip()
        # Names may hold spaces, if units are bracketed or wider gaps part the names.
        with_units = [quoted or bare for quoted, bare in _NAME_AND_UNIT.findall(text)]
        readings = [with_units, re.split(r"\s{2,}|\t", text), text.split()] if text else [cells]
        readings.append(re.sub(r"^\w+:", "", text).split())  # as in "Columns: x y"
        cells = next((names for names in readings if len(names) == lines.width), readings[0])
        cells = _over_clocks(cells, sheet.line_kinds(first_row)[: lines.width])
    elif cells and lines.is_comment[lines.codes[line]]:
        cells[0] = cells[0].lstrip("# \t") or cells[0]
    if len(cells) == lines.width - 1 and lines.ends[lines.codes[first_row]] == lines.width:
        # R writes no name over its row names, which it quotes.
        has_row_names = sheet.text(first_row).startswith('"1"') or sheet.line_kinds(first_row)[0] in TEXTS
        return ["", *cells] if has_row_names and len(cells) > 1 else cells
    return cells


def _over_clocks(names: list[str], kinds: list[int]) -> list[str]:
    """One name may stand for a date and the time that follows it, which spaces have made two columns."""
    dates = [column for column in range(len(kinds) - 1) if kinds[column : column + 2] == [Cell.DATE, Cell.CLOCK]]
    if len(names) + len(dates) == len(kinds):
        for column in dates:
            names = [*names[:column], "", *names[column:]]
    return names


def _named(lines: Lines, names: list[str]) -> list[str]:
    return [names[column] for column in lines.table_columns if column < len(names) and names[column]]


def _fills(lines: Lines, names: list[str]) -> bool:
    named = [name for name in _named(lines, names) if name.strip("-=_*")]
    if lines.sheet.delimiter == " ":
        return len(names) == lines.width and bool(named)
    # An index column has no name.
    return 2 * len(named) > len(lines.table_columns) or (len(named) == 1 and len(names) == 2 and not names[0])


def _merit(lines: Lines, header: Header) -> tuple[float, ...]:
    """Of lines that are equally good, the lowest wins."""
    code = lines.codes[header.line]
    overhangs = any(header.names[lines.width :])
    is_remark = lines.is_comment[code] and lines.sheet.delimiter == " "
    distinct = len(set(_named(lines, header.names)))
    return distinct, -_unit_share(lines, header), not overhangs, not lines.values[code], not is_remark


def _unit_share(lines: Lines, header: Header) -> float:
    """The share of its cells that look like units, or 0 if that is under half."""
    named = _named(lines, header.names)
    share = sum(bool(_UNIT.fullmatch(name[:100])) for name in named) / len(named)
    return share if share >= 0.5 else 0.0
