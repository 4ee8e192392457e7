"""The table that was found in text or in a worksheet."""

import numpy as np
from numpy.typing import NDArray

from basisfit.budget import Limits
from basisfit.errors import UnreadableFile
from basisfit.tables.files.finder import Layout
from basisfit.tables.files.named import FileTable, header_advice
from basisfit.tables.files.values import Values
from basisfit_schemas.dataset import FileOptions, Grid, Notice


class FoundTable(FileTable):
    """`settled` are the options that the reader of the format has settled."""

    def __init__(
        self, layout: Layout, options: FileOptions, grid: Grid | None, limits: Limits, **settled: str | None
    ) -> None:
        self._layout, self._options, self._values = layout, options, Values(layout, options)
        self._settled = settled
        header = layout.header
        names = [name[:1000] for name in header.names] if header else []
        width = max([layout.width, *(column + 1 for column, name in enumerate(names) if name)])
        uneven = self._check_widths(len(names))
        others = [line[:width] for line in header.others] if header else []
        super().__init__((names + [""] * width)[:width], len(layout.rows), self._values.column, grid, limits, others)
        self.warnings = [*layout.warnings, *uneven, *self._check_totals()]
        self.advice = header_advice(header.line + 1 if header else 0)

    def options(self) -> FileOptions:
        header, marks = self._layout.header, self._values.marks
        settled: dict[str, object] = {
            "decimal": self._options.decimal or (min(marks) if len(marks) == 1 else None),
            "header_row": header.line + 1 if header else 0,
            "time_format": self._values.time_format,
        }
        return self._options.model_copy(update=self._settled | settled)

    def _check_totals(self) -> list[Notice]:
        """Among names, "Total" may be one more name, and a row without a name may be a total. Both are kept."""
        lines, rows, counts = self._layout.lines, self._layout.rows, self._layout.counts
        summaries = rows[lines.is_summary[lines.codes[rows]]][:20].tolist() if counts @ lines.is_summary else []
        totals = [line for line in summaries if "total" in next(filter(None, lines.sheet.cells(line))).lower()]
        is_unnamed = lines.facts["is_unnamed"]
        if counts @ is_unnamed == 1 and is_unnamed[lines.codes[rows[-1]]]:
            totals.append(int(rows[-1]))
        advice = "looks like a total and was read as a row. Delete it and any like it, unless they are data."
        return [Notice(code="totals_kept", detail=f"Line {line + 1} {advice}") for line in totals[:1]]

    def _check_widths(self, named: int) -> list[Notice]:
        """A cell too many or too few moves those after it into the wrong columns."""
        layout, lines = self._layout, self._layout.lines
        delimiter, is_used = lines.sheet.delimiter, layout.counts > 0
        is_even = layout.width <= min(named or lines.width, lines.width) and not layout.counts @ lines.is_short
        if delimiter is None or not lines.width or is_even:
            return []

        def first_line(is_chosen: NDArray[np.bool_]) -> int:
            return int(layout.rows[is_chosen[lines.codes[layout.rows]].argmax()]) + 1

        is_long = is_used & (lines.value_ends > (named or lines.width))
        # Where rows end early as a habit, the usual width says nothing.
        is_long |= is_used & (lines.value_ends > lines.width) & (delimiter == " ")
        if is_long.any() and delimiter == "," and self._options.header_row is None and "." not in self._values.marks:
            raise UnreadableFile(
                f"Line {first_line(is_long)} has more cells than the table has columns, as if its numbers held commas. "
                "Put such numbers in quotes, or set `file.header_row` to read the cells from the left as they are."
            )
        is_short = is_used & lines.is_short
        if delimiter == " " and is_short.any() and self._options.delimiter is None:
            raise UnreadableFile(
                f"Line {first_line(is_short)} has too few cells, and spaces do not show which is missing. Write NA in "
                'its place, or set `file.delimiter` to " " if it is always the last ones.'
            )
        return [
            Notice(
                code="uneven_rows",
                detail=f"{int(layout.counts[is_odd].sum()):,} of the rows, first on line {first_line(is_odd)}, have "
                f"{amount} cells than the table has columns. They were read from the left: check that this is right.",
            )
            for is_odd, amount in ((is_long, "more"), (is_short, "fewer"))
            if is_odd.any()
        ]


def no_table(place: str, options: FileOptions) -> UnreadableFile:
    below = f" below line {options.header_row}" if options.header_row else ""
    return UnreadableFile(
        f"{place} has no rows of numbers or times{below}. Send delimited text, xlsx, Parquet or Arrow; "
        "if it is one of those, set `file.delimiter` or `file.header_row`."
    )
