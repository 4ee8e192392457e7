"""Choosing each field of a basis but the degree, beside a loop over statsmodels."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.random import Generator

import basisfit
from benchmarks import jobs, peers
from benchmarks.harness import Job
from benchmarks.peers import Array


def choices(rng: Generator, rows: int, k: int) -> Iterator[Job]:
    (x, y), z = jobs.curve(rng, rows), rng.normal(size=rows)
    counts, reach = range(1, k + 3), k + 3

    def job(over: str, basis: dict[str, Any], values: Sequence[float], terms: Callable[[Any], Array]) -> Job:
        request = {"basis": [basis], "select": {"over": over, "values": values, "criterion": "bic"}}

        def bic(design: Array) -> float:
            return sm.OLS(y[-len(design) :], design).fit().bic + np.log(len(design))

        return Job(
            f"{over} by bic, {len(values)} candidates, {rows:,} rows",
            lambda: basisfit.fit(data={"x": x, "z": z, "y": y}, **request).selection.scores,
            {"a loop on statsmodels": lambda: [bic(peers.with_ones(terms(value))) for value in values]},
        )

    fir = {"kind": "fir", "inputs": ["z"]}
    yield job("harmonics", {"kind": "fourier", "periods": [2]}, counts, lambda count: peers.waves(x, count))
    yield job("taps", fir, counts, lambda taps: jobs.lagged(z, max(counts))[:, :taps])
    yield job("delay", fir | {"taps": 3}, range(k + 1), lambda delay: jobs.lagged(z, reach)[:, delay : delay + 3])
    yield job("count", {"kind": "bspline"}, counts, lambda count: peers.splines(x, count).toarray()[:, 1:])
    widths = np.geomspace(0.5, 1.5, k) / k
    yield job("width", {"kind": "gaussian", "count": k}, widths, lambda width: peers.bumps(x, k, width))
