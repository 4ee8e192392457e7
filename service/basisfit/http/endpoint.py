"""The route of an operation: receive, read, compute, send."""

import asyncio
import traceback
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from basisfit.budget import Limits
from basisfit.errors import BasisfitError, InvalidRequest, UnsupportedMediaType, quoted
from basisfit.http import cost, problems
from basisfit.http.admission import Capacity, Ticket
from basisfit.http.multipart import split_upload
from basisfit.http.transfer import PIECE_BYTES, receive_body, refuse_unread, send_json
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
            warmed: asyncio.Future[None] = scope["state"]["warmed"]
            if not warmed.done():
                ticket.reserve(len(body))
                await asyncio.shield(warmed)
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
        self._capacity.limits.check("max_body_bytes", length, "bytes of body")
        if length > PIECE_BYTES:
            ticket.check_room(cost.of_reading(length).memory)
        return content_type if media_type == UPLOAD else None

    async def _answer(self, body: bytes, upload_type: bytes | None, ticket: Ticket, receive: Receive) -> bytes:
        operation, limits = self._operation, self._capacity.limits

        def read() -> tuple[Any, Table, cost.Cost]:
            request, table = (
                _read_upload(operation, body, upload_type, limits)
                if upload_type
                else _read_json(operation, body, limits)
            )
            return request, table, cost.of_operation(request, table, len(body), limits)

        request, table, price = await ticket.run(cost.of_reading(len(body), bool(upload_type)), read, receive)
        return await ticket.run(price, lambda: encode(operation.run(request, table, ticket.budget)), receive)


def _read_json(operation: Operation, body: bytes, limits: Limits) -> tuple[Any, Table]:
    request = parse(operation.request, split_request(body, limits))
    given = vars(request)
    if given.get("file") is not None:
        raise InvalidRequest(f"`file` describes an upload, and there is none. Send {UPLOAD}, or remove it.", "#/file")
    return request, Table.from_data(given.get("data"), given.get("grid"), limits)


def _read_upload(operation: Operation, body: bytes, content_type: bytes, limits: Limits) -> tuple[Any, Table]:
    content, request_json = split_upload(body, content_type)
    request = parse(operation.request, split_request(request_json, limits))
    given = vars(request)
    if given.get("data") is not None:
        raise InvalidRequest("The request has both `data` and a file. Send one of them.", "#/data")
    return request, read_file(content, given["file"], given.get("grid"), limits)
