"""Numbers of about 32 digits, held as the unevaluated sum of a high and a low float64.

The algorithms are those of Dekker and Knuth. Arrays of such numbers have a leading axis of length 2.
"""

from basisfit.numerics.compiled import Floats, kernel
from basisfit.numerics.instructions import add_in_any_order, fma

Pair = tuple[float, float]


@kernel
def two_sum(a: float, b: float) -> Pair:
    """a + b exactly."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


@kernel
def _normalized(high: float, low: float) -> Pair:
    total = high + low
    return total, low - (total - high)


@kernel
def add(a: Pair, b: Pair) -> Pair:
    high, low = two_sum(a[0], b[0])
    return _normalized(high, low + (a[1] + b[1]))


@kernel
def exact_product(a: Pair, b: Pair) -> Pair:
    """Not normalized."""
    high = a[0] * b[0]
    return high, fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -high)))


@kernel
def multiply(a: Pair, b: Pair) -> Pair:
    return _normalized(*exact_product(a, b))


@kernel
def divide(a: Pair, b: Pair) -> Pair:
    high = a[0] / b[0]
    return _normalized(high, (fma(-high, b[0], a[0]) + a[1] - high * b[1]) / b[0])


@kernel
def subtract_exact_multiple(high: Floats, low: Floats, multiple: Pair, source: Floats, source_low: Floats) -> None:
    """(high, low) -= multiple * source, over the length of `high`. The result is not normalized."""
    for n in range(len(high)):
        product, error = exact_product((source[n], source_low[n]), multiple)
        high[n], rounding = two_sum(high[n], -product)
        low[n] += rounding - error


@kernel
def exact_dot(left: Floats, left_low: Floats, right: Floats, right_low: Floats) -> Pair:
    """A dot product over the length of `left`, by error-free extraction (Rump, Ogita and Oishi).

    Adding and removing a large number rounds each product to a grid on which sums are exact in any order.
    """
    large = 0.0
    for n in range(len(left)):
        large = add_in_any_order(large, abs(left[n] * right[n]))
    large *= 4.0
    coarse = fine = 0.0
    for n in range(len(left)):
        rounded = fma(left[n], right[n], large) - large
        rest = fma(left[n], right_low[n], fma(left_low[n], right[n], fma(left[n], right[n], -rounded)))
        coarse = add_in_any_order(coarse, rounded)
        fine = add_in_any_order(fine, rest)
    return two_sum(coarse, fine)


@kernel
def add_to(target: Floats, source: Floats) -> None:
    """target += source, both (2, g, p)."""
    for s in range(target.shape[1]):
        for j in range(target.shape[2]):
            total = add((target[0, s, j], target[1, s, j]), (source[0, s, j], source[1, s, j]))
            target[0, s, j], target[1, s, j] = total
