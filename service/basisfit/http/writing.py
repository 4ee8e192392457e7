"""Encodes a long answer a slice at a time. In one call, orjson would hold the GIL for seconds and miss the deadline."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import BaseModel

from basisfit.budget import Budget
from basisfit.operations.encoding import encode, fields

SLICE_NUMBERS = 2**16
SLICE_ITEMS = 256  # of a list, whose items may be arrays or objects


def encode_in_slices(response: BaseModel, budget: Budget) -> bytes:
    """The same bytes as `encode` gives."""
    text = io.BytesIO()
    text.writelines(_pieces(response, budget))
    return text.getvalue()


def _pieces(value: Any, budget: Budget) -> Iterator[bytes]:
    if isinstance(value, BaseModel):
        for index, (name, field) in enumerate(fields(value).items()):
            yield b'%b"%b":' % (b"," if index else b"{", name.encode())
            yield from _pieces(field, budget)
        yield b"}"
    elif isinstance(value, np.ndarray) and value.size > SLICE_NUMBERS:
        yield from _slices(value, max(1, SLICE_NUMBERS // value[0].size), budget)
    elif isinstance(value, list) and len(value) > SLICE_ITEMS:
        yield from _slices(value, SLICE_ITEMS, budget)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield b"," if index else b"["
            yield from _pieces(item, budget)
        yield b"]"
    else:
        yield encode(value)


def _slices(items: Any, step: int, budget: Budget) -> Iterator[bytes]:
    for start in budget.watch(range(0, len(items), step)):
        yield b"," if start else b"["
        yield encode(items[start : start + step])[1:-1]
    yield b"]"
