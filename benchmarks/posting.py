"""Times requests. A large one is sent once, and small ones by `wrk`, since a Python client would be the slow part."""

import contextlib
import http.client
import re
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from benchmarks.harness import Absent, Clocked, Run
from checks.serving import Server

JSON, PEER = "application/json", "FastAPI + statsmodels"
SMALL_BYTES = 2**16


def dump(request: dict[str, Any]) -> bytes:
    return orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)


def post(server: Server, path: str, body: bytes, content_type: str = JSON, answer: str = "coefficients") -> Run:
    """`answer` is the field of the response that is compared."""

    def once() -> Clocked:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.connect()
            started = time.perf_counter()
            connection.request("POST", path, body, {"Content-Type": content_type})
            content = connection.getresponse().read()
            return Clocked(time.perf_counter() - started, orjson.loads(content)[answer])

    def by_wrk() -> Clocked:
        return Clocked(_seconds_each(server.url + path, body, content_type), once().answer)

    return by_wrk if len(body) < SMALL_BYTES else once


def _seconds_each(url: str, body: bytes, content_type: str) -> float:
    if not shutil.which("wrk"):
        raise Absent("wrk is not installed")
    with TemporaryDirectory() as folder:
        Path(folder, "body").write_bytes(body)
        Path(folder, "post.lua").write_text(
            f"wrk.method, wrk.headers['Content-Type'] = 'POST', '{content_type}'\n"
            "wrk.body = io.open('body', 'rb'):read('*a')"
        )
        report = subprocess.check_output(["wrk", "-t1", "-c8", "-d2s", "-s", "post.lua", url], text=True, cwd=folder)
    assert "Non-2xx" not in report and "errors" not in report, report
    return 1 / float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])
