"""How the columns of a file are named and found."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from basisfit.budget import Limits
from basisfit.errors import InvalidRequest, listed, quoted
from basisfit.lazy import lazy
from basisfit.tables.column import Column
from basisfit.tables.table import Table
from basisfit_schemas.dataset import Grid

_POSITION = re.compile(r"column([1-9][0-9]{0,8})")


class FileTable(Table):
    """A column is found by its header, else ignoring case and spacing, else by position.

    Last come `other_headers`, the further lines of a header, since nothing says for sure which one holds the names.
    """

    def __init__(
        self,
        headers: list[str],
        rows: int,
        load: Callable[[int, str], Column],
        grid: Grid | None,
        limits: Limits,
        other_headers: Sequence[list[str]] = (),
    ) -> None:
        self._headers, self._other_headers = headers, other_headers
        counts = Counter(headers)
        names = [header if header and counts[header] == 1 else "" for header in headers]
        for index in (index for index, name in enumerate(names) if not name):
            names[index] = f"column{index + 1}"
            while names[index] in counts:
                names[index] += "_"
        super().__init__(names, rows, lambda index: load(index, names[index]), grid, limits)

    def header(self, index: int) -> str | None:
        header = self._headers[index] if index < len(self._headers) else ""
        return header if header and header != self.names[index] else None

    def _find(self, name: str) -> int | None:
        if name in self._indices:
            return self._indices[name]
        key = _loose(name)
        found = [index for index, header in enumerate(self._loose_headers) if key and header == key]
        if len(found) > 1:
            raise InvalidRequest(
                f"The file has {len(found)} columns headed {quoted(name)}. Ask for one by its position: "
                f"{listed([f'column{index + 1}' for index in found])}."
            )
        if found:
            return found[0]
        if (position := _POSITION.fullmatch(key)) and int(position[1]) <= len(self._headers):
            return int(position[1]) - 1
        others = {index for line in self._other_headers for index, cell in enumerate(line) if _loose(cell) == key}
        return others.pop() if key and len(others) == 1 else None

    @lazy
    def _loose_headers(self) -> list[str]:
        return list(map(_loose, self._headers))


def header_advice(header_row: int) -> str:
    found = f"The names are those on line {header_row}" if header_row else "The file seems to have no header"
    return f" {found}; if that is wrong, set `file.header_row` or `file.delimiter`."


def _loose(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).lstrip("#")
