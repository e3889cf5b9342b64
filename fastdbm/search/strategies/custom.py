"""A strategy of the user's own, which needs only `propose`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np

from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._strategy import Proposer, has_stalled
from fastdbm.space._forms import as_points
from fastdbm.space._placing import require_inside
from fastdbm.space._space import Bits, Space
from fastdbm.space._values import ABSENT
from fastdbm.trials._points import read_points
from fastdbm.trials._trials import Trials, trials_in

_STREAM = 18
# Repeats in a row that end a run. Random neighbours of one point have by then missed an untried
# one with a chance of about e⁻¹⁰.
_MIN_REPEATS, _REPEATS_PER_MOVE = 200, 10
_REPEATS_WHILE_PENDING = 20  # after these it waits, since a result may give it a new idea


class StrategyContext:
    """What a `Strategy` may read.

    Attributes
    ----------
    space
        The `Space`. For plain bits it is their number, which also has `sample` and `neighbours`.
    trials
        The finished `Trials`, including those that were told or carried.
    pending
        The points that are being evaluated, in the form that `propose` returns.
    rng
        A NumPy generator that depends on the run's seed and on the step.
    population_size
        The run's keyword of that name, which a study varies.
    """

    def __init__(self, context: Context, rng: np.random.Generator) -> None:
        self._context, self.rng = context, rng
        self.space: Space | Bits = context.space
        self.trials: Trials = trials_in(context.table)
        self.population_size = context.population_size

    @cached_property
    def pending(self) -> Any:
        strings, domain = np.ascontiguousarray(self._context.pending), self._context.domain
        return as_points(strings, domain.schema, domain.n_bits)


@runtime_checkable
class Strategy(Protocol):
    """The protocol of a search method of your own: any object with `propose` serves as `method=`.

    fastdbm supplies the cache, budgets, workers, checkpoints and studies. If all the strategy's
    randomness comes from `context.rng`, and all its memory from `context.trials`, a run resumes
    exactly. The `origin` of its trials is the name of its class.

    Examples
    --------
    >>> class NearTheBest:
    ...     def propose(self, context, n):
    ...         if not len(context.trials):
    ...             return context.space.sample(n, seed=context.rng)
    ...         return context.space.neighbours(context.trials.best()[0].params, n, context.rng)
    >>> fastdbm.minimize(lambda p: abs(p["n"] - 7), {"n": range(99)}, method=NearTheBest()).params
    {'n': 7}
    """

    def propose(self, context: StrategyContext, n: int) -> Sequence[Any]:
        """Up to `n` points: dicts, or rows if the space is bounds or plain bits.

        Repeats and points that are not `allowed` are dropped, and it is asked again. A run that
        gets nothing else ends as "stalled".

        Parameters
        ----------
        context
            It has the `space`, the finished `trials`, the `pending` points, a NumPy generator `rng`
            that depends on the seed and the step, and the run's `population_size`, which a study
            varies. For plain bits the space is their number, which also has `sample` and
            `neighbours`.
        n : int
            How many points are wanted.
        """


@dataclass(frozen=True)
class Custom(Proposer[int]):
    """Runs a `Strategy`. Its state counts the calls."""

    strategy: Strategy

    _takes_several_goals = True
    _accepts_help = False

    @property
    def _name(self) -> str:
        return type(self.strategy).__name__

    def _start(self, context: Context) -> int:
        return 0

    def _propose(self, context: Context, state: int) -> tuple[int, Packed | None]:
        if not context.has_stop_rule and has_stalled(context):
            return state, None
        patience = max(_MIN_REPEATS, _REPEATS_PER_MOVE * context.domain.n_moves)
        patience, n_repeats = _REPEATS_WHILE_PENDING if len(context.pending) else patience, 0
        while n_repeats < patience:
            check_deadline()
            # The count of trials keeps a run that has lost its state off its own tracks.
            rng, state = context.rng(_STREAM, state, context.table.n_trials), state + 1
            proposed = self.strategy.propose(StrategyContext(context, rng), context.wanted)
            points = self._valid(context, proposed)
            if len(context.untried(points)):
                return state, points
            n_repeats += max(1, min(len(points), context.wanted))
        return state, context.nothing if len(context.pending) else None

    def _valid(self, context: Context, proposed: Any) -> Packed:
        whose = f"what {self._name} proposed"
        if proposed is None:
            raise TypeError(f"{self._name}.propose must return a list of points, not None")
        points = read_points(proposed, context.domain, whose)
        refused = {row for row, faults in points.faults.items() if faults[0].name is ABSENT}
        points = points.take([row for row in range(points.size) if row not in refused])
        return require_inside(points, context.domain.schema, whose)
