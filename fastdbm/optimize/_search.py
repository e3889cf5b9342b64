"""The state of a run: steps the strategy, counts and caches evaluations, says when to stop."""

import contextlib
import math
import secrets
import sys
import warnings
from collections.abc import Sequence
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastdbm._deadline import DeadlinePassed, deadline
from fastdbm._kernels import bits
from fastdbm._kernels.cpu.archive import Archive
from fastdbm._types import Floats, Packed
from fastdbm.optimize._batch import Batch
from fastdbm.optimize._record import Goal
from fastdbm.optimize._result import StopReason
from fastdbm.optimize._settings import Settings
from fastdbm.optimize._space import Space
from fastdbm.search._strategy import Scored, Setting, Strategy


class Journal(Protocol):
    def write(self, strings: Packed, positions: Sequence[int], values: Sequence[float]) -> None: ...

    def stepped(self) -> None: ...


class Progress(NamedTuple):
    """Replaced whole at each step, so that Ctrl-C leaves either the old one or the new."""

    state: Any  # the strategy's
    batch: Batch
    evidence: tuple[Scored, ...] = ()  # told unasked, and not yet shown to the strategy
    n_sampled: int = 0


class Search:
    """A batch enters the archive once it is whole, so the order of its answers leaves no trace."""

    def __init__(
        self, n_bits: int, space: Space | None, strategy: Strategy[Any], settings: Settings
    ) -> None:
        self.n_bits, self.space, self.strategy = n_bits, space, strategy
        sign = 1.0 if settings.sense == "max" else -1.0
        self.archive = Archive((n_bits + 63) // 64, sign)
        # With a space, the strategy sees a value for each string that means an evaluated choice.
        self.seen = self.archive if space is None else Archive((n_bits + 63) // 64, sign)
        self.journal: Journal | None = None
        self.failure = "an evaluation gave NaN"  # the cause that the one warning names
        self.finishes_ahead_of_hit = False
        self._has_warned = False
        self._size = space.size if space else 1 << min(n_bits, 64)
        self.configure(settings._replace(seed=_or_drawn(settings.seed)))
        nothing = bits.zeros(0, n_bits)
        self.progress = Progress(strategy._start(self.setting), Batch(0, nothing, nothing))
        self.set_clock(0)

    def configure(self, settings: Settings) -> None:
        """Adopt the settings, and forget any stop under the old ones."""
        assert settings.seed is not None
        self.settings = settings
        self.goal = Goal(self.archive.sign, settings.target)
        self.time_limit = math.inf if settings.time_limit is None else settings.time_limit
        self.stop_reason: StopReason | None = None
        self._budget = settings.max_evaluations or sys.maxsize
        self._enough = math.nan if settings.target is None else self.goal.sign * settings.target
        self.setting = Setting(
            self.n_bits,
            settings.seed,
            settings.population_size,
            settings.threads,
            settings.has_stop_rule,
            settings.concurrency,
            settings.device,
            settings.cache,
            self.seen,
        )

    def set_clock(self, seconds: float) -> None:
        self._started, self._stopped = perf_counter() - seconds, math.inf

    def start_from(self, strings: Packed) -> None:
        batch = self._batch_for(0, bits.distinct(strings))
        self.progress = self.progress._replace(batch=batch, n_sampled=len(batch.proposal))

    @property
    def seconds(self) -> float:
        return min(perf_counter(), self._stopped) - self._started

    @property
    def is_out_of_time(self) -> bool:
        return perf_counter() - self._started >= self.time_limit

    @property
    def is_batch_archived(self) -> bool:
        return self.archive.tag == self.progress.batch.number

    @property
    def nfev(self) -> int:
        batch, archive = self.progress.batch, self.archive
        return len(archive) + (0 if archive.tag == batch.number else len(batch.values))

    def evaluations(self, start: int = 0) -> tuple[Packed, Floats]:
        """The archive from a row on, and then the answers of an unfinished batch."""
        strings, values = self.archive.strings[start:], self.archive.values[start:]
        if self.is_batch_archived or not self.progress.batch.values:
            return strings, values
        told_strings, told_values = self.progress.batch.told()
        return np.concatenate([strings, told_strings]), np.concatenate([values, told_values])

    def unasked(self, most: int = sys.maxsize) -> Sequence[int]:
        """The positions in the batch that come next, within the budget."""
        if self.stop_reason is not None:
            return self.skipped_before_hit()[:most] if self.finishes_ahead_of_hit else ()
        batch = self.progress.batch
        return batch.unasked(max(0, min(most, self._budget - self.nfev - len(batch.asked))))

    def skipped_before_hit(self) -> list[int]:
        """Open positions ahead of a hit. A killed parallel run leaves some, and one may hit too."""
        batch = self.progress.batch
        hit = min((p for p, value in batch.values.items() if self.goal.is_met(value)), default=0)
        return [p for p in range(hit) if p not in batch.values and p not in batch.asked]

    def answer(self, positions: Sequence[int], values: Sequence[float]) -> None:
        batch = self.progress.batch
        if len(values) == 1:  # the usual case, for which `zip` costs more than all the rest
            batch.values[positions[0]] = values[0]
        else:
            batch.values.update(zip(positions, values, strict=True))
        if batch.asked:
            batch.asked.difference_update(positions)
        if len(batch.values) == len(batch.strings):
            self.archive.append(batch.strings, batch.values, batch.number)
        if self.journal is not None:
            self.journal.write(batch.strings[positions], positions, values)
        self.notice(values)

    def tell(self, strings: Packed, values: Floats) -> None:
        """Answer the batch where it holds the strings, and keep what is new of the rest."""
        positions = np.array(self.progress.batch.open_positions(strings), np.int64)
        unasked = positions < 0
        if not unasked.all():
            self.answer(positions[~unasked].tolist(), values[~unasked].tolist())
        if unasked.any() and self.settings.cache:
            unasked[unasked] = _is_news(self, strings[unasked], values[unasked])
        if unasked.any():
            self.add_evidence(strings[unasked], values[unasked])

    def add_evidence(self, strings: Packed, values: Floats) -> None:
        self.archive.append(strings, values)
        if self.space is not None:
            self.seen.append(strings, values)
        evidence = (*self.progress.evidence, Scored(strings, self.goal.scores(values)))
        self.progress = self.progress._replace(evidence=evidence)
        if self.journal is not None:
            self.journal.write(strings, [-1] * len(values), values.tolist())
        self.notice(values.tolist())

    def notice(self, values: Sequence[float]) -> None:
        sign, enough, failed = self.goal.sign, self._enough, False
        for value in values:
            if sign * value >= enough:
                self.stop("target")
                self.stop_reason = "target"  # even if it came late, after another stop
            elif value != value:
                failed = True
        self._check_limits()
        if failed and not self._has_warned:
            self._has_warned = True
            warnings.warn(f"{self.failure}; it ranks last", RuntimeWarning, stacklevel=4)

    def stop(self, reason: StopReason) -> None:
        if self.stop_reason is None:
            self._stopped, self.stop_reason = perf_counter(), reason

    def advance(self) -> None:
        """Step the strategy until it proposes something that needs evaluating, or the run ends."""
        self._check_limits()
        while self.stop_reason is None and self.progress.batch.is_complete:
            if self.time_limit == math.inf:
                self.step()
                continue
            with contextlib.suppress(DeadlinePassed), deadline(self.time_limit - self.seconds):
                self.step()
            self._check_limits()

    def step(self) -> None:
        state, batch, evidence, n_sampled = self.progress
        strategy, setting = self.strategy, self.setting
        scored = self._scored(batch)
        if batch.number:
            state = strategy._observe(setting, state, scored)
        elif scored.size:
            evidence += (scored,)
        if evidence:
            strings, scores = zip(*evidence, strict=True)
            state = strategy._absorb(setting, state, Scored(np.vstack(strings), np.hstack(scores)))
        state, proposal = strategy._propose(setting, state)
        if proposal is None:
            self.stop("converged")
            return
        batch = self._batch_for(batch.number + 1, proposal)
        self.progress = Progress(state, batch, (), n_sampled + len(proposal))
        if self.journal is not None:
            self.journal.stepped()

    def _scored(self, batch: Batch) -> Scored:
        archive, proposal = self.archive, batch.proposal
        if archive.tag != batch.number:
            archive.append(batch.strings, batch.values, batch.number)
        if self.settings.cache and self.space is None:
            return Scored(proposal, archive.scores(proposal))
        if self.settings.cache and self.space is not None:
            news = self.seen.unseen(proposal)
            values = archive.values[archive.find(self.space._canonical(news))]
            self.seen.append(news, values)
            return Scored(proposal, self.seen.scores(proposal))
        values = batch.told()[1]
        self.seen.append(proposal, values, batch.number)
        return Scored(proposal, self.goal.scores(values))

    def _batch_for(self, number: int, proposal: Packed) -> Batch:
        strings = proposal if self.space is None else self.space._canonical(proposal)
        return Batch(
            number, proposal, self.archive.unseen(strings) if self.settings.cache else strings
        )

    def _check_limits(self) -> None:
        if self.archive.n_distinct >= self._size and self.settings.cache:
            self.stop("exhausted")
        elif self.nfev >= self._budget:
            self.stop("max_evaluations")
        elif self.time_limit < math.inf and self.is_out_of_time:
            self.stop("time_limit")


def _is_news(search: Search, strings: Packed, values: Floats) -> list[bool]:
    """Whether each pair differs from the one known for its string, and from those before it."""
    rows = search.archive.find(strings)
    known = [(strings[rows >= 0], search.archive.values[rows[rows >= 0]])]
    known.append(search.progress.batch.told())
    pairs = {(s.tobytes(), repr(v)) for part in known for s, v in zip(*part, strict=True)}
    news = []
    for pair in ((s.tobytes(), repr(v)) for s, v in zip(strings, values, strict=True)):
        news.append(pair not in pairs)
        pairs.add(pair)
    return news


def _or_drawn(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else seed
