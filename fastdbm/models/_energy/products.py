"""Products of spins that may explain a fit's residuals: known terms, give or take one bit."""

import math

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.spin_sums import SpinSums
from fastdbm._utils.types import Floats, Int32s, Ints, Stages
from fastdbm.models._energy.features import MAX_ORDER, Features, Sample

_FALSE_SHARE = 0.6  # of the terms that a class brings in, at most; the fit then prunes
# Deviations of their count that are taken for false too. Without them, most classes that have no
# true term would bring in a false one, and each of those soaks up some of what is left to find.
_MARGIN = 0.55
_MIN_Z = 1.0  # a weaker term would not survive the pruning
_BINS_PER_UNIT = 8  # of z; the threshold is then within a few per cent
_N_BINS = 8 * _BINS_PER_UNIT
_NULL_TAILS = np.array([math.erfc(z / _BINS_PER_UNIT / math.sqrt(2)) for z in range(_N_BINS)])


def candidates(sample: Sample, known: Features, sums: SpinSums, room: int) -> Stages[Features]:
    """The products to add, the most promising first.

    `sums` is of residuals of unit length, so its sums are z-scores.

    Terms fall into classes by order, and by how well their bits are already linked. Each class
    gets its own threshold (Benjamini and Hochberg, 1995), so a class rich in true terms is searched
    deep.
    """
    singles = np.arange(-1, 2 * sample.n_bits, 2)[:, None]  # the first is the empty product
    as_products = np.where(known.literals >= 0, known.literals | 1, -1)
    stems = Features.of(singles, False).joined(Features.of(as_products, False))
    stems = stems.take(stems.orders < MAX_ORDER)
    masks = sample.columns(stems)
    masks[0] = bits.all_ones(sample.n_rows)
    negative = (yield from sums.under(masks))[:, :-1]
    z = np.abs(negative[0] - 2 * negative)
    classes = _classes(stems, sample.n_bits)
    bins = np.minimum(z * _BINS_PER_UNIT, _N_BINS - 1).astype(np.int16) + classes * _N_BINS
    false_shares = _false_shares(bins)
    (chosen,) = (false_shares <= _FALSE_SHARE)[bins].ravel().nonzero()
    chosen = chosen[np.lexsort([-z.flat[chosen], false_shares[bins.flat[chosen]]])[: 4 * room]]
    stem, bit = np.divmod(chosen, sample.n_bits)
    return _toggled(stems.literals[stem], 2 * bit[:, None] + 1)


def _classes(stems: Features, n_bits: int) -> Ints:
    """For each stem and bit: the bit is in the stem, or is linked to all, some or none of it."""
    members, orders = stems.literals >> 1, stems.orders.astype(np.int16)[:, None]
    linked = np.zeros((n_bits + 1, n_bits + 1), np.int16)  # the last row serves the padding
    linked[members[:, :, None], members[:, None, :]] = 1
    linked[-1] = 0
    n_links = sum(linked[members[:, place]] for place in range(members.shape[1]))
    classes = 4 * np.minimum(orders, 4) + (n_links > 0) + (n_links == orders)
    classes[np.arange(stems.size)[:, None], members] = 3
    of_bits: Ints = classes[:, :-1]
    return of_bits


def _false_shares(bins: Ints) -> Floats:
    """For each class and z, the least expected share of false terms in a cut that takes it."""
    counts = np.bincount(bins.ravel(), minlength=20 * _N_BINS).reshape(-1, _N_BINS)
    taken = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
    sizes = np.maximum(taken, 1)
    shares = taken[:, :1] * _NULL_TAILS / sizes + _MARGIN / np.sqrt(sizes)
    shares[:, : int(_MIN_Z * _BINS_PER_UNIT)] = 1
    return np.minimum.accumulate(shares, axis=1).ravel()


def _toggled(stems: Int32s, literal: Ints) -> Features:
    is_there = stems == literal
    added = np.where(is_there.any(axis=1, keepdims=True), -1, literal)
    toggled = Features.of(np.hstack([np.where(is_there, -1, stems), added]), False)
    return toggled.take(toggled.orders > 0)
