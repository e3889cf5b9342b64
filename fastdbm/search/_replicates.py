"""The one policy for replicates: without the cache, the points that look best are run again.

With the cache, the best point is run again once if a model suspects noise.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._strategy import Proposer, Scored
from fastdbm.trials._estimates import Estimates
from fastdbm.trials._records import CARRIED, REPLICATE, TOLD

_TRIALS_PER_REPLICATE = 10  # under noise; more replicates would take from the search itself
_QUIET_TRIALS = 40  # between rounds at least, while every repeat has agreed
_GROWTH = 0.2  # of the table between rounds, so that estimating costs O(n) in all
_CONTENDERS = 3  # by each criterion; the true best is nearly always among them


@storable
class ReplicatedState(NamedTuple):
    inner: Any
    last_round: int = 0  # the table's length after the last round of replicates
    next_round: int = _TRIALS_PER_REPLICATE  # and that at which the next is due
    is_replicating: bool = False  # whether the last proposal was such a round
    check_from: int = -1  # the first row that the one check for noise may repeat; −1 for no check


@dataclass(frozen=True)
class Replicated(Proposer[ReplicatedState]):
    """A method, with a round of replicates now and then.

    They go to its models' best points and the best means, and show how much of a value is luck.
    A round is one replicate until two have differed, and then a tenth of the trials since the last.
    """

    inner: Proposer[Any]

    def _start(self, context: Context) -> ReplicatedState:
        table, planned = context.table, context.planned_evaluations or math.inf
        has_checked = table.n_repeats and table.origin_code(REPLICATE) in table.origins()
        first_round = int(max(2, min(_TRIALS_PER_REPLICATE, planned - 1)))
        may_check = context.checks_noise and context.cache and not has_checked
        check_from = len(table) if may_check else -1
        return ReplicatedState(self.inner._start(context), 0, first_round, False, check_from)

    def _propose(
        self, context: Context, state: ReplicatedState
    ) -> tuple[ReplicatedState, Packed | None]:
        if not context.cache and len(context.seen) >= state.next_round:
            state, points = self._round(context, state)
            if len(points):
                return state, points
        may_check = state.check_from >= 0 and context.checks_noise and context.cache
        is_due = may_check and self.inner._finds_noise(context, state.inner)
        if is_due and len(best := _best_of_its_own(context, state.check_from)):
            return ReplicatedState(state.inner, len(context.seen), len(context.seen), True), best
        inner, proposed = self.inner._propose(context, state.inner)
        return ReplicatedState(inner, *state[1:3], False, state.check_from), proposed

    def _round(self, context: Context, state: ReplicatedState) -> tuple[ReplicatedState, Packed]:
        seen = context.seen
        estimates = Estimates.of(seen.strings, seen.sign * seen.values)
        contenders = _contenders(estimates, self.inner._contenders(context, state.inner))
        n_points = min(context.wanted, len(contenders))
        if estimates.noise > 0:
            n_points = max(n_points, (len(seen) - state.last_round) // _TRIALS_PER_REPLICATE)
        is_quiet = state.last_round > 0 and not estimates.noise
        pause = max(_QUIET_TRIALS * is_quiet, _TRIALS_PER_REPLICATE * n_points, _GROWTH * len(seen))
        end = len(seen) + n_points
        points = np.resize(contenders, (n_points, contenders.shape[1]))
        return ReplicatedState(state.inner, end, end + math.ceil(pause), True), points

    def _origin(self, state: ReplicatedState) -> str | None:
        return REPLICATE if state.is_replicating else self.inner._origin(state.inner)

    def _absorb(
        self, context: Context, state: ReplicatedState, evidence: Scored
    ) -> ReplicatedState:
        return state._replace(inner=self.inner._absorb(context, state.inner, evidence))

    def _incumbent(self, context: Context, state: ReplicatedState) -> Scored | None:
        return self.inner._incumbent(context, state.inner)

    def _has_converged(self, context: Context, state: ReplicatedState) -> bool:
        return self.inner._has_converged(context, state.inner)

    def _model(self, context: Context, state: ReplicatedState) -> object:
        return self.inner._model(context, state.inner)


def _best_of_its_own(context: Context, first_row: int) -> Packed:
    """The best point that this run evaluated from that row on, as one row, if there is one.

    A told or carried value may differ for other reasons than noise.
    """
    table, strings = context.table, context.seen.strings[first_row:]
    given = [table.origin_code(TOLD), table.origin_code(CARRIED)]
    scores = np.where(
        np.isin(table.origins(first_row), given), -np.inf, context.seen.scores(strings)
    )
    return strings[[scores.argmax()]] if (scores > -np.inf).any() else context.nothing


def _contenders(estimates: Estimates, favoured: Packed) -> Packed:
    """The points to replicate: the models' best, then the best means of all and of repeats.

    Those two take turns. Among many points the best means are mostly single lucky draws, which
    would crowd out the rest.
    """
    ranked = np.argsort(-estimates.means, kind="stable")
    chosen = [ranked[:_CONTENDERS], ranked[estimates.counts[ranked] > 1][:_CONTENDERS]]
    turns = np.concatenate([np.arange(len(rows)) for rows in chosen]).argsort(kind="stable")
    points = estimates.strings[np.concatenate(chosen)[turns]]
    return bits.distinct(np.concatenate([favoured, points]))
