"""The *shape* of a string, such as `0000-00-00t00:00`, is what is left when each digit is a 0 and each letter small.

A column has few shapes, so a pattern need be matched only once against each.
"""

import numpy as np

from basisfit.numerics.compiled import Integers, allocating_kernel, inlined_kernel
from basisfit.tables.characters import Bytes, at, read_only

_TO_SHAPE = bytes.maketrans(b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"000000000abcdefghijklmnopqrstuvwxyz")
_PROBES = 8


def shape(text: bytes) -> bytes:
    return text.translate(_TO_SHAPE)


def group(data: Bytes, offsets: Integers, translation: bytes = _TO_SHAPE) -> tuple[Integers, Integers]:
    """A code for each string data[offsets[i]:offsets[i + 1]], and the first string that has each code.

    Strings of one code are equal once translated. Rarely, equal ones get two codes: so no input can make this slow.
    """
    return _group(read_only(data), offsets, np.frombuffer(translation, np.uint8))


@allocating_kernel
def _group(data: Bytes, offsets: Integers, translation: Bytes) -> tuple[Integers, Integers]:
    size = len(offsets) - 1
    codes, firsts = np.empty(size, np.int64), np.empty(size, np.int64)
    bits = 14 if size > 1000 else 10
    slots, count = np.full(2**bits + _PROBES, -1, np.int32), 0
    for index in range(size):
        if index and _are_alike(data, offsets, translation, index - 1, index):
            codes[index] = codes[index - 1]
            continue
        digest = np.uint64(0)
        for position in range(offsets[index], offsets[index + 1]):
            digest = np.uint64(33) * digest + np.uint64(translation[at(data, position)])
        home = np.int64(digest * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        for slot in range(home, home + _PROBES):
            if slots[slot] < 0 or _are_alike(data, offsets, translation, firsts[slots[slot]], index):
                break
        else:
            slots[slot] = -1
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, index
            count += 1
        codes[index] = slots[slot]
    return codes, firsts[:count]


@inlined_kernel
def _are_alike(data: Bytes, offsets: Integers, translation: Bytes, one: int, other: int) -> bool:
    start, shift = offsets[one], offsets[other] - offsets[one]
    if offsets[other + 1] - offsets[one + 1] != shift:
        return False
    differences = 0
    for position in range(start, offsets[one + 1]):
        differences |= translation[at(data, position)] ^ translation[at(data, position + shift)]
    return not differences
