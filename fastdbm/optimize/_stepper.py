"""Steps a strategy, and makes pending trials of what it proposes."""

from typing import Any, NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.types import Packed
from fastdbm.optimize._settings import MAX_AT_ONCE, Settings
from fastdbm.search._context import Context
from fastdbm.search._exploring import anything_new
from fastdbm.search._held import held_batch
from fastdbm.search._methods import runnable
from fastdbm.search._outside import outside_of
from fastdbm.search._strategy import Scored, Searcher
from fastdbm.space._domain import Domain
from fastdbm.space._holding import Holding
from fastdbm.space._space import Bits, Space
from fastdbm.trials._ledger import Ledger
from fastdbm.trials._priors import best_points
from fastdbm.trials._records import CARRIED, INITIAL, PRIOR, RETRY, TOLD
from fastdbm.trials._table import RelatedRun

_STREAM = 5  # of random numbers; each strategy's has another number
_NEAREST_STARTS = 8  # each costs an evaluation, and the best trials are often alike


@storable
class Progress(NamedTuple):
    """How far the strategy has come. It is replaced whole, so Ctrl-C leaves no half of a step."""

    state: Any  # the strategy's
    n_steps: int = 0
    n_sampled: int = 0
    rows_read: int = 0  # how many of the table's rows there were at its last step
    outside_read: int = 0  # likewise, of the trials that lie outside the space
    missed: tuple[int, ...] = ()  # later rows, which it proposed in steps that a crash has lost
    has_starts: bool = False  # whether points were proposed for it to start from, since its step
    is_fresh: bool = True  # whether the state has yet to see the table


class Stepper:
    def __init__(
        self,
        searcher: Searcher[Any],
        method: str,
        space: Space | Bits,
        domain: Domain,
        settings: Settings,
        ledger: Ledger,
        progress: Progress | None = None,
    ) -> None:
        self._searcher, self._method, self._ledger = searcher, method, ledger
        self._strategy = strategy = runnable(searcher, len(ledger.table.ranking.goals))
        self.domain, self.has_converged = domain, False
        self.retries = bits.zeros(0, domain.n_bits)  # failed points, for when all have been tried
        self._context = Context(
            space=space,
            domain=domain,
            table=ledger.table,
            seen=ledger.table.index,
            pending=bits.zeros(0, domain.n_bits),
            wanted=settings.concurrency,
            seed=settings.seed,
            population_size=settings.population_size,
            planned_evaluations=settings.planned_evaluations,
            has_stop_rule=settings.has_stop_rule,
            cache=ledger.cache,
            checks_noise=ledger.heeds_noise,
            threads=settings.threads,
            device=settings.device,
        )
        self.progress = progress or Progress(strategy._start(self._context))

    def restart(self) -> None:
        """Start the strategy afresh from the table, whose old scores no longer hold."""
        self.resume(old := self.progress)
        state = self._strategy._start(self._context)
        self.progress = Progress(state, old.n_steps, old.n_sampled, 0, old.outside_read)

    def resume(self, progress: Progress) -> None:
        """Go on from that progress, with the table that the ledger has now."""
        table = self._ledger.table
        self._context = self._context._replace(table=table, seen=table.index)
        self.progress = progress

    def adopt(self, priors: tuple[RelatedRun, ...]) -> None:
        """Start the strategy afresh, with these priors in the place of any others."""
        self._ledger.table.priors = priors
        self.restart()
        if priors and not self._searcher._models_priors(self._context):
            n_each, rng = -(-_NEAREST_STARTS // len(priors)), self._context.rng(_STREAM)
            points = best_points(priors[:_NEAREST_STARTS], n_each, self.domain, rng)
            self.propose(self._ledger.untried(points[:_NEAREST_STARTS]), PRIOR)

    def propose(self, points: Packed, origin: str) -> int:
        """Make trials of points that come from elsewhere. Returns how many needed one."""
        n_new, progress = self._ledger.propose(points, origin, self._ledger.cache), self.progress
        self.progress = progress._replace(
            n_sampled=progress.n_sampled + len(points),
            has_starts=progress.has_starts or origin in (INITIAL, PRIOR, RETRY),
        )
        return n_new

    def step(self) -> int | None:
        """Step with nothing pending. Returns how many points it proposed, or None if it is done."""
        self._heed_noise()
        return self._step(self._context)

    def step_meanwhile(self, wanted: int, may_converge: bool) -> int | None:
        """As `step`, but for `wanted` points, and while others may be pending."""
        self._heed_noise()
        context = self._context_for(wanted)
        return self._step(context if may_converge else context._replace(has_stop_rule=True))

    def explore(self, wanted: int) -> int:
        """Propose new points without the strategy. Returns how many could be found."""
        if not self._searcher._accepts_help:
            return 0
        context = self._context_for(wanted)
        rng = context.rng(_STREAM, len(context.seen), self._ledger.pending.next_id)
        return self.propose(anything_new(context, context.wanted, rng), "random")

    def propose_held(self, wanted: int, holding: Holding) -> Packed:
        """Make trials of new points that have fixed and shared variables, and return those."""
        self._heed_noise()
        strings, origin = held_batch(self._context_for(wanted), holding, self._method == "random")
        self.propose(strings, origin)
        return strings

    def is_exhausted(self) -> bool:
        """Whether every point is in the table. A restricted space must be small enough to list."""
        domain, seen = self.domain, self._ledger.table.index
        if not domain.is_restricted:
            return seen.n_distinct >= domain.most_points and self._ledger.cache
        if not self._ledger.cache or domain.listed is None or seen.n_distinct < len(domain.listed):
            return False
        return not len(seen.unseen(domain.listed))

    def seems_used_up(self) -> bool:
        """Whether thousands of draws find nothing new, where rules leave too few points to list."""
        if not self.domain.layout.restrictions or not self._ledger.cache:
            return False
        context = self._context_for(1)
        return not len(anything_new(context, 1, context.rng(_STREAM, self.progress.n_steps)))

    def incumbent(self) -> Scored | None:
        return self._strategy._incumbent(self._context, self.progress.state)

    def model(self) -> object:
        return self._strategy._model(self._context, self.progress.state)

    def _heed_noise(self) -> None:
        """Tell the strategy if the cache has been given up, because replicates have differed."""
        if self._ledger.cache != self._context.cache:
            self._context = self._context._replace(cache=self._ledger.cache)

    def _context_for(self, wanted: int) -> Context:
        pending = self._ledger.pending.unfinished().strings
        return self._context._replace(pending=pending, wanted=min(wanted, MAX_AT_ONCE))

    def _evidence(self, context: Context) -> Scored:
        """The trials since the last step that the strategy does not know of."""
        progress, table = self.progress, context.table
        rows = table.rows(progress.rows_read)
        if not progress.is_fresh:
            given = [*map(table.origin_code, (TOLD, CARRIED, INITIAL, PRIOR, RETRY))]
            is_news = np.isin(table.origins(progress.rows_read), given)
            is_news[[row - progress.rows_read for row in progress.missed]] = True
            rows = rows.take(is_news)
        return Scored(rows.strings, table.ranking.scores(rows))

    def _start_from_nearest(self, context: Context) -> int:
        """Propose the valid points nearest to the best trials outside. Returns how many are new."""
        outside = outside_of(context)
        assert outside is not None
        scores = context.table.ranking.scores(outside.rows._replace(is_outside=None))
        best = Scored(outside.nearest, scores).take(scores > -np.inf).best_first()
        n_new = self.propose(bits.distinct(best.strings)[:_NEAREST_STARTS], INITIAL)
        self.progress = self.progress._replace(outside_read=context.table.n_outside)
        return n_new

    def _step(self, context: Context) -> int | None:
        table, n_rows, n_outside = context.table, len(context.seen), context.table.n_outside
        if len(self.retries) and self.is_exhausted():
            retries, self.retries = self.retries, self.retries[:0]
            return self.propose(retries, RETRY)
        is_due = n_outside > self.progress.outside_read and self._searcher._starts_from_nearest
        if is_due and (n_new := self._start_from_nearest(context)):
            return n_new
        state, n_steps, n_sampled, rows_read, _, missed, has_starts, is_fresh = self.progress
        has_news = table.last_given_row >= rows_read or missed or has_starts or is_fresh
        if has_news and (evidence := self._evidence(context)).size:
            state = self._strategy._absorb(context, state, evidence)
        state, points = self._strategy._propose(context, state)
        if points is None:
            self.has_converged = self._strategy._has_converged(context, state)
            return None
        # Trials first: after Ctrl-C between the two, the step is repeated and finds them cached.
        self._ledger.propose(points, self._strategy._origin(state) or self._method, context.cache)
        counts = n_steps + 1, n_sampled + len(points), n_rows, n_outside
        self.progress = Progress(state, *counts, (), False, False)
        if self._ledger.journal is not None:
            self._ledger.journal.stepped()
        return len(points)
