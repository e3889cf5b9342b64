"""The contract between the optimiser and a search strategy."""

from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Floats, Packed
from fastdbm.search._context import Context

State = TypeVar("State")

# The default stop rule. A hill climb takes a few evaluations a bit, so this allows dozens of them
# after the last gain; and a run that took long to get there is given three times as long again.
_PATIENCE_PER_BIT, _PATIENCE_FACTOR = 100, 3
COSTLY_PATIENCE_PER_BIT = 10  # where a Gaussian process chooses, whose points are worth more


@storable
class Scored(NamedTuple):
    """Strings and their scores. Higher is better; there is no NaN, for a failure scores −∞."""

    strings: Packed
    scores: Floats

    @classmethod
    def empty(cls, n_bits: int) -> "Scored":
        return cls(np.empty((0, (n_bits + 63) // 64), np.uint64), np.empty(0))

    @property
    def size(self) -> int:
        return len(self.scores)

    def take(self, rows: Any) -> "Scored":
        return Scored(self.strings[rows], self.scores[rows])

    def joined(self, other: "Scored") -> "Scored":
        strings = np.concatenate([self.strings, other.strings])
        return Scored(strings, np.concatenate([self.scores, other.scores]))

    def best_first(self) -> "Scored":
        return self.take(np.argsort(-self.scores, kind="stable"))

    def as_genotypes(self, context: Context) -> "Scored":
        return Scored(context.domain.coding.genotypes(self.strings), self.scores)


class Searcher(ABC, Generic[State]):
    """A method's settings. Each of its steps maps one state, of plain data, to the next.

    A step can be taken again from the same state, with the same outcome, so an interrupted step has
    changed nothing.
    """

    _accepts_help = True  # whether idle workers get random points when it has none to give
    # Whether the valid points nearest to the best trials outside the space are evaluated for it.
    # The old scores will not do: they may be out of reach, and would never leave a population.
    _starts_from_nearest = False

    @property
    def _name(self) -> str:
        """What `result.method` says, unless the method was given by name."""
        return type(self).__name__

    def _suits(self, context: Context) -> bool:
        """Whether a portfolio should use it on this run."""
        return True

    @abstractmethod
    def _start(self, context: Context) -> State: ...

    @abstractmethod
    def _propose(self, context: Context, state: State) -> tuple[State, Packed | None]:
        """The next strings to score, repeats allowed; or None once the search is over."""

    def _absorb(self, context: Context, state: State, evidence: Scored) -> State:
        """Take in trials that were never proposed."""
        return state

    def _has_converged(self, context: Context, state: State) -> bool:
        """Whether it has evidence that it is done, beyond a lack of gains.

        That is a proof, an exact model whose optimum was found, or a population that is all alike.
        """
        return False

    def _models_priors(self, context: Context) -> bool:
        """Whether it learns from priors. If not, their best trials are evaluated first."""
        return False

    def _runs_on(self, device: str) -> bool:
        return device == "cpu"

    def _model(self, context: Context, state: State) -> object:
        """What the search has learnt, in the user's own bits."""
        return None


class Proposer(Searcher[State]):
    """Proposes valid points, and reads their scores from the table once they are there.

    It may be stepped while earlier points are pending, and then may propose none.
    """

    _takes_several_goals = False  # if not, `Chebyshev` gives it one score at a time
    _wants_replicates = False  # whether `Replicated` adds them to a run that has no cache

    def _origin(self, state: State) -> str | None:
        """Who made the last proposal, if that is not the run's method as a whole."""
        return None

    def _finds_noise(self, context: Context, state: State) -> bool:
        """Whether its model leaves so much unexplained that the objective may be noisy."""
        return False

    def _incumbent(self, context: Context, state: State) -> Scored | None:
        """Under noise, the evaluated point that its model thinks best, with its expected score."""
        return None

    def _contenders(self, context: Context, state: State) -> Packed:
        """Under noise, the points that its models favour, and that so deserve replicates."""
        incumbent = self._incumbent(context, state)
        return context.nothing if incumbent is None else incumbent.strings


class Generational(Searcher[State]):
    """Proposes genotypes, and needs the scores of one proposal to make the next.

    `Generations` makes a `Proposer` of it.
    """

    _starts_from_nearest = True

    @abstractmethod
    def _observe(self, context: Context, state: State, proposal: Scored) -> State:
        """Take in the scores of the whole last proposal, in its order."""

    def _spares(self, context: Context, state: State, rng: np.random.Generator) -> Packed | None:
        """Genotypes for workers that would otherwise wait for a proposal's last scores."""
        return None


def has_stalled(context: Context, patience_per_bit: int = _PATIENCE_PER_BIT) -> bool:
    """Whether the best point, or the front's latest, was found long ago."""
    if context.table.has_stopped:
        patience_per_bit = min(patience_per_bit, COSTLY_PATIENCE_PER_BIT)

    def is_old(row: int) -> bool:
        patience = max(patience_per_bit * context.n_bits, _PATIENCE_FACTOR * (row + 1))
        return len(context.seen) - (row + 1) > patience

    table = context.table
    return is_old(table.index.best_row) and is_old(int(table.front().max(initial=-1)))
