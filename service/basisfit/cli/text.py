"""Responses as tables for a person to read."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from basisfit_schemas.batch import BatchResponse
from basisfit_schemas.columns import ColumnsResponse
from basisfit_schemas.fit import FitResponse


def printable(text: str) -> str:
    """Names come from users' files, and must not move the cursor or colour the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def as_text(response: FitResponse | BatchResponse | ColumnsResponse) -> str:
    if isinstance(response, FitResponse):
        lines = _fit(response)
    elif isinstance(response, BatchResponse):
        lines = _batch(response)
    else:
        lines = _columns(response)
    lines += _notices("warning", response.warnings)
    return "".join(printable(line) + "\n" for line in lines)


def _fit(fit: FitResponse) -> list[str]:
    columns: dict[str, Any] = {
        "term": fit.terms,
        "coefficient": fit.coefficients,
        "standard error": fit.standard_errors,
    }
    if fit.intervals:
        level = f"{100 * fit.intervals.level:g}%"
        columns |= {f"{level} lower": fit.intervals.lower, f"{level} upper": fit.intervals.upper}
    columns["p"] = fit.p_values
    figures = {
        "rows": fit.statistics.rows,
        "sigma": fit.noise.sigma,
        "R^2": fit.statistics.r_squared,
        "chi^2 p": fit.noise.chi2_p_value,
        "condition": fit.conditioning.scaled,
        "lambda": fit.regularization and fit.regularization.lambda_,
        **({f"chosen {fit.selection.over}": fit.selection.chosen} if fit.selection else {}),
        **({"time origin": fit.time.origin, "time unit": fit.time.unit} if fit.time else {}),
    }
    known = {name: values for name, values in columns.items() if values is not None}
    return [*_table(list(known), zip(*known.values())), "", _figures(figures)]


def _batch(batch: BatchResponse) -> list[str]:
    headers = ["group", *(name for term in batch.terms for name in (term, "+/-")), "sigma", "rows"]
    rows = (
        [group, *(figure for pair in zip(coefficients, errors) for figure in pair), sigma, count]
        for group, coefficients, errors, sigma, count in zip(
            batch.groups, batch.coefficients, batch.standard_errors, batch.sigma, batch.rows
        )
    )
    return _table(headers, rows) + _notices("error", batch.errors)


def _columns(table: ColumnsResponse) -> list[str]:
    rows = (
        [column.name, column.position, column.type, column.missing, next(iter(table.data[column.name]), None)]
        for column in table.columns
    )
    options = table.file.model_dump() if table.file else {}
    settled = {name: repr(value) if isinstance(value, str) else value for name, value in options.items()}
    problems = [f"problem: {column.problem}" for column in table.columns if column.problem]
    headers = ["name", "position", "type", "missing", "first"]
    return [*_table(headers, rows), "", _figures({"rows": table.rows, **settled}), *problems]


def _notices(heading: str, notices: Sequence[Any]) -> list[str]:
    return [
        f"{heading} ({', '.join(filter(None, [notice.code, getattr(notice, 'group', None)]))}): {notice.detail}"
        for notice in notices
    ]


def _figures(figures: dict[str, Any]) -> str:
    return ", ".join(f"{name} {_cell(value)}" for name, value in figures.items() if value is not None)


def _table(headers: list[str], rows: Iterable[Sequence[Any]]) -> list[str]:
    cells = [list(map(_cell, row)) for row in (headers, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells))
    return ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells]


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "-"
    return f"{value:.8g}" if isinstance(value, float) else printable(str(value))
