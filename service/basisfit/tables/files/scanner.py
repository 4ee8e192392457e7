"""The compiled loop that reads rows of bare numbers and simple strings, and gives up at anything else."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

GAVE_UP, POINT, POINT_OR_THOUSANDS = 1, 2, 4  # the bits of what `scan` has met

_REACH = 250
_TENS = [Fraction(10) ** exponent for exponent in range(-_REACH, _REACH + 1)]
_POWERS = np.array([(float(ten), float(ten - Fraction(float(ten)))) for ten in _TENS])  # each as a sum of two floats
_NEWLINE, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _DOT, _ZERO, _E = b'\n\r "+-.0e'
_Text = NDArray[np.uint8]
_Function = TypeVar("_Function", bound=Callable[..., Any])
# No array is made here, so references need no counting.
_compile: Any = partial(njit, cache=True, nogil=True, error_model="numpy", forceinline=True, _nrt=False)


def _kernel(function: _Function) -> _Function:
    return _compile()(function)


@_kernel
def scan(text: _Text, delimiter: int, is_number: NDArray[np.bool_], cells: NDArray[Any], row: int, base: int) -> int:
    """Fills `cells[slot, row:]`. A column of numbers takes one slot, and one of strings two: their starts and ends.

    `text` lies at `base` in its file. It must end with a newline, which is what keeps every loop within it.
    """
    position = met = 0
    while position < len(text):
        slot, has_number = 0, False
        for column in range(len(is_number)):
            if not is_number[column]:
                is_quoted = int(text[position] == _QUOTE)
                position += is_quoted
                cells[slot, row] = base + position
                end = _QUOTE if is_quoted else delimiter
                while text[position] >= _SPACE and text[position] != _QUOTE and text[position] != end:
                    position += 1
                slot += 1
                cells[slot, row] = base + position
                if is_quoted and text[position] != _QUOTE:
                    return GAVE_UP
                position += is_quoted
            elif column and (text[position] == delimiter or text[position] < _SPACE):
                cells[slot, row] = np.nan
            else:
                value, position, spelling = _number(text, position)
                cells[slot, row], has_number = value, True
                met |= spelling
            slot += 1
            is_last = column == len(is_number) - 1
            position += is_last and text[position] == _RETURN
            if text[position] != (_NEWLINE if is_last else delimiter):
                return GAVE_UP
            position += 1
        if met & GAVE_UP or not has_number:
            return GAVE_UP
        row += 1
    return met


@_kernel
def _number(text: _Text, position: int) -> tuple[float, int, int]:
    """Its value, its end, and what it shows of the decimal mark."""
    is_negative = text[position] == _MINUS
    start = position + (is_negative | (text[position] == _PLUS))
    digits, point = _digits(text, start, np.uint64(0))
    end, decimals, met = point, 0, 0
    if text[point] == _DOT:
        digits, end = _digits(text, point + 1, digits)
        decimals = end - point - 1
        met = POINT_OR_THOUSANDS if decimals == 3 and 0 < point - start < 4 and text[start] != _ZERO else POINT
    elif digits >= 2**53 or (point - start > 1 and text[start] == _ZERO):
        met = GAVE_UP  # an identifier, which has to stay as it is written
    count, exponent = point - start + decimals, -decimals
    while count > 19 and (text[start] == _ZERO or text[start] == _DOT):
        count -= text[start] == _ZERO
        start += 1
    if text[end] | 32 == _E:
        start = end + 1 + (text[end + 1] == _MINUS or text[end + 1] == _PLUS)
        power, end = _digits(text, start, np.uint64(0))
        exponent += int(np.int64(power)) * (-1 if text[start - 1] == _MINUS else 1)
        met = GAVE_UP if not 0 < end - start < 5 else POINT if met > GAVE_UP else met
    if met == GAVE_UP or not 0 < count <= 19 or abs(exponent) > _REACH:
        return 0.0, end, GAVE_UP
    if digits < 2**53 and -22 <= exponent <= 0:
        value = float(np.int64(digits)) / _POWERS[_REACH - exponent, 0]  # both are exact, so it is rounded once
    else:
        value = _scaled(digits, exponent)
        met = GAVE_UP if np.isnan(value) else met
    return value * (1 - 2 * is_negative), end, met


@_kernel
def _digits(text: _Text, position: int, number: np.uint64) -> tuple[np.uint64, int]:
    while True:
        # Unsigned, an index is not tested for counting from the end.
        digit = np.uint64(text[np.uint64(position)]) - np.uint64(_ZERO)
        if digit > np.uint64(9):
            return number, position
        number = np.uint64(10) * number + digit
        position += 1


@_kernel
def _scaled(digits: np.uint64, exponent: int) -> float:
    """digits × 10^exponent to about 100 bits (Dekker's product), or NaN if that does not settle the rounding."""
    high = float(digits)
    low = float(np.int64(digits - np.uint64(high)))
    power, rest = _POWERS[_REACH + exponent, 0], _POWERS[_REACH + exponent, 1]
    product, (a, b), (c, d) = high * power, _halves(high), _halves(power)
    tail = (a * c - product + a * d + b * c + b * d) + (high * rest + low * power)
    above, below = product + (tail + product * 2.0**-95), product + (tail - product * 2.0**-95)
    return above if above == below else np.nan


@_kernel
def _halves(value: float) -> tuple[float, float]:
    spread = value * (2**27 + 1)
    high = spread - (spread - value)
    return high, value - high
