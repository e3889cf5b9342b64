"""How a search shares its work among its kinds of round, and when it gives up.

Work is estimated from counts, never timed. Its unit is that of `_kernels.grain`: some 10^10 a
second.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fastdbm._io.plain import storable
from fastdbm.solvers.base import Solutions

# The first proposal is made whatever the time limit. With more entries than this in the terms,
# laying them out would take over some 10 ms, so that proposal is a random string.
MAX_ENTRIES_AT_ONCE = 100_000

_FIRST_ROUND = 2e7  # a shorter one would spend most of its time in Python
# A round's work, as a share of all that its kind has had. A time limit discards the round that it
# cuts, and so loses under 30% of the run. Less would leave less time to the longest chains.
_GROWTH = 0.4
LEAD = 10.0  # the best kind's share of the work over another's, which must be able to catch up
# Work with no gain, after which a run with no other stop rule ends: about a second, or less for a
# few bits; more if the last gain came late; and never over some 20 s.
_MIN_PATIENCE, _PATIENCE_PER_SQUARED_BIT, _PATIENCE_RATIO, _MAX_PATIENCE = 1e10, 1e5, 8, 2e11
# A run with a stop rule is this many times as patient. It still needs an end, since rounds that
# repeat known strings spend no budget.
_WITH_A_STOP_RULE = 100

_Item = TypeVar("_Item")


@storable
class Effort(NamedTuple):
    """The work that each kind of round has had, and the scores that it reached."""

    spent: tuple[float, ...]  # on each kind of round
    rounds: tuple[int, ...]  # of each kind
    records: tuple[tuple[int, float, float], ...] = ()  # a kind, its work by then, its best score
    last_kind: int = -1  # -1 before the first round, and once its score is known
    spent_at_record: float = 0.0

    @classmethod
    def none(cls, n_kinds: int) -> "Effort":
        return cls((0.0,) * n_kinds, (0,) * n_kinds)

    @property
    def n_rounds(self) -> int:
        return sum(self.rounds)

    def shares(self) -> list[float]:
        """Each kind's due share of the work.

        A kind leads if no other had a better score after as much work, or one round more. So one
        that has had little work can still take the lead.
        """
        shares = []
        for kind, spent in enumerate(self.spent):
            rivals = [score for _, work, score in self.records if work <= (1 + _GROWTH) * spent]
            record = self._record(kind)
            shares.append(LEAD if -math.inf < record >= max(rivals, default=record) else 1.0)
        return shares

    def next_kind(self, shares: Sequence[float], least_work: Sequence[float]) -> int:
        """The kind that would be least ahead of its share after a round of at least that work."""

        def lead_after_round(kind: int) -> float:
            return (self.spent[kind] + max(self.allowance(kind), least_work[kind])) / shares[kind]

        return min((kind for kind, share in enumerate(shares) if share), key=lead_after_round)

    def allowance(self, kind: int) -> float:
        """The work of that kind's next round."""
        return max(_FIRST_ROUND, _GROWTH * self.spent[kind])

    def after_round(self, kind: int, work: float) -> "Effort":
        spent = _with(self.spent, kind, self.spent[kind] + max(work, _FIRST_ROUND))
        rounds = _with(self.rounds, kind, self.rounds[kind] + 1)
        return self._replace(spent=spent, rounds=rounds, last_kind=kind)

    def with_score(self, score: float) -> "Effort":
        """The effort, with the last round's kind credited with the score that it reached."""
        if (kind := self.last_kind) < 0:
            return self
        record = [(kind, self.spent[kind], score)] if score > self._record(kind) else []
        return self._replace(records=(*self.records, *record), last_kind=-1)

    def noting(
        self, best: Solutions, news: Solutions, count: int = 1
    ) -> tuple[Solutions, "Effort"]:
        """The `count` best strings of both, the best first; and the effort, with any gain noted.

        Only the newest string of each score is kept, or copies would crowd the others out.
        """
        strings = np.concatenate([news.strings, best.strings])
        scores = np.concatenate([news.scores, best.scores])
        rows = np.unique(-scores, return_index=True)[1][:count]
        kept = Solutions(strings[rows], scores[rows])
        has_gained = kept.scores[0] > best.scores.max(initial=-math.inf)
        return kept, self._replace(spent_at_record=sum(self.spent)) if has_gained else self

    def has_stalled(self, n_bits: int, has_stop_rule: bool) -> bool:
        least = min(_MIN_PATIENCE, _PATIENCE_PER_SQUARED_BIT * n_bits**2)
        patience = min(_MAX_PATIENCE, max(least, _PATIENCE_RATIO * self.spent_at_record))
        if has_stop_rule:
            patience *= _WITH_A_STOP_RULE
        return sum(self.spent) - self.spent_at_record > patience

    def _record(self, kind: int) -> float:
        return max((score for k, _, score in self.records if k == kind), default=-math.inf)


def _with(values: tuple[_Item, ...], index: int, value: _Item) -> tuple[_Item, ...]:
    return (*values[:index], value, *values[index + 1 :])
