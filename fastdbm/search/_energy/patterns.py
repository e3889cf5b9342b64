"""Patterns that may explain a fit's residuals, found by beam search.

A bonus for one setting of k bits is one pattern, but 2^k faint products. As a hidden unit that
detects the setting, it shows in a small fraction of the rows that the products would need.
"""

import math
from collections import defaultdict

import numpy as np

from fastdbm._kernels.regression import SpinSums
from fastdbm._types import Float32s, Floats, Int32s, Ints
from fastdbm.search._energy.features import MOST_ORDER, Features, Sample
from fastdbm.search._energy.stages import Stages

_BEAM_A_BIT = 3
_LEAST_ROWS = 4  # that a pattern is expected to hold in
_CAUTION = 1.1  # a false pattern soaks up the rows that a true one needs, so few may pass
_TILTS = np.outer([-1, 1], np.geomspace(0.5, 16, 12)).ravel()


def surprise(n_bits: int, order: int) -> float:
    """The logarithm of the number of patterns of this order."""
    return math.log(max(2, math.comb(n_bits, order) << order))


def candidates(
    sample: Sample, known: Features, residuals: Floats, sums: SpinSums, room: int
) -> Stages[Features]:
    """The most promising first. `sums` is of the residuals, which have unit length."""
    n_bits, known = sample.n_bits, known.take(known.is_pattern)
    width = min(4096, max(128, _BEAM_A_BIT * n_bits))
    highest = min(MOST_ORDER, n_bits, int(math.log2(sample.n_rows / _LEAST_ROWS)))
    beam = Features.of(np.arange(2 * n_bits)[:, None], True)
    found: list[tuple[float, list[int]]] = []
    counts, edges = np.histogram(residuals, 32)
    centres = edges[:-1] - np.average(edges[:-1], weights=counts)
    for order in range(2, highest + 1):
        yield
        stems = beam.joined(known.take(known.orders == order - 1)).literals
        beam, totals = _extended(sample, stems, sums, width)
        if order > 2:
            excess = _improbability(totals, centres, counts, order) - _CAUTION * surprise(
                n_bits, order
            )
            found += zip(excess[excess > 0], beam.literals[excess > 0].tolist(), strict=True)
    found.sort(reverse=True)
    return _apart([literals for _, literals in found[: 10 * room]], room)


def shortened(known: Features) -> Features:
    """Each pattern less one of its literals, which may have held in its few rows by chance."""
    literals = known.take(known.is_pattern & (known.orders > 3)).literals
    order = literals.shape[1]
    shorter = np.where(np.eye(order, dtype=bool), -1, literals[:, None])
    return Features.of(shorter.reshape(-1, order), True)


def _extended(sample: Sample, stems: Int32s, sums: SpinSums, width: int) -> tuple[Features, Floats]:
    """The best patterns that add a literal to a stem, and the sums of their residuals."""
    by_bit, total = sums.under(sample.holding(stems))
    strength = np.abs(by_bit) + np.abs(total)  # twice the sum under the better of the bit's values
    strength[np.arange(len(stems))[:, None], stems >> 1] = 0
    chosen = _largest(strength.ravel(), 2 * width)
    stem, bit = np.divmod(chosen, sample.n_bits)
    value = by_bit[stem, bit] * total[stem, 0] > 0
    grown = Features.of(np.column_stack([stems[stem], 2 * bit + value]), True)
    first = np.sort(np.unique(grown.keys(), return_index=True)[1])[:width]
    return grown.take(first), np.copysign(strength.flat[chosen] / 2, total[stem, 0])[first]


def _improbability(totals: Floats, centres: Floats, counts: Ints, order: int) -> Floats:
    """Chernoff's bound on −log P(such a total by chance), from the residuals' histogram.

    A normal law would not do: among so many patterns, some always cover a few outlying rows.
    """
    chance = 2.0**-order
    # The constant and the single bits are fitted already, so only the rest of a pattern varies.
    totals = totals / math.sqrt(1 - order * chance / (1 - chance))
    tilts = _TILTS[:, None] / math.sqrt(chance)
    cumulants = np.logaddexp(math.log1p(-chance), math.log(chance) + tilts * centres)
    bounds: Floats = (tilts * totals - (cumulants * counts).sum(axis=1, keepdims=True)).max(axis=0)
    return bounds


def _largest(values: Float32s, count: int) -> Ints:
    """The places of the largest positive values, largest first."""
    cut = max(0, len(values) - count)
    (places,) = (values >= max(np.partition(values, cut)[cut], 1e-9)).nonzero()
    return places[(-values[places]).argsort(kind="stable")[:count]]


def _apart(patterns: list[list[int]], room: int) -> Features:
    """A true pattern lends strength to its near copies, so they wait for the next round."""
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
    padded = [[*pattern, *[-1] * (MOST_ORDER - len(pattern))] for pattern in chosen]
    return Features.of(np.array(padded, np.int64).reshape(-1, MOST_ORDER), True)
