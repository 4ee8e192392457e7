"""Reads a long JSON array in slices, so that neither the memory nor the GIL is held for all of it at once."""

import itertools
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from basisfit.errors import InvalidRequest, MalformedBody, quoted
from basisfit.lazy import lazy

SLICE_BYTES = 2**18
_NUMBERS = msgspec.json.Decoder(list[float | None])


def decode(text: Any, decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder()) -> Any:  # noqa: B008
    try:
        return decoder.decode(text)
    except RecursionError:
        raise MalformedBody("The body is nested too deeply. Send each column as a flat array.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        reason = str(error).removeprefix("JSON is malformed: ")[:200]
        raise MalformedBody(
            f"The body is not valid JSON: {reason}. Send one object in UTF-8, with finite numbers and null for a "
            "missing value."
        ) from None


def outside_strings(body: bytes, start: int, end: int) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """Yields slices of the body, each with its position, in which what strings contain is blanked."""
    in_string = False
    while start < end:
        stop = min(start + SLICE_BYTES, end)
        text = body[start:stop]
        if b"\\" in text:
            text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
            if text.endswith(b"\\") and stop < end:
                text, stop = text[:-1] + b"__", stop + 1
        characters = np.frombuffer(text, np.uint8)
        if in_string or b'"' in text:
            lengths = np.diff(np.flatnonzero(characters == ord('"')), prepend=0, append=len(characters))
            inside = np.repeat(np.arange(len(lengths)) & 1 != in_string, lengths)
            characters, in_string = characters * ~inside, bool(inside[-1])
        yield start, characters
        start = stop


class JsonArray:
    """The array at body[start:end], whose syntax has been checked."""

    def __init__(self, name: str, body: bytes, start: int, end: int) -> None:
        self._name, self._body, self._start, self._end = name, body, start, end

    def __len__(self) -> int:
        return self._layout[0]

    def pieces(self) -> Iterator[list[Any]]:
        return map(decode, self._slices())

    def numbers(self) -> NDArray[np.float64] | None:
        """None unless all values are numbers or null."""
        try:
            pieces = map(_NUMBERS.decode, self._slices())
            return np.concatenate([np.fromiter(piece, np.float64, len(piece)) for piece in pieces])
        except msgspec.DecodeError:
            return None

    def strings(self) -> Any:
        """An Arrow array, or None unless all values are strings without escapes."""
        from basisfit.tables.buffers import from_spans

        if not len(self) or self._body.find(b"\\", self._start, self._end) >= 0:
            return None
        characters, cuts = np.frombuffer(self._body, np.uint8), itertools.pairwise(self._layout[1])
        quotes = np.concatenate([start + np.flatnonzero(characters[start:end] == ord('"')) for start, end in cuts])
        return from_spans(self._body, quotes[::2] + 1, quotes[1::2]) if len(quotes) == 2 * len(self) else None

    def _slices(self) -> Iterator[bytes]:
        view = memoryview(self._body)
        for before, after in itertools.pairwise(self._layout[1]):
            yield b"".join([b"[", view[before + 1 : after], b"]"])

    @lazy
    def _layout(self) -> tuple[int, list[int]]:
        """The number of values, and the positions of the brackets and of one comma in each slice."""
        commas, cuts, is_empty = 0, [self._start], True
        for position, characters in outside_strings(self._body, self._start + 1, self._end - 1):
            if ((characters | 32) == ord("{")).any():  # [ or {
                raise InvalidRequest(
                    f"{quoted(self._name)} holds arrays or objects. Each value must be a number, a string or null."
                )
            is_comma = characters == ord(",")
            if count := int(np.count_nonzero(is_comma)):
                commas += count
                cuts.append(position + int(is_comma.argmax()))
            is_empty = is_empty and characters.max() <= ord(" ")
        return 0 if is_empty else commas + 1, [*cuts, self._end - 1]
