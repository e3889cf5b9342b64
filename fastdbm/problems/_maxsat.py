"""Weighted MaxSAT with hard clauses."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._kernels import bits, fitness
from fastdbm._utils.checks import MAX_BITS
from fastdbm._utils.types import Floats, Sense
from fastdbm.problems._base import Problem, check_size, finite_floats, indices, rounding_tolerance
from fastdbm.problems._terms import Clauses


class MaxSAT(Problem):
    """A satisfiability problem: plain, weighted, or with hard clauses.

    With `clauses` alone, the value is the number satisfied, and is maximised. With `weights` or
    `hard` clauses it is the weight of the falsified `clauses`, and is minimised.

    Parameters
    ----------
    clauses : iterable of lists of int
        Signed literals, counted from 1 as in DIMACS: `[1, -3]` is x[0] or not x[2].
    weights : array, optional
        One for each of the `clauses`.
    hard : iterable of lists of int
        Clauses that must hold. Each that is falsified adds more than all of the weights together.
    n_bits : int, optional
        By default the fewest that the clauses need.
    optimum : float, optional
        The best value, if it is known. `solve` stops there.

    Examples
    --------
    >>> fastdbm.solve(fastdbm.problems.MaxSAT([[1, -2], [2], [-1, -3]]), seed=0).x
    array([1, 1, 0])
    """

    def __init__(
        self,
        clauses: Iterable[Sequence[int]],
        weights: ArrayLike | None = None,
        *,
        hard: Iterable[Sequence[int]] = (),
        n_bits: int | None = None,
        optimum: float | None = None,
    ) -> None:
        soft, hard = list(clauses), list(hard)
        if not all(hasattr(clause, "__len__") for clause in (*soft, *hard)):
            raise TypeError("each clause must be a list of literals, as in [[1, -2], [2, 3]]")
        most = MAX_BITS if n_bits is None else check_size(n_bits)
        self._literals = indices("clauses", [*itertools.chain(*soft, *hard)], -most, most)
        if not self._literals.all():
            raise ValueError("literals count from 1, so a clause cannot hold 0")
        self._bounds = np.cumsum([0, *map(len, soft), *map(len, hard)], dtype=np.int64)
        self._n_hard = len(hard)
        self._counts_satisfied = weights is None and not hard
        costs = np.ones(len(soft)) if weights is None else weights
        costs = finite_floats("weights", costs, len(soft))
        if (costs < 0).any():
            raise ValueError("weights must not be negative")
        penalty = np.floor(costs.sum() * (1 + 1e-15)) + 1  # beyond 2^53, 1 alone would be lost
        self._weights = np.r_[costs, np.full(len(hard), penalty)]
        n_bits = n_bits or int(np.abs(self._literals).max(initial=0))
        sense: Sense = "max" if self._counts_satisfied else "min"
        super().__init__("maxsat", n_bits, sense, optimum, rounding_tolerance(costs))

    def is_feasible(self, x: ArrayLike) -> bool:
        """Whether the string `x` satisfies every hard clause."""
        batch = fitness.Batch(bits.pack(x, self.n_bits, "x"), self.n_bits)
        bounds = self._bounds[-self._n_hard - 1 :]
        return not fitness.falsified_weight(
            batch, self._literals, bounds, np.ones(self._n_hard)
        ).any()

    def _values(self, batch: fitness.Batch) -> Floats:
        cost = fitness.falsified_weight(batch, self._literals, self._bounds, self._weights)
        return len(self._weights) - cost if self._counts_satisfied else cost

    def _terms(self) -> Clauses:
        sign = -1.0 if self._counts_satisfied else 1.0
        return Clauses(self._literals, self._bounds, self._weights, self._n_hard, sign)
