"""Sends input just past each default limit to a server that cannot grow by much."""

import io
import itertools
import resource
import zipfile
from collections.abc import Iterator

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet

from basisfit.budget import Limits
from checks.load.tools import CUBIC, ENDLESS, MIB, SMALL_FIT, Call, Report, as_json, as_upload, call_once, curve, memory
from checks.serving import serving

CAP_MIB = 768


def parquet(**columns: pa.Array) -> bytes:
    content = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), content, compression="zstd")
    return content.getvalue()


def swollen_workbook(size: float) -> bytes:
    plain, swollen = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(plain)
    with (
        zipfile.ZipFile(plain) as source,
        zipfile.ZipFile(swollen, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            with target.open(name, "w") as member:
                member.write(source.read(name))
                member.writelines([b" " * MIB] * (int(size) // MIB) if "worksheets/" in name else [])
    return swollen.getvalue()


def oversized() -> Iterator[tuple[str, str, Call]]:
    """What is sent, the words that the refusal must hold, and the request."""
    rows, groups, size = int(Limits.max_rows) + 1, int(Limits.max_groups) + 1, int(Limits.max_noise_matrix_rows) + 1
    pieces, small, known = int(Limits.max_body_bytes) // MIB + 1, curve(10), {"kind": "known", "sigma": 1}
    yield "body, declared", "MAX_BODY_BYTES", Call("/v1/fit", b" " * (pieces * MIB))
    yield "body, chunked", "MAX_BODY_BYTES", Call("/v1/fit", itertools.repeat(b" " * MIB, pieces))
    yield "workbook", "MAX_UNPACKED_BYTES", as_upload("/v1/columns", swollen_workbook(Limits.max_unpacked_bytes))
    yield "rows, JSON", "MAX_ROWS", as_json("/v1/fit", data={"y": np.zeros(rows, np.int8)}, basis=[])
    # A text file with only a few lines too many has to be read, since those may be remarks.
    yield "rows, CSV", "MAX_ROWS", as_upload("/v1/fit", b"y\n" + b"1\n" * (rows + rows // 100), basis=[])
    yield "rows, Parquet", "MAX_ROWS", as_upload("/v1/fit", parquet(y=pa.array(np.zeros(rows, np.int8))), basis=[])
    grid = {"start": 0, "step": 1}
    yield "rows, grid", "MAX_ROWS", as_json("/v1/design", grid=grid | {"count": rows}, basis=CUBIC, noise=known)
    many_terms = [{"kind": "polynomial", "degree": int(Limits.max_terms)}]
    yield "terms", "MAX_TERMS", as_json("/v1/fit", data=small, basis=many_terms)
    noise = {"kind": "covariance", "matrix": np.eye(size, dtype=np.int8)}
    yield "noise matrix", "MAX_NOISE_MATRIX_ROWS", as_json("/v1/fit", data=curve(size), basis=CUBIC, noise=noise)
    each_alone = {"g": np.arange(groups), "y": np.zeros(groups, np.int8)}
    yield "groups", "MAX_GROUPS", as_json("/v1/fit/batch", data=each_alone, basis=[], group_by="g")
    wide = [{"kind": "bspline", "count": 1000}]
    batch = as_json("/v1/fit/batch", data=curve(10_000), basis=wide, group_by="x", include=["covariance"])
    yield "response", "MAX_MEMORY_BYTES", batch
    yield "nesting", "", Call("/v1/fit", b'{"data": ' + b"[" * (10 * MIB))


def run(report: Report) -> None:
    with serving() as server:
        cap = int((memory(server.process.pid, "VmData") + CAP_MIB) * MIB)
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        for name, setting, call in oversized():
            answer = call_once(server.port, call)
            refused = answer.status in ((413,) if setting else (400, 413)) and setting.encode() in answer.content
            following = call_once(server.port, SMALL_FIT).status
            report.require(refused and following == 200, f"{name}: {answer.status} {setting}, then {following}")
            report.measure(answer.seconds < 1, f"{name}: {1000 * answer.seconds:.0f} ms")

    with serving(deadline_seconds=2) as server:
        answer = call_once(server.port, ENDLESS)
        following = call_once(server.port, SMALL_FIT).status
        report.require((answer.status, following) == (504, 200), f"deadline: {answer.status}, then {following}")
        report.measure(answer.seconds < 3, f"deadline of 2 s: {1000 * answer.seconds:.0f} ms")
