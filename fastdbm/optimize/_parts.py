"""The objects that make up a run. Each owns one job, and only it writes its own state."""

from typing import Any, NamedTuple

from fastdbm.optimize._settings import Settings
from fastdbm.optimize._stepper import Progress, Stepper
from fastdbm.optimize._stopping import Clock, StopRules
from fastdbm.search._methods import Method, name_of, strategy_for
from fastdbm.search._strategy import Searcher
from fastdbm.space._domain import Domain
from fastdbm.space._space import Bits, Space, SpaceLike, as_space, new_domain
from fastdbm.trials._ledger import Ledger
from fastdbm.trials._pending import Pending
from fastdbm.trials._table import Table


class Task(NamedTuple):
    """What was asked for."""

    space: Space | Bits
    domain: Domain
    searcher: Searcher[Any]
    method: str  # its name
    settings: Settings
    objective: str | None = None  # a built-in problem's identity
    may_be_noisy: bool = False  # whether the run itself calls an objective that may be

    @classmethod
    def of(cls, space: SpaceLike, method: Method, settings: Settings) -> "Task":
        space, searcher = as_space(space), strategy_for(method)
        if not searcher._runs_on(settings.device):
            raise ValueError(f"device {settings.device!r} needs the method dbm, dbm-paper or rbm")
        return cls(space, new_domain(space), searcher, name_of(method), settings)

    def ledger(self, table: Table, pending: Pending | None = None) -> Ledger:
        cache = self.settings.cache
        return Ledger(table, cache is not False, self.may_be_noisy and cache is None, pending)

    def new_table(self) -> Table:
        return Table(self.domain.schema, self.domain.n_bits, self.settings.ranking)

    def stepper(self, ledger: Ledger, progress: Progress | None = None) -> Stepper:
        return Stepper(
            self.searcher, self.method, self.space, self.domain, self.settings, ledger, progress
        )


class Parts(NamedTuple):
    """One run, which is saved, resumed and reported as a whole."""

    task: Task
    ledger: Ledger
    stepper: Stepper
    rules: StopRules
    clock: Clock

    @classmethod
    def of(
        cls,
        task: Task,
        ledger: Ledger | None = None,
        progress: Progress | None = None,
        seconds: float = 0,
    ) -> "Parts":
        """A new run; or one that goes on from that ledger, progress and time."""
        settings, clock = task.settings, Clock(seconds)
        ledger = ledger or task.ledger(task.new_table())
        stepper = task.stepper(ledger, progress)
        return cls(task, ledger, stepper, StopRules(settings, ledger, stepper, clock), clock)
