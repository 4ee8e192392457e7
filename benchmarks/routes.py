"""The routes that use or plan a fit, and batches, as JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

import basisfit
from benchmarks import jobs
from benchmarks.harness import Job
from benchmarks.posting import PEER, dump, post
from checks.serving import Server


def routes(rng: Generator, rows: int, ours: Server, theirs: Server) -> Iterator[Job]:
    def job(name: str, path: str, answer: str, own: dict[str, Any], other: dict[str, Any]) -> Job:
        peers = {PEER: post(theirs, path, dump(other), answer=answer)}
        return Job(f"HTTP: {name}", post(ours, path, dump(own), answer=answer), peers)

    fit = basisfit.fit(data=dict(zip("xy", jobs.curve(rng, 200))), basis=jobs.CUBIC)
    model = {"model": fit.model.model_dump()}
    curve = {"coefficients": fit.coefficients, "covariance": fit.covariance, "sigma": fit.noise.sigma, "dof": 196}
    (x, y), readings = jobs.curve(rng, rows), rng.uniform(0.6, 2.4, rows // 10)
    points, known = {"data": {"x": x}}, {"kind": "known", "sigma": 1}
    yield job(f"{rows:,} predictions", "/v1/predict", "standard_errors", model | points, curve | {"values": x})
    values = {"values": readings}
    yield job(f"{len(readings):,} inversions", "/v1/invert", "standard_errors", model | values, curve | values)
    cubic, peer_cubic = {"basis": jobs.CUBIC}, {"inputs": ["x"], "degree": 3}
    yield job(
        f"design of {rows:,} points", "/v1/design", "leverage", points | cubic | {"noise": known}, points | peer_cubic
    )
    groups = {"data": {"x": x, "y": y, "sensor": np.arange(rows) % (count := rows // 50)}, "group_by": "sensor"}
    yield job(f"{count:,} cubics in a batch", "/v1/fit/batch", "coefficients", groups | cubic, groups | peer_cubic)
