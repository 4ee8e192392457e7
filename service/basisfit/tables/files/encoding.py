"""Turns the bytes of a file into UTF-8."""

from codecs import BOM_UTF8

import charset_normalizer

from basisfit.errors import UnreadableFile, quoted

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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
