"""How large an Arrow IPC file will be once it is read. pyarrow has no way to ask without unpacking it.

The field numbers are those of Message.fbs and File.fbs in the Arrow format.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_MESSAGE_HEADER, _DICTIONARY_DATA = 2, 1
_BATCH_LENGTH, _BATCH_BUFFERS, _BATCH_COMPRESSION = 0, 2, 3
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3


def batch_sizes(content: pa.Buffer, is_file: bool) -> tuple[int, int]:
    """The number of rows, and of bytes."""
    rows = size = 0
    for message in _file_messages(content) if is_file else pa.ipc.MessageReader.open_stream(content):
        if message.type == "schema":
            continue
        batch = _FlatTable.root(message.metadata).child(_MESSAGE_HEADER)
        if message.type == "dictionary":
            batch = batch.child(_DICTIONARY_DATA)
        elif length := batch.field(_BATCH_LENGTH):
            rows += _integer(batch.buffer, length, "<u8")
        for offset, stored in batch.structs(_BATCH_BUFFERS, 2).tolist():
            # A compressed buffer starts with its unpacked length.
            size += max(stored, _integer(message.body, offset, "<i8") if stored and batch.is_compressed else 0, 0)
    return rows, size


def _file_messages(content: pa.Buffer) -> Any:
    end = len(content) - len(b"ARROW1") - 4
    footer = _FlatTable.root(content[end - _integer(content, end, "<u4") : end])
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for offset in footer.structs(field, 3)[:, 0].tolist():
            yield pa.ipc.read_message(content[offset:])


@dataclass(frozen=True)
class _FlatTable:
    """A table in a FlatBuffer."""

    buffer: pa.Buffer
    position: int

    @staticmethod
    def root(buffer: pa.Buffer) -> "_FlatTable":
        return _FlatTable(buffer, _integer(buffer, 0, "<u4"))

    @property
    def is_compressed(self) -> bool:
        return bool(self.field(_BATCH_COMPRESSION))

    def field(self, number: int) -> int:
        """Where the field lies, or 0 if it is left out."""
        directory, entry = self.position - _integer(self.buffer, self.position, "<i4"), 4 + 2 * number
        is_listed = entry < _integer(self.buffer, directory, "<u2")
        offset = _integer(self.buffer, directory + entry, "<u2") if is_listed else 0
        return offset and self.position + offset

    def child(self, number: int) -> "_FlatTable":
        position = self.field(number)
        return _FlatTable(self.buffer, position + _integer(self.buffer, position, "<u4"))

    def structs(self, number: int, words: int) -> NDArray[np.int64]:
        """A vector of structs, each of so many 8-byte words."""
        if not self.field(number):
            return np.empty((0, words), np.int64)
        start = self.child(number).position
        count = _integer(self.buffer, start, "<u4")
        return np.frombuffer(self.buffer, "<i8", count * words, start + 4).reshape(count, words)


def _integer(buffer: pa.Buffer | None, position: int, dtype: str) -> int:
    return int(np.frombuffer(buffer or b"", dtype, 1, position)[0])
