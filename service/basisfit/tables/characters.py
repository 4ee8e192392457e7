"""Text as an array of bytes, for compiled loops."""

import numpy as np
from numpy.typing import NDArray

from basisfit.numerics.compiled import inlined_kernel

Bytes = NDArray[np.uint8]


def read_only(text: Bytes) -> Bytes:
    """A kernel that was given both kinds of array would be compiled twice."""
    if text.flags.writeable:
        text = text.view()
        text.flags.writeable = False
    return text


@inlined_kernel
def at(text: Bytes, position: int) -> int:
    """Unsigned, an index is not tested for counting from the end."""
    return text[np.uint64(position)]
