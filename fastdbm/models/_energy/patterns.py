"""Patterns that may explain a fit's residuals, found by beam search.

A bonus for one setting of k bits is one pattern, but 2^k faint products. As a hidden unit that
detects the setting, it shows in a small fraction of the rows that the products would need.
"""

import math
from collections import defaultdict

import numpy as np

from fastdbm._kernels.cpu.literals import extended
from fastdbm._kernels.spin_sums import SpinSums
from fastdbm._utils.types import Floats, Stages
from fastdbm.models._energy.features import MAX_ORDER, Features, Sample

_BEAM_PER_BIT = 3  # patterns of each order; more find nothing new, and fewer need more rows
_MIN_ROWS = 4  # that a pattern is expected to hold in
_N_BINS = 32  # of the residuals; finer ones do not change the bound
_TILTS = np.outer([-1, 1], np.geomspace(0.5, 16, 12)).ravel()


def surprise(n_bits: int, order: int) -> float:
    """The logarithm of the number of patterns of this order."""
    return math.log(max(2, math.comb(n_bits, order) << order))


def candidates(sample: Sample, known: Features, sums: SpinSums, room: int) -> Stages[Features]:
    """Up to `room` patterns to add, the most promising first.

    `sums` is of the residuals, which have unit length.
    """
    n_bits, known = sample.n_bits, known.take(known.is_pattern)
    width = min(4096, max(128, _BEAM_PER_BIT * n_bits))
    highest = min(MAX_ORDER, n_bits, int(math.log2(sample.n_rows / _MIN_ROWS)))
    beam = Features.of(np.arange(2 * n_bits)[:, None], True)
    found: list[tuple[float, list[int]]] = []
    chance, orders = _Chance(sums.values), known.orders
    for order in range(2, highest + 1):
        yield
        stems = beam.joined(known.take(orders == order - 1)) if order - 1 in orders else beam
        rows, totals = extended(stems.rows, (yield from sums.under(sample.columns(stems))), width)
        beam = Features(rows)
        if order > 2:
            # A false pattern soaks up the rows that a true one needs, so the bar is set where
            # fewer than one is expected to pass.
            excess = chance.improbability(totals, order) - surprise(n_bits, order)
            found += zip(excess[excess > 0], rows[excess > 0, 1 : 1 + order].tolist(), strict=True)
    found.sort(reverse=True)
    return _apart([literals for _, literals in found[: 10 * room]], room)


def shortened(known: Features) -> Features:
    """Each pattern less one of its literals, which may have held in its few rows by chance."""
    literals = known.take(known.is_pattern & (known.orders > 3)).literals
    order = literals.shape[1]
    shorter = np.where(np.eye(order, dtype=bool), -1, literals[:, None])
    return Features.of(shorter.reshape(-1, order), True)


class _Chance:
    """The sums of residuals that patterns have by chance, from the residuals' histogram.

    A normal law would not do: among so many patterns, some always cover a few outlying rows.
    """

    def __init__(self, residuals: Floats) -> None:
        step = np.ptp(residuals) / _N_BINS or 1.0
        bins = np.minimum((residuals - residuals.min()) / step, _N_BINS - 1).astype(np.intp)
        self._counts = np.bincount(bins, minlength=_N_BINS)
        self._centres = step * (np.arange(_N_BINS) - bins.mean())

    def improbability(self, totals: Floats, order: int) -> Floats:
        """Chernoff's bound on −log P(such a total)."""
        chance = 2.0**-order
        # The constant and the single bits are fitted already, so only the rest of a pattern varies.
        totals = totals / math.sqrt(1 - order * chance / (1 - chance))
        tilts = _TILTS[:, None] / math.sqrt(chance)
        cumulants = np.logaddexp(math.log1p(-chance), math.log(chance) + tilts * self._centres)
        bounds: Floats = (tilts * totals - (cumulants @ self._counts)[:, None]).max(axis=0)
        return bounds


def _apart(patterns: list[list[int]], room: int) -> Features:
    """The first `room` patterns that share at most half their literals with an earlier one.

    A true pattern lends strength to its near copies, so they wait for the next round.
    """
    chosen: list[set[int]] = []
    holders: defaultdict[int, list[set[int]]] = defaultdict(list)  # of each literal
    for pattern in map(set, patterns):
        others = (other for literal in pattern for other in holders[literal])
        if all(2 * len(pattern & other) <= min(len(pattern), len(other)) for other in others):
            chosen.append(pattern)
            for literal in pattern:
                holders[literal].append(pattern)
        if len(chosen) >= room:
            break
    padded = [[*pattern, *[-1] * (MAX_ORDER - len(pattern))] for pattern in chosen]
    return Features.of(np.array(padded, np.int64).reshape(-1, MAX_ORDER), True)
