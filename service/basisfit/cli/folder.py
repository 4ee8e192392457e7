"""Fits whose rows are too many to hold or to print: read a part at a time, or written to Parquet."""

import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from basisfit.cli.progress import progress_bar
from basisfit.cli.run import is_batch, run_on_file
from basisfit.errors import InvalidRequest
from basisfit.operations.parsing import parse
from basisfit.streaming.dataset import Progress, Runner, in_turn
from basisfit.streaming.fit import check_request, fit_dataset
from basisfit.streaming.folder import Folder
from basisfit.streaming.listing import is_parquet
from basisfit.streaming.output import move_rows, with_rows
from basisfit.streaming.staging import staged
from basisfit_schemas.fit import FitRequest, FitResponse


def fit(path: Path, fields: dict[str, Any], address: str | None, output: Path | None, overwrite: bool) -> FitResponse:
    if is_batch(fields):
        raise InvalidRequest(
            "A batch (`group_by` or `responses`) works on one file in memory, with no --cluster or --output. "
            "Fit each group or response on its own, or give the groups a `categorical` basis."
        )
    request = parse(FitRequest, fields)
    with _unwinding(), staged(output, path, overwrite) if output else nullcontext() as staging:
        if staging and address is None and not path.is_dir():
            return move_rows(run_on_file("fit", path, fields | {"include": with_rows(request).include}), staging)
        return _stream(path, request, address, staging)


def _stream(path: Path, request: FitRequest, address: str | None, output: Path | None) -> FitResponse:
    """Whatever can be refused is, before a cluster is started for it."""
    check_request(request, output is not None)
    path.stat()  # says so if nothing is there
    if not (path.is_dir() or is_parquet(path)):
        raise InvalidRequest("--cluster reads only Parquet. Name a .parquet file or a folder of them, or leave it out.")
    folder = Folder(path)
    with progress_bar() as progress, _runner(address, progress) as run:
        return fit_dataset(request, folder, run, output)


def _runner(address: str | None, progress: Progress) -> AbstractContextManager[Runner]:
    if address is None:
        return nullcontext(partial(in_turn, progress=progress))
    if not (find_spec("dask") and find_spec("distributed")):
        raise InvalidRequest("--cluster needs Dask, which is not installed. Install it: pip install 'basisfit[dask]'")
    from basisfit.streaming.cluster import cluster

    return cluster(address, progress)


@contextmanager
def _unwinding() -> Iterator[None]:
    """A job scheduler ends a run with SIGTERM, which must clean up as Ctrl-C does."""
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
