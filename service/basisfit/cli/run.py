"""Runs an operation on a file, as the server would on an upload."""

import sys
from pathlib import Path
from typing import Any

from basisfit.budget import LOCAL_LIMITS, Budget
from basisfit.cli.text import as_text
from basisfit.errors import InvalidRequest, quoted
from basisfit.operations.catalog import OPERATIONS
from basisfit.operations.encoding import encode
from basisfit.operations.parsing import parse
from basisfit.tables.files import read_file
from basisfit.tables.json_body import split_request


def read(path: Path) -> bytes:
    return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()


def request_fields(path: Path | None, flags: dict[str, Any]) -> dict[str, Any]:
    """The request at `path`, with what the flags say laid over it."""
    fields = split_request(read(path), LOCAL_LIMITS) if path else {}
    if fields.get("data") is not None:
        raise InvalidRequest("The request has `data`, but the table comes from the file. Remove it.", "#/data")
    if "basis" in fields and "basis" in flags:
        raise InvalidRequest("The request has a `basis`, so --x, --degree and --period cannot be given. Use either.")
    merged = {
        key: fields[key] | flags[key] for key in ("file", "time") if key in flags and type(fields.get(key)) is dict
    }
    return fields | flags | merged


def is_batch(fields: dict[str, Any]) -> bool:
    return bool(fields.get("group_by") or fields.get("responses"))


def run_on_file(name: str, path: Path, fields: dict[str, Any]) -> Any:
    if path.is_dir():
        raise InvalidRequest(f"`{name}` reads one file, and {quoted(path, 200)} is a folder. Name a file in it.")
    operation = OPERATIONS[name]
    request: Any = parse(operation.request, fields)
    return operation.run(request, read_file(read(path), request.file, request.grid, LOCAL_LIMITS), Budget())


def show(response: Any, as_table: bool) -> None:
    if as_table:
        sys.stdout.buffer.write(as_text(response).encode(sys.stdout.encoding or "utf_8", "backslashreplace"))
    else:
        sys.stdout.buffer.writelines([encode(response), b"\n"])
    sys.stdout.buffer.flush()
