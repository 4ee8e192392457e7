"""Offers ten times the heavy load that the server can serve, and watches health checks, small fits and memory."""

import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np

from basisfit.http.examples import EXAMPLES
from checks.load.tools import (
    CUBIC,
    SMALL_FIT,
    Answer,
    Call,
    Connection,
    Report,
    as_csv,
    as_json,
    as_upload,
    call_once,
    curve,
    memory,
)
from checks.serving import serving

BUDGET_MIB = 1024
THREADS = 2
MOST_REQUESTS = 3000


def heavy_calls() -> list[Call]:
    """A large body, an upload, a tiny body that is a large job, a job that loops in Python, and a long answer."""
    splines = [{"kind": "bspline", "count": 300}]
    grouped = curve(40_000) | {"g": np.arange(40_000) % 2000}
    return [
        as_json("/v1/fit", data=curve(100_000), basis=splines, covariance_method={"kind": "hc3"}),
        as_upload("/v1/fit", as_csv(curve(50_000)), basis=splines, include=["influence"]),
        as_json(
            "/v1/design",
            grid={"start": 0, "stop": 1, "count": 500_000},
            basis=[{"kind": "polynomial", "family": "chebyshev", "degree": 60}],
            noise={"kind": "known", "sigma": 1},
        ),
        as_json("/v1/fit/batch", data=grouped, basis=CUBIC, group_by="g", covariance_method={"kind": "hc3"}),
        as_json("/v1/predict", model=EXAMPLES["predict"]["model"], grid={"start": 0, "stop": 5, "count": 500_000}),
    ]


def probe(port: int, seconds: float) -> dict[str, list[Answer]]:
    """Runs in a process of its own, so that its clock does not include the load generator's threads."""
    connection, until = Connection(port), time.monotonic() + seconds
    answers: dict[str, list[Answer]] = {"health checks": [], "small fits": []}
    while time.monotonic() < until:
        answers["health checks"].append(connection.call(Call("/healthz")))
        answers["small fits"].append(connection.call(SMALL_FIT))
        time.sleep(0.02)
    return answers


def run(report: Report) -> None:
    calls, seconds = heavy_calls(), 4 if report.smoke else 30
    with serving(max_memory_bytes=f"{BUDGET_MIB}MiB", threads=THREADS) as server, ProcessPoolExecutor(1) as prober:
        prober.submit(int).result()  # starts the process before there are threads
        idle = memory(server.process.pid)
        small = call_once(server.port, SMALL_FIT).content
        right = [call_once(server.port, call) for call in calls]
        report.require({answer.status for answer in right} == {200}, "alone, each heavy request is served")

        def outcome(index: int) -> int | str:
            answer = call_once(server.port, calls[index % len(calls)])
            if answer.status == 200:
                return "right" if answer.content == right[index % len(calls)].content else "wrong"
            return answer.status

        with ThreadPoolExecutor(THREADS) as clients:
            started, count = time.monotonic(), len(calls) * (1 if report.smoke else 4)
            list(clients.map(outcome, range(count)))
            capacity = count / (time.monotonic() - started)

        count = min(int(10 * capacity * seconds), MOST_REQUESTS)
        probes = prober.submit(probe, server.port, seconds)
        with ThreadPoolExecutor(400) as clients:
            started, sent = time.monotonic(), []
            for index in range(count):
                time.sleep(max(0, started + index / (10 * capacity) - time.monotonic()))
                sent.append(clients.submit(outcome, index))
            offered = count / (time.monotonic() - started)
        outcomes = Counter(request.result() for request in sent)

        report.measure(offered > 9.9 * capacity, f"serves {capacity:.1f} heavy requests/s; offered {offered:.1f}/s")
        report.require(outcomes.keys() <= {"right", 503, 504} and outcomes["right"] > 0, f"answers: {dict(outcomes)}")
        for name, answers in probes.result().items():
            contents = {answer.content for answer in answers}
            report.require(contents in ({small}, {b'{"status":"ok"}'}), f"all {len(answers)} {name} are right")
            median, high, worst = np.percentile([1000 * answer.seconds for answer in answers], [50, 99, 100])
            report.measure(worst < 250, f"{name}: median {median:.0f} ms, 99% {high:.0f} ms, worst {worst:.0f} ms")
        peak = memory(server.process.pid, "VmHWM") - idle
        report.measure(peak < BUDGET_MIB, f"peak memory: {peak:.0f} MiB over {idle:.0f} idle; budget {BUDGET_MIB}")
