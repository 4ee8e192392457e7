"""Puts two replicas behind nginx, as deploy/nginx.conf does, and restarts each in turn under load."""

import contextlib
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import orjson

from checks.load.tools import CUBIC, SMALL_FIT, Call, Report, as_json, call_once, curve
from checks.serving import ROOT, Server, free_port, listening, serving

MOST_REQUESTS = 50_000  # for each client
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    %s
}
"""


def gets_traffic(server: Server) -> bool:
    """Waits for it, since nginx passes over a replica for a second or two after it has failed."""
    enough, until = server.log.read_text().count("/v1/") + 50, time.monotonic() + 60
    while time.monotonic() < until:
        if server.log.read_text().count("/v1/") >= enough:
            return True
        time.sleep(0.05)
    return False


def run(report: Report) -> None:
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(serving(drain_seconds=1)) for _ in range(2)]
        folder, front = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        site = (ROOT / "deploy/nginx.conf").read_text()
        for written, port in {8000: front, 8001: servers[0].port, 8002: servers[1].port}.items():
            site = site.replace(f":{written}", f":{port}")
        (folder / "nginx.conf").write_text(NGINX % site)
        stack.enter_context(listening(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], front))

        model = orjson.loads(call_once(servers[0].port, SMALL_FIT).content)["model"]
        calls = [
            SMALL_FIT,
            as_json("/v1/predict", model=model, data={"x": [0.25, 0.75]}),
            as_json("/v1/fit", data=curve(50_000), basis=CUBIC, noise={"kind": "ar1"}),
        ]
        right, others = ([call_once(server.port, call)[:2] for call in calls] for server in servers)
        report.require(
            right == others and {status for status, _ in right} == {200}, "both replicas give the same bytes"
        )
        report.require(others[1][0] == 200, "a model fitted by one predicts on the other")

        done = threading.Event()

        def keep_sending(call: Call, expected: tuple[int, bytes]) -> Counter[int | str]:
            outcomes: Counter[int | str] = Counter()
            while not done.wait(0.005) and outcomes.total() < MOST_REQUESTS:
                answer = call_once(front, call)
                outcomes["right" if answer[:2] == expected else answer.status] += 1
            return outcomes

        with ThreadPoolExecutor(len(calls)) as clients:
            sending = clients.map(keep_sending, calls, right)
            try:
                in_use = [gets_traffic(server) for server in servers]
                for server in servers:
                    server.process.terminate()
                    server.process.wait(120)
                    in_use.append(gets_traffic(stack.enter_context(serving(port=server.port, drain_seconds=1))))
            finally:
                done.set()
        outcomes = sum(sending, Counter())
        report.require(outcomes.keys() == {"right"}, f"answers during a rolling restart: {dict(outcomes)}")
        report.require(all(in_use), "each replica gets traffic, before and after its restart")
