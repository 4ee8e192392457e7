"""Fits on a real scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from itertools import count

import dask.dataframe as dd
import numpy as np
import pyarrow.parquet as pq
import pytest
from distributed import Client

import basisfit
from basisfit.errors import MissingValue
from basisfit.streaming import cluster as cluster_module
from basisfit.streaming.cluster import ClusterFailed, cluster
from tests.streaming.awkward import TABLE, as_dask_frame, assert_as_in_memory, streamed
from tests.streaming.models import REQUESTS

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", "scheduler.json"]
            stack.callback(stack.enter_context(subprocess.Popen(command, cwd=home)).kill)

        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        client = stack.enter_context(Client(scheduler_file=home / "scheduler.json", timeout=120, set_as_default=False))
        client.wait_for_workers(2, 120)
        yield client


@pytest.fixture(scope="module")
def run(client):
    with cluster(client.scheduler.address) as run:
        yield run


@pytest.mark.parametrize("name", ["unix times", "times", "spline and levels", "hac and ar1", "lasso", "taps"])
def test_uneven_and_empty_files_give_the_fit_in_memory(folder, run, name):
    assert_as_in_memory(streamed(folder, REQUESTS[name], run), REQUESTS[name])


@pytest.mark.parametrize("name", ["unix times", "missing levels"])
def test_uneven_and_empty_partitions_of_a_frame_do_too(client, name):
    with client.as_current():
        assert_as_in_memory(basisfit.fit(data=as_dask_frame(), **REQUESTS[name]), REQUESTS[name])


def test_both_workers_take_part_and_only_summaries_travel(client, folder):
    def received(dask_worker):
        return {key for transfer in dask_worker.transfer_incoming_log for key in transfer["keys"]}

    client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    with client.as_current():
        basisfit.fit(data=dd.read_parquet(folder), **REQUESTS["hac and ar1"])
    keys = set().union(*client.run(received).values())
    assert keys
    assert all("summarize" in key or "merge" in key for key in keys)


def test_workers_write_the_output(folder, run, tmp_path):
    request = REQUESTS["fir with holes"]
    streamed(folder, request, run, tmp_path)
    expected = basisfit.fit(data=TABLE, **request).residuals.values
    np.testing.assert_allclose(pq.read_table(tmp_path)["residuals"].to_numpy(), expected, atol=1e-10)


def test_an_error_on_a_worker_keeps_its_type_and_place(folder, run):
    with pytest.raises(MissingValue, match=r"In 'part\.\d+\.parquet': Column 'holes' has no value in row"):
        streamed(folder, {"basis": [{"kind": "linear", "inputs": ["holes"]}]}, run)


def test_another_version_on_the_cluster_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster_module, "VERSION", "0.0.0")
    with pytest.raises(ClusterFailed, match=r"need basisfit 0\.0\.0"), cluster(client.scheduler.address):
        pass


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "tpc://127.0.0.1:{}", ""])
def test_an_address_where_no_scheduler_answers(monkeypatch, form):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = form.format(closed.getsockname()[1])
        with pytest.raises(ClusterFailed, match="No Dask scheduler answers"), cluster(address):
            pass


def test_a_worker_killed_in_mid_pass_changes_nothing(client, folder, run, tmp_path):
    """Comes last, since it leaves one worker."""
    passes, death = count(1), tmp_path / "death"

    def run_with_a_death(works, partitions):
        def fatal(partition):
            if not death.exists():
                death.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return works[-1](partition)

        # The third pass makes the factors, after one for the filter's history and one for the survey.
        return run([*works[:-1], fatal] if next(passes) == 3 else works, partitions)

    request = REQUESTS["hac and ar1"]
    assert_as_in_memory(streamed(folder, request, run_with_a_death), request)
    assert death.exists()
    assert len(client.nthreads()) == 1
