"""The best trial so far, and the improvements that led to it."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Bools, Floats
from fastdbm.trials._ranking import Ranking
from fastdbm.trials._records import Rows


class BestSoFar(NamedTuple):
    n_trials: int = 0
    nfev: int = 0  # this and the next leave out carried trials
    n_failed: int = 0
    best: Rows | None = None  # one row
    best_number: int = -1
    best_score: float = -math.inf
    improvements: tuple[tuple[int, float], ...] = ()  # nfev and value; within the limits only

    @property
    def best_value(self) -> float:
        return math.nan if self.best is None else float(self.best.values[0])

    def extended(
        self, rows: Rows, is_own: Bools, ranking: Ranking, target_score: float
    ) -> "BestSoFar":
        """The record after these rows. None after the first to meet the target can be the best."""
        if rows.size == 0:
            return self
        counts = self.nfev + is_own.cumsum()
        n_failed = self.n_failed + int((rows.has_failed & is_own).sum())
        counted = self._replace(
            n_trials=self.n_trials + rows.size, nfev=int(counts[-1]), n_failed=n_failed
        )
        scores = ranking.scores(rows)
        best_before = np.maximum.accumulate(np.append(self.best_score, scores))[:-1]
        (better,) = ((scores > best_before) & ~(best_before >= target_score)).nonzero()
        if not len(better):
            return counted._with_ties_broken(rows, scores, ranking)
        shown = better[scores[better] >= ranking.least_feasible_score]
        improvements = zip(counts[shown].tolist(), rows.values[shown].tolist(), strict=True)
        return counted._replace(
            best=rows.take(better[-1:]),
            best_number=self.n_trials + int(better[-1]),
            best_score=float(scores[better[-1]]),
            improvements=(*self.improvements, *improvements),
        )._with_ties_broken(rows, scores, ranking)

    def _with_ties_broken(self, rows: Rows, scores: Floats, ranking: Ranking) -> "BestSoFar":
        """The record with ties broken by the later goals, so that the best is on the front."""
        if len(ranking.goals) == 1 or self.best is None:
            return self
        (tied,) = (scores == self.best_score).nonzero()
        gains = np.concatenate([ranking.gains(self.best), ranking.gains(rows.take(tied))])
        if not (winner := int(np.lexsort(-gains.T[::-1])[0])):
            return self
        row = tied[winner - 1 : winner]
        return self._replace(
            best=rows.take(row), best_number=self.n_trials - rows.size + int(row[0])
        )
