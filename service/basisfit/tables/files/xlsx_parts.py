"""What the XML inside a workbook says and calamine does not: how large it will be, and which cells are formulas."""

import io
import posixpath
import re
import zipfile
from xml.etree import ElementTree

from basisfit.budget import Budget, Limits
from basisfit.errors import TooLarge

_CELL_BYTES = 32  # calamine holds a sheet as one dense rectangle of these
_MOST_EMPTY_CELLS = 50_000_000
_UNPACKED = "bytes once the workbook is unpacked"
# A pattern that starts with a plain letter is found several times as fast.
_COLUMN = re.compile(rb"""r(?<=\sr)\s*+=\s*["']([A-Za-z]+)""")
_ROW = re.compile(rb"""r(?<=\sr)\s*+=\s*["'][A-Za-z]*([0-9]{1,18})""")
_SHARED = re.compile(rb"""\st\s*=\s*["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*([0-9]{1,18})""")
_FORMULA = re.compile(
    rb'c [^<>]*?r="([A-Z]{1,3})([0-9]{1,9})"[^<>]*>\s*<(?:\w+:)?f\b[^<>]*?(?:/>|>[^<]*<[^<>]*>)'
    rb"\s*(?:<(?:\w+:)?v>([^<]*))?"
)


class Parts:
    def __init__(self, content: bytes, limits: Limits) -> None:
        self._archive, self._limits = zipfile.ZipFile(io.BytesIO(content)), limits
        members = self._archive.infolist()
        limits.check("max_unpacked_bytes", sum(member.file_size for member in members), _UNPACKED)
        for member in members:
            # A member that holds more than it declares fails its checksum here, or shows a byte too many.
            member.file_size += 1
            with self._archive.open(member) as stream:
                if sum(map(len, iter(lambda: stream.read(2**20), b""))) == member.file_size:
                    raise zipfile.BadZipFile(member.filename)
        self._names = {member.filename.lower().replace("\\", "/"): member for member in members}
        if len(self._names) < len(members):
            raise zipfile.BadZipFile("two members of one name")
        targets = {each.get("Id"): each.get("Target", "") for each in self._elements("xl/_rels/workbook.xml.rels")}
        self._sheets = {
            sheet.get("name"): posixpath.normpath(posixpath.join("/xl", targets[value]))[1:]
            for sheet in self._elements("xl/workbook.xml")
            for attribute, value in sheet.items()
            if sheet.tag.endswith("sheet") and attribute.endswith("}id")
        }

    def checked_sheet(self, name: str, budget: Budget) -> bytes:
        """The XML of a sheet, if reading it stays within the limits."""
        xml = self._read(self._sheets[name])
        columns, rows = {b"A"}, {b"1"}
        for start in budget.watch(range(0, len(xml), 2**20)):
            columns.update(_COLUMN.findall(xml, start, start + 2**20 + 100))
            rows.update(_ROW.findall(xml, start, start + 2**20 + 100))
        cells = max(map(int, rows)) * (1 + max(column_index(letters[:8].upper()) for letters in columns))
        self._limits.check("max_unpacked_bytes", _CELL_BYTES * cells, _UNPACKED)
        if cells > _MOST_EMPTY_CELLS + len(xml):
            raise TooLarge("The sheet has a stray cell far from its table. Delete the unused rows and columns.")
        if "xl/sharedstrings.xml" in self._names:
            # Each cell that refers to a shared string gets its own copy.
            lengths = list(map(len, re.split(rb"<(?:\w+:)?si\b", self._read("xl/sharedstrings.xml"))[1:]))
            if max(lengths, default=0) * cells > self._limits.max_unpacked_bytes:
                copied = sum(lengths[int(match[1])] for match in _SHARED.finditer(xml))
                self._limits.check("max_unpacked_bytes", copied, _UNPACKED)
        return xml

    def _read(self, name: str) -> bytes:
        return self._archive.read(self._names[name.lower()])

    def _elements(self, name: str) -> list[ElementTree.Element]:
        if self._names[name].file_size > 2**24:
            raise zipfile.BadZipFile(name)
        return list(ElementTree.fromstring(self._read(name)).iter())


def uncalculated(xml: bytes) -> list[tuple[int, int]]:
    """The line and column of each formula that has no result. Some instruments store 0 for every one."""
    if b"f>" not in xml and b"<f " not in xml:
        return []
    formulas = _FORMULA.findall(xml)
    if any(result not in (b"", b"0", b"0.0") for _, _, result in formulas):
        return []
    return [(int(row) - 1, column_index(letters)) for letters, row, _ in formulas]


def column_index(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
