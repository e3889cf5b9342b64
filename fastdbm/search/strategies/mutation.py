"""An evolutionary algorithm with one parent and heavy-tailed mutation (Doerr et al., 2017).

It drifts across plateaus and jumps small gaps, which neither a climb nor a fitted energy does.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._strategy import Proposer

_STREAM = 14
_EXPONENT = 1.5  # of the power law of the number of flips, as its authors advise
_PLATEAU = 0.5  # the share of trials that tie with the best; spin glasses and SAT stay under it
_TRIALS_PER_CHILD, _MAX_CHILDREN = 50, 256  # a brood then wastes 2% of the wait for a record


@storable
class MutationState(NamedTuple):
    parent_row: int = -1  # the latest that is as good as any
    rows_read: int = 0
    n_children: int = 0  # so far
    record_at: int = 0  # `n_children` when the best score last rose


@dataclass(frozen=True)
class Mutation(Proposer[MutationState]):
    """The parent is the latest point, of any member, that scores as well as the best."""

    def _suits(self, context: Context) -> bool:
        return context.domain.is_plain and context.cache and context.table.ranking.is_plain

    def _start(self, context: Context) -> MutationState:
        return MutationState()

    def _propose(
        self, context: Context, state: MutationState
    ) -> tuple[MutationState, Packed | None]:
        seen, (parent_row, rows_read, n_children, record_at) = context.seen, state
        if seen.best_row < 0:
            return state, context.nothing
        record_at = n_children if seen.best_row >= rows_read else record_at
        (ties,) = (seen.values[rows_read:] == seen.values[seen.best_row]).nonzero()
        parent_row = rows_read + int(ties[-1]) if len(ties) else parent_row
        n = max(context.wanted, min(_MAX_CHILDREN, (n_children - record_at) // _TRIALS_PER_CHILD))
        rng = context.rng(_STREAM, n_children)
        children = _mutants(seen.strings[parent_row], context.n_bits, n, rng)
        return MutationState(parent_row, len(seen), n_children + n, record_at), children


@dataclass(frozen=True)
class Drift(Mutation):
    """Mutation for runs that are on a plateau at its first turn. In any other it ends at once."""

    def _propose(
        self, context: Context, state: MutationState
    ) -> tuple[MutationState, Packed | None]:
        if not state.n_children:
            if len(seen := context.seen) < context.n_bits:
                return state, context.nothing
            if (seen.scores(seen.strings[-context.n_bits :]) == seen.best_score).mean() <= _PLATEAU:
                return state, None
        return super()._propose(context, state)


def _mutants(parent: Packed, n_bits: int, n: int, rng: np.random.Generator) -> Packed:
    n_flips = rng.zipf(_EXPONENT, n)
    n_flips[n_flips > n_bits / 2] = 1
    places = rng.integers(n_bits, size=n_flips.sum(), dtype=np.uint64)
    children, rows = parent[None].repeat(n, axis=0), np.arange(n).repeat(n_flips)
    np.bitwise_xor.at(children, (rows, places >> 6), 1 << (places & 63))
    return children
