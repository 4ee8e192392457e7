"""Runs passes on a Dask cluster."""

import logging
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, as_completed
from distributed.comm.addressing import get_address_host_port

from basisfit.errors import BasisfitError, quoted
from basisfit.streaming.dataset import Progress, Runner, Work, unwatched
from basisfit.streaming.graph import graph

VERSION = version("basisfit")
CONNECT_SECONDS = 10
WORKER_SECONDS = 120


class ClusterFailed(BasisfitError):
    status, code = 502, "cluster_failed"


@contextmanager
def cluster(address: str, progress: Progress = unwatched) -> Iterator[Runner]:
    """`address` is a scheduler's, or "local" for a process on each core of this machine."""
    with _connect(address) as client:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError:
            raise ClusterFailed(
                f"The cluster had no worker for {WORKER_SECONDS} s. Start one: dask worker ADDRESS"
            ) from None
        _check_versions(client)
        yield partial(_run, client, progress)


def _connect(address: str) -> Client:
    if address == "local":
        quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
        client = Client(
            n_workers=CPU_COUNT, threads_per_worker=1, host="127.0.0.1", silence_logs=logging.CRITICAL, **quiet
        )
        client.run(_ignore_interrupts)
        return client
    try:
        get_address_host_port(address)  # a Client that fails on a misspelled address hangs when it is collected
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise ClusterFailed(
            f"No Dask scheduler answers at {quoted(address)}. Give its address, such as tcp://HOST:8786, or `local`."
        ) from None


def _ignore_interrupts() -> None:
    """Ctrl-C reaches the workers too, and each would print a traceback. Closing the client stops them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _check_versions(client: Client) -> None:
    """Summaries are no stored format: another version could read them otherwise. The scheduler unpacks tasks too."""
    try:
        others = {client.run_on_scheduler(version, "basisfit"), *client.run(version, "basisfit").values()}
    except ImportError:
        others = set()
    if others != {VERSION}:
        raise ClusterFailed(
            f"The scheduler and every worker need basisfit {VERSION}. Install it there, and restart them."
        )


def _run(client: Client, progress: Progress, works: Sequence[Work[Any]], partitions: Sequence[Any]) -> Any:
    root, leaves = graph(works, partitions)
    progress(0, len(leaves))
    total, *futures = client.compute([root, *leaves])
    finished = as_completed(futures, loop=client.loop)
    del futures  # a worker keeps each summary only while someone holds its future
    try:
        for done, future in enumerate(finished, 1):
            if future.status != "finished":
                future.result()
            progress(done, len(leaves))
        return total.result()
    except KilledWorker:
        raise ClusterFailed(
            "Workers died again and again on one partition. Give them more memory, or use fewer terms."
        ) from None
    except CancelledError:
        raise ClusterFailed(
            "The scheduler went away or cancelled the work. Check its log, and run the fit again."
        ) from None
    finally:
        finished.clear()
