"""Hundreds of terms, with more rows than terms and with fewer; and batches of long or wide groups."""

from collections.abc import Iterator

import numpy as np
import statsmodels.api as sm
from numpy.random import Generator

from benchmarks import jobs, peers
from benchmarks.harness import Job


def wide(rng: Generator) -> Iterator[Job]:
    terms = int(rng.integers(200, 500))
    x, y, request = jobs.regression(rng, 10 * terms, terms)
    for peer, run in {
        "statsmodels": lambda: peers.estimates(sm.OLS(y, peers.with_ones(x)).fit()),
        "scikit-learn Cholesky": lambda: peers.sklearn_cholesky(x, y),
    }.items():
        yield Job(f"least squares, {len(x):,} × {terms}", lambda: jobs.estimates(**request), {peer: run})
    for rows in (10 * terms, terms // 4):
        yield from jobs.at_one_strength(rng, rows, terms)
        yield jobs.ridge_by_loo(rng, rows, terms)
        yield from (jobs.net_by_folds(rng, rows, terms, ratio) for ratio in (1.0, 0.5))
    for rows, count in ((100 * terms, 30), (5 * terms, 500)):
        yield jobs.responses(rng, rows, terms // 10, count)
    for rows, groups, inputs in ((100 * terms, 20, 4), (terms, 500, terms // 10)):
        yield jobs.groups(rng, np.arange(groups).repeat(rows), inputs)
