"""Lets a task reuse the memory that it frees.

Dask starts its workers with glibc set to hand freed memory back at once. Each block of rows then faults in new pages
for its scratch arrays, which takes about as long as the arithmetic.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
KEPT_BYTES = 2**25
DEFAULT_MMAP_BYTES = 2**17

_lock = threading.Lock()
_tasks = 0


@contextmanager
def reusing_memory() -> Iterator[None]:
    """The worker may be shared, so its own setting returns when the last of our tasks ends."""
    trim, mmap = os.getenv("MALLOC_TRIM_THRESHOLD_", ""), os.getenv("MALLOC_MMAP_THRESHOLD_")
    if not trim.isdecimal() or mmap or platform.libc_ver()[0] != "glibc":
        yield
        return
    _count(1, int(trim))
    try:
        yield
    finally:
        _count(-1, int(trim))


def _count(change: int, trim: int) -> None:
    global _tasks
    with _lock:
        _tasks += change
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, KEPT_BYTES if _tasks else trim)
        mallopt(M_MMAP_THRESHOLD, KEPT_BYTES // 2 if _tasks else DEFAULT_MMAP_BYTES)
