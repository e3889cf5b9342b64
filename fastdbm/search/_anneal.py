"""Simulated annealing on a problem's own terms."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.terms import Annealer, Terms
from fastdbm._plain import storable
from fastdbm._types import Floats, Packed
from fastdbm.search._context import Context
from fastdbm.search._strategy import Generational, Scored

_FIRST_SWEEPS, _GROWTH = 8, 1.3
_LEAST_CHAINS, _MOST_CHAINS = 2, 32
_TAKEN_WHEN_HOT, _TAKEN_WHEN_COLD = 0.22, 1e-4  # shares of a local optimum's losing flips
_LONGEST_CHAIN = 2e8  # flips offered; beyond it, a round grows wider and not longer
_LEAST_SWEEPS_A_BIT, _LEAST_FLIPS, _MOST_FLIPS = 2000, 2e8, 4e9  # of patience


@storable
class AnnealState(NamedTuple):
    best: Scored
    round: int = 0
    flips: float = 0  # offered so far
    flips_at_record: float = 0


@storable
@dataclass(frozen=True, eq=False)
class Anneal(Generational[AnnealState]):
    """Rounds of restarts, each round longer than the last. Every other round reheats the best."""

    terms: Terms  # to maximise
    n_bits: int

    _name: ClassVar[str] = "anneal"

    def _start(self, context: Context) -> AnnealState:
        return AnnealState(Scored.empty(self.n_bits))

    def _propose(self, context: Context, state: AnnealState) -> tuple[AnnealState, Packed | None]:
        if state.flips - state.flips_at_record > self._patience(context, state):
            return state, None
        rng = context.rng(state.round)
        wanted = _FIRST_SWEEPS * _GROWTH ** min(state.round, 200)
        sweeps = max(_FIRST_SWEEPS, int(min(wanted, _LONGEST_CHAIN / self.n_bits)))
        if state.round % 3 == 0:  # many short chains give more parts to combine than two long ones
            sweeps = int(min(sweeps, max(2 * self.n_bits, wanted * _LEAST_CHAINS / _MOST_CHAINS)))
        n_chains = max(context.concurrency, int(min(_MOST_CHAINS, _LEAST_CHAINS * wanted / sweeps)))
        starts = bits.random_strings(n_chains, self.n_bits, rng)
        hot, cold = self._temperatures
        if state.best.size and state.round % 2:
            starts[:], hot = state.best.strings, hot * (cold / hot) ** rng.uniform(0.1, 0.5)
        # Even steps suit weights of one size, and even ratios suit weights of many.
        spaced = np.geomspace if state.round % 4 < 2 else np.linspace
        schedule = np.append(spaced(hot, cold, sweeps - 1), 0)
        found = self._annealer.anneal(
            starts,
            schedule,
            rng,
            context.threads,
            combine_with=state.best.strings,
            with_clusters=True,
        )
        flips = state.flips + n_chains * sweeps * self.n_bits
        return state._replace(round=state.round + 1, flips=flips), found

    def _observe(self, context: Context, state: AnnealState, proposal: Scored) -> AnnealState:
        best = proposal.joined(state.best).best_first().take(slice(1))
        if state.best.size and best.scores[0] <= state.best.scores[0]:
            return state._replace(best=best)
        return state._replace(best=best, flips_at_record=state.flips)

    def _absorb(self, context: Context, state: AnnealState, evidence: Scored) -> AnnealState:
        return self._observe(context, state, evidence)

    def _patience(self, context: Context, state: AnnealState) -> float:
        least = min(_LEAST_FLIPS, _LEAST_SWEEPS_A_BIT * self.n_bits**2)
        patience = min(_MOST_FLIPS, max(least, 8 * state.flips_at_record))
        # Restarts that repeat known strings spend no budget, so even a budget needs an end.
        return 100 * patience if context.has_stop_rule else patience

    @cached_property
    def _annealer(self) -> Annealer:
        return Annealer(self.terms, self.n_bits)

    @cached_property
    def _temperatures(self) -> tuple[float, float]:
        """Those at which a local optimum would take many of its losing flips, and very few."""
        rng = np.random.default_rng(0)
        starts = bits.random_strings(max(1, min(16, 4096 // self.n_bits)), self.n_bits, rng)
        losses = self._annealer.losses(self._annealer.anneal(starts, np.zeros(8), rng, 1), rng)
        losses = np.abs(losses[np.abs(losses) > 1e-12 * np.abs(losses).max()])
        if not len(losses):
            return 1.0, 1.0
        return _temperature(losses, _TAKEN_WHEN_HOT), _temperature(losses, _TAKEN_WHEN_COLD)


def _temperature(losses: Floats, share_taken: float) -> float:
    low, high = losses.min() / 100, losses.max() * 100
    for _ in range(24):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (
            (middle, high) if np.exp(-losses / middle).mean() < share_taken else (low, middle)
        )
    return float(high)
