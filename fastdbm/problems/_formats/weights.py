"""The weights of one problem, whose whole numbers must add up exactly."""

from array import array

import numpy as np

from fastdbm._io.text import MAX_WHOLE_NUMBER, TextFile, is_written_whole
from fastdbm._utils.types import Floats

_MAX_TOTAL = 1e300  # so that sums, and the small multiples of them that solvers form, are finite


class Weights:
    """Collects weights, and refuses a total that would overflow or be rounded.

    Numbers with a point or an exponent are taken to be approximate, so they may be rounded.
    """

    def __init__(self, file: TextFile, what: str) -> None:
        self._file, self._what = file, what
        self._values, self._whole_total, self._total = array("d"), 0, 0.0

    def append(self, word: str, times: int = 1) -> None:
        """Read a weight that the objective counts that many `times`."""
        value = self._file.number(word, self._what)
        self._total += times * abs(value)
        if self._total > _MAX_TOTAL:
            raise self._file.error("the weights add up to over 1e300; scale them down")
        if is_written_whole(word):
            self._whole_total += times * abs(int(value))
            if self._whole_total > MAX_WHOLE_NUMBER:
                raise self._file.error(
                    "the weights add up to over 2^53, so their sums would be rounded; "
                    "scale them down, or write them with a decimal point to accept that"
                )
        self._values.append(value)

    def values(self) -> Floats:
        return np.array(self._values)
