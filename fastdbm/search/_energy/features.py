"""The terms of a fitted energy, as rows of literals, and their columns on a sample."""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.cpu.archive import Archive
from fastdbm._kernels.terms import Terms
from fastdbm._plain import storable
from fastdbm._types import Bools, Floats, Int32s, Ints, Packed

MOST_ORDER = 11
_PAD = -1


@storable
class Features(NamedTuple):
    """A row a term: 1 for a pattern or 0 for a product, then its literals, largest first."""

    rows: Int32s = np.empty((0, 1 + MOST_ORDER), np.int32)

    @classmethod
    def of(cls, literals: Int32s | Ints, is_pattern: Bools | bool) -> "Features":
        rows = np.full((len(literals), 1 + MOST_ORDER), _PAD, np.int32)
        ordered = np.sort(literals, axis=1)[:, ::-1][:, :MOST_ORDER]
        rows[:, 0], rows[:, 1 : 1 + ordered.shape[1]] = is_pattern, ordered
        return cls(rows)

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def is_pattern(self) -> Bools:
        flags: Bools = self.rows[:, 0] == 1
        return flags

    @property
    def orders(self) -> Ints:
        counts: Ints = (self.rows[:, 1:] >= 0).sum(axis=1)
        return counts

    @property
    def literals(self) -> Int32s:
        """Padded with -1, as far as the highest order."""
        highest = np.count_nonzero(self.rows[:, 1:].max(axis=0, initial=_PAD) >= 0)
        return self.rows[:, 1 : 1 + max(1, int(highest))]

    def keys(self) -> Ints:
        """A number for each row, equal where the terms are."""
        index, words = Archive(self.rows.shape[1] // 2), self.rows.view(np.uint64)
        index.append(words, [0.0] * self.size)
        return index.find(words).astype(np.int64)

    def take(self, chosen: Bools | Ints | slice) -> "Features":
        return Features(self.rows[chosen])

    def joined(self, *others: "Features") -> "Features":
        """Each term once, in order of first appearance."""
        rows = np.concatenate([self.rows, *(other.rows for other in others)])
        return Features(bits.distinct(rows.view(np.uint64)).view(np.int32))

    def as_terms(self, weights: Floats) -> Terms:
        """The same sum as the weighted columns, but for a constant."""
        return Terms.of(
            self.literals, self.is_pattern, np.where(self.is_pattern, 1, -0.5) * weights
        )


class Sample:
    """Strings, held so that any term's column is a few XORs or ANDs."""

    def __init__(self, strings: Packed, n_bits: int) -> None:
        self.strings, self.n_bits, self.n_rows = strings, n_bits, len(strings)
        self._every_row = bits.all_ones(self.n_rows)
        ones = bits.transposed(strings, n_bits)
        # Where each literal fails. The last row serves the padding, which never does.
        self._failing = bits.zeros(2 * n_bits + 1, self.n_rows)
        self._failing[:-1:2], self._failing[1::2] = ones, ones ^ self._every_row

    def columns(self, features: Features) -> Packed:
        """1 where a pattern holds, or where a product of spins is negative."""
        literals, is_pattern = features.literals, features.is_pattern
        columns = np.empty((features.size, len(self._every_row)), np.uint64)
        columns[is_pattern] = self.holding(literals[is_pattern])
        columns[~is_pattern] = self.negative(literals[~is_pattern])
        return columns

    def holding(self, literals: Int32s) -> Packed:
        return self._folded(np.bitwise_or, literals) ^ self._every_row

    def negative(self, literals: Int32s) -> Packed:
        return self._folded(np.bitwise_xor, literals)

    def _folded(self, combine: np.ufunc, literals: Int32s) -> Packed:
        folded = self._failing[literals[:, 0]]
        for place in range(1, literals.shape[1]):
            combine(folded, self._failing[literals[:, place]], out=folded)
        return folded
