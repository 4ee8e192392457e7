"""The compiled reading of a bare number, correctly rounded."""

import numpy as np

from basisfit.numerics.compiled import inlined_kernel
from basisfit.numerics.double_double import exact_product
from basisfit.numerics.instructions import load_uint64
from basisfit.tables.characters import Bytes, at
from basisfit.tables.files.cells import Cell

_REACH = 250
_EACH_BYTE = np.uint64(0x0101010101010101)
_SIGNS = np.array([1.0, -1.0])
_PLUS, _MINUS, _POINT, _COMMA, _ZERO, _E = b"+-.,0e"


def _in_two_floats(top: int, bottom: int) -> tuple[float, float]:
    numerator, denominator = (top / bottom).as_integer_ratio()
    return top / bottom, (top * denominator - numerator * bottom) / (bottom * denominator)


_POWERS = np.array([_in_two_floats(10 ** (_REACH + power), 10**_REACH) for power in range(-_REACH, _REACH + 1)])


@inlined_kernel
def read_number(text: Bytes, position: int, allows_comma: bool) -> tuple[float, int, int]:
    """Its value, with either mark taken as a decimal one; its end; and its kind, which is TEXT if it was not read."""
    is_negative = at(text, position) == _MINUS
    start = position + (is_negative | (at(text, position) == _PLUS))
    digits, point = _digits(text, start, np.uint64(0))
    end, decimals, kind = point, 0, Cell.PLAIN.value
    is_comma = allows_comma and at(text, point) == _COMMA
    if is_comma or at(text, point) == _POINT:
        digits, end = _eights(text, point + 1, digits)
        digits, end = _digits(text, end, digits)
        decimals, kind = end - point - 1, Cell.COMMA.value if is_comma else Cell.POINT.value
        if decimals == 3 and 0 < point - start < 4 and at(text, start) != _ZERO and at(text, end) | 32 != _E:
            kind = Cell.COMMA_OR_THOUSANDS.value if is_comma else Cell.POINT_OR_THOUSANDS.value
    count, exponent = point - start + decimals, -decimals
    while count > 19 and (at(text, start) == _ZERO or start == point):
        count -= start != point
        start += 1
    if at(text, end) | 32 == _E:
        start = end + 1 + (at(text, end + 1) == _MINUS or at(text, end + 1) == _PLUS)
        power, end = _digits(text, start, np.uint64(0))
        exponent += int(np.int64(power)) * (-1 if at(text, start - 1) == _MINUS else 1)
        count *= 0 < end - start < 5
    if not 0 < count <= 19 or abs(exponent) > _REACH:
        return np.nan, end, Cell.TEXT.value
    value = _scaled(digits, exponent)
    return value * _SIGNS[np.uint64(is_negative)], end, kind  # a branch would be guessed wrong half the time


@inlined_kernel
def _digits(text: Bytes, position: int, number: np.uint64) -> tuple[np.uint64, int]:
    while True:
        digit = np.uint64(at(text, position)) - np.uint64(_ZERO)
        if digit > np.uint64(9):
            return number, position
        number = np.uint64(10) * number + digit
        position += 1


@inlined_kernel
def _eights(text: Bytes, position: int, number: np.uint64) -> tuple[np.uint64, int]:
    """Takes digits eight at a time, as the bytes of one integer."""
    while position + 8 <= len(text):
        word = load_uint64(text.ctypes.data, position)
        digits = word - _EACH_BYTE * np.uint64(_ZERO)
        if (digits | (digits + _EACH_BYTE * np.uint64(128 - 10))) & _EACH_BYTE * np.uint64(128):
            break
        # Neighbours are joined: into four numbers of two digits, two of four, and one of eight.
        digits = (digits * np.uint64(10) + (digits >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
        digits = (digits * np.uint64(100) + (digits >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
        digits = (digits * np.uint64(10_000) + (digits >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
        number, position = number * np.uint64(10**8) + digits, position + 8
    return number, position


@inlined_kernel
def _scaled(digits: np.uint64, exponent: int) -> float:
    """digits × 10^exponent to about 100 bits, or NaN if that does not settle the rounding."""
    high = float(digits)
    low = float(np.int64(digits - np.uint64(high)))
    product, tail = exact_product((high, low), (_POWERS[_REACH + exponent, 0], _POWERS[_REACH + exponent, 1]))
    above, below = product + (tail + product * 2.0**-95), product + (tail - product * 2.0**-95)
    return above if above == below else np.nan
