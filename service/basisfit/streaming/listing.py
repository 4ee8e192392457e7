"""Which files of a folder make up its table, and in what order."""

import re
from collections.abc import Iterator
from pathlib import Path

from basisfit.errors import UnreadableFile, listed
from basisfit_schemas.dataset import Notice

PARQUET = (".parquet", ".parq", ".pq")
NOT_DATA = (".json", ".md", ".yaml", ".yml")


def list_files(folder: Path) -> tuple[list[Path], list[Notice]]:
    """The Parquet files, and a warning if anything else might be data."""
    entries = list(_entries(folder))
    files = [path for path in entries if is_parquet(path)]
    others = [str(path.relative_to(folder)) for path in entries if not is_parquet(path)]
    if not files:
        held = f"It holds {listed(others)}." if others else "It is empty."
        raise UnreadableFile(
            f"The folder has no file whose name ends in .parquet. {held} Name the folder that holds the files."
        )
    detail = (
        f"Not read: {listed(others)}. Only Parquet files are, in the folder and in subfolders named key=value. "
        "Move what is not data elsewhere, or start its name with an underscore."
    )
    return files, [Notice(code="files_skipped", detail=detail)] if others else []


def is_parquet(path: Path) -> bool:
    """By name, so that a damaged file or a broken link is an error and not an omission."""
    return path.suffix.lower() in PARQUET


def _entries(folder: Path) -> Iterator[Path]:
    # Like Spark, Dask and Arrow, take names that start with a dot or an underscore for a writer's own bookkeeping.
    for path in sorted(folder.iterdir(), key=_natural):
        if "=" in path.name and path.is_dir():
            yield from _entries(path)
        elif not path.name.startswith((".", "_")) and path.suffix.lower() not in NOT_DATA:
            yield path


def _natural(path: Path) -> tuple[list[int | str], str]:
    """Puts part.2 before part.10."""
    pieces = re.split("([0-9]+)", path.name)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name
