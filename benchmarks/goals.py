"""The jobs in process that have a goal of their own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.polynomial import Polynomial
from numpy.random import Generator

from benchmarks import jobs, peers
from benchmarks.harness import Job

MOST_BYTES = 100e6


def goals(rng: Generator) -> Iterator[Job]:
    yield from _dense(rng, 1_000_000, 20)
    yield from _dense(rng, 100_000, 200)
    yield _polynomial(rng)
    yield _filter(rng)
    yield replace(jobs.ridge_by_loo(rng, 50_000, 100), goal=20)
    yield replace(jobs.lasso_by_folds(rng, 100_000, 100), goal=10)
    yield replace(jobs.best_subsets(rng, 500, 40), goal=20)
    yield replace(jobs.predictions(rng, 1_000_000), goal=3)
    yield replace(jobs.inversions(rng, 100_000), goal=20)
    yield replace(jobs.lasso_study(rng, 100, 10, 2000), goal=10)
    yield replace(jobs.cubics(rng, 20_000), goal=5)


def _dense(rng: Generator, rows: int, terms: int) -> Iterator[Job]:
    x, y, request = jobs.regression(rng, rows, terms)
    design = peers.with_ones(x)
    job = Job(f"least squares, {rows:,} × {terms}", lambda: jobs.estimates(**request), {})
    yield replace(job, peers={"numpy lstsq": lambda: peers.lstsq(design, y)}, goal=8, most_bytes=MOST_BYTES)
    yield replace(job, peers={"scikit-learn Cholesky": lambda: peers.sklearn_cholesky(x, y)})


def _polynomial(rng: Generator) -> Job:
    x, y = jobs.curve(rng, 2_000_000)
    return Job(
        "degree 8 on 2,000,000 points",
        lambda: jobs.estimates(data={"x": x, "y": y}, basis=[{"kind": "polynomial", "degree": 8}]),
        {"numpy Polynomial.fit": lambda: Polynomial.fit(x, y, 8).convert().coef},
        goal=5,
        most_bytes=MOST_BYTES,
    )


def _filter(rng: Generator) -> Job:
    x = rng.normal(size=500_000)
    y = np.convolve(x, rng.normal(size=256))[: len(x)] + rng.normal(size=len(x))
    return Job(
        "a FIR of 256 taps on 500,000 samples",
        lambda: jobs.estimates(data={"x": x, "y": y}, basis=[{"kind": "fir", "taps": 256}], intercept=False),
        {"dense normal equations": lambda: peers.normal_equations(jobs.lagged(x, 256).copy(), y[255:])},
        goal=10,
        most_bytes=MOST_BYTES,
    )
