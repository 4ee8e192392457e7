"""Sends many mixed requests, good and bad, and watches for a 500, a changed answer or growing memory."""

import contextlib
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from basisfit.http.examples import EXAMPLES
from basisfit.operations.catalog import OPERATIONS
from checks.load.tools import (
    CUBIC,
    SMALL_FIT,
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

CLIENTS, ROUNDS = 4, 10
MOST_SECONDS = 900
MOST_GROWTH_MIB = 5


def mixture() -> tuple[dict[Call, float], dict[Call, float]]:
    """The good requests and the bad ones, and how often each is drawn."""
    data = curve(40)
    options = [
        {"noise": {"kind": "ar1"}},
        {"regularizer": {"kind": "ridge"}},
        {"regularizer": {"kind": "lasso", "lambda": 0.1}},
        {"regularizer": {"kind": "l0", "size": 2}},
        {"covariance_method": {"kind": "bootstrap", "samples": 20}},
        {"select": {"over": "degree", "values": [1, 2, 3]}},
    ]
    slower = [
        *(as_json("/v1/fit", data=data, basis=CUBIC, **option) for option in options),
        as_json("/v1/fit", data=curve(10_000), basis=CUBIC),
        as_upload("/v1/fit", as_csv(data), basis=CUBIC),
        as_upload("/v1/columns", as_csv(data)),
    ]
    examples = [as_json(OPERATIONS[name].path, **example) for name, example in EXAMPLES.items()]
    bad = [
        Call("/v1/fit", SMALL_FIT.body[:500]),
        Call("/v1/fit", b'{"data": ' + b"[" * 5000),
        Call("/v1/fit", SMALL_FIT.body, "text/plain"),
        Call("/v1/fit"),
        Call("/v1/nothing"),
        as_json("/v1/fit", data=data, basis=[{"kind": "polynomial", "degree": "3"}]),
        as_json("/v1/fit", data=data, basis=CUBIC, response="z"),
        as_json("/v1/fit", data=data, basis=CUBIC + CUBIC),
        as_json("/v1/fit", data={"x": [1, 2, 3, 4, 5], "y": [1, None, 3, 4, 5]}, basis=CUBIC),
        as_json("/v1/fit", data=data, basis=[{"kind": "polynomial", "degree": 10**6}]),
        as_json("/v1/predict", data={"x": [1]}, model=EXAMPLES["predict"]["model"] | {"offset": 1}),
        as_upload("/v1/fit", b"PAR1" + bytes(100), basis=CUBIC),
    ]
    return {SMALL_FIT: 25} | dict.fromkeys(examples, 3) | dict.fromkeys(slower, 0.5), dict.fromkeys(bad, 3)


def run(report: Report) -> None:
    good, bad = mixture()
    calls, total = good | bad, 2_000 if report.smoke else 200_000
    with serving() as server, ThreadPoolExecutor(CLIENTS) as clients:
        first = {call: call_once(server.port, call)[:2] for call in calls}
        served = {call for call, (status, _) in first.items() if status == 200}
        report.require(served == good.keys(), f"{len(good)} kinds of request are served, and {len(bad)} refused")
        started = time.monotonic()

        def send_share(seed: int) -> Counter[int | str]:
            outcomes: Counter[int | str] = Counter()
            with contextlib.closing(Connection(server.port)) as connection:
                for call in random.Random(seed).choices(list(calls), calls.values(), k=total // CLIENTS // ROUNDS):
                    if time.monotonic() - started < MOST_SECONDS:
                        answer = connection.call(call)
                        outcomes[answer.status if answer[:2] == first[call] else "changed"] += 1
            return outcomes

        outcomes: Counter[int | str] = Counter()
        resident = []
        for turn in range(ROUNDS):
            outcomes = sum(clients.map(send_share, range(turn * CLIENTS, (turn + 1) * CLIENTS)), outcomes)
            resident.append(memory(server.process.pid))

    sent, seconds = outcomes.total(), time.monotonic() - started
    report.require(sent == total, f"{sent:,} requests in {seconds:.0f} s")
    report.require(outcomes.keys() <= {200, 400, 404, 405, 413, 415, 422}, f"unchanged answers: {dict(outcomes)}")
    readings = " ".join(f"{size:.1f}" for size in resident)
    report.measure(resident[-1] - resident[1] < MOST_GROWTH_MIB, f"MiB resident after each tenth: {readings}")
