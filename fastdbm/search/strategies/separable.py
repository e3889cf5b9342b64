"""Global line searches along every axis at once, while the objective is a sum over the axes.

Each is Brent-STEP (Baudiš and Pošík, 2015): a parabola's minimum where one promises a gain, and
otherwise the middle of the interval in which a gain needs the least curvature.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Floats, Packed
from fastdbm.search._context import Context
from fastdbm.search._cube import Cube, cube_of
from fastdbm.search._strategy import Proposer

_STREAM = 21
_MAX_AXES = 1000  # a round's points take their square in memory
_TESTED_ROUNDS, _TOLERANCE = 3, 0.01  # of the effects; any more interaction would mislead a search
_FRUITLESS_ROUNDS = 60  # by then intervals near good values are about a hundredth of the range
_FRUITLESS_IN_ONE_BASIN = 6  # rounds; a rugged axis has shown a second basin by then
_MAX_ROUNDS = 150  # any gains that are left are a matter for a descent
_EXPLORE_EVERY = 5  # rounds, whatever the parabolas promise
_MAX_LOPSIDEDNESS = 4  # of a bracket's two sides, about where golden sections would leave it
_MIN_GAIN = 1e-14  # of the values' size, which is near their rounding
_FIRST_OFFSETS = 0.15, 0.35  # of the range: far enough for interactions to show, and within bounds


@storable
class SeparableState(NamedTuple):
    base: Floats | None = None  # a whole point, as one row; each trial changes one of its axes
    loss: float = 0.0  # the base's
    positions: Floats = np.empty((0, 0))  # a sorted row for each axis
    effects: Floats = np.empty((0, 0))  # of those positions, on the base's loss
    tried: Floats | None = None  # the position on each axis in the round that is out
    strings: Packed | None = None  # its points, and then any that change several axes at once
    expected: float = 0.0  # the effect of that last point, if it is a sum
    n_fruitless: int = 0


Step = tuple[SeparableState, Packed | None]


@dataclass(frozen=True)
class Separable(Proposer[SeparableState]):
    """It ends as soon as a change in all axes at once is not the sum of the single changes."""

    def _suits(self, context: Context) -> bool:
        is_free = not context.domain.is_restricted and context.table.ranking.is_plain
        # A single axis would pass the test of a sum even under noise.
        return is_free and context.cache and 1 < cube_of(context).size <= _MAX_AXES

    def _start(self, context: Context) -> SeparableState:
        return SeparableState()

    def _propose(self, context: Context, state: SeparableState) -> Step:
        seen, cube = context.seen, cube_of(context)
        if state.base is None:
            if seen.best_row < 0:
                return state, context.nothing
            base = context.domain.coding.points(context.best_string)
            positions = cube.positions(context, base).T
            state = SeparableState(base, -seen.best_score, positions, np.zeros(positions.shape))
            return _next_round(context, cube, state)
        assert state.strings is not None
        effects = -seen.scores(state.strings) - state.loss
        if np.isnan(effects).any() and len(context.pending):
            return state, context.nothing
        if not (np.abs(effects) < 1e100).all():
            return state, None
        if state.tried is None:
            return _after_a_combination(context, cube, state, float(effects[0]))
        if len(effects) > cube.size and not _is_sum(effects[-1], effects[:-1]):
            return state, None
        return _after_a_round(context, cube, state, effects[: cube.size])


def _is_sum(whole: float, parts: Floats) -> bool:
    return bool(abs(whole - parts.sum()) <= _TOLERANCE * np.abs(parts).sum())


def _after_a_round(context: Context, cube: Cube, state: SeparableState, news: Floats) -> Step:
    """The next step once each axis has had its trial. Any gains are combined in a new base."""
    base, tried = state.base, state.tried
    assert base is not None and tried is not None
    positions = np.column_stack([state.positions, tried])
    order = positions.argsort(axis=1, kind="stable")
    effects = np.take_along_axis(np.column_stack([state.effects, news]), order, 1)
    state = state._replace(positions=np.take_along_axis(positions, order, 1), effects=effects)
    if not (is_gain := news < 0).any():
        return _next_round(context, cube, state._replace(n_fruitless=state.n_fruitless + 1))
    base, gains = base.copy(), np.minimum(news, 0)
    columns = cube.axes[is_gain]
    base[:, columns] = cube.points(context, tried[None], base)[:, columns]
    strings, effects = context.domain.coding.strings(base), effects - gains[:, None]
    combined = SeparableState(
        base, state.loss, state.positions, effects, None, strings, gains.sum()
    )
    if context.concurrency > 1:  # the next round hardly depends on that trial
        ahead = _next_round(context, cube, combined._replace(loss=state.loss + gains.sum()))[1]
        return combined, strings if ahead is None else np.concatenate([strings, ahead])
    return combined, strings


def _after_a_combination(
    context: Context, cube: Cube, state: SeparableState, effect: float
) -> Step:
    """The next round, if the gains add up. Gains are small, so this test is the looser one."""
    rounding = 100 * _MIN_GAIN * abs(state.loss)
    if abs(effect - state.expected) > 10 * _TOLERANCE * -state.expected + rounding:
        return state, None
    return _next_round(context, cube, state._replace(loss=state.loss + effect))


def _next_round(context: Context, cube: Cube, state: SeparableState) -> Step:
    assert state.base is not None
    if state.n_fruitless >= _FRUITLESS_ROUNDS or state.positions.shape[1] > _MAX_ROUNDS:
        return state, None
    if state.n_fruitless >= _FRUITLESS_IN_ONE_BASIN and _have_one_basin(state.effects):
        return state, None
    n_rounds, lines = state.positions.shape[1] - 1, np.arange(cube.size)
    if not n_rounds:
        offsets = context.rng(_STREAM).uniform(*_FIRST_OFFSETS, cube.size)
        tried = state.positions[:, 0] + np.where(state.positions[:, 0] < 0.5, offsets, -offsets)
    elif n_rounds == 1:  # the bound beyond the better of the two, unless that is on it
        tried = state.effects.argmin(axis=1).astype(float)
        ends = state.positions[lines, tried.astype(int)]
        tried = np.where(ends == cube.clipped(tried), 1 - tried, tried)
    else:
        least = _MIN_GAIN * (abs(state.loss) + 1e-9 * np.abs(state.effects).max())
        tried = _most_promising(state.positions, state.effects, cube, least)
    moved = cube.points(context, tried[None], state.base)
    points = state.base.repeat(cube.size, axis=0)
    points[lines, cube.axes] = moved[0, cube.axes]
    if n_rounds < _TESTED_ROUNDS:
        points = np.concatenate([points, moved])
    strings = context.domain.coding.strings(points)
    return state._replace(tried=cube.positions(context, moved)[0], strings=strings), strings


def _have_one_basin(effects: Floats) -> bool:
    """Whether no row falls after it has risen."""
    changes = np.diff(effects) / (np.abs(effects).max(axis=1, keepdims=True) + 1e-300)
    return not (np.logical_or.accumulate(changes > 1e-9, axis=1) & (changes < -1e-9)).any()


def _most_promising(x: Floats, effects: Floats, cube: Cube, least_gain: float) -> Floats:
    """The position to try next on each axis. The best effect so far on each is 0."""
    lines, widths = np.arange(len(x)), np.diff(x)
    cells = np.append(1 / cube.counts, np.full(cube.n_reals, 1e-13))[:, None]
    with np.errstate(all="ignore"):  # positions may repeat
        roots = np.sqrt(effects + least_gain)
        # An interval of one cell has no position left inside it.
        difficulties = np.where(
            widths > 1.5 * cells, (roots[:, 1:] + roots[:, :-1]) / widths, np.inf
        )
        easiest = difficulties.argmin(axis=1)
        middles = x[lines, easiest] + widths[lines, easiest] / 2
        slopes = np.diff(effects) / widths
        curvatures = np.diff(slopes) / (x[:, 2:] - x[:, :-2])
        offsets = -(slopes[:, :-1] / curvatures + widths[:, :-1]) / 2  # from each middle point
        minima = effects[:, 1:-1] - curvatures * offsets**2
        is_inside = (-widths[:, :-1] + cells / 2 < offsets) & (offsets < widths[:, 1:] - cells / 2)
        minima[~(is_inside & (curvatures > 0) & (np.abs(offsets) > cells / 2))] = np.inf
        # Parabolas close in only slowly from one side, so a lopsided bracket is evened out instead.
        left, right = widths[:, :-1], widths[:, 1:]
        is_lopsided = np.maximum(left, right) > _MAX_LOPSIDEDNESS * np.minimum(left, right)
        evening = np.sqrt(left * right) * np.sign(right - left)
        is_even_due = (
            is_lopsided & (x.shape[1] % 2 == 0) & (x.shape[1] > 4) & (np.abs(evening) > cells / 2)
        )
        offsets = np.where(is_even_due, evening, offsets)
    best, lowest = minima.argmin(axis=1), cube.clipped(np.zeros(len(x)))
    middles = np.where(
        x[:, 0] > lowest + 1e-9, 0, np.where(x[:, -1] < 1 - lowest - 1e-9, 1, middles)
    )
    is_promising = (minima[lines, best] < -least_gain) & (x.shape[1] % _EXPLORE_EVERY > 0)
    return np.where(is_promising, x[lines, best + 1] + offsets[lines, best], middles)
