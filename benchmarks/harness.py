"""How a job is timed and checked."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Run = Callable[[], Any]
REST_SECONDS = 0.15  # BLAS threads spin for a while after a call, and would slow whatever is timed next
SECONDS = 0.5
ENOUGH_SECONDS = 4.0


class Absent(Exception):
    """A peer that is not installed."""


class Clocked(NamedTuple):
    """The answer of a run that keeps its own time, such as one in R, whose start is not counted."""

    seconds: float
    answer: Any


@dataclass
class Job:
    """Each run returns the numbers that are compared. The fastest of the `peers` sets the ratio."""

    name: str
    ours: Run
    peers: dict[str, Run]
    goal: float = 2.0
    tolerance: float = 1e-7  # relative to the largest number, and as loose as the peer needs
    most_bytes: float | None = None  # beyond the input and the response


class Outcome(NamedTuple):
    name: str
    seconds: float
    peer: str
    peer_seconds: float
    goal: float
    remark: str = ""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def best_time(run: Run) -> Clocked:
    """The least time of at least three runs and half a second. A slow run is not repeated."""
    time.sleep(REST_SECONDS)
    times, began = [], time.perf_counter()
    while (spent := time.perf_counter() - began) < SECONDS or (len(times) < 3 and spent < ENOUGH_SECONDS):
        started = time.perf_counter()
        answer = run()
        seconds = time.perf_counter() - started
        if isinstance(answer, Clocked):
            seconds, answer = answer
        times.append(seconds)
    return Clocked(min(times), answer)


def peak_bytes(run: Run) -> int:
    """What a run allocates at most, less what its answer keeps. numpy and numba both report to tracemalloc."""
    tracemalloc.start()
    try:
        _answer = run()
        kept, peak = tracemalloc.get_traced_memory()
        return peak - kept
    finally:
        tracemalloc.stop()


def compare(job: Job) -> Outcome | None:
    """None if no peer is installed."""
    theirs = {}
    for peer, run in job.peers.items():
        try:
            theirs[peer] = best_time(run)
        except Absent as absent:
            print(f"{job.name}: {absent}, so {peer} is left out.")
    if not theirs:
        return None
    seconds, answer = best_time(job.ours)
    for peer, clocked in theirs.items():
        check_agreement(f"{job.name}, against {peer}", answer, clocked.answer, job.tolerance)
    remark = ""
    if job.most_bytes:
        remark = f"{peak_bytes(job.ours) / 1e6:.0f} MB of memory (goal: under {job.most_bytes / 1e6:.0f})"
    fastest = min(theirs, key=lambda peer: theirs[peer].seconds)
    return Outcome(job.name, seconds, fastest, theirs[fastest].seconds, job.goal, remark)


def check_agreement(name: str, ours: Any, theirs: Any, tolerance: float) -> None:
    """Answers are arrays or tuples of them. A peer may give fewer than we do."""
    for own, other in zip(*(answer if type(answer) is tuple else (answer,) for answer in (ours, theirs))):
        own, other = np.ravel(own), np.ravel(other)
        np.testing.assert_allclose(other, own, rtol=0, atol=tolerance * np.nanmax(np.abs(own)), err_msg=name)


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"
