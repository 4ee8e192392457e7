"""Decodes the body of a JSON request. Long arrays never become Python objects all at once."""

import re
from typing import Any

import msgspec
import numpy as np

from basisfit.budget import Limits
from basisfit.errors import InvalidRequest, MalformedBody, TooLarge, quoted
from basisfit.tables.json_arrays import SLICE_BYTES, JsonArray, decode, outside_strings

# No request comes near this many objects, arrays and fields, each of which takes 50 times its bytes once decoded.
MOST_STRUCTURE = 500_000
SHORT_BYTES = 2**15
_DEEPEST = 8
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_KEY = re.compile(rb'\s*+[{,]\s*+("(?:[^"\\]++|\\.)*+")\s*+:\s*+')
_CLOSE = re.compile(rb"\s*+(?:\{\s*+)?\}\s*+")
_OPEN = re.compile(rb"\s*+\{")
_Span = tuple[int, int]


def split_request(body: bytes, limits: Limits) -> dict[str, Any]:
    """The fields of a request. The columns of a large `data` are left as text until they are used."""
    body = body.removeprefix(b"\xef\xbb\xbf")
    if len(body) > SLICE_BYTES:
        _check_structure(body)
    if not _OPEN.match(body):
        decode(body, msgspec.json.Decoder(msgspec.Raw))
        raise InvalidRequest("The request must be a JSON object.", "#")
    # Each name has a colon. If there are no others, no name was sent twice, and a short body needs no closer look.
    if len(body) < SHORT_BYTES and _count_names(fields := decode(body)) == body.count(b":"):
        return fields
    return _Reader(body, limits).fields((0, len(body)), 0)


def _count_names(fields: dict[str, Any]) -> int:
    """Those of the request and of the objects within it. Missing one only costs the closer look."""
    objects = [fields]
    for members in objects:
        for value in members.values():
            if type(value) is dict:
                objects.append(value)
            elif type(value) is list and value and type(value[0]) is dict:
                objects += [item for item in value if type(item) is dict]
    return sum(map(len, objects))


class _Reader:
    def __init__(self, body: bytes, limits: Limits) -> None:
        self._body, self._view, self._limits = body, memoryview(body), limits
        self._listed_values = 0

    def fields(self, span: _Span, depth: int) -> dict[str, Any]:
        return {key: self._value(key, place, depth) for key, place in self._members(span).items()}

    def _value(self, key: str, span: _Span, depth: int) -> Any:
        start, end = span
        opening = self._body[start : start + 1]
        if key == "data" and opening == b"{":
            is_large = end - start > SLICE_BYTES
            return {name: self._column(name, place, is_large) for name, place in self._members(span).items()}
        if end - start > SLICE_BYTES:
            if opening == b"{" and depth < _DEEPEST:
                return self.fields(span, depth + 1)
            if opening == b"[" and key in ("values", "sigmas") and depth == 0:
                return self._vector(key, span)
            if opening == b"[" and key == "matrix" and depth == 1:
                return self._matrix(span)
            self._listed_values += self._body.count(b",", start, end)
            self._limits.check("max_rows", self._listed_values, "values outside `data`")
        return decode(self._view[start:end])

    def _column(self, name: str, span: _Span, is_large: bool) -> Any:
        start, end = span
        if not is_large:
            return decode(self._view[start:end])
        return JsonArray(name, self._body, start, end) if self._body[start] == ord("[") else None

    def _vector(self, key: str, span: _Span) -> Any:
        values = JsonArray(key, self._body, *span)
        self._limits.check("max_rows", len(values), "values")
        return np.concatenate([_numbers(key, piece) for piece in values.pieces()])

    def _matrix(self, span: _Span) -> Any:
        start, end = span
        rows = self._body.count(b"[", start, end) - 1
        self._limits.check("max_noise_matrix_rows", rows, "rows in the noise matrix")
        uneven = InvalidRequest("The noise `matrix` must be a square array of arrays of numbers.", "#/noise/matrix")
        if self._body.count(b",", start, end) + 1 != rows * rows:
            raise uneven
        matrix = np.empty((rows, rows))
        for index in range(rows):
            start = self._body.find(b"[", start + 1, end)
            row = JsonArray("matrix", self._body, start, self._body.find(b"]", start, end) + 1)
            if len(row) != rows:
                raise uneven
            matrix[index] = np.concatenate([_numbers("matrix", piece) for piece in row.pieces()])
        return matrix

    def _members(self, span: _Span) -> dict[str, _Span]:
        """Where the value of each field of an object lies. Their lengths add up only if no name is repeated."""
        position, end = span
        members = decode(self._view[position:end], _MEMBERS)
        places = {}
        for name, value in members.items():
            if key := _KEY.match(self._body, position, end):
                position = key.end() + len(value)
                places[name] = key.end(), position
        if len(places) < len(members) or not _CLOSE.fullmatch(self._body, position, end):
            raise MalformedBody(f"The name {self._repeated(members, span)} occurs twice in one object. Send it once.")
        return places

    def _repeated(self, members: dict[str, msgspec.Raw], span: _Span) -> str:
        """The decoder keeps the last value of a name, so it is the first name whose value is out of place."""
        position, seen = span[0], set()
        while (key := _KEY.match(self._body, position, span[1])) and (name := decode(key[1])) in members:
            position = key.end() + len(members[name])
            if name in seen or self._view[key.end() : position] != memoryview(members[name]):
                return quoted(name)
            seen.add(name)
        return "of a field"


def _numbers(key: str, values: list[Any]) -> Any:
    try:
        if set(map(type, values)) <= {float, int}:
            return np.fromiter(values, np.float64, len(values))
    except OverflowError:
        pass
    raise InvalidRequest(f"`{key}` must hold only finite numbers.")


def _check_structure(body: bytes) -> None:
    count = 0
    for _, characters in outside_strings(body, 0, len(body)):
        count += int(np.count_nonzero(((characters | 32) == ord("{")) | (characters == ord(":"))))
        if count > MOST_STRUCTURE:
            raise TooLarge(
                f"The request has over {MOST_STRUCTURE:,} objects, arrays and fields, which is a fixed limit. "
                'Send `data` as one flat array for each column: {"x": [1, 2], "y": [3, 4]}.'
            )
