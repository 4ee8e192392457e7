import json
import logging
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from prometheus_client.parser import text_string_to_metric_families

from basisfit.http import app, endpoint
from basisfit.http.examples import EXAMPLES
from basisfit.http.logs import JsonHandler
from basisfit.http.server import serve
from basisfit.http.settings import Settings, unknown_variables

FIT = EXAMPLES["fit"]


def test_the_key_guards_operations_and_metrics_only(client_with, problem):
    client = client_with(api_key="sesame")
    for header in ("", "Bearer", "Bearer sesam", "Basic sesame", "Bearer sésame"):
        response = client.post("/v1/fit", json=FIT, headers={"authorization": header.encode()})
        problem(response, 401, "unauthorized")
        assert response.headers["www-authenticate"] == "Bearer"
    assert client.post("/v1/fit", json=FIT, headers={"authorization": "bearer sesame"}).status_code == 200
    assert {client.get(path).status_code for path in ("/healthz", "/readyz", "/docs", "/openapi.json", "/")} == {200}
    assert {client.get(path).status_code for path in ("/metrics", "/metrics%0A", "/v1/fit%0A", "/v1/new")} == {401}


def test_cors_is_off_unless_origins_are_named(client, client_with):
    origin = {"origin": "https://lab.example"}
    assert "access-control-allow-origin" not in client.post("/v1/fit", json=FIT, headers=origin).headers

    named = client_with(cors_origins="https://lab.example, https://b.example", api_key="sesame")
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization,content-type"}
    assert named.options("/v1/fit", headers=origin | asking).status_code == 200
    assert named.post("/v1/fit", headers=origin).headers["access-control-allow-origin"] == origin["origin"]
    assert "access-control-allow-origin" not in named.post("/v1/fit", headers={"origin": "https://c.example"}).headers


def test_a_plain_request_id_is_kept_and_any_other_replaced(client):
    sent = ["trace-7", 'a"b', "a" * 65]
    kept, *made = (client.get("/healthz", headers={"x-request-id": text}).headers["x-request-id"] for text in sent)
    assert kept == "trace-7"
    assert made[0] != made[1]
    assert all(re.fullmatch("[0-9a-f]{16}", text) for text in made)


def test_a_fault_in_any_other_route_is_a_problem_too(client_with, problem, monkeypatch):
    monkeypatch.setattr("basisfit.http.metrics.exposition", lambda: 1 / 0)
    problem(response := client_with().get("/metrics"), 500, "internal_error")
    assert response.headers["x-request-id"]


def test_the_log_holds_neither_data_nor_the_key_even_after_a_fault(client_with, problem, capfd, monkeypatch):
    def fail(response):
        raise KeyError("secret value")

    client = client_with(api_key="secret key")
    client.headers["authorization"] = "Bearer secret key"
    client.get("/secret?secret")
    client.post("/v1/fit", json=FIT | {"response": "secret"})
    monkeypatch.setattr(endpoint, "encode", fail)
    problem(response := client.post("/v1/fit", json=FIT), 500, "internal_error")

    text = capfd.readouterr().out
    assert "secret" not in text
    entries = [entry for entry in map(json.loads, text.splitlines()) if "request_id" in entry]
    assert [entry.get("status") for entry in entries] == [404, 422, None, 500]
    assert (entries[2]["error"], entries[2]["request_id"]) == ("KeyError", response.headers["x-request-id"])


def test_a_record_of_asyncio_is_logged_without_the_values_that_it_prints(capfd):
    record = logging.makeLogRecord({"levelname": "ERROR", "msg": "Task failed\nfuture: KeyError('secret')"})
    JsonHandler().emit(record)
    assert json.loads(capfd.readouterr().out)["message"] == "Task failed"


def test_metrics_count_requests_under_bounded_labels(client):
    def counts():
        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = next(family.samples for family in families if family.name == "basisfit_requests")
        return {(sample.labels["route"], sample.labels["status"]): sample.value for sample in samples}

    client.get("/made-up-1")
    before = counts()
    client.get("/made-up-2")
    client.post("/v1/fit", json=FIT)
    after = counts()
    assert after["other", "404"] == before["other", "404"] + 1
    assert after["/v1/fit", "200"] == before.get(("/v1/fit", "200"), 0) + 1
    assert not any("made-up" in route for route, _ in after)


def test_a_request_waits_for_the_warm_up_and_health_does_not(client_with, problem, monkeypatch):
    compiled = threading.Event()
    monkeypatch.setattr(app, "warm_up", lambda: compiled.wait(60))
    client = client_with()
    with ThreadPoolExecutor(1) as pool:
        early = pool.submit(client.post, "/v1/fit", json=FIT)
        assert client.get("/healthz").status_code == 200
        problem(client.get("/readyz"), 503, "busy")
        assert not early.done()
        compiled.set()
    assert early.result().status_code == client.get("/readyz").status_code == 200


def test_a_server_whose_warm_up_failed_is_never_ready(client_with, problem, monkeypatch):
    monkeypatch.setattr(app, "warm_up", lambda: 1 / 0)
    client = client_with()
    client.post("/v1/fit", json=FIT)  # returns only once the warm-up has ended
    problem(client.get("/readyz"), 503, "busy")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MAX_ROWS", "many"),
        ("DEADLINE_SECONDS", "nan"),
        ("THREADS", "0"),
        ("API_KEY", ""),
        ("CORS_ORIGINS", "a.example/"),
    ],
)
def test_a_bad_setting_stops_the_start_by_name(monkeypatch, name, value):
    monkeypatch.setenv(f"BASISFIT_{name}", value)
    with pytest.raises(SystemExit, match=f"^BASISFIT_{name}: "):
        serve("127.0.0.1", 0, 1)


def test_the_file_readers_keep_to_the_threads_allowed(client_with):
    client_with(threads=3)
    assert pa.cpu_count() == 3


def test_sizes_take_units_and_a_misspelt_name_is_noticed(monkeypatch):
    monkeypatch.setenv("BASISFIT_MAX_BODY_BYTES", "2MiB")
    monkeypatch.setenv("BASISFIT_MAX_ROW", "5")
    assert Settings().limits.max_body_bytes == 2**21
    assert unknown_variables() == ["BASISFIT_MAX_ROW"]


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/operations.md").read_text("utf-8")
    assert set(re.findall(r"^\| `BASISFIT_(\w+)`", manual, re.M)) == {name.upper() for name in Settings.model_fields}
