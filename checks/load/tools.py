"""What the scenarios share: a light client, seeded requests, memory readings and the report."""

import contextlib
import http.client
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

MIB = 2**20
CUBIC = [{"kind": "polynomial", "degree": 3}]


class Call(NamedTuple):
    path: str
    body: bytes | Iterable[bytes] | None = None  # an iterable is sent chunked
    content_type: str = "application/json"


class Answer(NamedTuple):
    status: int  # 0 if the connection broke
    content: bytes
    seconds: float


def as_json(path: str, **request: Any) -> Call:
    return Call(path, orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY))


def as_upload(path: str, content: bytes, **request: Any) -> Call:
    part = b'--basisfit-load\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
    body = part % (b"request", orjson.dumps(request)) + part % (b"file", content) + b"--basisfit-load--\r\n"
    return Call(path, body, "multipart/form-data; boundary=basisfit-load")


def curve(rows: int) -> dict[str, Any]:
    x = np.linspace(0, 1, rows)
    return {"x": x, "y": np.sin(3 * x) + np.random.default_rng(rows).normal(0, 0.1, rows)}


def as_csv(data: dict[str, Any]) -> bytes:
    return "\n".join([",".join(data), *(",".join(map(str, row)) for row in zip(*data.values()))]).encode()


SMALL_FIT = as_json("/v1/fit", data=curve(100), basis=CUBIC)
ENDLESS = as_json(  # a million cross-validations: a tiny body that no deadline has room for
    "/v1/bias-variance",
    grid={"start": 0, "stop": 1, "count": 1000},
    basis=CUBIC,
    regularizer={"kind": "lasso"},
    sigma=1,
    truth={"basis": [], "coefficients": [1]},
    trials=1_000_000,
)


class Connection(http.client.HTTPConnection):
    """httpx would take more of the machine than the server does. Nothing is ever sent twice."""

    def __init__(self, port: int) -> None:
        super().__init__("127.0.0.1", port, timeout=120)

    def call(self, call: Call) -> Answer:
        started = time.perf_counter()
        try:
            self.request("POST" if call.body else "GET", call.path, call.body, {"Content-Type": call.content_type})
            response = self.getresponse()
            return Answer(response.status, response.read(), time.perf_counter() - started)
        except (OSError, http.client.HTTPException):
            self.close()
            return Answer(0, b"", time.perf_counter() - started)


def call_once(port: int, call: Call) -> Answer:
    with contextlib.closing(Connection(port)) as connection:
        return connection.call(call)


def memory(pid: int, figure: str = "VmRSS") -> float:
    """In MiB: VmRSS is what is resident now, VmHWM its peak, and VmData all that is mapped for writing."""
    return int(re.findall(rf"{figure}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


@dataclass
class Report:
    smoke: bool
    passed: int = 0
    failed: int = 0

    def require(self, holds: bool, text: str) -> None:
        print(f"  {'ok    ' if holds else 'FAILED'} {text}", flush=True)
        self.passed += holds
        self.failed += not holds

    def measure(self, holds: bool, text: str) -> None:
        """A goal of time or memory, which only an idle machine can judge."""
        if self.smoke:
            print(f"  (seen) {text}", flush=True)
        else:
            self.require(holds, text)
