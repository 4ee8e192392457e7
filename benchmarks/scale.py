"""A quintic fitted to a folder of Parquet files: peak memory when streamed, and time against Dask's own lstsq.

python -m benchmarks.scale [--rows N]
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
import dask.array as da
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from basisfit.operations.catalog import parse_keywords
from basisfit.streaming.cluster import cluster
from basisfit.streaming.fit import fit_dataset
from basisfit.streaming.folder import Folder

ROWS = 100_000_000
FILE_ROWS = 1_000_000
WORKERS = 2
TRUTH = np.array([1.0, -2.0, 0.5, 3.0, -1.0, 0.25])
REQUEST = {"basis": [{"kind": "polynomial", "degree": len(TRUTH) - 1}]}
# A child's peak starts from that of its parent, so a small process stands in between. Linux counts KiB, macOS bytes.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def main(rows: int = ROWS) -> None:
    with TemporaryDirectory(prefix="basisfit-scale-") as temporary:
        root = Path(temporary)
        tenth, full, request = write(root / "tenth", rows // 10), write(root / "full", rows), root / "request.json"
        request.write_text(json.dumps(REQUEST))
        stream(tenth, request)  # compiles the kernels, if nothing has yet
        print(f"A polynomial of {len(TRUTH)} terms, from Parquet files of {FILE_ROWS:,} rows")
        peaks = []
        for folder, count in ((tenth, rows // 10), (full, rows)):
            seconds, (streamed, peak) = timed(partial(stream, folder, request), 1)
            peaks.append(peak)
            print(f"  basisfit fit, {count:>13,} rows: {seconds:6.1f} s, peak memory {peak / 1e6:,.0f} MB")
        print(f"  peak memory at all rows over that at a tenth: {peaks[1] / peaks[0]:.2f}")

        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
        with Client(n_workers=WORKERS, threads_per_worker=1, local_directory=root, **options) as client:
            with cluster(client.scheduler_info()["address"]) as run:

                def fit(folder: Path) -> Any:
                    return fit_dataset(parse_keywords("fit", REQUEST), Folder(folder), run).coefficients

                fit(tenth)
                our_seconds, ours = timed(lambda: fit(full), 2)
            lstsq(tenth)
            their_seconds, theirs = timed(lambda: lstsq(full), 2)
        np.testing.assert_allclose(ours, streamed, rtol=1e-10)
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)
        print(f"  on {WORKERS} workers: basisfit {our_seconds:.1f} s, dask.array.linalg.lstsq {their_seconds:.1f} s")
        difference = np.abs(ours / theirs - 1).max()
        print(f"  ratio {their_seconds / our_seconds:.1f}× (best of 2 each); coefficients agree to {difference:.0e}")


def write(folder: Path, rows: int) -> Path:
    folder.mkdir()
    random = np.random.default_rng(9)
    for index, start in enumerate(range(0, rows, FILE_ROWS)):
        x = random.uniform(-1, 1, min(FILE_ROWS, rows - start))
        y = np.polynomial.polynomial.polyval(x, TRUTH) + random.normal(0, 0.1, len(x))
        pq.write_table(pa.table({"x": x, "y": y}), folder / f"part.{index}.parquet")
    return folder


def stream(folder: Path, request: Path) -> tuple[list[float], int]:
    """The coefficients that the command prints, and its peak memory in bytes."""
    command = [str(Path(sys.executable).with_name("basisfit")), "fit", str(folder), "--request", str(request)]
    response, peak = subprocess.check_output([sys.executable, "-c", MEASURE, *command]).splitlines()
    return json.loads(response)["coefficients"], int(peak)


def lstsq(folder: Path) -> Any:
    """Each file is read once, straight into a block of the design matrix. Only the coefficients are asked for."""
    designs, responses = [], []
    for path in sorted(folder.iterdir()):
        rows = pq.read_metadata(path).num_rows
        design, response = dask.delayed(_block, nout=2)(path)
        designs.append(da.from_delayed(design, (rows, len(TRUTH)), float))
        responses.append(da.from_delayed(response, (rows,), float))
    return da.linalg.lstsq(da.concatenate(designs), da.concatenate(responses))[0].compute()


def _block(path: Path) -> tuple[Any, Any]:
    table = pq.ParquetFile(path).read()
    return np.polynomial.polynomial.polyvander(table["x"].to_numpy(), len(TRUTH) - 1), table["y"].to_numpy()


def timed(function: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The best time, and the result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    main(parser.parse_args().rows)
