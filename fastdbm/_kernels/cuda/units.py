"""Logistic units, and the counter-based random numbers that switch them."""

import math
from typing import Any

import numpy as np

from fastdbm._kernels.cuda.runtime import Index, device_function

_LOW, _HALF = np.uint64(0xFFFFFFFF), np.uint64(32)
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)


@device_function
def sigmoid(logit: Any) -> Any:
    return np.float32(1) / (np.float32(1) + math.exp(min(-logit, np.float32(80))))


@device_function
def philox(key: np.uint64, a: Index, b: Index, c: Index, d: Index) -> tuple[Any, Any, Any, Any]:
    """Philox4x32-10 (Salmon et al., 2011): four random words for each key and counter."""
    low_key, high_key = key & _LOW, key >> _HALF
    w, x = np.uint64(a) & _LOW, np.uint64(b) & _LOW
    y, z = np.uint64(c) & _LOW, np.uint64(d) & _LOW
    for _ in range(10):
        first, second = _MULTIPLIERS[0] * w, _MULTIPLIERS[1] * y
        w, x = (second >> _HALF) ^ x ^ low_key, second & _LOW
        y, z = (first >> _HALF) ^ z ^ high_key, first & _LOW
        low_key, high_key = (low_key + _KEY_STEPS[0]) & _LOW, (high_key + _KEY_STEPS[1]) & _LOW
    return w, x, y, z


@device_function
def uniforms(
    seed: np.uint64, row: Index, unit: Index, stage: Index, turn: Index
) -> tuple[Any, ...]:
    """For four units from `unit` on. A draw depends on what it is for, not on who makes it."""
    # With one key for all rows, its 20 round keys would sit in registers through every product.
    w, x, y, z = philox(seed ^ np.uint64(row), row, unit, stage, turn)
    return _fraction(w), _fraction(x), _fraction(y), _fraction(z)


@device_function
def _fraction(word: np.uint64) -> Any:
    """Never 0 or 1, so that a unit which is certain stays so."""
    return (np.float32(np.uint32(word >> np.uint64(9))) + np.float32(0.5)) * np.float32(2**-23)
