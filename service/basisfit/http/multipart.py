"""Splits an upload into its two parts, in memory."""

import io

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from basisfit.errors import InvalidRequest, MalformedBody, quoted

_REMEDY = "Send the table as a part named `file`, and the JSON as a part named `request`."


def split_upload(body: bytes, content_type: bytes) -> tuple[bytes, bytes]:
    """The file and the request. Either may be sent as a field or as a file."""
    parts: dict[bytes, io.BytesIO] = {}
    header_name, header_value = bytearray(), bytearray()
    headers: dict[bytes, bytes] = {}
    current = io.BytesIO()
    ended: list[bool] = []

    def end_header() -> None:
        headers[bytes(header_name).lower()] = bytes(header_value)
        header_name.clear()
        header_value.clear()

    def begin_content() -> None:
        nonlocal current
        name = parse_options_header(headers.pop(b"content-disposition", None))[1].get(b"name", b"")
        if name in parts or name not in (b"file", b"request"):
            raise InvalidRequest(f"The upload has a part too many: {quoted(name.decode(errors='replace'))}. {_REMEDY}")
        parts[name] = current = io.BytesIO()

    def add_content(data: bytes, start: int, end: int) -> None:
        current.write(memoryview(data)[start:end])

    try:
        MultipartParser(
            parse_options_header(content_type)[1].get(b"boundary", b""),
            {
                "on_header_field": lambda data, start, end: header_name.extend(data[start:end]),
                "on_header_value": lambda data, start, end: header_value.extend(data[start:end]),
                "on_header_end": end_header,
                "on_headers_finished": begin_content,
                "on_part_data": add_content,
                "on_end": lambda: ended.append(True),
            },
        ).write(body)
    except FormParserError:
        ended.clear()
    if not ended:
        raise MalformedBody(f"The upload is cut off, or does not match the boundary in its Content-Type. {_REMEDY}")
    if b"file" not in parts:
        raise InvalidRequest(f"The upload has no file. {_REMEDY}")
    return parts[b"file"].getvalue(), parts[b"request"].getvalue() if b"request" in parts else b"{}"
