"""Parquet files as one table. Opening it reads each file's footer, and no rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from basisfit.budget import LOCAL_LIMITS
from basisfit.errors import BasisfitError, UnreadableFile, listed, quoted
from basisfit.streaming.listing import list_files
from basisfit.tables import buffers
from basisfit.tables.arrow import arrow_column
from basisfit.tables.column import Column, Kind, NumberColumn
from basisfit.tables.files.named import FileTable
from basisfit.tables.strings import StringColumn
from basisfit.tables.table import Table

PARTITION_ROWS = 2**22  # a longer file is shared among workers, between its row groups
CHUNK_VALUES = 2**20
LEAST_CHUNK_ROWS = 2**14
Key = int | str | None  # the value in a subfolder's name


@dataclass(frozen=True)
class RowGroups:
    """A `Partition`: consecutive row groups of one file."""

    path: Path
    title: str
    keys: dict[str, Key]
    groups: list[int]
    offset: int
    rows: int

    def chunks(self, names: Sequence[str]) -> Iterator[Table]:
        stored, rows = [name for name in names if name not in self.keys], 0
        length = max(CHUNK_VALUES // max(len(stored), 1), LEAST_CHUNK_ROWS)
        # Pages are read as they are needed, so that a huge row group takes no more memory than a small one.
        options = {"pre_buffer": False, "buffer_size": 2**16, "page_checksum_verification": True}
        with _reading(self.title), pq.ParquetFile(self.path, **options) as file:
            for batch in file.iter_batches(length, self.groups, stored):
                batch.validate(full=True)
                rows += batch.num_rows
                yield self._table(list(names), batch)
            if rows != self.rows:
                raise ValueError("it has another number of rows than its footer states")

    def _table(self, names: list[str], batch: pa.RecordBatch) -> Table:
        def load(index: int) -> Column:
            if (name := names[index]) in self.keys:
                return _constant(name, self.keys[name], batch.num_rows)
            return arrow_column(name, batch.column(name))

        return Table(names, batch.num_rows, load, None, LOCAL_LIMITS)


class Folder:
    """A `Dataset`. Subfolders named key=value give their files the column `key`."""

    def __init__(self, path: Path) -> None:
        path = path.absolute()  # workers start elsewhere
        paths, self.warnings = list_files(path) if path.is_dir() else ([path], [])
        inner_paths = [Path(own.name) if own == path else own.relative_to(path) for own in paths]
        self._versions: dict[Path, tuple[str, tuple[int, int]]] = {}
        self._partitions: list[RowGroups] = []
        self._types: dict[str, dict[pa.DataType, str]] = {}  # for each column, the first file with each type
        for own, inner, keys in zip(paths, inner_paths, _keys(inner_paths)):
            self._add(own, quoted(inner, 200), keys)
        self._outline = FileTable(self.names, 0, lambda _, name: _constant(name, None, 0), None, LOCAL_LIMITS)

    def _add(self, path: Path, title: str, keys: dict[str, Key]) -> None:
        with _reading(title):
            self._versions[path] = title, _version(path)
            with pq.ParquetFile(path) as file:
                schema, metadata = file.schema_arrow, file.metadata
            lengths = [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]
        keys = {name: value for name, value in keys.items() if name not in schema.names}
        self._check_names([*schema.names, *keys], title)
        key_types = [
            pa.null() if key is None else pa.int64() if isinstance(key, int) else pa.string() for key in keys.values()
        ]
        for name, kind in zip([*schema.names, *keys], [*schema.types, *key_types]):
            if sum(lengths) and kind != pa.null():
                self._types.setdefault(name, {}).setdefault(kind, title)
        offset = 0
        for groups in _runs(lengths):
            rows = sum(lengths[group] for group in groups)
            self._partitions.append(RowGroups(path, title, keys, groups, offset, rows))
            offset += rows

    def _check_names(self, names: list[str], title: str) -> None:
        if len(self._versions) == 1:
            self.names, self._first = names, title
        if len(set(names)) < len(names):
            repeated = [name for name in dict.fromkeys(names) if names.count(name) > 1]
            raise UnreadableFile(f"The file {title} has two columns named {listed(repeated)}. Rename one.")
        if differing := set(names) ^ set(self.names):
            lacking, extra = sorted(differing.difference(names)), sorted(differing.intersection(names))
            cause = f"it lacks {listed(lacking)}" if lacking else f"it also has {listed(extra)}"
            raise UnreadableFile(
                f"The file {title} has other columns than {self._first}: {cause}. "
                "Write it again with the same columns, or move it out of the folder."
            )

    def find(self, name: str) -> str:
        return self._outline.column(name).name

    def kind(self, name: str) -> Kind:
        """Types may differ in width, as when one file's integers became floats to hold a NaN."""
        (first, first_title), *others = self._types.get(name, {}).items() or [(pa.float64(), "")]
        for other, title in others:
            if _kind(other) != _kind(first):
                raise UnreadableFile(
                    f"Column {quoted(name)} has the type {quoted(other)} in the file {title}, but {quoted(first)} in "
                    f"{first_title}. Write the files with one type."
                )
        return _kind(first)

    def lengths(self) -> list[int]:
        return [partition.rows for partition in self._partitions]

    def partitions(self, names: Sequence[str]) -> list[RowGroups]:
        return self._partitions

    def check_unchanged(self) -> None:
        for path, (title, version) in self._versions.items():
            with _reading(title):
                if _version(path) != version:
                    raise UnreadableFile(f"The file {title} changed during the fit. Run it again once all is written.")


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _kind(stored: pa.DataType) -> Kind:
    if pa.types.is_dictionary(stored):
        return _kind(stored.value_type)
    if pa.types.is_temporal(stored):
        return "time"
    return "number" if pa.types.is_primitive(stored) or pa.types.is_decimal(stored) else "text"


def _runs(lengths: list[int]) -> Iterator[list[int]]:
    """The row groups of each partition."""
    groups, rows = list[int](), 0
    for group, length in enumerate(lengths):
        if rows and rows + length > PARTITION_ROWS:
            yield groups
            groups, rows = [], 0
        if length:
            groups.append(group)
            rows += length
    if groups:
        yield groups


def _keys(paths: list[Path]) -> list[dict[str, Key]]:
    """As Arrow reads them: integers if all values of a key are, else text."""
    pairs = [[tuple(map(unquote, part.split("=", 1))) for part in path.parts[:-1]] for path in paths]
    missing = "__HIVE_DEFAULT_PARTITION__"
    texts = {key for own in pairs for key, value in own if not re.fullmatch(f"-?[0-9]{{1,18}}|{missing}", value)}
    return [
        {key: None if value == missing else value if key in texts else int(value) for key, value in own}
        for own in pairs
    ]


def _constant(name: str, value: Key, rows: int) -> Column:
    if isinstance(value, str):
        return StringColumn(name, buffers.from_strings([value]), np.zeros(rows, np.int32))
    return NumberColumn(name, np.full(rows, np.nan if value is None else value))


@contextmanager
def _reading(title: str) -> Iterator[None]:
    try:
        yield
    except (BasisfitError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
        if isinstance(error, FileNotFoundError | PermissionError):
            raise UnreadableFile(
                f"The file {title} is missing or may not be read. On a cluster, each worker needs it at the same path."
            ) from error
        raise UnreadableFile(
            f"The file {title} is damaged, cut short or not Parquet. Write it again, or move it out of the folder."
        ) from error
