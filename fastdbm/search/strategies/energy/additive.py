"""Measures that are exactly sums over the bits, as costs, weights and counts so often are."""

from dataclasses import dataclass

import numpy as np

from fastdbm._kernels import bits
from fastdbm.models._energy.fitting import MIN_SPARE_ROWS
from fastdbm.models._energy.regression import EnergyRegression
from fastdbm.models._energy.stages import finished
from fastdbm.search._context import Context
from fastdbm.search._strategy import Scored
from fastdbm.search.strategies.bayes.opening import has_opening
from fastdbm.search.strategies.energy import Energy, EnergyState, Step, max_fruitless, measures_at

_MAX_BITS = 1024  # a fit takes their cube, and about a second here
_ROWS_PER_BIT = 4  # the latest of these are fitted
_GROWTH = 1.15  # of the table between fits
_LAST_FIT = 20  # in rows a bit; measures that are no sums by then never will be


@dataclass(frozen=True)
class Additive(Energy):
    """The energy's loop with no sample of its own: it fits single bits to the others' trials.

    It proposes only while those fits are exact. `batch_size` is the table's length for the next.
    """

    def _suits(self, context: Context) -> bool:
        """Whether the space is flags, with several measures or an opening; else a climb will do."""
        is_needed = len(context.table.ranking.measures) > 1 or has_opening(context)
        is_flags = context.domain.coding.is_one_bit_per_column
        return is_needed and is_flags and context.n_bits <= _MAX_BITS

    def _propose(self, context: Context, state: EnergyState) -> Step:
        if len(context.seen) < max(state.batch_size, context.n_bits + 1 + MIN_SPARE_ROWS):
            return state, context.nothing
        return super()._propose(context, state)

    def _with_more_rows(
        self, context: Context, state: EnergyState, rng: np.random.Generator
    ) -> Step:
        (layer,), n_trials = state.layers, len(context.seen)
        if state.optima is not None:
            return state, context.nothing
        if layer.n_fruitless >= max_fruitless(context):
            return state, None
        if (sums := _exact_sums(context)) is not None:
            return self._next(context, state.with_top(layer._replace(energies=sums)), rng)
        state = self._start(context)._replace(batch_size=int(_GROWTH * n_trials), step=state.step)
        return state, None if n_trials > _LAST_FIT * context.n_bits else context.nothing

    def _absorb(self, context: Context, state: EnergyState, evidence: Scored) -> EnergyState:
        return state

    def _has_converged(self, context: Context, state: EnergyState) -> bool:
        """Never, since trials that crowd together say too little of the rest of the space."""
        return False

    def _model(self, context: Context, state: EnergyState) -> object:
        return None


def _exact_sums(context: Context) -> tuple[EnergyRegression, ...] | None:
    """A sum over the bits for each measure; None unless all are exact and the first varies."""
    n_bits = context.n_bits
    points = bits.distinct(context.seen.strings[-_ROWS_PER_BIT * (n_bits + MIN_SPARE_ROWS) :])
    measures = measures_at(context, points)
    has_values = np.isfinite(measures).all(axis=1)
    if has_values.sum() <= n_bits + MIN_SPARE_ROWS:
        return None
    sums = []
    for column in measures[has_values].T:
        sums.append(finished(EnergyRegression.linear(n_bits, points[has_values], column)))
        if not (sums[-1].is_exact and sums[0].has_terms):
            return None
    return tuple(sums)
