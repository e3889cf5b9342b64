"""A hill climb's first pass in two wide batches, for when many strings can be tried at once."""

import numpy as np

from fastdbm._kernels import bits
from fastdbm._types import Packed
from fastdbm.search._strategy import Scored, Setting

_STREAM = 3


def next_strings(setting: Setting, so_far: Scored) -> Packed | None:
    """A random string and all its neighbours; then the best few, to all, of their gains at once."""
    n_bits = setting.n_bits
    if so_far.size == 0:
        centre = bits.random_strings(1, n_bits, setting.rng(_STREAM))
        return centre ^ bits.pack(np.eye(n_bits + 1, n_bits, -1, dtype=bool))
    if so_far.size > n_bits + 1:
        return None
    start, neighbours = so_far.take(slice(1)), so_far.take(slice(1, None)).best_first()
    flips = neighbours.strings[neighbours.scores > start.scores] ^ start.strings
    if len(flips) < 2:
        return None
    counts = np.linspace(len(flips), 2, setting.concurrency).astype(int)
    combined: Packed = start.strings ^ np.bitwise_xor.accumulate(flips)[counts - 1]
    return combined
