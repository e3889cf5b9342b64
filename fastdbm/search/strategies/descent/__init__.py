"""Descents on a quadratic energy of the reals, which is fitted to their slopes."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.types import Bools, Floats, Packed
from fastdbm.search._context import Context
from fastdbm.search._cube import cube_of
from fastdbm.search._strategy import Proposer
from fastdbm.search.strategies.descent.bfgs import COARSE, Walk
from fastdbm.search.strategies.descent.chart import Chart

_STREAM = 20
_MAX_REALS = 2000  # the energy takes their square in memory
_MAX_ROUNDS, _TOLERANCE = 8, 1.2  # a line search ends within this factor of its estimate
_TOLERANCE_IN_BATCHES = 3.0  # where another round costs as much as a step's probes
_OTHER_LENGTHS = (0.3, 2, 0.08, 0.02, 0.003, 0.6, 4)  # for more workers; most steps are too long
_MAX_SLOPE = 1000  # over the values' spread; a first difference that is steeper is noise or a jump
_HOPELESS_GAIN = 0.1  # of the distance from the best trial; two steps that gain less are given up
_AGREEING = 3  # descents from different starts that end at the best value show an optimum
_AGREEMENT = 1e-9  # of the values' size and spread

Purpose = Literal["test", "retest", "start", "slopes", "line"]


@storable
class DescentState(NamedTuple):
    walk: Walk | None = None
    chart: Chart | None = None  # of the walk's positions
    first_row: int = -1  # the table's length at its start
    purpose: Purpose = "start"  # of the trials that are out
    strings: Packed = np.empty((0, 0), np.uint64)
    is_allowed: Bools = np.empty(0, bool)
    lengths: Floats = np.empty(0)  # along the line, if that is their purpose
    was_whole: bool = False  # whether the last step was about as long as the energy said
    n_walks: int = 0
    record_row: int = -1  # the table's best row at the end of the last descent
    n_agreeing: int = 0  # descents that ended at the best value; −1 once one has ended elsewhere
    is_rough: bool = False
    loss_elsewhere: float = math.nan  # beside the probe of a retest


Step = tuple[DescentState, Packed | None]


@dataclass(frozen=True)
class Descent(Proposer[DescentState]):
    """One descent after another: from a record that another member has set, or else anywhere.

    It ends for good if its first differences show that the objective is rough, or made of plateaus.
    """

    def _suits(self, context: Context) -> bool:
        is_exact = context.cache and context.table.ranking.is_plain
        return is_exact and 0 < cube_of(context).n_reals <= _MAX_REALS

    def _start(self, context: Context) -> DescentState:
        return DescentState()

    def _propose(self, context: Context, state: DescentState) -> Step:
        if state.is_rough:
            return state, None
        if (walk := state.walk) is None:
            return _new_walk(context, state)
        losses = np.where(state.is_allowed, -context.seen.scores(state.strings), np.inf)
        if np.isnan(losses).any() and len(context.pending):
            return state, context.nothing
        losses[np.isnan(losses)] = np.inf
        if state.purpose == "test" and _is_rough(context, state, walk, losses[0]):
            return state._replace(is_rough=True), state.strings  # a turn, so that it is asked why
        if state.purpose == "test" and losses[0] == walk.losses[-1]:
            return _testing_elsewhere(context, state, walk)
        if state.purpose == "retest" and losses[0] == state.loss_elsewhere:
            return state, None
        if state.purpose == "start":
            walk = walk._replace(losses=(float(losses[0]),))
        if state.purpose in ("test", "retest", "start"):
            return _probing(context, state, walk)
        import scipy.linalg  # noqa: F401  (its BLAS has to be loaded to be limited)

        with one_blas_thread():
            after = _after_probes if state.purpose == "slopes" else _after_lengths
            return after(context, state, walk, losses)

    def _has_converged(self, context: Context, state: DescentState) -> bool:
        n_variables = np.count_nonzero(context.domain.layout.counts != 1)
        return state.n_agreeing >= _AGREEING and cube_of(context).n_reals == n_variables

    def _finds_noise(self, context: Context, state: DescentState) -> bool:
        return state.is_rough


def _new_walk(context: Context, state: DescentState) -> Step:
    seen, cube = context.seen, cube_of(context)
    if seen.best_row < 0:
        return state, context.nothing
    start = context.domain.coding.points(context.best_string)
    if seen.best_row == state.record_row:
        rng, positions = context.rng(_STREAM, state.n_walks), cube.positions(context, start)
        positions[:, -cube.n_reals :] = rng.random(cube.n_reals)
        start = cube.points(context, np.nan_to_num(positions, nan=0.5), start)
        start = context.domain.repaired(start, rng, seen.strings)
    if not len((chart := Chart.at(context, start)).origin):
        return state, context.nothing
    walk = Walk(chart.origin, (-seen.best_score,))
    state = state._replace(chart=chart, first_row=len(seen), was_whole=False)
    state = state._replace(n_walks=state.n_walks + 1)
    if state.n_walks == 1:
        return _proposing(context, state, walk, "test", walk.probes[:1])
    ahead = walk.probes if context.concurrency > 1 else None
    return _proposing(context, state, walk, "start", walk.position[None], ahead)


def _testing_elsewhere(context: Context, state: DescentState, walk: Walk) -> Step:
    """A probe of a middling trial along all axes, since the best may be flat as an optimum."""
    scores = context.seen.scores(firsts := context.seen.strings[:16])
    row = int(scores.argsort(kind="stable")[(len(scores) - 1) // 2])
    chart = Chart.at(context, context.domain.coding.points(firsts[row][None]))
    if not (len(chart.origin) and scores[row] > -np.inf):
        return _probing(context, state, walk)
    probe = chart.origin + Walk(chart.origin, ()).offsets
    there, strings = _proposing(context, state._replace(chart=chart), walk, "retest", probe[None])
    return there._replace(chart=state.chart, loss_elsewhere=-float(scores[row])), strings


def _is_rough(context: Context, state: DescentState, walk: Walk, loss: float) -> bool:
    """Whether the first probe shows noise or a jump, or was told rounded, as a lab would."""
    seen, row = context.seen, int(context.seen.find(state.strings)[0])
    if row >= 0 and (seen.strings[row] != state.strings[0]).any():
        return True
    values = seen.values[np.abs(seen.values) < 1e100]
    if not (math.isfinite(loss) and len(values)):
        return False
    spread = np.ptp(values) if len(values) > 2 else 1 + np.abs(values).min()
    return bool(abs(loss - walk.losses[-1]) > _MAX_SLOPE * spread * walk.spacing)


def _probing(context: Context, state: DescentState, walk: Walk) -> Step:
    loss = walk.losses[-1]
    is_hopeless = walk.gain < _HOPELESS_GAIN * (loss + context.seen.best_score)
    is_settled = loss == -context.seen.best_score and context.seen.best_row == state.record_row
    if not abs(loss) < 1e100 or walk.has_ended or is_hopeless or is_settled:
        return _ended(context, state, walk)
    return _proposing(context, state, walk, "slopes", walk.probes)


def _after_probes(context: Context, state: DescentState, walk: Walk, losses: Floats) -> Step:
    if (losses == walk.losses[-1]).all():
        return _after_a_failure(context, state, walk)
    if (walk := walk.turned(losses)).direction is None:
        return _ended(context, state, walk)
    length = 1.0
    if context.concurrency > 1 and not state.was_whole:  # so that one round brackets the minimum
        length = min(length, walk.step_length / float(np.linalg.norm(walk.direction)))
    return _along_the_line(context, state, walk, length)


def _along_the_line(context: Context, state: DescentState, walk: Walk, length: float) -> Step:
    """A trial at that length. More workers try other lengths, or the next step's probes."""
    n_lengths, ahead = context.concurrency, None
    if n_lengths > 1 and (state.was_whole or len(walk.line) > 1):
        ahead = walk.moved(length, math.nan).probes
        n_lengths -= len(ahead) % n_lengths
    lengths = length * np.array([1, *_OTHER_LENGTHS[: n_lengths - 1]])
    state = state._replace(lengths=lengths)
    return _proposing(context, state, walk, "line", walk.along(lengths), ahead)


def _after_lengths(context: Context, state: DescentState, walk: Walk, losses: Floats) -> Step:
    news = [*zip(state.lengths.tolist(), losses.tolist(), strict=True)]
    n_before, line = len(walk.line), sorted({*walk.line, *news})
    walk, best = walk._replace(line=tuple(line)), min(range(len(line)), key=lambda i: line[i][1])
    tolerance = _TOLERANCE if context.concurrency == 1 else _TOLERANCE_IN_BATCHES
    has_probes = context.concurrency > 1 and (state.was_whole or n_before > 1)
    for place in [line.index(news[0])] * has_probes + [best]:
        length, loss = line[place]
        has_gained = line[0][1] - loss > (line[0][1] - line[best][1]) / 2
        if has_gained and 1 / tolerance < walk.least_near(place) / length < tolerance:
            break
    else:
        estimate = walk.least_near(best)
        shift = np.abs(walk.along(np.array([estimate])) - walk.position).max()
        is_stuck = len(line) == n_before or (not best and shift < walk.spacing)
        if not is_stuck and len(line) <= _MAX_ROUNDS * math.sqrt(context.concurrency):
            return _along_the_line(context, state, walk, estimate)
    if not (moved := walk.moved(length, loss)).step_length:
        return _after_a_failure(context, state, walk)
    if context.domain.layout.restrictions:
        state, moved = _on_the_rules(context, state, moved)
    return _probing(context, state._replace(was_whole=1 / tolerance < length < tolerance), moved)


def _on_the_rules(context: Context, state: DescentState, walk: Walk) -> tuple[DescentState, Walk]:
    """The walk, moved onto any rule that its step has crossed. Its curvature is then unknown."""
    assert state.chart is not None
    point = state.chart.points(context, walk.position[None])
    if context.domain.layout.holds(point)[0]:
        return state, walk
    chart = Chart.at(context, state.chart.brought_inside(context, point))
    walk = walk._replace(position=chart.origin, step=None, hessian=None)
    return state._replace(chart=chart), walk


def _after_a_failure(context: Context, state: DescentState, walk: Walk) -> Step:
    if walk.relative_spacing == COARSE:
        return _ended(context, state, walk)
    return _probing(context, state, walk._replace(relative_spacing=COARSE, step=None, hessian=None))


def _ended(context: Context, state: DescentState, walk: Walk) -> Step:
    seen = context.seen
    if len(seen) == state.first_row:  # no new point is allowed
        return state, None
    best, first = seen.best_score, seen.scores(seen.strings[:16])
    scale = abs(best) + best - first.min(initial=best, where=first > -1e100)
    agrees = walk.losses[-1] + best <= _AGREEMENT * scale
    n_agreeing = state.n_agreeing + 1 if agrees and state.n_agreeing >= 0 else -1
    state = state._replace(walk=None, record_row=seen.best_row, n_agreeing=n_agreeing)
    return _new_walk(context, state)


def _proposing(
    context: Context,
    state: DescentState,
    walk: Walk,
    purpose: Purpose,
    positions: Floats,
    ahead: Floats | None = None,
) -> Step:
    """A step that proposes the positions, of which any not allowed count as failures.

    Those `ahead` only fill the cache.
    """
    domain, chart, n = context.domain, state.chart, len(positions)
    assert chart is not None
    positions = positions if ahead is None else np.concatenate([positions, ahead])
    points = chart.points(context, positions)
    if purpose == "start":  # which stays as it is, to the last digit
        points[:1] = chart.start
    if purpose == "line" and domain.layout.restrictions:
        points[:n] = chart.brought_inside(context, points[:n])
    strings, is_allowed = domain.coding.strings(points), domain.is_allowed(points)
    state = state._replace(
        walk=walk, purpose=purpose, strings=strings[:n], is_allowed=is_allowed[:n]
    )
    return state, strings[is_allowed] if is_allowed.any() else domain.coding.strings(chart.start)
