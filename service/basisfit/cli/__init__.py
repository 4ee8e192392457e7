"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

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


def main() -> None:
    app()
