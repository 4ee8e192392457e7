"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from basisfit.cli import flags
from basisfit.errors import BasisfitError

app = typer.Typer(
    help="Least-squares fits with trustworthy error bars.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="The number of processes.")] = 1,
) -> None:
    """Start the HTTP service."""
    from basisfit.http import server

    server.serve(host, port, workers)


@app.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    from basisfit.http.openapi import document_bytes

    sys.stdout.buffer.write(document_bytes())


FILE_HELP = "Delimited text, xlsx, Parquet or Arrow; '-' for standard input."


@app.command()
def fit(
    path: Annotated[Path, typer.Argument(help=f"{FILE_HELP} Or a folder of Parquet files, which is streamed.")],
    request: Annotated[Path | None, typer.Option(help="A JSON request without `data`. Flags add to it.")] = None,
    x: Annotated[list[str] | None, typer.Option("--x", "-x", help="An input column; repeat for more. [x]")] = None,
    y: Annotated[
        list[str] | None, typer.Option("--y", "-y", help="The measured column; repeat for a batch. [y]")
    ] = None,
    degree: Annotated[int | None, typer.Option(help="Fit a polynomial of this degree, not a straight line.")] = None,
    period: Annotated[list[float] | None, typer.Option(help="Fit a sinusoid of this period; repeat for more.")] = None,
    intercept: Annotated[bool | None, typer.Option(help="Whether there is a constant term. [intercept]")] = None,
    ridge: Annotated[str | None, typer.Option(metavar="LAMBDA|auto", help="Add a ridge penalty.")] = None,
    lasso: Annotated[str | None, typer.Option(metavar="LAMBDA|auto", help="Add a LASSO penalty.")] = None,
    sigma: Annotated[float | None, typer.Option(help="The known standard deviation of the noise.")] = None,
    sigma_column: Annotated[str | None, typer.Option(help="A column of each row's standard deviation.")] = None,
    weights: Annotated[str | None, typer.Option(help="A column of relative weights.")] = None,
    group_by: Annotated[str | None, typer.Option(help="Fit each distinct value of this column on its own.")] = None,
    drop_missing: Annotated[bool, typer.Option("--drop-missing", help="Leave out rows that lack a value.")] = False,
    time_unit: Annotated[str | None, typer.Option(help="What a time counts in: s, min, h, d or year.")] = None,
    level: Annotated[float | None, typer.Option(help="The coverage of intervals. [0.95]")] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="local|ADDRESS", help="Read the Parquet files on Dask.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Write per-row results to this new Parquet folder.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --output replace an earlier one.")] = False,
    encoding: flags.Encoding = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    header_row: flags.HeaderRow = None,
    sheet: flags.Sheet = None,
    time_format: flags.TimeFormat = None,
    table: flags.Table = False,
) -> None:
    """Fit a model to the table in a file or folder, and print the response."""
    if overwrite and not output:
        raise typer.BadParameter("--overwrite needs --output.")
    from basisfit.cli import run

    stated = flags.given(
        basis=flags.basis(x, degree, period) if x or period or degree is not None else None,
        response=y[0] if y and len(y) == 1 else None,
        responses=y if y and len(y) > 1 else None,
        intercept=intercept,
        regularizer=flags.regularizer(ridge=ridge, lasso=lasso),
        noise=flags.noise(sigma, sigma_column, weights),
        group_by=group_by,
        missing="drop" if drop_missing else None,
        time=time_unit and {"unit": time_unit},
        level=level,
    )
    stated |= flags.file_fields(
        delimiter, encoding=encoding, decimal=decimal, header_row=header_row, sheet=sheet, time_format=time_format
    )
    fields = run.request_fields(request, stated)
    fields.setdefault("basis", flags.basis(None, None, None))
    if path.is_dir() or cluster is not None or output:
        from basisfit.cli import folder

        response = folder.fit(path, fields, cluster, output, overwrite)
    else:
        response = run.run_on_file("fit_batch" if run.is_batch(fields) else "fit", path, fields)
    run.show(response, table)


@app.command()
def columns(
    path: Annotated[Path, typer.Argument(help=FILE_HELP)],
    sample: Annotated[int | None, typer.Option(help="Show so many rows, evenly spread, not the first ones.")] = None,
    encoding: flags.Encoding = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    header_row: flags.HeaderRow = None,
    sheet: flags.Sheet = None,
    time_format: flags.TimeFormat = None,
    table: flags.Table = False,
) -> None:
    """Say what a file holds, and how it was read."""
    from basisfit.cli import run

    options = flags.file_fields(
        delimiter, encoding=encoding, decimal=decimal, header_row=header_row, sheet=sheet, time_format=time_format
    )
    run.show(run.run_on_file("columns", path, flags.given(sample=sample) | options), table)


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects, and little garbage
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # or its idle threads spin while the imports go on
    try:
        app()
    except BasisfitError as error:
        _fail(f"{error.code}: {error.detail}")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _fail("There is not enough memory. Ask for fewer rows or terms.")
    finally:
        gc.freeze()  # spares the exit a search through every library's objects


def _fail(message: str) -> None:
    from basisfit.cli.text import printable

    sys.exit(f"basisfit: {printable(message)}")
