"""What a failed evaluation says to a fit: nothing, unless its bits foretell it."""

import math

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.types import Bools, Floats, Packed

_MIN_ROWS = 16  # with a value, for a fit of their own
_CHANCE = 0.01  # of taking random failures for a region; the next fit decides afresh


def informative_rows(strings: Packed, scores: Floats, n_bits: int) -> Bools:
    """The rows to fit: those with a value, or all if the failures keep to one region."""
    from scipy.special import chdtri

    has_value: Bools = scores > -np.inf
    n_values, every_row = np.count_nonzero(has_value), np.ones(len(scores), bool)
    if n_values == len(scores) or n_values < _MIN_ROWS:
        return every_row
    ones = bits.unpack(strings, n_bits)
    shares, failed_shares = ones.mean(axis=0), ones[~has_value].mean(axis=0)
    variances = shares * (1 - shares) * (1 / (len(scores) - n_values) - 1 / len(scores))
    squares = np.square(failed_shares - shares) / np.maximum(variances, math.ulp(0))
    # A region may show strongly in one bit, or faintly in all.
    is_foretold = squares.max() > chdtri(1, _CHANCE / n_bits) or squares.sum() > chdtri(
        n_bits, _CHANCE
    )
    return every_row if is_foretold else has_value
