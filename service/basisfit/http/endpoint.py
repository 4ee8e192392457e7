"""The route of an operation: receive, read, compute, send."""

import asyncio
import dataclasses
import functools
import traceback
from collections.abc import Callable
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from basisfit.budget import Budget, Limits, OverLimit
from basisfit.errors import BasisfitError, InvalidRequest, UnsupportedMediaType, quoted
from basisfit.http import cost, problems
from basisfit.http.admission import LIGHT_BYTES, Capacity, Ticket
from basisfit.http.multipart import split_upload
from basisfit.http.transfer import PIECE_BYTES, check_length, receive_body, refuse_unread, send_json
from basisfit.http.writing import encode_in_slices
from basisfit.operations.catalog import Operation
from basisfit.operations.encoding import encode
from basisfit.operations.parsing import parse
from basisfit.tables.files import read_file
from basisfit.tables.json_body import split_request
from basisfit.tables.table import Table

JSON, UPLOAD = "application/json", "multipart/form-data"


def media_types(operation: Operation) -> list[str]:
    return [JSON, UPLOAD] if "file" in operation.request.model_fields else [JSON]


class Endpoint:
    """A bare ASGI app: FastAPI's own handling of a body would cost more than a small fit."""

    def __init__(self, operation: Operation, capacity: Capacity, transfer_seconds: float) -> None:
        self._operation, self._capacity, self._transfer_seconds = operation, capacity, transfer_seconds
        self._media_types = media_types(operation)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ticket = Ticket(self._capacity)
        is_read = False
        try:
            upload_type = self._check_headers(dict(scope["headers"]), ticket)
            body = await receive_body(receive, self._capacity.limits, ticket, self._transfer_seconds)
            is_read = True
            check_length(len(body), self._capacity.limits)
            warmed: asyncio.Future[None] = scope["state"]["warmed"]
            if not warmed.done():
                ticket.reserve(len(body))
                await asyncio.wait([warmed])
            content = await self._answer(body, upload_type, ticket, receive)
            del body
            ticket.shrink(len(content))
            await send_json(content, send, self._transfer_seconds)
        except ClientDisconnect:
            pass
        except BasisfitError as error:
            traceback.clear_frames(error.__traceback__)  # frees the job's arrays now, not at the next collection
            ticket.close()
            await (problems.refusal(error)(scope, receive, send) if is_read else refuse_unread(error, receive, send))
        finally:
            ticket.close()

    def _check_headers(self, headers: dict[bytes, bytes], ticket: Ticket) -> bytes | None:
        """Refuses what can be refused unread. Returns the content type of an upload, and None for JSON."""
        content_type = headers.get(b"content-type", JSON.encode())
        media_type = content_type.partition(b";")[0].strip().lower().decode("latin-1")
        if media_type not in self._media_types:
            raise UnsupportedMediaType(
                f"The Content-Type is {quoted(media_type)}. This route takes {' or '.join(self._media_types)}."
            )
        if headers.get(b"content-encoding", b"identity") != b"identity":
            raise UnsupportedMediaType("The body is compressed. Send it without a Content-Encoding, or upload Parquet.")
        length = int(headers.get(b"content-length", 0))
        check_length(length, self._capacity.limits)
        if length > PIECE_BYTES:
            ticket.check_room(cost.of_reading(cost.Body(length), self._capacity.limits).memory)
        return content_type if media_type == UPLOAD else None

    async def _answer(self, body: bytes, upload_type: bytes | None, ticket: Ticket, receive: Receive) -> bytes:
        operation, limits = self._operation, self._capacity.limits
        if upload_type is None:
            read = functools.partial(read_json, operation, body, limits)
            return await self._compute(read, cost.Body.of_json(body), ticket, receive)
        # Only its reader can tell how far a file unpacks. It gets the room that text needs, and more when it asks.
        sizes = cost.Body(len(body), is_upload=True)
        while True:
            reserved = dataclasses.replace(limits, max_unpacked_bytes=min(sizes.room, limits.max_unpacked_bytes))
            read = functools.partial(read_upload, operation, body, upload_type, reserved, ticket.budget)
            try:
                return await self._compute(read, sizes, ticket, receive)
            except OverLimit as error:
                if error.limit != "max_unpacked_bytes":
                    raise
                limits.check(error.limit, error.amount, "bytes once the file is unpacked")
                sizes = sizes._replace(unpacked=max(error.amount, min(2 * sizes.room, limits.max_unpacked_bytes)))

    async def _compute(
        self, read: Callable[[], tuple[Any, Table]], sizes: cost.Body, ticket: Ticket, receive: Receive
    ) -> bytes:
        limits = self._capacity.limits

        def read_and_price() -> tuple[Any, Table, cost.Cost]:
            request, table = read()
            return request, table, cost.of_operation(request, table, sizes, limits)

        def compute() -> bytes:
            response = self._operation.run(request, table, ticket.budget)
            return encode(response) if price.memory <= LIGHT_BYTES else encode_in_slices(response, ticket.budget)

        request, table, price = await ticket.run(cost.of_reading(sizes, limits), read_and_price, receive)
        return await ticket.run(price, compute, receive)


def read_json(operation: Operation, body: bytes, limits: Limits) -> tuple[Any, Table]:
    request = parse(operation.request, split_request(body, limits))
    given = vars(request)
    if given.get("file") is not None:
        raise InvalidRequest(f"`file` describes an upload, and there is none. Send {UPLOAD}, or remove it.", "#/file")
    return request, Table.from_data(given.get("data"), given.get("grid"), limits)


def read_upload(
    operation: Operation, body: bytes, content_type: bytes, limits: Limits, budget: Budget
) -> tuple[Any, Table]:
    content, request_json = split_upload(body, content_type)
    request = parse(operation.request, split_request(request_json, limits))
    given = vars(request)
    if given.get("data") is not None:
        raise InvalidRequest("The request has both `data` and a file. Send one of them.", "#/data")
    return request, read_file(content, given["file"], given.get("grid"), limits, budget)
