"""An opening for many workers: every flip of one string at once, and then the gains combined."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._strategy import Proposer, Scored
from fastdbm.search.strategies.bayes.opening import has_opening
from fastdbm.search.strategies.energy import MAX_BITS

_STREAM = 3


@storable
class NeighbourhoodState(NamedTuple):
    probes: Packed | None = None  # a string, and then each of its neighbours
    is_over: bool = False


@dataclass(frozen=True)
class Neighbourhood(Proposer[NeighbourhoodState]):
    """Does in two batches what a hill climb's first pass does in one batch for each bit."""

    def _suits(self, context: Context) -> bool:
        is_bits = context.domain.is_plain and context.n_bits <= MAX_BITS
        return is_bits and len(context.table.ranking.goals) == 1 and not has_opening(context)

    def _start(self, context: Context) -> NeighbourhoodState:
        return NeighbourhoodState()

    def _propose(
        self, context: Context, state: NeighbourhoodState
    ) -> tuple[NeighbourhoodState, Packed | None]:
        if context.concurrency == 1 or state.is_over:
            return state, None
        if state.probes is None:
            seen, n_bits, rng = context.seen, context.n_bits, context.rng(_STREAM)
            centre = context.draws(1, rng) if seen.best_row < 0 else seen.strings[seen.best_row]
            probes = centre ^ bits.pack(np.eye(n_bits + 1, n_bits, -1, dtype=bool))
            return NeighbourhoodState(probes), probes
        scores = context.seen.scores(state.probes)
        if np.isnan(scores).any() and len(context.pending):
            return state, context.nothing
        neighbours = Scored(state.probes[1:], scores[1:]).best_first()
        flips = neighbours.strings[neighbours.scores > scores[0]] ^ state.probes[0]
        if len(flips) < 2:
            return state, None
        counts = np.linspace(len(flips), 2, context.concurrency).astype(int)
        combined = state.probes[0] ^ np.bitwise_xor.accumulate(flips)[counts - 1]
        return NeighbourhoodState(is_over=True), combined
