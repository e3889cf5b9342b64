"""When the strategy steps: once a whole batch has finished, or whenever a point is wanted."""

import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from fastdbm._utils.deadline import DeadlinePassed, deadline
from fastdbm.optimize._stepper import Stepper
from fastdbm.optimize._stopping import StopRules
from fastdbm.space._holding import Holding
from fastdbm.space._placing import Placed
from fastdbm.trials._curves import stopped_at
from fastdbm.trials._ledger import Ledger
from fastdbm.trials._outcomes import Outcome, Outcomes, n_steps_in
from fastdbm.trials._pending import Work
from fastdbm.trials._pruning import Pruner, pruner_of
from fastdbm.trials._records import INITIAL, REPLICATE, TOLD

# Steps in a row that bring no new point, after which the space may be used up. Fewer are common,
# when an annealer or a converged population repeats itself.
_PATIENCE = 20
# If results arrive less than so many seconds apart, a model cannot be fitted for each. One fit then
# chooses a point for every few calls that are out, which is little beside those that are pending.
_SECONDS_PER_CALL, _CALLS_PER_POINT_AHEAD = 0.05, 3
# Never pruned: the user asked for an initial point's result, and a replicate must be comparable.
_UNSTOPPED = (INITIAL, REPLICATE)


class Dispatcher(ABC):
    """What an evaluator takes trials from, and gives their outcomes to."""

    def __init__(
        self, ledger: Ledger, stepper: Stepper, rules: StopRules, stops_early: bool
    ) -> None:
        self.ledger, self.rules, self._stepper = ledger, rules, stepper
        self._stops_early = stops_early

    @abstractmethod
    def advance(self) -> bool:
        """Get ready for `upcoming`. Returns whether the run goes on."""

    @abstractmethod
    def upcoming(self, most: int) -> Work:
        """The next trials, within the budget. They stay upcoming until handed out or finished."""

    @property
    @abstractmethod
    def is_between_batches(self) -> bool: ...

    def prepare(self) -> None:  # noqa: B027
        """Choose the next point ahead of need. Only an asynchronous run may."""

    def numbers(self, work: Work) -> Sequence[int]:
        """The numbers that these trials will have in the result."""
        return self.ledger.numbers(work)

    def pruner(self, trial: int, number: int, width: int = 1) -> Pruner:
        """The pruner for a pending trial, where up to `width` trials run at once."""
        allowance = self.rules.allowance(len(self.ledger.pending.out - {trial}), width)
        return self._pruner_within(allowance, trial, number)

    def take_back(self, work: Work) -> None:
        self.ledger.take_back(work)

    def finish(self, work: Work, outcomes: Outcomes) -> None:
        try:
            self.ledger.finish(work, outcomes)
        finally:
            self.rules.check()

    def gaps_before_hit(self) -> Work:
        """The unevaluated trials that were proposed before one that met the target.

        A killed run leaves some. They are evaluated, as one of them may meet the target first.
        """
        return self.ledger.gaps_before(self.rules.target_score)

    def _pruner_within(self, allowance: int, trial: int, number: int) -> Pruner:
        table, pending = self.ledger.table, self.ledger.pending
        pruner = Pruner(table.ranking)
        if self._stops_early and table.has_curves and pending.origins([trial])[0] not in _UNSTOPPED:
            pruner = pruner_of(table, self._n_known(), number)
        return pruner.with_allowance(allowance, table)

    def _n_known(self) -> int:
        """The number of the table's trials from which a pruner learns."""
        return self.ledger.table.n_trials

    def _in_time(self, step: Callable[[], int | None]) -> int | None:
        """What the step returns; or 0 points proposed, if the time limit cuts it short."""
        if (seconds := self.rules.seconds_left()) == math.inf:
            return step()
        n_proposed: int | None = 0
        with contextlib.suppress(DeadlinePassed), deadline(seconds):
            n_proposed = step()
        self.rules.check()
        return n_proposed


class Synchronous(Dispatcher):
    """The strategy steps only when nothing is pending, so a seed fixes the run."""

    def advance(self) -> bool:
        rules, pending, n_steps = self.rules, self.ledger.pending, 0
        if rules.seconds_left() <= 0:
            rules.check()
        if not self.ledger.keeps_order and pending.is_empty:
            self.ledger.keep_order(True)
        while rules.reason is None and pending.is_empty:
            n_steps += 1
            if n_steps % _PATIENCE == 0 and self._stepper.is_exhausted():
                rules.stop("exhausted")
            elif (n_steps % _PATIENCE == 0 and self._stepper.seems_used_up()) or self._in_time(
                self._stepper.step
            ) is None:
                rules.stop_for_lack_of_points()
        return rules.reason is None

    def upcoming(self, most: int) -> Work:
        if self.rules.reason is not None:
            return self.gaps_before_hit().part(0, most)
        return self.ledger.pending.upcoming(max(0, min(most, self.rules.evaluations_left())))

    @property
    def is_between_batches(self) -> bool:
        return self.ledger.pending.is_empty

    def _n_known(self) -> int:
        """The number of trials before this batch, so that the workers' timing leaves no trace."""
        progress = self._stepper.progress
        return min(self.ledger.table.n_trials, progress.rows_read + progress.outside_read)


class Asynchronous(Dispatcher):
    """The strategy steps whenever points are wanted, and uses what has finished by then."""

    def advance(self) -> bool:
        self.ledger.keep_order(False)
        self.rules.check()
        return self.rules.reason is None

    def upcoming(self, most: int) -> Work:
        pending = self.ledger.pending
        most = max(0, min(most, self.rules.evaluations_left()))
        self._fill(most - pending.n_lapsed, may_converge=True)
        return pending.upcoming(most if self.rules.reason is None else 0)

    def prepare(self) -> None:
        Asynchronous.upcoming(self, 1)

    def suggestions(self, n: int, holding: Holding | None = None) -> Work:
        """n trials that nobody has had, unless a limit or the space's end comes first."""
        pending = self.ledger.pending
        self.rules.withdraw("converged", "stalled")
        self.advance()
        n = max(0, min(n, self.rules.evaluations_left() - pending.n_lapsed))
        if holding is not None and n and self.rules.reason is None:
            strings = self._stepper.propose_held(n, holding)
            return Work(pending.find(strings), strings)
        self._fill(n, may_converge=False)
        return pending.upcoming(n if self.rules.reason is None else 0, with_lapsed=False)

    def report(self, point: Placed, step: Outcome) -> bool:
        """Add a step to the point's trial, which is made if need be. Returns whether it stopped."""
        ledger, table = self.ledger, self.ledger.table
        if (trial := ledger.matcher.answers(point)[0]) < 0:
            if (latest := table.latest(point))[0] >= 0 and table.results.are_stopped(latest)[0]:
                return True
            ledger.restore_suggestion(point.strings, TOLD, time.time())
            (trial,) = ledger.matcher.answers(point)
        ledger.report(trial, step)
        curves = ledger.pending.curves[trial]
        allowance = n_steps_in(curves) + self.rules.steps_left()
        pruner = self._pruner_within(allowance, trial, trial)
        try:
            if stops := pruner.stops(curves):
                outcome = stopped_at(step, curves, pruner.forecast(curves))
                ledger.tell(point, Outcomes.of([outcome]))
        finally:
            self.rules.check()
        return stops

    @property
    def is_between_batches(self) -> bool:
        return True

    def _worth_choosing_at_once(self) -> int:
        """How many points to choose with one fit of the model: more if many quick calls are out."""
        table, n_out = self.ledger.table, len(self.ledger.pending.claims)
        is_quick = len(table) > 0 and table.results.seconds[-1] < _SECONDS_PER_CALL * n_out
        return n_out // _CALLS_PER_POINT_AHEAD if is_quick else 1

    def _fill(self, n: int, may_converge: bool) -> None:
        """Step until n trials are waiting. Where the strategy has none to give, explore."""
        pending, stepper, n_fruitless = self.ledger.pending, self._stepper, 0
        while self.rules.reason is None and (missing := n - pending.n_waiting) > 0:
            n_proposed: int | None = 0
            if n_fruitless < _PATIENCE:
                wanted = max(missing, self._worth_choosing_at_once())
                n_proposed = self._in_time(partial(stepper.step_meanwhile, wanted, may_converge))
            n_fruitless += n - pending.n_waiting == missing
            if n_proposed is None and may_converge:
                self.rules.stop_for_lack_of_points()
            elif not n_proposed and not stepper.explore(missing):
                if pending.is_empty:
                    self.rules.stop_for_lack_of_points()
                return
