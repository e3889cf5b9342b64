"""What a strategy may know of a run."""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels.cpu.archive import Archive
from fastdbm._utils.types import Packed
from fastdbm.space._domain import Domain
from fastdbm.space._space import Bits, Space
from fastdbm.trials._ledger import without
from fastdbm.trials._table import Table


class Context(NamedTuple):
    """For reading only. Points are strings of the domain, and higher scores are better."""

    space: Space | Bits  # as the user gave it
    domain: Domain
    table: Table
    seen: Archive  # the table's points and scores
    pending: Packed  # points that are being evaluated; none between two synchronous batches
    wanted: int  # how many more points could be evaluated now
    seed: int
    population_size: int | None
    planned_evaluations: int | None  # the budget that the run's first call stated
    has_stop_rule: bool  # if not, the strategy has to judge when more search is useless
    cache: bool  # if not, the objective may be noisy, and a repeat is evaluated again
    checks_noise: bool  # whether one point may be evaluated again, to find out
    threads: int | None
    device: str

    @property
    def n_bits(self) -> int:
        """The length of a genotype, the part of a string on which a model of bits works."""
        return self.domain.coding.n_genotype_bits

    @property
    def concurrency(self) -> int:
        return self.wanted + len(self.pending)

    @property
    def nothing(self) -> Packed:
        return self.pending[:0]

    @property
    def best_string(self) -> Packed:
        """The best point so far, as one row. There must be one."""
        string: Packed = self.seen.strings[self.seen.best_row][None]
        return string

    def with_pending(self, points: Packed) -> "Context":
        return self._replace(pending=np.concatenate([self.pending, points]))

    def rng(self, *step: int) -> np.random.Generator:
        """A step's own generator, so that no generator's state needs to be kept.

        A module passes its own `_STREAM` first, so that no two draw the same numbers.
        """
        return np.random.default_rng([self.seed, *step])

    def draws(self, n: int, rng: np.random.Generator) -> Packed:
        return self.domain.draws(n, rng, self.seen.strings)

    def neighbours(self, points: Packed, rng: np.random.Generator) -> Packed:
        return self.domain.neighbours(points, rng, self.seen.strings)

    def decoded(self, genotypes: Packed, rng: np.random.Generator) -> tuple[Packed, Packed]:
        """A valid point for each genotype; and the genotypes, with any repair written back."""
        return self.domain.decoded(genotypes, rng, self.seen.strings)

    def is_best_among(self, points: Packed | None) -> bool:
        """Whether the best point so far is one of these."""
        if points is None or self.seen.best_row < 0:
            return False
        return bool((points == self.best_string).all(axis=1).any())

    def untried(self, points: Packed) -> Packed:
        """The distinct points among these that are neither pending nor in the cache."""
        return without(self.seen.unseen(points) if self.cache else points, self.pending)
