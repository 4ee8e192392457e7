"""What the XML inside a workbook says and calamine does not: how large it will be, and which cells are formulas."""

import io
import math
import posixpath
import re
import zipfile
from xml.etree import ElementTree

import numpy as np

from basisfit.budget import Limits
from basisfit.errors import TooLarge
from basisfit.numerics.compiled import inlined_kernel
from basisfit.tables.characters import Bytes, at

_CELL_BYTES = 32  # calamine holds a sheet as one dense rectangle of these
_MOST_EMPTY_CELLS = 50_000_000
_UNPACKED = "bytes once the workbook is unpacked"
_SPACE, _EQUALS, _ZERO, _NINE, _A, _Z, _R = b" =09azr"
_FORMULA_TAG = re.compile(rb"f[> ]")
_SHARED = re.compile(rb"""\st\s*=\s*["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*([0-9]{1,18})""")
_FORMULA = re.compile(
    rb'c [^<>]*?r="([A-Z]{1,3})([0-9]{1,9})"[^<>]*>\s*<(?:\w+:)?f\b[^<>]*?(?:/>|>[^<]*<[^<>]*>)'
    rb"\s*(?:<(?:\w+:)?v>([^<]*))?"
)


class Parts:
    def __init__(self, content: bytes, limits: Limits) -> None:
        self._limits, archive = limits, zipfile.ZipFile(io.BytesIO(content))
        members = archive.infolist()
        limits.check("max_unpacked_bytes", sum(member.file_size for member in members), _UNPACKED)
        self._parts = {member.filename.lower().replace("\\", "/"): _unpacked(archive, member) for member in members}
        if len(self._parts) < len(members):
            raise zipfile.BadZipFile("two members of one name")
        targets = {each.get("Id"): each.get("Target", "") for each in self._elements("xl/_rels/workbook.xml.rels")}
        self._sheets = {
            sheet.get("name"): posixpath.normpath(posixpath.join("/xl", targets[value]))[1:]
            for sheet in self._elements("xl/workbook.xml")
            for attribute, value in sheet.items()
            if sheet.tag.endswith("sheet") and attribute.endswith("}id")
        }

    def checked_sheet(self, name: str) -> bytes:
        """The XML of a sheet, if reading it stays within the limits."""
        xml = self._parts[self._sheets[name].lower()]
        cells = math.prod(extent(np.frombuffer(xml, np.uint8)))
        self._limits.check("max_unpacked_bytes", _CELL_BYTES * cells, _UNPACKED)
        if cells > _MOST_EMPTY_CELLS + len(xml):
            raise TooLarge("The sheet has a stray cell far from its table. Delete the unused rows and columns.")
        if "xl/sharedstrings.xml" in self._parts:
            # Each cell that refers to a shared string gets its own copy.
            lengths = list(map(len, re.split(rb"<(?:\w+:)?si\b", self._parts["xl/sharedstrings.xml"])[1:]))
            if max(lengths, default=0) * cells > self._limits.max_unpacked_bytes:
                copied = sum(lengths[int(match[1])] for match in _SHARED.finditer(xml))
                self._limits.check("max_unpacked_bytes", copied, _UNPACKED)
        return xml

    def _elements(self, name: str) -> list[ElementTree.Element]:
        if len(self._parts[name]) > 2**24:
            raise zipfile.BadZipFile(name)
        return list(ElementTree.fromstring(self._parts[name]).iter())


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member that holds more than it declares fails its checksum here, or shows a byte too many."""
    member.file_size += 1
    with archive.open(member) as stream:
        if len(content := stream.read(member.file_size)) == member.file_size:
            raise zipfile.BadZipFile(member.filename)
    return content


@inlined_kernel
def extent(xml: Bytes) -> tuple[float, float]:
    """The last row and the last column that any attribute such as r="B7" names."""
    rows = columns = 1.0
    for equals in range(2, len(xml)):
        if at(xml, equals) != _EQUALS:
            continue
        name, position, row, column = equals - 1, equals + 1, 0.0, 0.0
        while name > 1 and at(xml, name) <= _SPACE:
            name -= 1
        if at(xml, name) != _R or at(xml, name - 1) > _SPACE:
            continue
        while position < len(xml) and at(xml, position) <= _SPACE:
            position += 1
        position += 1  # the quote
        while position < len(xml) and _A <= at(xml, position) | 32 <= _Z:
            column, position = 26 * column + (at(xml, position) & 31), position + 1
        while position < len(xml) and _ZERO <= at(xml, position) <= _NINE:
            row, position = 10 * row + (at(xml, position) & 15), position + 1
        rows, columns = max(rows, row), max(columns, column)
    return rows, columns


def uncalculated(xml: bytes) -> list[tuple[int, int]]:
    """The line and column of each formula that has no result. Some instruments store 0 for every one."""
    if not _FORMULA_TAG.search(xml) or any(
        match[3] not in (None, b"", b"0", b"0.0") for match in _FORMULA.finditer(xml)
    ):
        return []
    return [(int(row) - 1, column_index(letters)) for letters, row, _ in _FORMULA.findall(xml)]


def column_index(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
