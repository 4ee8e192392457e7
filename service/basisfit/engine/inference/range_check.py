"""Refuses fits whose figures float64 cannot hold. A variance that underflowed would be a plausible wrong number."""

from basisfit.errors import NotFinite
from basisfit.numerics.compiled import Floats, dot, kernel

LARGEST = 1e300


def out_of_range() -> NotFinite:
    return NotFinite(
        "A term, a coefficient or its variance is too large or too small for float64. Rescale the inputs, the "
        "response or the noise, or give the basis a `center` and `scale`."
    )


@kernel
def fit_is_in_range(theta: Floats, squares: float, width: float, sigma: float) -> bool:
    """`squares` is a sum of squared residuals, `width` that of the response's range, and `sigma` a stated one."""
    return dot(theta, theta) + squares < LARGEST and 1 / LARGEST < sigma * sigma < LARGEST and not 0 < width < 1e-130


@kernel
def bound_is_in_range(term_lengths: Floats, root: Floats, variance: float) -> bool:
    """`root` (p, rank) is a factor of G⁻¹, and `variance` the σ² of the CRLB."""
    for j in range(len(root)):
        spread = dot(root[j], root[j]) * (variance if variance > 0 else 1.0)
        underflows = spread <= 1 / LARGEST and root.shape[1] == len(root)
        if underflows or not (term_lengths[j] ** 2 < LARGEST and spread < LARGEST):
            return False
    return True
