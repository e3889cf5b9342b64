"""A valid point near a given one: projected, thinned to each blend's size, and rounded."""

import math

import numpy as np

from fastdbm._utils.types import Bools, Floats
from fastdbm.space.rules.projection import projected, reaches
from fastdbm.space.rules.system import Bounded, LinearSystem

_FIRMNESS = 100  # how much less than the others a variable gives way, if a move has just set it
_GREEDY_STEPS = 3  # after these, some steps are barred at random, to get out of a cycle
_BARRED = 0.3  # the share of them; most of the good steps stay open


def rounded(
    system: LinearSystem,
    frame: Bounded,
    is_moved: Bools,
    noise: float,
    n_exact: int,
    rng: np.random.Generator,
) -> Floats:
    """Units that are likely to be valid. More `noise` tries other parts of a blend."""
    lengths = system.lengths(frame.units) / np.where(is_moved, _FIRMNESS, 1)
    units, is_found = projected(system, frame, lengths, n_exact)
    if system.limits:
        # A blend keeps the parts that it must have, then those just moved, and then the largest.
        # Shares are at most 1, so the bonuses only set that order.
        scores = units / system.spans + (noise + 1e-9) * rng.random(units.shape)
        scores += 4 * (frame.lows > 0) + (2 - 2 * noise) * (is_moved & (frame.units > 0))
        frame = frame._replace(highs=_thinned(system, frame.highs, scores - 9 * (frame.highs == 0)))
        if len(rows := np.flatnonzero((units > frame.highs).any(axis=1))):
            units[rows], is_found[rows] = projected(system, frame.take(rows), lengths[rows], 0)
    if system.is_real.all():
        return units
    relaxed, above = units, system.stepped(units, 1)
    below = system.stepped(above, -1)
    is_up = rng.random(units.shape) * (above - below) < units - below
    is_fixed = system.is_real | (frame.lows == frame.highs)
    units = np.where(is_fixed, units, np.where(is_up, above, below))
    units[is_found] = _stepped_inside(
        system,
        frame._replace(units=units).take(is_found),
        relaxed[is_found],
        is_moved[is_found],
        rng,
    )
    if system.is_real.any():
        frame = frame._replace(units=np.where(system.is_real, frame.units, units))
        units = projected(system, frame.holding(~system.is_real), lengths, n_exact)[0]
    return units


def _thinned(system: LinearSystem, highs: Floats, scores: Floats) -> Floats:
    """The upper bounds, with 0 for all but the best parts of each blend."""
    highs = highs.copy()
    for columns, most in system.limits:
        highs[:, columns] *= (-scores[:, columns]).argsort(axis=1).argsort(axis=1) < most
    return highs


def _stepped_inside(
    system: LinearSystem, frame: Bounded, relaxed: Floats, is_moved: Bools, rng: np.random.Generator
) -> Floats:
    """The units after single steps of discrete variables, until the reals can meet the rules."""
    units, lows, highs, bounds = frame
    units, matrix, rows = units.copy(), system.matrix, np.arange(len(units))
    (discrete,) = (~system.is_real).nonzero()
    least, most = reaches(matrix * system.is_real, lows, highs)
    tolerances, factors = system.tolerances(units) / 2, matrix.T[discrete]
    upper = bounds - least + tolerances
    lower = np.where(system.is_equality, bounds - most - tolerances, -np.inf)
    columns, factors_twice = np.tile(discrete, 2), np.tile(factors, (2, 1))
    # Rounding errors add up as the root of their number, and so do the steps that undo them.
    for n_steps in range(12 + 3 * math.isqrt(len(discrete))):
        sums = units[rows][:, discrete] @ factors
        misses = np.maximum(sums - upper[rows], lower[rows] - sums).clip(0).sum(axis=1)
        rows, sums, misses = rows[misses > 0], sums[misses > 0], misses[misses > 0]
        if not len(rows):
            break
        olds = units[rows]
        news = np.hstack([system.stepped(olds, way)[:, discrete] for way in (1, -1)])
        olds, wanted = olds[:, columns], relaxed[rows][:, columns]
        after = sums[:, None] + (news - olds)[..., None] * factors_twice
        left = np.maximum(after - upper[rows, None], lower[rows, None] - after).clip(0).sum(axis=2)
        detours = (np.abs(news - wanted) - np.abs(olds - wanted)) / np.abs(news - olds)
        chances = rng.random(news.shape)
        # The miss that is left decides. A step away from the relaxed point breaks a tie, and a
        # variable that was just moved steps back only if that mends half of the miss more.
        costs = left / misses[:, None] + (detours + chances) / 100 + is_moved[rows][:, columns] / 2
        if n_steps >= _GREEDY_STEPS:
            costs += 1e6 * (chances > 1 - _BARRED)
        costs[(news < lows[rows][:, columns]) | (news > highs[rows][:, columns])] = np.inf
        best, has_step = costs.argmin(axis=1), np.isfinite(costs).any(axis=1)
        rows, best = rows[has_step], best[has_step]
        units[rows, columns[best]] = news[has_step, best]
    return units
