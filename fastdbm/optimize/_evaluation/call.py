"""An objective and how to call it. Every worker loads this module, so it imports little."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter, time
from typing import TYPE_CHECKING, Any

from fastdbm._kernels import bits
from fastdbm._utils.types import Packed
from fastdbm.optimize._evaluation.steps import CURRENT_NUMBER, Assignment, followed
from fastdbm.space._forms import as_points
from fastdbm.trials._outcomes import Outcome, Outcomes, read_many, read_one

if TYPE_CHECKING:
    from fastdbm.space._schema import Schema

Objective = Callable[[Any], Any]


@dataclass(frozen=True)
class Call:
    objective: Objective
    vectorized: bool
    schema: "Schema | None"
    n_bits: int
    measures: tuple[str, ...]  # that the objective has to return
    n_goals: int = 1  # the first of them

    def __call__(self, strings: Packed, assignment: Assignment | None = None) -> Outcomes:
        """The outcomes of one point, which has an assignment; or of many, if it is vectorised."""
        given, started, start = self.points(bits.for_kernels(strings)), time(), perf_counter()
        if assignment is None:
            returned, seconds = self.objective(given), perf_counter() - start
            return read_many(returned, len(strings), self.measures, seconds, started, self.n_goals)
        token = CURRENT_NUMBER.set([assignment.number])
        try:
            if hasattr(returned := self.objective(given[0]), "__next__"):
                value, _, _, detail = followed(
                    returned, self.measures, self.n_goals, assignment.pruner
                )
            else:
                value, detail = read_one(returned, self.measures, self.n_goals)
        finally:
            CURRENT_NUMBER.reset(token)
        return Outcomes.of([Outcome(value, perf_counter() - start, started, detail)])

    def points(self, strings: Packed) -> Any:
        return as_points(strings, self.schema, self.n_bits)

    def _abandon(self) -> None:
        """End the programs that it is running, if it is a `Command`."""
        if end_programs := getattr(self.objective, "end_programs", None):
            end_programs()
