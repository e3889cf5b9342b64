"""The one writer of a run's trials: each goes from pending, through the journal, to the table."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Protocol

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.cpu.archive import Archive
from fastdbm._utils.types import Packed
from fastdbm._utils.warn import warn_user
from fastdbm.space._placing import Placed
from fastdbm.trials._columns import Places
from fastdbm.trials._curves import add_step
from fastdbm.trials._matching import Matcher
from fastdbm.trials._outcomes import NO_DETAIL, Outcome, Outcomes, n_steps_in
from fastdbm.trials._pending import Claim, Pending, Work
from fastdbm.trials._records import REPLICATE, RETRY, TOLD
from fastdbm.trials._table import Table, TrialBatch

Answered = dict[int, Packed]  # for some rows of a batch, the string that was suggested for it


class Journal(Protocol):
    def finished(self, work: Work, outcomes: Outcomes, origins: Sequence[str]) -> None: ...

    def entered(self, batch: TrialBatch, answered: Answered) -> None: ...

    def suggested(self, work: Work, origins: Sequence[str], started: float) -> None: ...

    def reported(self, work: Work, origins: Sequence[str], step: Outcome) -> None: ...

    def claimed(self, work: Work, origins: Sequence[str], claims: Sequence[Claim]) -> None: ...

    def cancelled(self, work: Work, origins: Sequence[str]) -> None: ...

    def stepped(self) -> None: ...


class Ledger:
    """Keeps a run's pending and finished trials, and tells the journal of each change.

    With `heeds_noise`, the cache is given up once replicates have differed.
    """

    def __init__(
        self, table: Table, cache: bool, heeds_noise: bool, pending: Pending | None = None
    ) -> None:
        self.table, self._has_cache, self.heeds_noise = table, cache, heeds_noise
        self.pending = pending or Pending(table.n_bits)
        self.journal: Journal | None = None
        self.warns_of_failure = True  # of the first
        # Whether trials enter the table in the order proposed, so that timing leaves no trace.
        self.keeps_order = True
        self._best_held = max(self._held_scores().values(), default=-math.inf)

    @property
    def cache(self) -> bool:
        """Whether a point that has a trial is not evaluated again."""
        return self._has_cache and not (self.heeds_noise and self.table.has_noise)

    @property
    def nfev(self) -> int:
        table = self.table
        return len(table.index) + table.n_outside - table.n_carried + len(self.pending.held)

    @property
    def n_steps(self) -> int:
        """The steps of the run's own trials, including those reported of pending ones."""
        held = ((outcome.detail or NO_DETAIL).curves for outcome in self.pending.held.values())
        n_held = sum(max(1, n_steps_in(curves)) for curves in held)
        return self.table.steps.total + n_held + sum(map(n_steps_in, self.pending.curves.values()))

    @property
    def n_stopped(self) -> int:
        n_held = sum(outcome.is_stopped for outcome in self.pending.held.values())
        return self.table.steps.n_stopped + n_held

    @property
    def best_score(self) -> float:
        return max(self.table.index.best_score, self._best_held)

    @property
    def matcher(self) -> Matcher:
        return Matcher(self.table, self.pending)

    def keep_order(self, keeps_order: bool) -> None:
        """Set `keeps_order`, and enter the finished trials that then need not wait."""
        self.keeps_order = keeps_order
        self._release()

    def become(self, other: "Ledger") -> None:
        """Take the other's trials in the place of these."""
        self.table, self.pending = other.table, other.pending
        self.keeps_order, self._best_held = other.keeps_order, other._best_held

    # Pending trials

    def not_pending(self, strings: Packed) -> Packed:
        return without(strings, self.pending.unfinished().strings)

    def untried(self, strings: Packed) -> Packed:
        """The distinct strings that have no trial of any kind."""
        held = self.pending.work(sorted(self.pending.held)).strings
        return without(self.not_pending(self.table.index.unseen(strings)), held)

    def propose(self, strings: Packed, origin: str, cache: bool) -> int:
        """Make a trial of each point, or with `cache` of each new one. Returns how many."""
        if cache and origin not in (REPLICATE, RETRY):
            strings = self.table.index.unseen(strings)
        if not self.keeps_order:
            strings = self.not_pending(strings)
        self.pending.add(strings, origin)
        return len(strings)

    def hand_out(self, work: Work) -> None:
        self.pending.hand_out(work.ids)

    def numbers(self, work: Work, writer: str = "") -> Sequence[int]:
        """The numbers that these trials will have. If order is not kept, `writer` claims them."""
        pending = self.pending
        if self.keeps_order and not pending.claims:
            return pending.places(work.ids, self.table.next_number)
        free = count(self._next_number())
        claims = [pending.claims.get(trial) or Claim(next(free)) for trial in work.ids]
        self.claim(work.ids, [claim._replace(writer=writer or claim.writer) for claim in claims])
        return [claim.number for claim in claims]

    def claim(self, ids: Sequence[int], claims: Sequence[Claim]) -> None:
        pending = self.pending
        for trial, claim in zip(ids, claims, strict=True):
            pending.claim(trial, claim)
        if self.journal is not None and ids:
            self.journal.claimed(pending.work(ids), pending.origins(ids), claims)

    def report(self, trial: int, step: Outcome) -> None:
        """Add a step to a pending trial's curves."""
        if self.journal is not None:
            self.journal.reported(self.pending.work([trial]), self.pending.origins([trial]), step)
        add_step(self.pending.curves.setdefault(trial, {}), step)

    def take_back(self, work: Work) -> None:
        """Offer again trials that were handed out, and will get no outcome."""
        self.pending.let_lapse(work.ids)

    def suggest(self, work: Work) -> None:
        now = time.time()
        if self.journal is not None:
            self.journal.suggested(work, self.pending.origins(work.ids), now)
        self.pending.hand_out(work.ids, is_suggestion=True)
        self.pending.started.update(dict.fromkeys(work.ids, now))

    def restore_suggestion(self, string: Packed, origin: str, started: float = math.nan) -> None:
        """Make a point pending that an earlier optimiser has suggested."""
        if self.pending.find(string)[0] < 0:
            self.pending.add(string, origin)
        ids = self.pending.find(string)
        self.pending.hand_out(ids, is_suggestion=True)
        self.pending.let_lapse(ids)
        if started == started:
            self.pending.started[ids[0]] = started

    def cancel(self, ids: Sequence[int]) -> None:
        self.keep_order(False)
        if self.journal is not None:
            self.journal.cancelled(self.pending.work(ids), self.pending.origins(ids))
        self.pending.withdraw(ids)

    # Finished trials

    def finish(self, work: Work, outcomes: Outcomes) -> None:
        """Record pending trials' outcomes. If order is kept, they may be held for earlier ones."""
        pending, journal = self.pending, self.journal
        origins = () if journal is None else pending.origins(work.ids)
        if pending.claims:
            outcomes = self._numbered(outcomes, work.ids)
        if pending.is_next_in_order(work.ids):
            self.table.append(work.strings, outcomes, pending.queue_origin)
            pending.drop_head(len(work.ids))
        elif not self.keeps_order and not pending.held:
            self.table.append(work.strings, outcomes, pending.origins(work.ids))
            pending.withdraw(work.ids)
        else:
            pending.hold(work.ids, outcomes)
            self._best_held = max(self._best_held, *self._scores(outcomes))
            self._release()
        if journal is not None:
            journal.finished(work, outcomes, origins)
        if (total := sum(outcomes.values)) != total:
            self._warn_of_failure(outcomes)

    def tell(self, points: Placed, outcomes: Outcomes) -> None:
        """Finish the pending trials of these points, and enter what is new of the rest."""
        if (ids := self.matcher.own_trials(points)) and -1 not in ids:
            self.finish(Work(ids, points.strings), self._begun(outcomes, dict(enumerate(ids))))
            return
        known = [row for row, trial in enumerate(ids) if trial >= 0]
        others = [row for row, trial in enumerate(ids) if trial < 0]
        try:
            if known:
                work = Work([ids[row] for row in known], points.strings[known])
                self.finish(work, self._begun(outcomes.take(known), dict(enumerate(work.ids))))
        finally:  # a full disk or a warning must not cost the rest
            if others:
                self._tell_others(points.take(others), outcomes.take(others))

    def enter(self, batch: TrialBatch, answered: Answered | None = None) -> None:
        """Add finished trials that were not pending, or that only nearly equal a suggestion."""
        answered, table = answered or {}, self.table
        if answered:
            self.keep_order(False)
        if self.pending.claims:
            batch = batch._replace(
                outcomes=self._numbered(batch.outcomes, [-1] * batch.points.size)
            )
        rows = dict(zip(batch.points.inside().tolist(), count(len(table)), strict=False))
        table.enter(batch)
        for place, string in answered.items():
            self.pending.withdraw(
                [trial for trial in self.pending.find(string[None]) if trial >= 0]
            )
            if place in rows:
                table.add_aliases(string[None], np.array([float(rows[place])]))
        if self.journal is not None:
            self.journal.entered(batch, answered)
        self._warn_of_failure(batch.outcomes)

    def correct(self, points: Placed, outcomes: Outcomes) -> list[int]:
        """Replace the earlier outcomes of these points. Returns the rows of those that have none.

        A point's trials are replicates, so only the latest is replaced.
        """
        kept_order = self.keeps_order
        self.keep_order(False)  # so that held trials enter the table, and can be corrected
        self.keep_order(kept_order)
        table, corrections = self.table, {}
        latest = table.latest(points).tolist()
        for number, new in zip(latest, outcomes.each(), strict=True):
            for old in table.records.outcomes_at(np.array([number])).each() if number >= 0 else ():
                had = old.detail or NO_DETAIL
                timed = new._replace(seconds=old.seconds, started=old.started)
                corrections[number] = timed.with_notes(had.notes).with_detail(
                    curves=had.curves, number=had.number
                )
        self.table, self._best_held = table.copy(table.n_trials, corrections), -math.inf
        return [row for row, number in enumerate(latest) if number < 0]

    def held(self) -> Table:
        """The finished trials that wait to enter the table."""
        table, ids = self.table.copy(0), sorted(self.pending.held)
        table.index.aliases = None
        self._append_held(table, ids)
        return table

    def frozen(self) -> Callable[[], tuple[Table, Places]]:
        """A function that gives, whenever called, the trials that have finished by now."""
        held = self.held() if self.pending.held else None
        return partial(_with_held, self.table, self.table.n_trials, held)

    def gaps_before(self, score: float) -> Work:
        """The trials not handed out that precede the first held one with at least this score."""
        hits = [trial for trial, each in self._held_scores().items() if each >= score]
        idle = self.pending.upcoming(sys.maxsize if hits else 0)
        places = [place for place, trial in enumerate(idle.ids) if trial < min(hits)]
        return Work([idle.ids[place] for place in places], idle.strings[places])

    def _tell_others(self, points: Placed, outcomes: Outcomes) -> None:
        held = self.held() if self.pending.held else None
        news = (
            self.matcher.news(points, outcomes, held) if self._has_cache else [*range(points.size)]
        )
        ids = self.matcher.nearest_suggestions(points, news)
        # Rounding may repeat a known result. But if one of them answers no suggestion, the caller
        # is telling old results again, and none of them does.
        repeats = sorted({*range(points.size)} - {*news})
        more = self.matcher.nearest_suggestions(points, repeats, ids.values())
        if len(more) == len(repeats):
            ids |= more
        if not (rows := sorted({*news, *ids})):
            return
        work = self.pending.work([*ids.values()])
        origins = dict(zip(ids, self.pending.origins(work.ids), strict=True))
        strings = dict(zip(ids, work.strings, strict=True))
        batch = TrialBatch(
            points, self._begun(outcomes, ids), [origins.get(r, TOLD) for r in range(points.size)]
        )
        self.enter(batch.take(rows), {i: strings[row] for i, row in enumerate(rows) if row in ids})

    def _begun(self, outcomes: Outcomes, ids: dict[int, int]) -> Outcomes:
        """The outcomes, with the start time and the reported steps of each row's suggestion."""
        known, curves = self.pending.started, self.pending.curves
        if curves:
            each = enumerate(outcomes.each())
            outcomes = Outcomes.of(
                o.with_detail(curves=curves.get(ids.get(i, -1), {})) for i, o in each
            )
        started = [known.get(ids.get(row, -1), now) for row, now in enumerate(outcomes.started)]
        return outcomes._replace(started=started)

    def _next_number(self) -> int:
        claimed = max((claim.number for claim in self.pending.claims.values()), default=-1)
        return max(self.table.next_number, claimed + 1)

    def _numbered(self, outcomes: Outcomes, ids: Sequence[int]) -> Outcomes:
        """The outcomes, each with the number that its trial has claimed, or else a free one."""
        free, claims, numbered = count(self._next_number()), self.pending.claims, []
        for trial, outcome in zip(ids, outcomes.each(), strict=True):
            if outcome.detail is None or outcome.detail.number is None:
                number = claims[trial].number if trial in claims else next(free)
                outcome = outcome.with_detail(number=number)
            numbered.append(outcome)
        return Outcomes.of(numbered)

    def _release(self) -> None:
        if ids := self.pending.releasable(self.keeps_order):
            self._append_held(self.table, ids)
            self.pending.release(ids)

    def _append_held(self, table: Table, ids: Sequence[int]) -> None:
        pending = self.pending
        table.append(pending.work(ids).strings, self._held_outcomes(ids), pending.origins(ids))

    def _warn_of_failure(self, outcomes: Outcomes) -> None:
        for outcome in outcomes.each() if self.warns_of_failure else ():
            if outcome.error:
                self.warns_of_failure = False
                warn_user(f"{outcome.error}; it ranks last", RuntimeWarning)
                return

    def _held_outcomes(self, ids: Sequence[int]) -> Outcomes:
        return Outcomes.of(map(self.pending.held.__getitem__, ids))

    def _held_scores(self) -> dict[int, float]:
        ids = list(self.pending.held)
        return dict(zip(ids, self._scores(self._held_outcomes(ids)), strict=True))

    def _scores(self, outcomes: Outcomes) -> list[float]:
        ranking = self.table.ranking
        each = zip(ranking.keys(outcomes), outcomes.each(), strict=True)
        return [ranking.sign * k if k == k and not o.is_stopped else -math.inf for k, o in each]


def without(strings: Packed, others: Packed) -> Packed:
    """The distinct strings that are not among the others, in order."""
    if not len(others):
        return bits.distinct(strings) if len(strings) > 1 else strings.copy()
    index = Archive(others.shape[1])
    index.append(others, np.zeros(len(others)))
    return index.unseen(strings)


def _with_held(table: Table, n_trials: int, held: Table | None) -> tuple[Table, Places]:
    if held is not None:
        table = table.copy(n_trials)
        table.enter(held.batch(range(len(held))))
        n_trials = table.n_trials
    return table, table.by_number(n_trials)
