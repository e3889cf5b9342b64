"""A sum of terms on bits, and Metropolis chains that maximise it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastdbm._deadline import check_deadline
from fastdbm._kernels import bits
from fastdbm._kernels.cpu.metropolis import Chain, Landscape
from fastdbm._kernels.threads import items_between_checks, share_rows
from fastdbm._plain import storable
from fastdbm._types import Bools, Floats, Int32s, Ints, Packed

_WEAK_COUPLING = 0.2
_LARGEST_CLUSTER = 64
_MOST_CLUSTER_WORK = 5e7  # the search for clusters cannot be interrupted


@storable
class Terms(NamedTuple):
    """A product is its weight times its bits' spins, 2x − 1. A pattern is its weight where all of
    its literals hold, and 0 elsewhere. No term names a bit twice.
    """

    literals: Int32s  # 2 · bit + value; in a product the value is 1
    bounds: Ints  # term t has the literals from bounds[t] up to bounds[t + 1]
    is_pattern: Bools
    weights: Floats

    @classmethod
    def of(cls, literals: Int32s, is_pattern: Bools | bool, weights: Floats) -> "Terms":
        """From a row of literals a term, padded with -1."""
        used = literals >= 0
        bounds = np.append(0, used.sum(axis=1).cumsum())
        kinds = np.broadcast_to(is_pattern, len(weights)).copy()
        return cls(literals[used].astype(np.int32), bounds, kinds, weights.astype(np.float64))

    def joined(self, other: "Terms") -> "Terms":
        shifted = other._replace(bounds=other.bounds[1:] + self.bounds[-1])
        parts: Any = zip(self, shifted, strict=True)
        return Terms(*map(np.concatenate, parts))


class Layout(NamedTuple):
    """The terms, indexed by bit."""

    terms: Terms
    fields: Floats
    neighbour_bounds: Ints
    neighbours: Int32s
    couplings: Floats
    use_bounds: Ints
    uses: Int32s  # 2 · term + the value that it wants of the bit
    moves: Int32s  # the terms on more than one bit


def _by_bit(owners: Int32s, n_bits: int) -> tuple[Ints, Ints]:
    bounds = np.append(0, np.bincount(owners, minlength=n_bits).cumsum())
    return bounds, owners.argsort(kind="stable")


def _layout(terms: Terms, n_bits: int) -> Layout:
    orders, firsts, members = np.diff(terms.bounds), terms.bounds[:-1], terms.literals >> 1
    single, pair = ((orders == order) & ~terms.is_pattern for order in (1, 2))
    fields = np.bincount(members[firsts[single]], terms.weights[single], n_bits).astype(np.float64)
    a, b = members[firsts[pair]], members[firsts[pair] + 1]
    neighbour_bounds, order = _by_bit(np.append(a, b), n_bits)
    neighbours, couplings = np.append(b, a)[order], np.tile(terms.weights[pair], 2)[order]
    tracked = (~single & ~pair).repeat(orders)
    uses = (2 * np.arange(len(orders), dtype=np.int32).repeat(orders) + terms.literals % 2)[tracked]
    use_bounds, order = _by_bit(members[tracked], n_bits)
    moves = np.flatnonzero(orders > 1).astype(np.int32)
    return Layout(
        terms, fields, neighbour_bounds, neighbours, couplings, use_bounds, uses[order], moves
    )


class Annealer:
    def __init__(self, terms: Terms, n_bits: int) -> None:
        self._landscape, self._n_bits = Landscape(_layout(terms, n_bits)), n_bits
        self._work_a_flip = 20 + 4 * float(np.square(np.diff(terms.bounds)).sum()) / n_bits

    def anneal(
        self,
        starts: Packed,
        temperatures: Floats,
        rng: np.random.Generator,
        threads: int | None,
        term_moves: int = 0,
        combine_with: Packed | None = None,
        with_clusters: bool = False,
    ) -> Packed:
        """The best string of a chain from each start, with a sweep at each temperature.

        Given any strings to `combine_with`, even none, the first chain ends by taking the better
        parts of the other chains and of those. `with_clusters` lets it then flip clusters of bits,
        where that costs little beside the sweeps.
        """
        chains = self._chains(starts, rng)
        work = self._work_a_flip * (self._n_bits + 4 * term_moves)
        at_once = items_between_checks(work)
        for first in range(0, len(temperatures), at_once):
            check_deadline()
            some = temperatures[first : first + at_once]
            sweep = partial(_sweep, chains, some, term_moves)
            share_rows(sweep, len(chains), work * len(some), threads)
        if combine_with is not None:
            for other in *chains[1:], *self._chains(combine_with, rng):
                for weak in 0, _WEAK_COUPLING:
                    chains[0].adopt(other, weak)
        cluster_work = _LARGEST_CLUSTER * self._n_bits * (self._n_bits + self._work_a_flip)
        spare_work = min(_MOST_CLUSTER_WORK, work * len(temperatures) * len(chains) / 20)
        if with_clusters and cluster_work < spare_work:
            chains[0].flip_clusters(_LARGEST_CLUSTER)
        return bits.pack([chain.best() for chain in chains])

    def losses(self, strings: Packed, rng: np.random.Generator) -> Floats:
        """What each flip of each string would lose."""
        return -np.array([chain.gains() for chain in self._chains(strings, rng)])

    def _chains(self, starts: Packed, rng: np.random.Generator) -> list[Chain]:
        rows, seeds = bits.unpack(starts, self._n_bits), rng.integers(2**63, size=len(starts))
        return [Chain(self._landscape, *pair) for pair in zip(rows, seeds.tolist(), strict=True)]


def _sweep(chains: list[Chain], temperatures: Floats, moves: int, start: int, stop: int) -> None:
    for chain in chains[start:stop]:
        chain.sweep(temperatures, moves)
