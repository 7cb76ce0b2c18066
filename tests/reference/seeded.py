"""Tensor values that depend only on the tensor's name. The C++ tests compute the same bits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES: dict[str, type[np.generic]] = {
    "F16": np.float16,
    "F32": np.float32,
    "I32": np.int32,
    "I64": np.int64,
}
BLOCK_ELEMENTS = 1 << 15  # Keeps the 64-bit temporaries in cache.


def fnv1a(name: str) -> int:
    state = 0xCBF29CE484222325
    for byte in name.encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


def uniform(seed: int, start: int, stop: int) -> NDArray[np.float32]:
    """Outputs start to stop of SplitMix64, each reduced to 24 bits in [-1, 1)."""
    z = np.arange(start + 1, stop + 1, dtype=np.uint64)
    z *= np.uint64(0x9E3779B97F4A7C15)
    z += np.uint64(seed)
    z ^= z >> np.uint64(30)
    z *= np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(27)
    z *= np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    values = (z >> np.uint64(40)).astype(np.float32)
    values *= np.float32(2**-23)
    values -= np.float32(1)
    return values


def tensor(
    name: str, dtype: str, shape: Sequence[int], scale: float, offset: float
) -> NDArray[Any]:
    """offset + scale * u in float32, rounded to a safetensors dtype. Integers are zero."""
    values = np.zeros(math.prod(shape), DTYPES[dtype])
    if np.issubdtype(values.dtype, np.floating):
        seed = fnv1a(name)
        for start in range(0, values.size, BLOCK_ELEMENTS):
            stop = min(start + BLOCK_ELEMENTS, values.size)
            values[start:stop] = np.float32(offset) + np.float32(scale) * uniform(seed, start, stop)
    return values.reshape(shape)
