"""Reads cells as numbers, once it is settled whether the point or the comma is the decimal mark."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from basisfit.tables import buffers
from basisfit.tables.files.cells import MINUS_SIGNS, THOUSANDS_SPACES

OTHER = {".": ",", ",": "."}


def parse(strings: pa.Array, chosen: NDArray[np.bool_], mark: str) -> NDArray[np.float64]:
    """The chosen strings, correctly rounded."""
    strings = strings.filter(buffers.from_numpy(chosen))
    text = buffers.to_bytes(strings)[0].tobytes()
    changes = dict.fromkeys(OTHER[mark] + THOUSANDS_SPACES, "") | dict.fromkeys(MINUS_SIGNS, "-")
    for old, new in (changes | {mark: ".", "d": "e", "D": "e"}).items():
        if old != new and old.encode() in text:
            strings = buffers.compute("replace_substring", strings, old, new)
    return buffers.to_numpy(strings.cast(pa.float64()), np.float64)
