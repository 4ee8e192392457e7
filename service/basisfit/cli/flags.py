"""The flags that stand in for a request file, and the fields that they set."""

from typing import Annotated, Any

import typer

Table = Annotated[bool, typer.Option("--table", help="Print a readable table in place of JSON.")]
Encoding = Annotated[str | None, typer.Option(help="The text encoding, such as cp1250.")]
Delimiter = Annotated[str | None, typer.Option(help="The character between cells, or 'tab'.")]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark: '.' or ','.")]
HeaderRow = Annotated[int | None, typer.Option(help="The line that names the columns, from 1; 0 for none.")]
Sheet = Annotated[str | None, typer.Option(help="The name of the worksheet.")]
TimeFormat = Annotated[str | None, typer.Option(help="The spelling of times, such as %d/%m/%Y.")]


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def file_fields(delimiter: str | None, **options: Any) -> dict[str, Any]:
    return given(file=given(delimiter="\t" if delimiter in ("tab", "\\t") else delimiter, **options) or None)


def basis(inputs: list[str] | None, degree: int | None, periods: list[float] | None) -> list[dict[str, Any]]:
    """A straight line unless the flags ask for more. Periods alone ask for sinusoids about a constant."""
    inputs, bases = inputs or ["x"], list[dict[str, Any]]()
    if degree is not None:
        bases.append({"kind": "polynomial", "inputs": inputs, "degree": degree})
    if periods:
        bases.append({"kind": "fourier", "inputs": inputs, "periods": periods})
    return bases or [{"kind": "linear", "inputs": inputs}]


def noise(sigma: float | None, sigma_column: str | None, weights: str | None) -> dict[str, Any] | None:
    return _at_most_one(
        "--sigma, --sigma-column and --weights",
        None if sigma is None else {"kind": "known", "sigma": sigma},
        None if sigma_column is None else {"kind": "per_point", "column": sigma_column},
        None if weights is None else {"kind": "weights", "column": weights},
    )


def regularizer(**strengths: str | None) -> dict[str, Any] | None:
    choices = [{"kind": kind, **_strength(kind, text)} for kind, text in strengths.items() if text is not None]
    return _at_most_one("--ridge and --lasso", *choices)


def _strength(kind: str, text: str) -> dict[str, float]:
    try:
        return {} if text == "auto" else {"lambda": float(text)}
    except ValueError:
        raise typer.BadParameter(f"--{kind} takes a number, or 'auto'.") from None


def _at_most_one(flags: str, *choices: dict[str, Any] | None) -> dict[str, Any] | None:
    chosen = [choice for choice in choices if choice]
    if len(chosen) > 1:
        raise typer.BadParameter(f"Give only one of {flags}.")
    return chosen[0] if chosen else None
