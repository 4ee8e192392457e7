import io
import json

import numpy as np
import pandas as pd
import pytest

from basisfit.http.examples import EXAMPLES

FIT = EXAMPLES["fit"]
BASIS = json.dumps({"basis": FIT["basis"]})
CSV = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(*FIT["data"].values()))
JSON = {"content-type": "application/json"}


def test_an_unknown_path_or_method_is_a_problem(client, problem):
    problem(client.get("/v1/nothing"), 404, "not_found")
    problem(client.get("/docs/assets/nothing.js"), 404, "not_found")
    problem(response := client.get("/v1/fit"), 405, "method_not_allowed")
    assert response.headers["allow"] == "POST"


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/v1/fit", {"content-type": "application/x-www-form-urlencoded"}),
        ("/v1/fit", JSON | {"content-encoding": "gzip"}),
        ("/v1/invert", {"content-type": "multipart/form-data; boundary=b"}),
    ],
)
def test_other_media_types_are_refused(client, problem, path, headers):
    problem(client.post(path, content=b"{}", headers=headers), 415, "unsupported_media_type")


def test_json_may_name_its_charset(client):
    response = client.post(
        "/v1/fit", content=json.dumps(FIT), headers={"content-type": "Application/JSON; charset=utf-8"}
    )
    assert response.content == client.post("/v1/fit", json=FIT).content


@pytest.mark.parametrize("body", [b"", b'{"basis": [', b'{"data": ' + b"[" * 100_000])
def test_broken_json_is_malformed(client, problem, body):
    problem(client.post("/v1/fit", content=body, headers=JSON), 400, "malformed_body")


def test_a_problem_points_at_the_field(client, problem):
    response = client.post("/v1/fit", json=FIT | {"basis": [{"kind": "polynomial", "degree": "1"}]})
    problem(response, 422, "invalid_request")
    assert [error["pointer"] for error in response.json()["errors"]] == ["#/basis/0/degree"]


def test_a_problem_lists_the_dependent_terms(client):
    response = client.post("/v1/fit", json=FIT | {"basis": [{"kind": "linear"}, {"kind": "polynomial", "degree": 1}]})
    assert (response.status_code, len(response.json()["terms"])) == (422, 2)


@pytest.mark.parametrize("filename", [None, "request.json"])
def test_an_upload_fits_like_json(client, filename):
    response = client.post("/v1/fit", files={"file": ("cell.csv", CSV), "request": (filename, BASIS)})
    assert response.json()["coefficients"] == client.post("/v1/fit", json=FIT).json()["coefficients"]


def test_the_request_part_may_be_absent_or_over_a_mebibyte(client):
    assert client.post("/v1/columns", files={"file": CSV}).json()["rows"] == 6
    assert client.post("/v1/fit", files={"file": CSV}, data={"request": BASIS + " " * 2**21}).status_code == 200


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([("request", BASIS)], "no file"),
        ([("file", CSV), ("file", CSV)], "too many: 'file'"),
        ([("file", CSV), ("options", BASIS)], "too many: 'options'"),
        ([("file", CSV), ("request", json.dumps(FIT))], "both `data` and a file"),
    ],
)
def test_no_part_of_an_upload_is_silently_dropped(client, problem, parts, words):
    assert words in problem(client.post("/v1/fit", files=parts), 422, "invalid_request")


def test_file_options_need_a_file(client, problem):
    assert "upload" in problem(client.post("/v1/fit", json=FIT | {"file": {"decimal": ","}}), 422, "invalid_request")


@pytest.mark.parametrize("boundary", ["; boundary=b", "; boundary=other", "", "; boundary=" + "b" * 5000])
def test_a_cut_off_upload_is_not_fitted(client, problem, boundary):
    body = f'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n{CSV}'
    response = client.post("/v1/columns", content=body, headers={"content-type": "multipart/form-data" + boundary})
    problem(response, 400, "malformed_body")


@pytest.mark.parametrize("chunked", [False, True])
def test_the_limit_on_a_body_holds(client_with, problem, chunked):
    body = json.dumps(FIT).encode()
    client = client_with(max_body_bytes=len(body))
    fitting, over = (client.post("/v1/fit", content=iter([text]) if chunked else text) for text in (body, body + b" "))
    assert fitting.status_code == 200
    assert "BASISFIT_MAX_BODY_BYTES" in problem(over, 413, "too_large")


def test_a_long_answer_arrives_whole(client):
    request = EXAMPLES["predict"] | {"data": None, "grid": {"start": 0, "stop": 5, "count": 30_000}}
    response = client.post("/v1/predict", json=request)
    assert int(response.headers["content-length"]) == len(response.content) > 2**21
    assert len(response.json()["mean"]) == 30_000


def test_a_packed_file_gets_memory_for_what_it_unpacks_to(client_with, problem):
    packed = io.BytesIO()
    pd.DataFrame(np.zeros((100_000, 20))).add_prefix("y").to_parquet(packed)  # 16 MB in a few kilobytes
    upload = {"files": {"file": packed.getvalue()}, "data": {"request": '{"basis": [], "response": "y0"}'}}

    assert client_with().post("/v1/fit", **upload).json()["coefficients"] == [0]
    for setting, size in {"max_unpacked_bytes": 15_000_000, "max_memory_bytes": 25_000_000}.items():
        assert setting.upper() in problem(client_with(**{setting: size}).post("/v1/fit", **upload), 413, "too_large")


@pytest.mark.parametrize(
    ("path", "change", "setting"),
    [
        ("/v1/fit", {"basis": [{"kind": "polynomial", "degree": 10**15}]}, "MAX_TERMS"),
        (
            "/v1/design",
            {"grid": {"start": 0, "step": 1, "count": 10**7}, "basis": [{"kind": "categorical"}]},
            "MAX_TERMS",
        ),
        ("/v1/bias-variance", {"basis": FIT["basis"], "sweep": {"over": "rows", "values": [1e300]}}, "MAX_ROWS"),
        ("/v1/bias-variance", {"sweep": {"over": "degree", "values": [500] * 5000}}, "MAX_MEMORY_BYTES"),
    ],
)
def test_a_tiny_body_that_is_a_huge_job_is_refused_by_its_limit(client, problem, path, change, setting):
    name = path.removeprefix("/v1/").replace("-", "_")
    assert setting in problem(client.post(path, json=EXAMPLES[name] | change), 413, "too_large")
