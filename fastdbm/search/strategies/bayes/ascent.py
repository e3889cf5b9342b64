"""Finds an untried point of high acquisition value, by steepest ascent in the space's own moves."""

from collections.abc import Callable

import numpy as np

from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats
from fastdbm.search._context import Context

Score = Callable[[Floats, Floats], Floats]  # of points, given one that they all lie near

_MAX_MOVES = 128  # scored in a step; the best of so many is near the best of all
# In the logarithm. The model is not good to 10%, and each step rises less than the one before, so
# a step that rises less than this is the last.
_SMALL_RISE = 0.1
_CHECKED_AT_ONCE = 4  # the best few are nearly always enough, and `allowed` may be slow


def ascended(
    context: Context,
    score: Score,
    start: Floats,
    n_steps: int,
    rng: np.random.Generator,
    n_kept: int = 0,
    height: float = -np.inf,
) -> tuple[Floats | None, float]:
    """The last point of a path of untried ones, and its score; None if no neighbour is untried.

    A start that is untried itself comes with its `height`, and is the path's first point.
    Where a step scores only a sample of the moves, `n_kept` of them are the last step's best.
    """
    moves, point = context.domain.moves, start if height > -np.inf else None
    slots = kept = np.empty(0, np.int64)
    seed = rng.integers(2**63) if n_kept else None  # so that a kept move draws the same again
    for _ in range(n_steps):
        check_deadline()
        chosen = np.arange(moves.size)
        if moves.size > _MAX_MOVES:
            chosen = rng.choice(moves.size, _MAX_MOVES, replace=False)
            chosen[slots] = kept
        starts = start[None].repeat(len(chosen), axis=0)
        neighbours = moves.applied(starts, chosen, np.random.default_rng(seed) if n_kept else rng)
        scores = score(neighbours, start)
        if (found := first_untried(context, neighbours, scores, height)) is None:
            break
        start = point = neighbours[found]
        rise, height = scores[found] - height, float(scores[found])
        if n_kept:
            slots = (-scores).argsort()[:n_kept]
            kept = chosen[slots]
        elif rise < _SMALL_RISE:
            break
    return point, height


def first_untried(context: Context, points: Floats, scores: Floats, least: float) -> int | None:
    """The place of the best valid, untried point that scores over `least`."""
    domain = context.domain
    order = (-scores).argsort(kind="stable")[: np.count_nonzero(scores > least)]
    for some in order[:_CHECKED_AT_ONCE], order[_CHECKED_AT_ONCE:]:
        if not len(some):
            break
        strings = domain.coding.strings(points[some])
        is_new = context.seen.find(strings) < 0  # even without the cache
        if len(context.pending):
            is_new &= ~(strings[:, None] == context.pending).all(axis=2).any(axis=1)
        for place in some[is_new].tolist():
            if not domain.is_restricted or domain.is_allowed(points[place : place + 1])[0]:
                return int(place)
    return None
