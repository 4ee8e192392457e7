"""What only real sockets, signals and processes can show."""

import http.client
import json
import re
import socket
import sys
import time
import urllib.error
import urllib.request

import pytest

from basisfit.http.examples import EXAMPLES
from checks.load.tools import ENDLESS
from checks.serving import assert_fits, run, serving

BODY = json.dumps(EXAMPLES["fit"]).encode()


def wait_for_metric(server, line):
    with server.client() as client:
        for _ in range(3000):
            if line in client.get("/metrics").text:
                return
            time.sleep(0.02)
    pytest.fail(f"The metrics never showed {line}")


@pytest.fixture(scope="module")
def server():
    with serving(max_body_bytes="1MiB", deadline_seconds=3600) as live:
        yield live


def test_a_client_that_is_still_sending_sees_its_413(server):
    request = urllib.request.Request(f"{server.url}/v1/fit", b" " * 2**24, {"Content-Type": "application/json"})
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


def test_closing_the_socket_stops_the_work(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", ENDLESS.path, ENDLESS.body)
    wait_for_metric(server, 'basisfit_jobs_running{lane="heavy"} 1.0')
    connection.close()
    wait_for_metric(server, 'basisfit_jobs_running{lane="heavy"} 0.0')
    wait_for_metric(server, 'basisfit_requests_total{route="/v1/bias-variance",status="499"} 1.0')


def test_sigterm_finishes_a_request_in_flight():
    with serving() as server, socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        connection.sendall(b"POST /v1/fit HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(BODY))
        assert b"100 Continue" in connection.recv(100)
        server.process.terminate()
        while "Waiting for connections" not in server.log.read_text():
            assert server.process.poll() is None
            time.sleep(0.02)
        connection.sendall(BODY)
        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 200")
        server.process.wait(60)
        assert all(json.loads(line)["level"] == "info" for line in server.log.read_text().splitlines())


def test_a_ready_server_has_nothing_left_to_import_for_a_fit_on_times():
    script = """
import sys, basisfit, basisfit.http.warm_up
basisfit.http.warm_up.warm_up()
loaded, times = {name.partition(".")[0] for name in sys.modules}, ["2020-01-01T00:00Z", "2020-01-02", "2020-01-04"]
basisfit.fit(data={"x": times, "y": [1, 2, 4]}, basis=[{"kind": "linear"}])
print({name.partition(".")[0] for name in sys.modules} - loaded)
"""
    assert run(sys.executable, "-c", script).splitlines()[-1] == "set()"


def test_workers_add_up_their_metrics():
    with serving("--workers", "2") as server:
        for _ in range(4):
            assert_fits(server)
        wait_for_metric(server, 'basisfit_requests_total{route="/v1/fit",status="200"} 8.0')
        with server.client() as client:
            assert not re.search("^process_", client.get("/metrics").text, re.M)  # they would be one worker's
