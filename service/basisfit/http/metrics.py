"""Prometheus metrics. Labels come from our own routes and statuses, never from what a caller sent."""

import functools
import os

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_REQUESTS = Counter("basisfit_requests", "Requests answered.", ["route", "status"])
_SECONDS = Histogram(
    "basisfit_request_seconds",
    "Time from the headers of a request to the end of its answer.",
    ["route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
RUNNING = Gauge("basisfit_jobs_running", "Jobs that hold a thread.", ["lane"], multiprocess_mode="livesum")
WAITING = Gauge("basisfit_jobs_waiting", "Jobs that wait for a thread.", ["lane"], multiprocess_mode="livesum")
RESERVED = Gauge("basisfit_memory_reserved_bytes", "Memory set aside for requests.", multiprocess_mode="livesum")


@functools.cache
def _series(route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(route, status), _SECONDS.labels(route)


def record(route: str, status: int, seconds: float) -> None:
    requests, durations = _series(route, status)
    requests.inc()
    durations.observe(seconds)


def exposition() -> bytes:
    if SHARED_FOLDER not in os.environ:
        return generate_latest(REGISTRY)
    all_workers = CollectorRegistry()
    MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
    return generate_latest(all_workers)
