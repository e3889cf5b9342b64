"""Calls the objective in this process."""

import math
from time import perf_counter

from fastdbm._kernels import compiled_objective
from fastdbm.optimize._evaluation.base import Evaluator
from fastdbm.optimize._values import as_value

_SECONDS_BETWEEN_REPORTS = 0.05
_ROWS_BETWEEN_REPORTS = 256


class OneByOne(Evaluator):
    def evaluate_some(self) -> None:
        search, (objective, _, space) = self._search, self._call
        positions = search.unasked(min(self._most_rows, _ROWS_BETWEEN_REPORTS))
        rows, pause = self._rows(positions), perf_counter() + _SECONDS_BETWEEN_REPORTS
        for row, position in enumerate(positions):
            self.unanswered = 1
            try:
                value = as_value(objective(rows[row] if space is None else space.decode(rows[row])))
            except Exception as error:
                self._raised([position], error)
            else:
                self._answer([position], [value])
            if search.stop_reason is not None or perf_counter() > pause:
                break


class AllAtOnce(Evaluator):
    def evaluate_some(self) -> None:
        positions = self._search.unasked(self._most_rows)
        rows = self._rows(positions)
        self.unanswered = len(positions)
        try:
            values = self._call(rows)
        except Exception as error:
            self._raised(positions, error)
        else:
            self._answer(positions, values)


class CompiledLoop(Evaluator):
    """Takes as many rows as fit between two reports, since compiled code ignores Ctrl-C."""

    _n_rows = 1

    def evaluate_some(self) -> None:
        positions = self._search.unasked(min(self._n_rows, self._most_rows))
        rows, (sign, target), started = self._rows(positions), self._search.goal, perf_counter()
        enough = math.nan if target is None else sign * target
        values, error = compiled_objective.evaluate(self._call.objective, rows, sign, enough)
        affordable = _SECONDS_BETWEEN_REPORTS * len(values) / (perf_counter() - started + 1e-9)
        self._n_rows = max(1, min(8 * self._n_rows, int(affordable)))
        self.unanswered = len(values) + isinstance(error, Exception)
        self._answer(positions[: len(values)], values.tolist())
        if isinstance(error, Exception):
            self._raised([positions[len(values)]], error)
        elif error is not None:
            raise error
