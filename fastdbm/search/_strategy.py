"""The contract between the optimiser and a search strategy."""

from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fastdbm._kernels.cpu.archive import Archive
from fastdbm._plain import storable
from fastdbm._types import Floats, Packed

State = TypeVar("State")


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
        return Scored(np.vstack([self.strings, other.strings]), np.r_[self.scores, other.scores])

    def best_first(self) -> "Scored":
        return self.take(np.argsort(-self.scores, kind="stable"))


class Setting(NamedTuple):
    """What a strategy may know of a run."""

    n_bits: int
    seed: int
    population_size: int | None
    threads: int | None
    has_stop_rule: bool  # if not, the strategy has to judge when more search is useless
    concurrency: int
    device: str
    cache: bool  # if not, the objective may be noisy, and a repeat is evaluated again
    seen: Archive  # for reading only: the strings of every finished batch, and the evidence

    def rng(self, *step: int) -> np.random.Generator:
        """A step's own generator, so that no generator's state needs to be kept."""
        return np.random.default_rng([self.seed, *step])


class Strategy(ABC, Generic[State]):
    """A strategy holds settings only. Each step maps one state, of plain data, to the next.

    A step can be taken again from the same state, with the same outcome, so an interrupted step
    has changed nothing.
    """

    @abstractmethod
    def _start(self, setting: Setting) -> State: ...

    @abstractmethod
    def _propose(self, setting: Setting, state: State) -> tuple[State, Packed | None]:
        """The next strings to score, repeats allowed; or None once the search has converged."""

    def _observe(self, setting: Setting, state: State, proposal: Scored) -> State:
        """Take in the scores of the whole last proposal, in its order."""
        return state

    @abstractmethod
    def _absorb(self, setting: Setting, state: State, evidence: Scored) -> State:
        """Take in strings that were never proposed. No proposal is open at the time."""

    def _runs_on(self, device: str) -> bool:
        return device == "cpu"

    def _model(self, setting: Setting, state: State) -> object:
        """What the search has learnt, in the user's own bits."""
        return None


def has_stalled(setting: Setting, record_at: int) -> bool:
    """The default stop rule: nothing better for 100 strings a bit, or thrice those before."""
    return len(setting.seen) - record_at > max(100 * setting.n_bits, 3 * record_at)
