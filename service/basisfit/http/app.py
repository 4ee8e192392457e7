"""Puts the service together."""

import asyncio
import contextlib
import gc
from collections.abc import AsyncIterator
from typing import Any

import pyarrow as pa
from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from basisfit import workbench
from basisfit.engine import threads
from basisfit.errors import Busy
from basisfit.http import metrics, problems
from basisfit.http.admission import Capacity
from basisfit.http.endpoint import Endpoint
from basisfit.http.logs import describe, log
from basisfit.http.middleware import Observer, RequireKey, Shortcut
from basisfit.http.openapi import document_bytes
from basisfit.http.settings import Settings
from basisfit.http.warm_up import warm_up
from basisfit.operations.catalog import OPERATIONS


def create_app(settings: Settings, workers: int = 1) -> ASGIApp:
    """The app of one of `workers` processes, which share what the settings allow."""
    capacity = Capacity(settings, workers)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        threads.configure(capacity.threads)
        pa.set_cpu_count(capacity.threads)  # else the file readers count the host's cores, not the quota
        yield {"warmed": asyncio.ensure_future(asyncio.to_thread(_get_ready))}

    operations = [
        Route(operation.path, Endpoint(operation, capacity, settings.transfer_seconds), methods=["POST"])
        for operation in OPERATIONS.values()
    ]
    others = [
        Route("/healthz", _healthz),
        Route("/readyz", _readyz),
        Route("/metrics", _metrics),
        Route("/openapi.json", _openapi),
        Route("/docs", _docs),
    ]
    app = FastAPI(
        openapi_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        exception_handlers={404: problems.no_route, 405: problems.no_route, 500: _fault},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.router.routes += [*operations, *others]
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_swagger", "resources")]))
    app.include_router(workbench.router)

    # These go around FastAPI's own layers, and each around those before it.
    served: ASGIApp = Shortcut(app, {route.path: route.app for route in operations})
    if settings.api_key is not None:
        served = RequireKey(served, settings.api_key.get_secret_value(), ("/v1/", "/metrics"))
    if settings.cors_origins:
        served = CORSMiddleware(
            served,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    return Observer(served, {route.path for route in operations + others}, settings.access_log)


def _get_ready() -> None:
    try:
        warm_up()
    except Exception as error:
        log("error", "The compiled code could not be loaded.", cause=str(error), **describe(error))
        raise
    # The libraries' objects live for ever, and a full collection over them would stall every request.
    gc.freeze()
    gc.set_threshold(10_000)  # requests make almost no cycles
    log("info", "ready")


async def _fault(_: Request, __: Exception) -> Response:
    return problems.fault()


async def _healthz(_: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def _readyz(request: Request) -> Response:
    warmed = request.state.warmed
    if not warmed.done() or warmed.exception():
        return problems.refusal(Busy("The server has not loaded its compiled code yet. Ask again in a moment."))
    return await _healthz(request)


async def _metrics(_: Request) -> Response:
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _openapi(_: Request) -> Response:
    return Response(document_bytes(), media_type="application/json")


async def _docs(_: Request) -> Response:
    """Addresses are relative, so that the page also works under a proxy's path."""
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="basisfit",
        swagger_js_url="docs/assets/swagger-ui-bundle.js",
        swagger_css_url="docs/assets/swagger-ui.css",
        swagger_favicon_url="docs/assets/favicon-32x32.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
