"""Calls the objective in this process."""

import math
from time import perf_counter, time

from fastdbm._kernels import compiled_objective
from fastdbm.optimize._evaluation.base import Evaluator
from fastdbm.optimize._evaluation.remote import Raised
from fastdbm.optimize._evaluation.steps import CURRENT_NUMBER, NO_TRIAL, followed
from fastdbm.trials._outcomes import Detail, Outcomes, read_one

_SECONDS_BETWEEN_REPORTS = 0.05  # so that the bar moves, and Ctrl-C is answered at once
_ROWS_BETWEEN_REPORTS = 256  # a report's fixed cost is then small beside the cheapest calls


class OneByOne(Evaluator):
    def evaluate_some(self) -> bool:
        dispatcher, call = self._dispatcher, self._call
        objective, needed = call.objective, call.measures
        # With a checkpoint, each must be on disk before the next.
        is_saved = dispatcher.ledger.journal is not None
        work = dispatcher.upcoming(1 if is_saved else min(self._most_rows, _ROWS_BETWEEN_REPORTS))
        sign, enough = dispatcher.ledger.table.index.sign, dispatcher.rules.target_score
        # An option that a call could change is copied just before the call that gets it.
        rows = None if call.schema and call.schema.changeable else call.points(work.strings)
        values, seconds, starts, details = [], [], [], dict[int, Detail | None]()
        numbers, failure, now = dispatcher.numbers(work), None, perf_counter()
        epoch = time() - now  # so that a call's start takes no reading of a second clock
        pause = now + min(_SECONDS_BETWEEN_REPORTS, dispatcher.rules.seconds_left())
        token = CURRENT_NUMBER.set(current := [NO_TRIAL])
        try:
            for row, current[0] in enumerate(numbers):  # which sets `current_trial()`
                point = call.points(work.strings[row : row + 1])[0] if rows is None else rows[row]
                started, self.unanswered = perf_counter(), 1
                value = objective(point)
                if needed or type(value) is not float:
                    if hasattr(value, "__next__"):
                        pruner = dispatcher.pruner(work.ids[row], numbers[row])
                        value, _, _, details[row] = followed(value, needed, call.n_goals, pruner)
                        pause = -math.inf  # the next trial's allowance depends on this one
                    else:
                        value, details[row] = read_one(value, needed, call.n_goals)
                seconds.append((now := perf_counter()) - started)
                starts.append(epoch + started)
                values.append(value)
                self.unanswered = 0
                if sign * value >= enough or now > pause:
                    break
        except Exception as error:
            failure, self.unanswered = Raised(error, perf_counter() - now), 0
        finally:
            CURRENT_NUMBER.reset(token)
            if n := len(values):
                done = work if n == len(work.ids) else work.part(0, n)
                each = [*map(details.get, range(n))] if any(details.values()) else ()
                self._finish(done, Outcomes(values, seconds[:n], starts[:n], each))
        if failure is not None:
            self._raised(work.part(n, n + 1), failure)
        return True


class AllAtOnce(Evaluator):
    def evaluate_some(self) -> bool:
        work, started = self._dispatcher.upcoming(self._most_rows), perf_counter()
        self.unanswered = len(work.ids)
        try:
            outcomes = self._call(work.strings)
        except Exception as error:
            self.unanswered = 0
            self._raised(work, Raised(error, perf_counter() - started))
        else:
            self.unanswered = 0
            self._finish(work, outcomes)
        return True


class CompiledLoop(Evaluator):
    """Takes as many rows as fit between two reports, since compiled code ignores Ctrl-C."""

    _n_rows = 1

    def evaluate_some(self) -> bool:
        dispatcher = self._dispatcher
        work = dispatcher.upcoming(min(self._n_rows, self._most_rows))
        sign, enough = dispatcher.ledger.table.index.sign, dispatcher.rules.target_score
        rows, started = self._call.points(work.strings), perf_counter()
        values, error = compiled_objective.evaluate(self._call.objective, rows, sign, enough)
        n, seconds = len(values), perf_counter() - started + 1e-9
        self._n_rows = max(1, min(8 * self._n_rows, int(_SECONDS_BETWEEN_REPORTS * n / seconds)))
        if n:
            dispatcher.finish(
                work.part(0, n), Outcomes.together(values.tolist(), seconds, time() - seconds)
            )
        if isinstance(error, Exception):
            self._raised(work.part(n, n + 1), Raised(error, math.nan))
        elif error is not None:
            raise error
        return True
