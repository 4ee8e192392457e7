"""Drives an endpoint whose operation ends only when a test lets it, so that nothing depends on the clock."""

import asyncio
import dataclasses
import json
import threading

import pytest

from basisfit.http.admission import Capacity
from basisfit.http.endpoint import Endpoint
from basisfit.http.examples import EXAMPLES
from basisfit.http.settings import Settings
from basisfit.operations.catalog import OPERATIONS

SMALL = EXAMPLES["fit"]
MEDIUM = SMALL | {"covariance_method": {"kind": "bootstrap", "samples": 50_000}}
HEAVY = {"grid": {"name": "y", "start": 0, "step": 1, "count": 1_000_000}, "basis": [], "response": "held"}


class Service:
    def __init__(self, **settings):
        self.capacity = Capacity(Settings(threads=1, **settings))
        self.release, self.budgets, self.threads = threading.Event(), [], []
        self.endpoint = Endpoint(
            dataclasses.replace(OPERATIONS["fit"], function=self._fit),
            self.capacity,
            settings.get("transfer_seconds", 60),
        )

    def _fit(self, request, table, budget):
        self.threads.append(threading.current_thread().name)
        if request.response == "greedy":
            raise MemoryError
        if request.response == "held":
            self.budgets.append(budget)
            self.release.wait(60)
            budget.check()
        return request.basis[0] if request.basis else request.grid

    def post(self, request, more_body=False):
        """A task that gives the status, headers and body of the answer. Its `leave` disconnects the client."""
        incoming, sent = asyncio.Queue(), []
        incoming.put_nowait({"type": "http.request", "body": json.dumps(request).encode(), "more_body": more_body})

        async def send(message):
            sent.append(message)
            incoming.put_nowait({"type": "http.disconnect"})

        async def exchange():
            warmed = asyncio.Future()
            warmed.set_result(None)
            await self.endpoint({"type": "http", "headers": [], "state": {"warmed": warmed}}, incoming.get, send)
            return sent and (sent[0]["status"], dict(sent[0]["headers"]), sent[1]["body"].decode())

        task = asyncio.ensure_future(exchange())
        task.leave = lambda: incoming.put_nowait({"type": "http.disconnect"})
        return task

    async def hold(self):
        task = self.post(HEAVY)
        await until(lambda: self.budgets)
        return task


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.001)


def with_service(**settings):
    """Runs an async test on a new service, which must hold nothing afterwards."""

    def decorate(test):
        async def main():
            service = Service(**settings)
            try:
                await test(service)
            finally:
                service.release.set()
            await until(lambda: service.capacity.reserved == 0)
            service.capacity.limits = Settings().limits
            assert (await service.post(HEAVY))[0] == 200

        return lambda: asyncio.run(main())

    return decorate


@with_service(max_queue=1)
async def test_a_full_queue_refuses_heavy_jobs_and_lets_lighter_ones_by(service):
    running = await service.hold()
    queued, refused = service.post(HEAVY), service.post(HEAVY)
    status, headers, _ = await refused
    assert (status, headers[b"retry-after"]) == (503, b"1")
    assert [(await service.post(request))[0] for request in (SMALL, MEDIUM)] == [200, 200]
    service.release.set()
    assert [(await task)[0] for task in (running, queued)] == [200, 200]


@with_service(queue_seconds=0.01)
async def test_the_wait_in_a_queue_is_bounded(service):
    await service.hold()
    status, _, body = await service.post(HEAVY)
    assert (status, "no thread came free" in body) == (503, True)


@with_service(max_memory_bytes="160MiB")
async def test_memory_that_others_hold_is_503_and_memory_that_never_fits_is_413(service):
    await service.hold()
    status, _, body = await service.post(HEAVY)
    assert (status, "hold the memory" in body) == (503, True)
    status, _, body = await service.post(HEAVY | {"include": ["influence", "fitted"]})
    assert (status, "BASISFIT_MAX_MEMORY_BYTES" in body) == (413, True)
    assert (await service.post(SMALL))[0] == 200


@with_service()
async def test_memory_that_the_system_refuses_is_503(service):
    status, _, body = await service.post(HEAVY | {"response": "greedy"})
    assert (status, "ran out of memory" in body) == (503, True)


@with_service()
async def test_a_small_body_of_many_fields_or_times_stays_off_the_event_loop(service):
    many_bases = SMALL | {"basis": [{"kind": "polynomial", "degree": 0}] * 1000}
    many_times = SMALL | {"data": {"x": ["2020-01-01T00:00+01:00"] * 1000, "y": [1] * 1000}}
    for request in (SMALL, many_bases, many_times):
        await service.post(request)
    assert [name == threading.current_thread().name for name in service.threads] == [True, False, False]


@with_service(deadline_seconds=0.01, max_queue=0)
async def test_after_a_504_the_thread_and_memory_stay_taken_until_the_work_ends(service):
    assert (await (await service.hold()))[0] == 504
    assert service.capacity.reserved > 0
    assert (await service.post(HEAVY))[0] == 503


@with_service()
async def test_a_client_that_leaves_stops_its_job_or_gives_up_its_place(service):
    running = await service.hold()
    queued = service.post(HEAVY)
    queued.leave()
    assert not await queued
    running.leave()
    assert not await running
    service.release.set()
    await until(lambda: service.capacity.reserved == 0)
    assert [budget.cancelled for budget in service.budgets] == [True]


@with_service(transfer_seconds=0.01)
async def test_a_body_that_stalls_is_given_up(service):
    status, _, body = await service.post(SMALL, more_body=True)
    assert (status, "BASISFIT_TRANSFER_SECONDS" in body) == (400, True)


def test_workers_share_the_threads_and_the_memory():
    capacity = Capacity(Settings(threads=5, max_memory_bytes=1000), workers=2)
    assert (capacity.threads, capacity.memory) == (2, pytest.approx(500))
