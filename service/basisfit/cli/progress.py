"""A progress bar on standard error, if that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from basisfit.streaming.dataset import Progress, unwatched

WIDTH = 30


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """The bar fills once for each pass, since how many a fit needs is found only as it goes."""
    if not sys.stderr.isatty():
        yield unwatched
        return
    passes, shown = 0, ""

    def draw(line: str) -> None:
        nonlocal shown
        if line != shown:
            print(f"\r{line:{len(shown)}}\r", end="", file=sys.stderr, flush=True)
        shown = line

    def advance(done: int, total: int) -> None:
        nonlocal passes
        passes += not done
        draw(f"pass {passes} [{'#' * (WIDTH * done // total):-<{WIDTH}}] {100 * done // total:3}%")

    try:
        yield advance
    finally:
        draw("")
