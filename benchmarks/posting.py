"""Times one request, from the first byte sent to the last received."""

import contextlib
import http.client
import time
from typing import Any

import orjson

from benchmarks.harness import Clocked, Run
from checks.serving import Server

JSON, PEER = "application/json", "FastAPI + statsmodels"


def dump(request: dict[str, Any]) -> bytes:
    return orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)


def post(server: Server, path: str, body: bytes, content_type: str = JSON, answer: str = "coefficients") -> Run:
    """`answer` is the field of the response that is compared."""

    def run() -> Clocked:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.connect()
            started = time.perf_counter()
            connection.request("POST", path, body, {"Content-Type": content_type})
            content = connection.getresponse().read()
            return Clocked(time.perf_counter() - started, orjson.loads(content)[answer])

    return run
