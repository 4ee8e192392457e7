"""Runs the service under uvicorn."""

import contextlib
import os
import sys
import tempfile

import uvicorn
from pydantic import ValidationError
from starlette.types import ASGIApp

from basisfit.http.app import create_app
from basisfit.http.logs import LOG_CONFIG, log
from basisfit.http.metrics import SHARED_FOLDER
from basisfit.http.settings import PREFIX, Settings, unknown_variables

_WORKERS = "_BASISFIT_WORKERS"  # how the parent tells each worker its share
KEEP_ALIVE_SECONDS = 75  # longer than the 60 s of most load balancers, so that they are the ones to hang up


def serve(host: str, port: int, workers: int) -> None:
    try:
        settings = Settings()
    except ValidationError as error:
        sys.exit("\n".join(f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()))
    for name in unknown_variables():
        log("warning", f"{name} is not a setting, and has no effect.")
    os.environ[_WORKERS] = str(workers)
    with contextlib.ExitStack() as stack:
        if workers > 1:
            os.environ[SHARED_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory(prefix="basisfit-metrics-"))
        uvicorn.run(
            f"{__name__}:worker_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            ws="none",
            lifespan="on",
            log_config=LOG_CONFIG,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_lame_duck=settings.drain_seconds,
            timeout_graceful_shutdown=settings.finish_seconds,
            timeout_worker_healthcheck=60,
        )


def worker_app() -> ASGIApp:
    # A small fit gives up the GIL in dozens of numpy calls, and beside a heavy job waits this long to get it back.
    sys.setswitchinterval(0.0002)
    return create_app(Settings(), int(os.environ[_WORKERS]))
