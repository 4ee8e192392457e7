"""Shares out threads and memory. All of it runs on the event loop, so nothing here needs a lock."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from basisfit.budget import Budget
from basisfit.errors import Busy, TooLarge
from basisfit.http import metrics
from basisfit.http.cost import Cost
from basisfit.http.logs import describe, log
from basisfit.http.settings import Settings

Value = TypeVar("Value")

INLINE_SECONDS = 0.003  # less than this is done on the event loop
LIGHT_SECONDS = 0.1  # less than this never waits behind a heavy job
LIGHT_BYTES = 32 * 2**20
HEAVY_SHARE = 0.9  # of the memory; the rest is kept for light requests
GRACE_SECONDS = 0.25  # after the deadline, for a job to notice it or to finish its answer


def _busy(cause: str) -> Busy:
    return Busy(f"The server is busy: {cause}. Send the request again after the time in Retry-After.")


class Lane:
    """A few threads, and a queue that is bounded in length and in time."""

    def __init__(self, name: str, threads: int, settings: Settings) -> None:
        self._executor = ThreadPoolExecutor(threads, f"basisfit-{name}")
        self._slots = asyncio.Semaphore(threads)
        self._settings = settings
        self._queue_length = 0
        self._running, self._waiting = metrics.RUNNING.labels(name), metrics.WAITING.labels(name)

    async def enter(self) -> None:
        if self._slots.locked() and self._queue_length >= self._settings.max_queue:
            raise _busy("its queue is full")
        self._queue_length += 1
        try:
            with self._waiting.track_inprogress():
                async with asyncio.timeout(self._settings.queue_seconds):
                    await self._slots.acquire()
        except TimeoutError:
            raise _busy(f"no thread came free within {self._settings.queue_seconds:g} s") from None
        finally:
            self._queue_length -= 1
        self._running.inc()

    def leave(self) -> None:
        self._running.dec()
        self._slots.release()

    def start(self, work: Callable[[], Value]) -> asyncio.Future[Value]:
        """The slot that was entered is left when the thread ends, whether or not anyone still waits for it."""
        future = asyncio.wrap_future(self._executor.submit(work))
        future.add_done_callback(lambda _: self.leave())
        return future


class Capacity:
    """What one of `workers` processes may use."""

    def __init__(self, settings: Settings, workers: int = 1) -> None:
        self.limits = settings.limits
        self.threads = max(1, settings.threads // workers)
        self.light = Lane("light", self.threads, settings)
        self.heavy = Lane("heavy", self.threads, settings)
        self.memory = settings.max_memory_bytes / workers
        self.reserved = 0


class Ticket:
    """What one request holds. `close` gives it back."""

    def __init__(self, capacity: Capacity) -> None:
        self.budget = Budget(capacity.limits)
        self._capacity = capacity
        self._memory = 0
        self._spent_seconds = 0.0
        self._thread: asyncio.Future[Any] | None = None

    def check_room(self, memory: float) -> None:
        """Refuses a need of `memory` bytes in all: with 413 if it never fits, with 503 if it does not fit now."""
        capacity = self._capacity
        most = capacity.memory * (HEAVY_SHARE if memory > LIGHT_BYTES else 1)
        if memory > most:
            raise TooLarge(
                f"The request needs about {min(memory, 2**60) / 2**20:,.0f} MiB of memory, and the limit for one is "
                f"{most / 2**20:,.0f} MiB. Ask for fewer rows, terms, groups or extras in `include`, "
                "or raise BASISFIT_MAX_MEMORY_BYTES on the server."
            )
        if memory > self._memory and capacity.reserved - self._memory + memory > most:
            raise _busy("other requests hold the memory that this one needs")

    def reserve(self, memory: float) -> None:
        self.check_room(memory)
        self._hold(int(memory))

    def shrink(self, memory: int) -> None:
        self._hold(min(memory, self._memory))

    def _hold(self, memory: int) -> None:
        if memory != self._memory:
            self._capacity.reserved += memory - self._memory
            self._memory = memory
            metrics.RESERVED.set(self._capacity.reserved)

    async def run(self, cost: Cost, work: Callable[[], Value], receive: Receive) -> Value:
        """Does `work` inline, or in the lane that suits its cost, or refuses it. `receive` tells of a disconnect."""
        if cost.seconds < INLINE_SECONDS and cost.memory <= LIGHT_BYTES:
            self.budget.started = time.monotonic() - self._spent_seconds
            return work()
        job, gone = asyncio.ensure_future(self._run_in_thread(cost, work)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait([job, gone], return_when=asyncio.FIRST_COMPLETED)
            if not job.done():
                raise ClientDisconnect
            return job.result()
        finally:
            job.cancel()
            gone.cancel()

    async def _run_in_thread(self, cost: Cost, work: Callable[[], Value]) -> Value:
        self.check_room(cost.memory)
        is_light = cost.seconds < LIGHT_SECONDS and cost.memory <= LIGHT_BYTES
        lane = self._capacity.light if is_light else self._capacity.heavy
        await lane.enter()
        try:
            self.reserve(cost.memory)
        except Busy:
            lane.leave()
            raise
        # The deadline counts computing, not the time in a queue.
        self.budget.started = time.monotonic() - self._spent_seconds
        self._thread = thread = lane.start(work)
        await asyncio.wait([thread], timeout=self.budget.limits.deadline_seconds - self._spent_seconds + GRACE_SECONDS)
        if not thread.done():
            self.budget.check()
        self._spent_seconds = time.monotonic() - self.budget.started
        if isinstance(error := thread.exception(), MemoryError):
            log("warning", "Memory ran out below BASISFIT_MAX_MEMORY_BYTES. Lower it.", **describe(error))
            raise _busy("it ran out of memory")
        return thread.result()

    def close(self) -> None:
        """Stops work that nobody waits for. Its memory counts as taken until its thread has ended."""
        if self._thread is None or self._thread.done():
            self._release(self._thread)
        else:
            self.budget.cancelled = True
            self._thread.add_done_callback(self._release)

    def _release(self, thread: asyncio.Future[Any] | None) -> None:
        if thread is not None:
            thread.exception()  # else asyncio logs the error with which abandoned work stopped
        self._thread = None
        self._hold(0)
