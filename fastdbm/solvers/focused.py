"""The searches that flip bits of falsified clauses, and their settings.

The walk is probSAT (Balint and Schöning, 2012). The weighting raises hard clauses' weights as
SATLike does (Lei and Cai, 2018), and one price on all soft clauses as SPB-MaxSAT does (Zheng et
al., 2024).
"""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.cpu.clauses import Assignment, FocusedWalk, Formula, Weighting
from fastdbm._kernels.terms import indexed
from fastdbm._utils.types import Bytes, Floats, Packed
from fastdbm.problems._terms import Clauses
from fastdbm.solvers.chains import advance

_WORK_PER_VISIT = 100  # of a clause, in the unit of `_kernels.grain`
_VISITS_PER_STEP = 1000  # between checks of the deadline, at least
_MIN_PASSES = 4  # over the literals, in a round; to set one up takes about one
_PASSES_PER_SEARCH, _MAX_SEARCHES = 2000, 4  # a longer round is split, so that threads can share it
# The rises a constraint, on average, before weights decay. Random formulas did best at the low
# end and independent sets at the high end, so each search draws its own.
_MEMORIES = 0.2, 50.0
# The share of its own weight that a soft clause gains when picked at a feasible local minimum.
# Covers did best at the low end, and formulas whose soft clauses clash at the high end.
_SOFT_STEPS = 0.003, 0.3


class Rules(NamedTuple):
    """The settings of clause weighting, chosen on generated covers, independent sets and 3-SAT."""

    most_rises: float  # of single weights, before all decay
    price_step: float = 0.1  # ten rises of the price give a typical soft clause a hard one's step
    kept: float = 0.5  # of the added weight, at a decay
    n_sampled: int = 15  # gaining bits; to compare all would slow a flip in a large formula
    noise: float = 0.01  # the chance of a random flip at a local minimum, which breaks cycles


def odds_of_breaks(clause_length: float) -> Floats:
    """probSAT's odds of a flip that falsifies 0, 1, ... clauses, as its authors tuned them."""
    breaks = np.arange(64.0)
    if clause_length < 3.5:
        return (0.9 + breaks) ** -2.06
    return float(np.interp(clause_length, [4, 5, 6, 7], [2.85, 3.7, 5.1, 5.4])) ** -breaks


def _between(low: float, high: float, rng: np.random.Generator) -> float:
    """A random number whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


class Focused:
    """A formula, laid out for both searches."""

    def __init__(self, clauses: Clauses, n_bits: int) -> None:
        self.terms, self._n_bits = clauses.expanded(), n_bits
        costs = -self.terms.weights
        self.n_clauses = len(costs)
        # A hard clause outweighs every soft one.
        self.n_hard = int((costs >= clauses.weights[-1]).sum()) if clauses.n_hard else 0
        self._formula = Formula(indexed([self.terms], n_bits), self.n_hard)
        soft = costs[: self.n_clauses - self.n_hard]
        self._weights = np.append(soft / soft.mean() if len(soft) else soft, np.ones(self.n_hard))
        self._n_constraints = self.n_hard or self.n_clauses
        constraints_size = self.terms.size - self.terms.bounds[-self._n_constraints - 1]
        self._odds = odds_of_breaks(constraints_size / max(1, self._n_constraints))
        self._work_per_pass = _WORK_PER_VISIT * float(self.terms.size + n_bits)
        self.least_work = _MIN_PASSES * self._work_per_pass

    def assignment(self, string: Packed) -> Assignment:
        return Assignment(self._formula, bits.unpack(string[0], self._n_bits))

    def walk(self, start: Packed | None, rng: np.random.Generator) -> FocusedWalk:
        return FocusedWalk(
            self._formula, self._bits(start, rng), int(rng.integers(2**63)), self._odds
        )

    def walked(
        self, start: Packed | None, work: float, rng: np.random.Generator
    ) -> tuple[Packed, Packed]:
        """The best string of a walk from the `start` or a random string, and its last string."""
        walk = self.walk(start, rng)
        work_per_flip = 10 * _WORK_PER_VISIT + self._work_per_pass / self._n_bits

        def flip(walk: FocusedWalk, steps: slice) -> None:
            walk.run(steps.stop - steps.start)

        advance([walk], flip, int(work / work_per_flip), work_per_flip, threads=1)
        return bits.pack([walk.best()]), bits.pack([walk.current()])

    def weighted(
        self, start: Packed | None, work: float, rng: np.random.Generator, threads: int | None
    ) -> Packed:
        """The best strings of searches with fresh weights, from the `start` or random strings."""
        count = int(np.clip(work / (_PASSES_PER_SEARCH * self._work_per_pass), 1, _MAX_SEARCHES))
        searches = []
        for _ in range(count):
            rules = Rules(_between(*_MEMORIES, rng) * self._n_constraints)
            row, seed = self._bits(start, rng), int(rng.integers(2**63))
            searches.append(
                Weighting(self._formula, row, seed, self._weights, self._steps(rng), rules)
            )

        def visit(search: Weighting, steps: slice) -> None:
            search.run(_VISITS_PER_STEP * (steps.stop - steps.start))

        work_per_step = _VISITS_PER_STEP * _WORK_PER_VISIT
        advance(searches, visit, int(work / count / work_per_step), work_per_step, threads)
        return bits.pack([search.best() for search in searches])

    def _steps(self, rng: np.random.Generator) -> Floats:
        steps = self._weights.copy()
        if self.n_hard:
            steps[: -self.n_hard] *= _between(*_SOFT_STEPS, rng)
        return steps

    def _bits(self, start: Packed | None, rng: np.random.Generator) -> Bytes:
        string = bits.random_strings(1, self._n_bits, rng) if start is None else start
        return bits.unpack(string[0], self._n_bits)
