"""Points that need no model: near the best, or anywhere that has not been tried."""

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._outside import outside_of

_RECENT_ROWS = 4096  # the best of these lead, so that the cost does not grow with the table
_NEIGHBOURS_PER_LEADER = 4  # fewer would spend much of a batch around middling points
# Draws grow sixteenfold until one is new. The last round finds the one point left of 10⁵ or so.
_DRAWS_PER_ROUND = (1, 16, 256, 4096, 65_536, 2**20)
_MAX_DRAWN_BITS = 2**25
_MAX_TYPED_DRAWS = 4096  # they cost more, and a space that is nearly used up can be listed


def near_the_best(context: Context, n: int, rng: np.random.Generator) -> Packed:
    """Up to n untried neighbours of the best trials, or if none is inside, of one outside."""
    seen = context.seen
    if seen.best_row < 0 and n and (outside := outside_of(context)):
        parents = np.resize(outside.nearest[:1], (2 * n + 8, outside.nearest.shape[1]))
        return context.untried(context.neighbours(parents, rng))[:n]
    if seen.best_row < 0 or n == 0:
        return context.nothing
    recent = seen.strings[-_RECENT_ROWS:]
    order = (-seen.scores(recent)).argsort(kind="stable")[: n // _NEIGHBOURS_PER_LEADER]
    leaders = bits.distinct(np.concatenate([context.best_string, recent[order]]))
    parents = np.resize(leaders, (2 * n + 8, leaders.shape[1]))
    return context.untried(context.neighbours(parents, rng))[:n]


def untried_draws(context: Context, n: int, rng: np.random.Generator) -> Packed:
    """n random untried points, or as many as can be found."""
    domain, found = context.domain, context.nothing
    most = _MAX_DRAWN_BITS // domain.n_bits if domain.is_plain else _MAX_TYPED_DRAWS
    for n_drawn in _DRAWS_PER_ROUND:
        drawn = context.draws(max(n, min(n * n_drawn, most)), rng)
        if len(found := context.untried(np.concatenate([found, drawn]))) >= n:
            return found[:n]
        if n_drawn > 1 and domain.listed is not None:
            return rng.permutation(context.untried(domain.listed))[:n]
        if n * n_drawn >= most:
            break
    return found


def anything_new(context: Context, n: int, rng: np.random.Generator) -> Packed:
    """n untried points, half of them near the best; fewer only if no more can be found."""
    near = near_the_best(context, (n + int(rng.integers(2))) // 2, rng)
    return context.untried(np.concatenate([near, untried_draws(context, n, rng)]))[:n]
