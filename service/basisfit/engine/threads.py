"""Spreads independent pieces of work over the cores.

How work is cut up and merged never depends on the number of threads, so neither do the bits of an answer.
"""

import contextvars
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from basisfit.numerics.blas import serial_blas

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_is_spreading = contextvars.ContextVar("is_spreading", default=False)


def configure(count: int) -> None:
    """For a process that does nothing else: sets the number of threads, and gives BLAS none of its own."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)

    global _count
    _count = count
    _pool.cache_clear()
    ThreadpoolController().limit(limits=1, user_api="blas")


def spread(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """`function` of each item, in order. The caller works too, so a busy pool slows it but never blocks it."""
    if len(items) < 2 or _count < 2 or _is_spreading.get():
        return [function(item) for item in items]
    outcomes: list[Any] = [None] * len(items)
    pending = iter(range(len(items)))

    def work() -> None:
        _is_spreading.set(True)
        try:
            for index in pending:
                outcomes[index] = function(items[index])
        finally:
            for _ in pending:  # after an error, leave the others nothing to start
                pass

    with serial_blas():
        helpers = [_pool().submit(contextvars.copy_context().run, work) for _ in range(min(_count, len(items)) - 1)]
        try:
            contextvars.copy_context().run(work)
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return outcomes


@contextmanager
def alone() -> Iterator[None]:
    """Keeps the work within on the calling thread, for a caller that is itself one of many."""
    token = _is_spreading.set(True)
    try:
        yield
    finally:
        _is_spreading.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(_count - 1, 1), "basisfit")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
