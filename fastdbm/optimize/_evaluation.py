"""Calls the objective on the optimiser's rows, and tells it the values."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from fastdbm._types import Ints
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._values import as_value, as_values

Objective = Callable[[Ints], Any]

_BITS_AT_ONCE = 2**24  # bounds the memory of the unpacked rows
_SECONDS_BETWEEN_TELLS = 0.1


class CallFailed(Exception):
    """The objective raised its cause, or returned no number."""


class Evaluator:
    def __init__(self, objective: Objective, vectorized: bool, optimizer: Optimizer) -> None:
        self._objective = objective
        self._vectorized = vectorized
        self._optimizer = optimizer
        self.unanswered = 0  # calls that began and gave no value; they count all the same

    def evaluate_some(self) -> None:
        """Evaluate the next part of the batch: enough to be efficient, little enough to report."""
        positions = self._optimizer._unasked(max(1, _BITS_AT_ONCE // self._optimizer.n_bits))
        if len(positions):
            (self._all_at_once if self._vectorized else self._one_by_one)(positions)

    def _all_at_once(self, positions: Ints) -> None:
        rows = self._optimizer._rows(positions)
        self.unanswered = len(rows)
        try:
            values = as_values(self._objective(rows), len(positions))
        except Exception as error:
            raise CallFailed from error
        self.unanswered = 0
        self._optimizer._answer(positions, values)

    def _one_by_one(self, positions: Ints) -> None:
        optimizer, objective, is_met = (
            self._optimizer,
            self._objective,
            self._optimizer._goal.is_met,
        )
        rows = optimizer._rows(positions)
        time_left = optimizer._time_limit - optimizer._seconds()
        pause = time.perf_counter() + min(_SECONDS_BETWEEN_TELLS, time_left)
        values: list[float] = []
        calls = 0
        try:
            for row in rows:
                own_row = row.copy()
                calls += 1
                values.append(as_value(objective(own_row)))
                if is_met(values[-1]) or time.perf_counter() >= pause:
                    break
        except Exception as error:
            raise CallFailed from error
        finally:
            self.unanswered = calls - len(values)
            optimizer._answer(positions[: len(values)], np.array(values))
