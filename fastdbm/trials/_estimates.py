"""What repeated evaluations say about a noisy objective."""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels.cpu.archive import Archive
from fastdbm._types import Floats, Ints, Packed


class Estimates(NamedTuple):
    strings: Packed  # each once
    means: Floats
    counts: Ints
    noise: float  # the pooled standard deviation of repeats; 0 if none differ

    @classmethod
    def of(cls, strings: Packed, scores: Floats) -> "Estimates":
        finite = np.abs(scores) < 1e150  # so that squares stay finite too
        strings, scores = strings[finite], scores[finite]
        index = Archive(strings.shape[1])
        index.append(strings, scores)
        latest = index.find(strings)
        rows, groups, counts = np.unique(latest, return_inverse=True, return_counts=True)
        offsets = scores - scores[latest]  # exactly 0 where repeats agree
        shifts = np.bincount(groups, offsets) / counts
        squares = np.square(offsets - shifts[groups]).sum()
        noise = float(np.sqrt(squares / max(1, len(scores) - len(rows))))
        return cls(strings[rows], scores[rows] + shifts, counts, noise)

    def lower_bounds(self) -> Floats:
        """Each mean, less the luck that the best of as many equally tried strings would have."""
        rivals = len(self.counts) - np.searchsorted(np.sort(self.counts), self.counts)
        bounds: Floats = self.means - self.noise * np.sqrt(2 * np.log1p(rivals) / self.counts)
        return bounds
