"""The acquisition function, as a logarithm.

It is the expected improvement (Jones et al., 1998), times the chances of meeting each limit
(Gardner et al., 2014) and of not failing. With several goals the improvement is the volume that
the point would add beyond the corners where random rays meet the front (Golovin and Zhang, 2020).
A mild prior on the optimum's place keeps it off the bounds until the trials point there.
"""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels.covariance import log_expected_improvement
from fastdbm._utils.types import Floats, Ints
from fastdbm.models._warping import clipped
from fastdbm.search.strategies.bayes.surrogate import Surrogate
from fastdbm.trials._ranking import Ranking, non_dominated

_RAYS = 4  # for each point; fewer can all meet corners beyond which nothing lies
# Where all fail, doubt keeps the improvement high for ever, so a likely failure loses this too.
_LIKELY_FAILURE = 1000
_RANKS_GAP = 0.1  # of a told value's slack; a model of ranks takes finer differences for noise
# With few variables left free, a noisy model would fill a batch with copies of one corner. So its
# points differ by so many slacks, each a hundredth of a real's range; nearer ones lose the second.
_MIN_GAP, _TOO_NEAR = 3, 1e6


class Acquisition(NamedTuple):
    surrogate: Surrogate
    corners: Floats  # warped values for the goals to exceed; none while no trial is feasible
    bounds: Floats  # a row for each limit: the least and the most, warped
    incumbents: Ints  # training rows from which to search, the most promising first
    inflation: float = 1.0  # of the goals' deviations
    explores: bool = False  # then the deviation takes the improvement's place
    avoided: Floats = np.empty((0, 0))  # points from which a proposal keeps its distance

    @classmethod
    def of(cls, surrogate: Surrogate, ranking: Ranking, rng: np.random.Generator) -> "Acquisition":
        training, n_goals = surrogate.training, len(ranking.goals)
        rows, warpings = training.rows._replace(is_outside=None), training.warpings
        scores = ranking.scores(rows)
        bounds = np.array([limit[1:] for limit in ranking.limits]).reshape(-1, 2)
        for pair, warping in zip(bounds, warpings[n_goals:], strict=True):
            pair[np.isfinite(pair)] = warping.warp(pair[np.isfinite(pair)])
        (feasible,) = (scores >= ranking.least_feasible_score).nonzero()
        if not len(feasible):
            return cls(surrogate, np.empty((0, n_goals)), bounds, (-scores).argsort(kind="stable"))
        # What a trial outside the space reached may be out of reach, and like a forecast it is no
        # bar to clear.
        reached = feasible[~(training.is_outside | training.is_forecast)[feasible]]
        if n_goals > 1:
            feasible = reached if len(reached) else feasible
            gains = np.column_stack([clipped(column) for column in ranking.gains(rows).T])
            corners, incumbents = _corners(gains, feasible[non_dominated(gains[feasible])], rng)
            warped = [warping.warp(c) for warping, c in zip(warpings, corners.T, strict=False)]
            return cls(surrogate, np.column_stack(warped), bounds, incumbents)
        incumbents = feasible[(-surrogate.means[feasible, 0]).argsort(kind="stable")]
        bars = training.outputs[reached] if len(reached) else surrogate.means[feasible]
        return cls(surrogate, bars[:, :1].max(axis=0, keepdims=True), bounds, incumbents)

    def kriging_believer(self, points: Floats) -> "Acquisition":
        """The acquisition as if the points had given their means, up to the best value so far."""
        most = float(self.corners[:, 0].max()) if len(self.corners) else np.inf
        surrogate, corners = self.surrogate.kriging_believer(points, most), self.corners
        if corners.size == 1 and len(points):
            # Noise leaves their means above that value, and their neighbours must not win by it.
            corners = np.maximum(corners, surrogate.means_at(points)[:, 0].max())
        return self._replace(surrogate=surrogate, corners=corners)

    def is_futile(self, point: Floats) -> bool:
        """Whether it is nearly the incumbent, and is not expected to beat it.

        Beside an optimum on a bound, such points have the most expected improvement for ever.
        """
        embedding, training, _, means, *_ = self.surrogate
        best = self.incumbents[0]
        if self.corners.size != 1 or training.is_outside[best]:
            return False
        if (gap := embedding.layout.gaps(point[None], training.starts[best])[0]) > 1:
            return False
        if training.by_rank and gap < _RANKS_GAP:
            return True
        return bool(self.surrogate.means_at(point[None])[0, 0] <= means[best, 0])

    def log_acquisition(self, points: Floats, origin: Floats | None = None) -> Floats:
        embedding, _, posterior, _, success, _ = self.surrogate
        rows = points if origin is None else np.concatenate([points, origin[None]])
        both = embedding.features(rows)
        features = both[: len(points)], None if origin is None else both[-1].copy()
        means, deviations = posterior.predict(*features, self.surrogate.regressors(points, origin))
        total = self._improvement(means, deviations * self.inflation)
        if self.corners.shape[1] == 1:  # a front does run from bound to bound
            total += embedding.log_prior_of_optimum(features[0])
        if len(self.bounds):
            total += _log_chance_between(self.bounds, means[:, -len(self.bounds) :], deviations)
        for each in self.avoided:
            total -= _TOO_NEAR * (embedding.layout.gaps(points, each) < _MIN_GAP)
        if success is not None:
            from scipy.special import log_ndtr

            rates, doubts = success.posterior.predict(*features)
            spreads = np.sqrt(doubts**2 + success.posterior.noise)
            margins = (rates[:, 0] - success.half) / spreads
            total += log_ndtr(margins) - _LIKELY_FAILURE * (margins < 0)
        return total

    def _improvement(self, means: Floats, deviations: Floats) -> Floats:
        if self.explores:
            return np.log(deviations)
        if self.corners.size == 1:
            return log_expected_improvement(means[:, 0] - self.corners[0, 0], deviations)
        if not len(self.corners):
            return np.zeros(len(means))
        excesses = means[:, None, : self.corners.shape[1]] - self.corners
        each = log_expected_improvement(excesses.ravel(), deviations.repeat(self.corners.size))
        total: Floats = np.logaddexp.reduce(each.reshape(excesses.shape).sum(axis=2), axis=1)
        return total


def _corners(gains: Floats, front: Ints, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """Where rays from the worst values leave the dominated region; and the member at each."""
    worst, spans = gains.min(axis=0), np.maximum(np.ptp(gains, axis=0), 1e-300)
    members = (gains[front] - worst) / spans + 1e-9
    # Half aim between two members, since a front may be a tiny part of the goals' ranges.
    shares, pairs = rng.random((_RAYS, 1)), rng.integers(len(front), size=(2, _RAYS))
    rays = shares * members[pairs[0]] + (1 - shares) * members[pairs[1]]
    rays[::2] = np.abs(rng.normal(size=rays[::2].shape))
    lengths = (members / rays[:, None]).min(axis=2)
    return worst + spans * rays * lengths.max(axis=1)[:, None], front[lengths.argmax(axis=1)]


def _log_chance_between(bounds: Floats, means: Floats, deviations: Floats) -> Floats:
    """The log chance that every column lies within its bounds, each side independently."""
    from scipy.special import log_ndtr

    margins = np.concatenate([means - bounds[:, 0], bounds[:, 1] - means], axis=1)
    total: Floats = log_ndtr(margins[:, np.isfinite(bounds.T.ravel())] / deviations[:, None]).sum(
        axis=1
    )
    return total
