"""Metropolis chains on a sum of terms, and what follows their sweeps."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.cpu.flips import Chain, Landscape, adopt, flip_clusters
from fastdbm._kernels.terms import Terms, indexed
from fastdbm._kernels.threads import items_between_checks, share_rows
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats, Packed

# Chains are combined twice. The second time, couplings under this share of a bit's strongest do not
# join parts, or the small spurious terms of a fitted energy would join them all.
_WEAK_COUPLING = 0.2
_LARGEST_CLUSTER = 64  # bits; the search's time grows in proportion
_MAX_CLUSTER_WORK = 5e7  # the search for clusters cannot be interrupted
_CLUSTER_SHARE = 1 / 20  # of the sweeps' work, since most problems have no such clusters

_Chain = TypeVar("_Chain")


def advance(
    chains: Sequence[_Chain],
    step: Callable[[_Chain, slice], object],
    n_steps: int,
    work_per_step: float,
    threads: int | None,
) -> None:
    """Take each chain through the steps, in spans short enough to answer Ctrl-C or a deadline."""

    def some_chains(steps: slice, start: int, stop: int) -> None:
        for chain in chains[start:stop]:
            step(chain, steps)

    at_once = items_between_checks(work_per_step)
    for first in range(0, n_steps, at_once):
        check_deadline()
        last = min(first + at_once, n_steps)
        work = work_per_step * (last - first)
        share_rows(partial(some_chains, slice(first, last)), len(chains), work, threads)


class Annealer:
    """Runs chains of simulated annealing that maximise a sum of terms."""

    def __init__(self, terms: Terms, n_bits: int) -> None:
        self._landscape, self._n_bits = Landscape(indexed([terms], n_bits)), n_bits
        self.work_per_flip = 20 + 4 * float(np.square(np.diff(terms.bounds)).sum()) / n_bits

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
        work = self.work_per_flip * (self._n_bits + 4 * term_moves)

        def sweep(chain: Chain, steps: slice) -> None:
            chain.sweep(temperatures[steps], term_moves)

        advance(chains, sweep, len(temperatures), work, threads)
        if combine_with is not None:
            for other in *chains[1:], *self._chains(combine_with, rng):
                for weak in 0, _WEAK_COUPLING:
                    check_deadline()
                    adopt(chains[0], other, weak)
        cluster_work = _LARGEST_CLUSTER * self._n_bits * (self._n_bits + self.work_per_flip)
        spare_work = _CLUSTER_SHARE * work * len(temperatures) * len(chains)
        if with_clusters and cluster_work < min(_MAX_CLUSTER_WORK, spare_work):
            flip_clusters(chains[0], _LARGEST_CLUSTER)
        return bits.pack([chain.best() > 0 for chain in chains])

    def losses(self, strings: Packed, rng: np.random.Generator) -> Floats:
        """What each flip of each string would lose."""
        return np.array([chain.losses() for chain in self._chains(strings, rng)])

    def _chains(self, starts: Packed, rng: np.random.Generator) -> list[Chain]:
        rows, seeds = bits.spins(starts, self._n_bits), rng.integers(2**63, size=len(starts))
        chains = []
        for row, seed in zip(rows, seeds.tolist(), strict=True):
            check_deadline()
            chains.append(Chain(self._landscape, row, seed))
        return chains
