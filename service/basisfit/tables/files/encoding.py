"""Turns the bytes of a file into UTF-8."""

import re
from codecs import BOM_UTF8
from mmap import mmap

import charset_normalizer
import numpy as np

from basisfit.errors import UnreadableFile, quoted

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEVEN_BIT = re.compile("2022|utf.?7|hz", re.IGNORECASE)  # these spell other letters in ASCII
_STEP = 2**18


def ascii_tail(content: bytes | mmap, encoding: str | None) -> int:
    """A place from which all is ASCII, which needs no decoding. Often only a header has other letters."""
    end = len(content)
    if end < 2 * _STEP or content[-1] == 0x1A or _SEVEN_BIT.search(encoding or ""):
        return end
    while end > _STEP and np.frombuffer(content, np.int8, _STEP, end - _STEP).min() > 0:
        end -= _STEP
    return end


def as_utf_8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it had."""
    # With no chunk to judge as prose, which a table is not, the library takes the first encoding that decodes.
    match = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=[encoding] if encoding else ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        tried = quoted(encoding) if encoding else "UTF-8, UTF-16 or Windows-1252"
        raise UnreadableFile(
            f"The file is not text in {tried}. Set `file.encoding`, or send xlsx, Parquet or Arrow.", "#/file/encoding"
        )
    return content.removeprefix(BOM_UTF8) if match.encoding == "utf_8" else str(match).encode(), match.encoding
