"""Times as numbers: counted in a unit from an origin, to the nanosecond."""

from collections.abc import Iterable

import numpy as np

from basisfit.errors import InvalidRequest, quoted
from basisfit.numerics.compiled import Floats
from basisfit.tables.column import Times
from basisfit_schemas.dataset import TimeAxis

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "year": 31_557_600}
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def earliest(columns: Iterable[Times]) -> str:
    firsts = [first for times in columns if len(times) and not np.isnat(first := np.fmin.reduce(times))]
    first = min(firsts, key=_nanoseconds, default=np.datetime64(0, "s"))
    return f"{first if _nanoseconds(first) % 10**9 else first.astype('M8[s]')}Z"


def origin_of(axis: TimeAxis) -> int:
    """In nanoseconds from the start of 1970."""
    from basisfit.tables.times import ISO_8601, BadCell, read_characters

    text = np.frombuffer((axis.origin or "").encode(errors="replace"), np.uint8)
    try:
        return _nanoseconds(read_characters(text, np.array([0, len(text)]), ISO_8601)[0])
    except BadCell:
        raise InvalidRequest(
            f'`time.origin` is {quoted(axis.origin)}. Give an ISO 8601 time, such as "2024-03-01T12:00:00Z".',
            "#/time/origin",
        ) from None


def as_numbers(times: Times, axis: TimeAxis) -> Floats:
    # Whole seconds and their fractions are subtracted apart: centuries of nanoseconds would overflow.
    ticks, (seconds, nanoseconds) = TICKS[np.datetime_data(times.dtype)[0]], divmod(origin_of(axis), 10**9)
    counts = times.view(np.int64)
    whole = counts // ticks if ticks > 1 else counts
    numbers = (whole - seconds).astype(np.float64)
    if ticks > 1 or nanoseconds:
        numbers += ((counts - whole * ticks) * (10**9 // ticks) - nanoseconds) / 1e9
    numbers /= SECONDS[axis.unit or "s"]
    numbers[np.isnat(times)] = np.nan
    return numbers


def _nanoseconds(time: np.datetime64) -> int:
    return int(time.view(np.int64)) * (10**9 // TICKS[np.datetime_data(time.dtype)[0]])
