"""Ask and tell: the object behind every run."""

import contextlib
import math
import secrets
import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._checks import MAX_BITS, one_of, real_number, whole_number
from fastdbm._deadline import DeadlinePassed, deadline
from fastdbm._kernels import bits
from fastdbm._kernels.string_set import distinct
from fastdbm._types import Floats, Ints, Packed, Sense
from fastdbm.optimize._archive import Cache, Goal, Record
from fastdbm.optimize._batch import Batch
from fastdbm.optimize._result import MESSAGES, History, Result, StopReason
from fastdbm.optimize._values import as_values
from fastdbm.search._methods import Method, strategy_for
from fastdbm.search._strategy import Scored, Setting


class _Progress(NamedTuple):
    """Replaced whole at each step, so that Ctrl-C leaves either the old one or the new."""

    state: Any  # the strategy's
    batch: Batch
    record: Record = Record()  # of everything outside the batch
    evidence: tuple[Scored, ...] = ()  # told unasked, and not yet shown to the strategy
    n_sampled: int = 0


class Optimizer:
    """A search that hands out strings and is told their values.

    >>> optimizer = Optimizer(20, sense="max", seed=0, target=20)
    >>> while not optimizer.done:
    ...     X = optimizer.ask()
    ...     optimizer.tell(X, X.sum(axis=1))
    >>> optimizer.result().fun
    20.0

    `space` is the number of bits, and `sense` is "max" or "min". See `maximize` for the rest.
    """

    def __init__(
        self,
        space: int,
        *,
        sense: Sense = "max",
        method: Method = "auto",
        population_size: int | None = None,
        seed: int | None = None,
        max_evaluations: int | None = None,
        time_limit: float | None = None,
        target: float | None = None,
        initial: ArrayLike | None = None,
        cache: bool = True,
        threads: int | None = None,
    ) -> None:
        n_bits = whole_number("the number of bits", space, most=MAX_BITS)
        one_of("sense", sense, ("max", "min"))
        self._strategy = strategy_for(method)
        self._setting = Setting(
            n_bits=n_bits,
            seed=secrets.randbits(32) if seed is None else whole_number("seed", seed, least=0),
            population_size=_count_or_none("population_size", population_size),
            threads=_count_or_none("threads", threads),
            has_stop_rule=any(rule is not None for rule in (max_evaluations, time_limit, target)),
        )
        target = None if target is None else real_number("target", target)
        self._goal = Goal(1.0 if sense == "max" else -1.0, target)
        self._budget = _count_or_none("max_evaluations", max_evaluations)
        self._time_limit = math.inf
        if time_limit is not None:
            self._time_limit = real_number("time_limit", time_limit, least=0)
        self._cache = Cache(n_bits) if cache else None
        starts = distinct(bits.pack([] if initial is None else initial, n_bits, "initial"))[0]
        state = self._strategy._start(self._setting)
        self._progress = _Progress(state, Batch(None, starts), n_sampled=len(starts))
        self._stop_reason: StopReason | None = None
        self._has_warned = False
        self._started = time.perf_counter()
        self._stopped = math.inf

    @property
    def n_bits(self) -> int:
        return self._setting.n_bits

    @property
    def done(self) -> bool:
        """Whether the run has ended. To find out, this may have to fit the next model."""
        self._advance()
        return self._stop_reason is not None

    @property
    def pending(self) -> Ints:
        """The rows that were handed out and have not been told."""
        batch = self._progress.batch
        return bits.unpack_for_user(batch.strings[batch.asked & ~batch.told], self.n_bits)

    def ask(self, n: int | None = None) -> Ints:
        """Up to `n` rows of the current batch, or all that are left.

        Each row is handed out once. There are none once all are out or the run is done.
        """
        positions = self._unasked(None if n is None else whole_number("n", n, least=0))
        rows = self._rows(positions)
        self._progress.batch.asked[positions] = True
        return rows

    def tell(self, X: ArrayLike, values: ArrayLike) -> None:
        """Report values for any part of the batch, in any order. NaN gives up on a row.

        Rows that were never asked for count as evaluations, and the search uses them. With the
        cache on, telling the same row and value again does nothing.
        """
        strings = bits.pack(X, self.n_bits)
        told = as_values(values, len(strings))
        positions = self._progress.batch.open_positions(strings)
        self._answer(positions[positions >= 0], told[positions >= 0])
        self._add_evidence(strings[positions < 0], told[positions < 0])

    def result(self) -> Result:
        """The best so far. It may be called at any time."""
        record = self._record()
        missed = self._goal.target is not None and not self._goal.is_met(record.best_value)
        message = MESSAGES[self._stop_reason]
        if record.best is None:
            failed = f"All {record.nfev:,} evaluations failed, giving NaN."
            message += " " + (failed if record.nfev else "Nothing was evaluated.")
        elif missed and self._stop_reason is not None:
            message += " The target was not reached."
        improvements = np.array(record.improvements).reshape(-1, 2)
        return Result(
            x=None if record.best is None else bits.unpack_for_user(record.best, self.n_bits),
            fun=record.best_value,
            nfev=record.nfev,
            success=record.best is not None and not missed,
            message=message,
            stop_reason=self._stop_reason,
            n_sampled=self._progress.n_sampled,
            n_failed=record.n_failed,
            seconds=self._seconds(),
            seed=self._setting.seed,
            history=History(improvements[:, 0].astype(np.int64), improvements[:, 1]),
            model=self._strategy._model(self._setting, self._progress.state),
        )

    def _unasked(self, most: int | None = None) -> Ints:
        """The positions in the batch that come next, within the budget."""
        if self._progress.batch.is_complete:
            self._advance()
        batch = self._progress.batch
        positions = np.flatnonzero(~batch.asked)[: 0 if self._stop_reason else most]
        if self._budget is None:
            return positions
        committed = self._progress.record.nfev + np.count_nonzero(batch.asked)
        return positions[: max(0, self._budget - committed)]

    def _rows(self, positions: Ints) -> Ints:
        return bits.unpack_for_user(self._progress.batch.strings[positions], self.n_bits)

    def _answer(self, positions: Ints, values: Floats) -> None:
        batch = self._progress.batch
        if self._cache is not None:
            self._cache.store(batch.strings[positions], values)
        batch.answer(positions, values)
        self._notice(values)

    def _add_evidence(self, strings: Packed, values: Floats) -> None:
        if self._cache is not None:
            news = ~self._cache.holds(strings, values)
            strings, values = strings[news], values[news]
            self._cache.store(strings, values)
        if len(strings) == 0:
            return
        now = self._progress
        self._progress = now._replace(
            record=now.record.extended(strings, values, self._goal),
            evidence=(*now.evidence, Scored(strings, self._goal.scores(values))),
        )
        self._notice(values)

    def _notice(self, values: Floats) -> None:
        if self._goal.first_hit(values) is not None:
            self._stop("target")
            self._stop_reason = "target"  # even if it came late, after another stop
        self._check_limits()
        if not self._has_warned and np.isnan(values).any():
            self._has_warned = True
            warnings.warn("an evaluation gave NaN; it ranks last", RuntimeWarning, stacklevel=4)

    def _check_limits(self) -> None:
        nfev = self._progress.record.nfev + self._progress.batch.n_told
        if self._cache is not None and len(self._cache) >> self.n_bits:
            self._stop("exhausted")
        elif self._budget is not None and nfev >= self._budget:
            self._stop("max_evaluations")
        elif self._seconds() >= self._time_limit:
            self._stop("time_limit")

    def _stop(self, reason: StopReason) -> None:
        if self._stop_reason is None:
            self._stopped, self._stop_reason = time.perf_counter(), reason

    def _seconds(self) -> float:
        return min(time.perf_counter(), self._stopped) - self._started

    def _record(self) -> Record:
        batch = self._progress.batch
        strings, values = batch.strings[batch.told], batch.values[batch.told]
        return self._progress.record.extended(strings, values, self._goal)

    def _advance(self) -> None:
        """Step the strategy until it proposes something that needs evaluating, or the run ends."""
        self._check_limits()
        while self._stop_reason is None and self._progress.batch.is_complete:
            with contextlib.suppress(DeadlinePassed), deadline(self._time_limit - self._seconds()):
                self._step()
            self._check_limits()

    def _step(self) -> None:
        now, strategy, setting = self._progress, self._strategy, self._setting
        state, evidence = now.state, now.evidence
        if now.batch.proposal is None:
            evidence += (Scored(now.batch.strings, self._goal.scores(now.batch.values)),)
        else:
            proposal = now.batch.proposal
            values = now.batch.values if self._cache is None else self._cache.values(proposal)
            state = strategy._observe(setting, state, Scored(proposal, self._goal.scores(values)))
        if evidence:
            strings, scores = zip(*evidence, strict=True)
            state = strategy._absorb(setting, state, Scored(np.vstack(strings), np.hstack(scores)))
        state, following = strategy._propose(setting, state)
        if following is None:
            self._stop("converged")
            return
        batch = Batch(
            following, following if self._cache is None else self._cache.unseen(following)
        )
        self._progress = _Progress(state, batch, self._record(), (), now.n_sampled + len(following))


def _count_or_none(name: str, value: int | None) -> int | None:
    return None if value is None else whole_number(name, value)
