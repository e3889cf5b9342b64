"""Output warping: a model is fitted to a monotone function of the scores, which may be simpler."""

from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Bools, Floats, Ints

_HUGE = 1e300  # differences of larger scores could overflow
# Scores are cut off this many times further below the best than four fifths of them lie. A closer
# fence, or ranks, would spend the search on small differences within a plateau.
_FENCE = 10
# Where nearly all trials crowd near the best, the few others are sound. Then only what lies beyond
# a jump by this factor is cut off, as a penalty does, if so many values and a third lie before it.
_JUMP, _MIN_SOUND = 10, 4
_MAX_SKEW = 1.2  # a few good scores among normal ones stay under it, and are taken as they are


@storable
class OutputWarping(NamedTuple):
    name: str  # "linear", "log" or "rank"
    scores: Floats  # the distinct ones, ascending
    warped: Floats  # their images, of mean 0 and deviation 1 over the sample

    def warp(self, scores: Floats) -> Floats:
        return _along(
            self._transformed(self.scores),
            self.warped,
            self._transformed(scores),
            self.name != "rank",
        )

    def unwarp(self, warped: Floats) -> Floats:
        transformed = _along(
            self.warped, self._transformed(self.scores), warped, self.name != "rank"
        )
        sign = np.sign(self.scores[0])
        return (
            sign * np.exp(np.minimum(sign * transformed, 700))
            if self.name == "log"
            else transformed
        )

    def _transformed(self, scores: Floats) -> Floats:
        if self.name != "log":
            return scores
        sign = np.sign(self.scores[0])
        transformed: Floats = sign * np.log(np.maximum(sign * scores, 1e-300))
        return transformed


def is_ordinary(scores: Floats) -> Bools:
    """Whether each is neither a failure nor as good as infinite."""
    return np.abs(scores) < _HUGE


def clipped(scores: Floats) -> Floats:
    """Failures and infinities as the worst and the best of the ordinary scores."""
    ordinary = scores[is_ordinary(scores)]
    return scores.clip(ordinary.min(), ordinary.max()) if len(ordinary) else np.zeros(len(scores))


def warpings_for(scores: Floats) -> list[OutputWarping]:
    """The warpings that suit the scores, the plainest first: linear, perhaps log, and rank."""
    distinct, counts = np.unique(scores, return_counts=True)
    if len(distinct) == 1:
        return [OutputWarping("linear", distinct, np.zeros(1))]
    shares = (counts.cumsum() - counts / 2) / len(scores)
    views = {"linear": (distinct - distinct[0]) / (distinct[-1] - distinct[0])}
    if distinct[0] > 0 or distinct[-1] < 0:
        logs = np.sign(distinct[0]) * np.log(np.abs(distinct))
        if logs[-1] - logs[0] > 1e-3:
            views["log"] = logs
    views["rank"] = np.log(shares / (1 - shares))
    return [
        OutputWarping(name, distinct, _standardised(view, counts)) for name, view in views.items()
    ]


def warping_without_tails(
    scores: Floats, by_rank: bool = False, is_crowded: bool = False
) -> tuple[OutputWarping, Floats]:
    """A warping that is nearly linear, but draws in long tails; and the warped scores."""
    from scipy.special import ndtri

    distinct, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    if len(distinct) == 1:
        return OutputWarping("linear", distinct, np.zeros(1)), np.zeros(len(scores))
    gaps = (distinct[-1] - distinct) / (distinct[-1] - distinct[0])
    fence = _FENCE * gaps[(len(gaps) - 1) // 5]
    if is_crowded:
        far = gaps[: max(0, len(gaps) + 1 - max(_MIN_SOUND, len(gaps) // 3))]
        before_jumps = far[1:][far[:-1] > _JUMP * far[1:]]
        fence = 1.5 * before_jumps.min() if len(before_jumps) else max(fence, 2)
    # Single precision drops the rounding that the scores' units leave, which would break ties.
    warped = _standardised(-np.minimum(gaps / fence, 1).astype(np.float32).astype(float), counts)
    skew = (warped**3 * counts).sum() / len(scores)
    if (share := 1.0 if by_rank else min(1.0, skew - _MAX_SKEW)) > 0:
        ranks = ndtri((counts.cumsum() - counts / 2) / len(scores))
        warped = _standardised(share * ranks + (1 - share) * warped, counts)
    return OutputWarping("rank", distinct, warped), warped[places]


def _standardised(view: Floats, counts: Ints) -> Floats:
    centred = view - (view * counts).sum() / counts.sum()
    warped: Floats = centred / np.sqrt((centred**2 * counts).sum() / counts.sum())
    return warped


def _along(xs: Floats, ys: Floats, at: Floats, is_straight: bool) -> Floats:
    """The ys, interpolated. A straight line goes on beyond the xs; a curve stays at its ends."""
    if is_straight and len(xs) > 1:
        line: Floats = ys[0] + (at - xs[0]) / (xs[-1] - xs[0]) * (ys[-1] - ys[0])
        return line
    return np.interp(at, xs, ys)
