"""Moves bodies in and out, within the limits of size, memory and time."""

import asyncio
import contextlib
import io

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Send

from basisfit.budget import Limits
from basisfit.errors import BasisfitError, MalformedBody
from basisfit.http import problems
from basisfit.http.admission import Ticket

PIECE_BYTES = 2**20
LINGER_SECONDS = 5


def check_length(length: int, limits: Limits) -> None:
    limits.check("max_body_bytes", length, "bytes of body")


async def receive_body(receive: Receive, limits: Limits, ticket: Ticket, seconds: float) -> bytes:
    """Memory is reserved as the body arrives, so that a length that is only declared takes none from others."""
    message = await receive()
    body = io.BytesIO()
    deadline = None
    while message["type"] == "http.request":
        body.write(message.get("body", b""))
        if not message.get("more_body"):
            return body.getvalue()
        check_length(body.tell(), limits)
        ticket.reserve(body.tell())
        deadline = deadline or asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise MalformedBody(
                f"The body did not arrive within {seconds:g} s. "
                "Send a smaller one, or raise BASISFIT_TRANSFER_SECONDS on the server."
            ) from None
    raise ClientDisconnect


async def send_json(content: bytes, send: Send, seconds: float) -> None:
    """A long answer goes in pieces, so that this returns only once the client has taken it or run out of time."""
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(content))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    if len(content) <= PIECE_BYTES:
        return await send({"type": "http.response.body", "body": content})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for start in range(0, len(content), PIECE_BYTES):
                end = start + PIECE_BYTES
                await send({"type": "http.response.body", "body": content[start:end], "more_body": end < len(content)})
                await asyncio.sleep(0)  # a quick client never makes `send` wait
    return None


async def refuse_unread(error: BasisfitError, receive: Receive, send: Send) -> None:
    """Answers at once, then discards the rest of the body: a client that is cut off while sending sees no answer."""
    response = problems.refusal(error)
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body", "body": b""})
