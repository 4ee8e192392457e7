"""Parquet and Arrow IPC, whose columns carry their own names and types."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from basisfit.budget import Limits
from basisfit.errors import BasisfitError, UnreadableFile
from basisfit.tables.arrow import arrow_column, is_text
from basisfit.tables.column import Column
from basisfit.tables.files.ipc_sizes import batch_sizes
from basisfit.tables.files.named import FileTable
from basisfit.tables.table import Table
from basisfit_schemas.dataset import FileOptions, Grid


def read_parquet(content: bytes, options: FileOptions, grid: Grid | None, limits: Limits) -> Table:
    """Only the columns that are used get unpacked."""
    import pyarrow.parquet as pq

    with _reading("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)  # it is in memory already
        metadata, schema = file.metadata, file.schema_arrow
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        rows = sum(group.num_rows for group in groups)
        limits.check("max_rows", rows, "rows")
        chunks = (group.column(index) for group in groups for index in range(group.num_columns))
        unpacked = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        limits.check("max_unpacked_bytes", unpacked, "bytes once the file is unpacked")
        if texts := [field.name for field in schema if is_text(field.type)]:
            file = pq.ParquetFile(pa.BufferReader(content), metadata=metadata, read_dictionary=texts, pre_buffer=False)
        headers = schema.names

    def load(index: int, name: str) -> Column:
        if schema.field(index).type.num_fields or "binary" in str(schema.field(index).type):
            return arrow_column(name, pa.nulls(0, schema.field(index).type))  # refused for its type, unread
        with _reading("Parquet"):
            values = file.read([headers[index]], use_threads=False).column(headers[:index].count(headers[index]))
            if len(values) != rows:
                raise ValueError("a column has another length than the file states")
            values.validate(full=True)
            return arrow_column(name, values)

    return FileTable(headers, rows, load, grid, limits)


def read_arrow(content: bytes, options: FileOptions, grid: Grid | None, limits: Limits) -> Table:
    """The file format or the stream format. Unless they are compressed, columns are views of `content`."""
    is_file = content.startswith(b"ARROW1")
    with _reading("Arrow"):
        rows, unpacked = batch_sizes(pa.py_buffer(content), is_file)
        limits.check("max_rows", rows, "rows")
        limits.check("max_unpacked_bytes", unpacked, "bytes once the file is unpacked")
        table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(pa.py_buffer(content)).read_all()
        table.validate()
        headers = table.column_names

    def load(index: int, name: str) -> Column:
        with _reading("Arrow"):
            values = table.column(index)
            limits.check("max_unpacked_bytes", sum(map(_viewed_bytes, values.chunks)), "bytes of text")
            values.validate(full=True)
            return arrow_column(name, values)

    return FileTable(headers, table.num_rows, load, grid, limits)


def _viewed_bytes(array: pa.Array) -> int:
    """String views may all point at one long string. Each takes 16 bytes, and starts with its length."""
    array = getattr(array, "dictionary", array)
    if array.type != pa.string_view() or not len(array):
        return 0
    return int(np.frombuffer(array.buffers()[1], np.uint32, 4 * len(array))[::4].sum(dtype=np.int64))


@contextmanager
def _reading(format_name: str) -> Iterator[None]:
    try:
        yield
    except BasisfitError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, EOFError, OverflowError) as error:
        raise UnreadableFile(f"The {format_name} file is damaged or cut short. Export it and send it again.") from error
