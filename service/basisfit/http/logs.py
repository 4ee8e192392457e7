"""The log: one JSON object a line, on standard output. It holds nothing that a caller sent but a request id."""

import logging
import os
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

STANDARD_OUTPUT = 1


def log(level: str, message: str, **fields: Any) -> None:
    """Writes directly, since `logging` would take a tenth of the time of a small fit."""
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    os.write(STANDARD_OUTPUT, orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z))


def describe(error: BaseException) -> dict[str, Any]:
    """What was raised and where. Its message is left out, because it may quote a caller's data."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"error": type(error).__name__, "stack": [f"{at.filename}:{at.lineno} {at.name}" for at in frames]}


class JsonHandler(logging.Handler):
    """Brings the records of uvicorn and asyncio into the same log."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        headline = record.getMessage().strip().partition("\n")[0]  # below it, asyncio prints values and errors
        log(record.levelname.lower(), headline, **(describe(error) if error else {}))


# Other libraries' records are dropped: the multipart parser, for one, quotes what it could not read.
LOG_CONFIG = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"json": {"()": JsonHandler}, "none": {"class": "logging.NullHandler"}},
    "loggers": {name: {"handlers": ["json"], "level": "INFO"} for name in ("uvicorn", "asyncio")},
    "root": {"handlers": ["none"]},
}
