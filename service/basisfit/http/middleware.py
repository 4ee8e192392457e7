"""What surrounds every route: a request id, metrics, a log line, the API key, and a problem for a fault of ours."""

import hmac
import itertools
import re
import secrets
import time
from collections.abc import Awaitable, Collection, Mapping

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from basisfit.errors import Unauthorized
from basisfit.http import metrics, problems
from basisfit.http.logs import describe, log
from basisfit.http.transfer import refuse_unread

_PLAIN_ID = re.compile(rb"[\w.-]{1,64}")
CLIENT_LEFT = 499  # nginx's status for a request that got no answer because its client had gone


class Observer:
    """Paths outside `routes` are counted and logged as `other`."""

    def __init__(self, app: ASGIApp, routes: Collection[str], access_log: bool) -> None:
        self._app, self._routes, self._access_log = app, routes, access_log
        self._ids = itertools.count(secrets.randbits(63))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), CLIENT_LEFT
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if request_id is None or not _PLAIN_ID.fullmatch(request_id):
            request_id = b"%016x" % next(self._ids)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if "status" in message:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            log("error", "fault", request_id=request_id.decode(), **describe(error))
            if status == CLIENT_LEFT:
                await problems.fault()(scope, receive, send_with_id)
        seconds = time.perf_counter() - started
        route = scope["path"] if scope["path"] in self._routes else "other"
        metrics.record(route, status, seconds)
        if self._access_log:
            log(
                "info", "request", request_id=request_id.decode(), route=route, status=status, seconds=round(seconds, 6)
            )
        return None


class RequireKey:
    """Guards by prefix, so that no spelling of a path that the router accepts can get by."""

    def __init__(self, app: ASGIApp, key: str, prefixes: tuple[str, ...]) -> None:
        self._app, self._key, self._prefixes = app, key.encode(), prefixes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path", "").startswith(self._prefixes):
            scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
            if not (hmac.compare_digest(token.strip(), self._key) and scheme.lower() == b"bearer"):
                error = Unauthorized("The API key is missing or wrong. Send the header `Authorization: Bearer KEY`.")
                return await refuse_unread(error, receive, send)
        return await self._app(scope, receive, send)


class Shortcut:
    """Hands a POST straight to its operation. The layers within would add a twentieth to the time of a small fit."""

    def __init__(self, app: ASGIApp, endpoints: Mapping[str, ASGIApp]) -> None:
        self._app, self._endpoints = app, endpoints

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        app = self._endpoints.get(scope["path"], self._app) if scope.get("method") == "POST" else self._app
        return app(scope, receive, send)
