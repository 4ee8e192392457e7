"""Prints the time and memory that admission estimates for a range of requests, beside what they take. Linux only.

Each runs in a forked process, which adds about 4 ms and 7 MiB to what it takes.
"""

import ctypes
import io
import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import basisfit
from basisfit.budget import Budget, Limits
from basisfit.engine import threads
from basisfit.http import cost
from basisfit.http.endpoint import JSON, read_json, read_upload
from basisfit.http.warm_up import warm_up
from basisfit.operations.catalog import OPERATIONS
from basisfit.operations.encoding import encode
from checks.load.tools import CUBIC, MIB, Call, as_csv, as_json, as_upload, curve, memory


def splines(count: int) -> list[dict[str, object]]:
    return [{"kind": "bspline", "count": count}]


def calls() -> Iterator[tuple[str, Call]]:
    def fit(rows: int, basis: object = CUBIC, **options: object) -> Call:
        return as_json("/v1/fit", data=curve(rows), basis=basis, **options)

    def batch(rows: int, groups: int, **options: object) -> Call:
        return as_json("/v1/fit/batch", data=curve(rows) | {"g": np.arange(rows) % groups}, group_by="g", **options)

    def grid(count: int) -> dict[str, int]:
        return {"start": 0, "stop": 1, "count": count}

    yield "cubic, 100 rows", fit(100)
    yield "cubic, 3,000 rows", fit(3000)
    yield "40 terms, 200 rows", fit(200, splines(36))
    yield "cubic, 1M rows", fit(10**6)
    yield "influence", fit(10**6, include=["influence", "fitted", "residuals"])
    yield "short numbers", as_json("/v1/fit", data=dict.fromkeys("xy", np.arange(4 * 10**6) % 9), basis=CUBIC)
    yield "800 terms", fit(20_000, splines(800))
    yield "noise matrix", fit(2000, noise={"kind": "covariance", "matrix": np.eye(2000, dtype=int)})
    yield "estimated rho", fit(200_000, splines(20), noise={"kind": "ar1"})
    yield "hac", fit(200_000, splines(20), covariance_method={"kind": "hac"})
    yield "bootstrap", fit(50_000, splines(20), covariance_method={"kind": "bootstrap", "samples": 2000})
    yield "small bootstrap", fit(20, covariance_method={"kind": "bootstrap", "samples": 200_000})
    yield "select degree", fit(200_000, select={"over": "degree", "criterion": "kfold"})
    yield "select count", fit(5000, splines(5), select={"over": "count"})
    yield "small ridge", fit(100, regularizer={"kind": "ridge"})
    yield "small lasso", fit(100, regularizer={"kind": "lasso"})
    yield "ridge", fit(20_000, splines(300), regularizer={"kind": "ridge"})
    yield "lasso", fit(20_000, splines(200), regularizer={"kind": "lasso"})
    yield "l0", fit(2000, splines(25), regularizer={"kind": "l0", "size": 10})
    yield "100,000 groups", batch(10**6, 10**5, basis=CUBIC)
    yield "wide groups", batch(200_000, 500, basis=splines(50), include=["covariance"])
    yield "models", batch(200_000, 20_000, basis=CUBIC, include=["models", "crlb"])
    yield "failing groups", batch(5000, 5000, basis=CUBIC)
    yield "robust groups", batch(20_000, 1000, basis=CUBIC, covariance_method={"kind": "hc3"})
    model = basisfit.fit(data=curve(100), basis=splines(10)).model.model_dump()
    yield "predict", as_json("/v1/predict", model=model, grid=grid(10**6))
    yield "invert", as_json("/v1/invert", model=model, values=np.linspace(0, 1, 200_000))
    yield "design", as_json("/v1/design", grid=grid(2 * 10**6), basis=CUBIC, noise={"kind": "known", "sigma": 1})
    study = {"basis": splines(10), "sigma": 1, "truth": {"basis": CUBIC, "coefficients": [1, 2, 3, 4]}}
    yield "bias-variance", as_json("/v1/bias-variance", grid=grid(10**6), **study)
    yield "simulated", as_json("/v1/bias-variance", grid=grid(100), regularizer={"kind": "lasso", "lambda": 1}, **study)
    yield "CSV", as_upload("/v1/fit", as_csv(curve(500_000)), basis=CUBIC)
    yield "narrow CSV", as_upload("/v1/fit", b"y\n" + b"1\n2\n" * 2 * 10**6, basis=[])
    yield "columns", as_upload("/v1/columns", as_csv(curve(500_000)), sample=500_000)
    pd.DataFrame(curve(50_000)).to_excel(workbook := io.BytesIO())
    yield "xlsx", as_upload("/v1/fit", workbook.getvalue(), basis=CUBIC)


def compare(name: str, call: Call) -> None:
    operation = next(operation for operation in OPERATIONS.values() if operation.path == call.path)
    body, limits = call.body, Limits()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = memory(os.getpid()), time.perf_counter()
    sizes = cost.Body.of_json(body) if call.content_type == JSON else cost.Body(len(body), is_upload=True)
    if sizes.is_upload:
        request, table = read_upload(operation, body, call.content_type.encode(), limits, Budget())
    else:
        request, table = read_json(operation, body, limits)
    reading, computing = cost.of_reading(sizes, limits), cost.of_operation(request, table, sizes, limits)
    price = cost.Cost(reading.seconds + computing.seconds, max(reading.memory, computing.memory))
    encode(operation.run(request, table, Budget(limits)))
    seconds, peak = time.perf_counter() - started, memory(os.getpid(), "VmHWM") - before + len(body) / MIB
    print(f"{name:20}{price.seconds:12.4f}{seconds:10.4f}{price.memory / MIB:14.0f}{peak:8.0f}", flush=True)


if __name__ == "__main__":
    threads.configure(2)
    warm_up()
    print(f"{'':20}{'estimated s':>12}{'taken':>10}{'estimated MiB':>14}{'taken':>8}")
    for name, call in calls():
        if name in sys.argv[1:] or len(sys.argv) == 1:
            process = multiprocessing.get_context("fork").Process(target=compare, args=(name, call))
            process.start()
            process.join()
