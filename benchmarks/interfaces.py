"""Jobs through HTTP, uploads and the command line. Each server has one worker, on loopback."""

import compileall
import contextlib
import csv
import io
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import orjson
import pandas as pd
import statsmodels.api as sm
from numpy.random import Generator

from basisfit.cli.run import run_on_file
from benchmarks import jobs, peers
from benchmarks.harness import Clocked, Job, Run, best_time, duration
from benchmarks.posting import PEER, dump, post
from benchmarks.routes import routes
from checks.serving import BASISFIT, ROOT, Server, free_port, listening, serving

INPUTS = list("abcd")
SCRIPT = """
import json, sys, pandas, statsmodels.api as sm
table = pandas.read_csv(sys.argv[1])
fit = sm.OLS(table.pop("y"), sm.add_constant(table)).fit()
print(json.dumps({"coefficients": fit.params.tolist(), "errors": fit.bse.tolist(), "residuals": fit.resid.tolist()}))
"""


def interfaces(rng: Generator, sizes: tuple[int, int]) -> Iterator[Job]:
    for package in ("service", "schemas"):
        compileall.compile_dir(ROOT / package, quiet=1)  # as an installer does, and has done for the peers
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.peer_service:app", "--port", port, "--no-access-log"]
    command += ["--no-proxy-headers", "--no-server-header"]  # as for ours
    with (
        serving(access_log=False) as ours,
        listening(command, port, cwd=ROOT) as theirs,
        TemporaryDirectory() as folder,
    ):
        for rows in (100, sizes[1], 1_000_000):
            own, other = _cubic(rng, rows)
            job = Job(
                f"HTTP: a cubic through {rows:,} points",
                post(ours, "/v1/fit", own),
                {PEER: post(theirs, "/v1/fit", other)},
            )
            yield replace(job, goal=3) if rows == 1_000_000 else job
        for rows in sizes:
            yield from routes(rng, rows, ours, theirs)
            yield from _uploads(_table(rng, rows), ours, theirs)
        yield _arrow_against_json(_table(rng, 1_000_000), ours, theirs)
        for rows in (*sizes, 1_000_000):
            path = Path(folder, f"{rows}.csv")
            _table(rng, rows).to_csv(path, index=False)
            yield from _files(path, rows)
        for rows in sizes:
            yield from _saved_by_hand(rng, rows, Path(folder))


def start_and_memory(rng: Generator) -> Iterator[str]:
    """The goals that have no peer."""
    seconds = best_time(lambda: subprocess.run([*BASISFIT, "--help"], check=True, capture_output=True)).seconds
    yield f"`basisfit --help` takes {duration(seconds)} (goal: under 0.3 s)."

    def start() -> Clocked:
        started = time.perf_counter()
        with serving():
            return Clocked(time.perf_counter() - started, None)

    yield f"From start to `/readyz` takes {duration(best_time(start).seconds)} (goal: under 3 s)."
    with serving() as server, contextlib.suppress(FileNotFoundError):
        body, before = _cubic(rng, 1_000_000)[0], _memory(server, "VmRSS")
        post(server, "/v1/fit", body)()
        peak = _memory(server, "VmHWM")
        yield (
            f"1,000,000 points as JSON raise the server's peak memory by {(peak - before) / len(body):.1f}× the body "
            "(goal: under 6×)."
        )


def _memory(server: Server, field: str) -> int:
    """In bytes, on Linux."""
    return 1024 * int(Path(f"/proc/{server.process.pid}/status").read_text().partition(f"{field}:")[2].split()[0])


def _cubic(rng: Generator, rows: int) -> tuple[bytes, bytes]:
    """Our request and the peer's."""
    data = dict(zip("xy", jobs.curve(rng, rows)))
    return dump({"data": data, "basis": jobs.CUBIC}), dump({"data": data, "inputs": ["x"], "degree": 3})


def _table(rng: Generator, rows: int) -> pd.DataFrame:
    x, y, _ = jobs.regression(rng, rows, len(INPUTS))
    return pd.DataFrame(np.column_stack([x, y]), columns=[*INPUTS, "y"])


def _upload(server: Server, path: str, name: str, content: bytes, request: dict[str, Any]) -> Run:
    form = httpx.Request("POST", server.url, files={"file": (name, content)}, data={"request": dump(request).decode()})
    return post(server, path, form.read(), form.headers["Content-Type"])


def _saved(table: pd.DataFrame, kind: str) -> bytes:
    file = io.BytesIO()
    if kind == "arrow":
        table.to_feather(file, compression="uncompressed")
    else:
        {"csv": table.to_csv, "parquet": table.to_parquet, "xlsx": table.to_excel}[kind](file, index=False)
    return file.getvalue()


def _uploads(table: pd.DataFrame, ours: Server, theirs: Server) -> Iterator[Job]:
    for kind in ("csv", "parquet", "xlsx"):
        part = table[: max(len(table) // 10, 400)] if kind == "xlsx" else table
        file = (f"table.{kind}", _saved(part, kind))
        yield Job(
            f"upload: {kind}, {len(part):,} × 5",
            _upload(ours, "/v1/fit", *file, {"basis": [{"kind": "linear", "inputs": INPUTS}]}),
            {f"{PEER} + pandas": _upload(theirs, "/upload", *file, {"inputs": INPUTS, "degree": 1})},
        )


def _arrow_against_json(table: pd.DataFrame, ours: Server, theirs: Server) -> Job:
    data = {name: np.ascontiguousarray(table[name]) for name in table}
    return Job(
        f"upload: Arrow, {len(table):,} × 5",
        _upload(
            ours, "/v1/fit", "table.arrow", _saved(table, "arrow"), {"basis": [{"kind": "linear", "inputs": INPUTS}]}
        ),
        {f"JSON to {PEER}": post(theirs, "/v1/fit", dump({"data": data, "inputs": INPUTS, "degree": 1}))},
        goal=10,
    )


def _from_path(name: str, path: Path, missing: str = "error", **options: Any) -> Job:
    """pandas is told in `options` what basisfit has to find out."""

    def by_pandas() -> Any:
        table = pd.read_csv(path, **options)
        table = table.dropna() if missing == "drop" else table
        return peers.estimates(sm.OLS(table.pop("y").to_numpy(), peers.with_ones(table.to_numpy())).fit())

    request = {"basis": [{"kind": "linear", "inputs": INPUTS}], "missing": missing}
    return Job(
        f"{name}, from path to answer",
        lambda: run_on_file("fit", path, request).coefficients,
        {"pandas + statsmodels": by_pandas},
    )


def _saved_by_hand(rng: Generator, rows: int, folder: Path) -> Iterator[Job]:
    table, path = _table(rng, rows).round(4), folder / f"spreadsheet-{rows}.csv"
    text = table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    path.write_bytes(f"Messung bei 20 °C\r\n\r\n{text}".encode("utf_8_sig"))
    yield _from_path(f"a CSV of {rows:,} × 5 with a title and decimal commas", path, sep=";", decimal=",", skiprows=2)
    path = folder / f"logger-{rows}.tsv"
    table = table.mask(rng.random(table.shape) < 0.02).assign(time=pd.date_range("2024-01-01", periods=rows, freq="s"))
    table.to_csv(path, index=False, sep="\t", na_rep="NA", quoting=csv.QUOTE_NONNUMERIC)
    yield _from_path(f"a TSV of {rows:,} × 6 with times and gaps", path, "drop", sep="\t", usecols=[*INPUTS, "y"])


def _files(path: Path, rows: int) -> Iterator[Job]:
    def printed(*command: Any) -> Clocked:
        started = time.perf_counter()
        output = subprocess.check_output(command)
        return Clocked(time.perf_counter() - started, orjson.loads(output)["coefficients"])

    yield _from_path(f"a CSV of {rows:,} × 5", path)
    yield Job(
        f"command line: a CSV of {rows:,} × 5",
        lambda: printed(*BASISFIT, "fit", path, *(f"--x={name}" for name in INPUTS)),
        {"a script with pandas + statsmodels": lambda: printed(sys.executable, "-c", SCRIPT, path)},
    )
