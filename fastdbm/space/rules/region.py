"""The points at which some rules hold: even draws of them, and the nearest one to any other."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space._layout import Layout, Restriction
from fastdbm.space.rules.chords import Chords
from fastdbm.space.rules.directions import principal_directions, sparse_directions
from fastdbm.space.rules.feasibility import Undecided, conflict, listed, solution
from fastdbm.space.rules.listing import every_solution
from fastdbm.space.rules.parsing import LinearRule
from fastdbm.space.rules.projection import projected
from fastdbm.space.rules.rounding import rounded
from fastdbm.space.rules.system import Bounded, LinearSystem

_TRIAL_DRAWS = 2048
_MIN_YIELD = 1 / 256  # of plain draws that are valid; below it a walk is the cheaper
_CELLS_AT_ONCE = 2**21  # bounds the memory of a step on many points
_NOISES = (0, 0.3, 1)  # of the attempts at a repair
# Projections by least squares, at a millisecond each. Any other points come by steps along chords.
_EXACT_IN_A_REPAIR, _EXACT_AT_FIRST = 2, 64
_MANY_MOVES = 8  # among so many, the few that are hard to repair are not worth ten times the rest
_MAX_PATTERNS = 32  # of present variables, each of which takes an integer program
_MIN_WALKERS = 256  # their own unevenness is then about 6%, of which a walk leaves a trace
# A walk takes so many steps a variable, and a few more. Its start is then forgotten, as far as
# 5,000 draws from a simplex, a thin slab or an order of 13 reals can tell.
_STEPS_PER_COLUMN, _MAX_STEPS = 8, 400
_RESHAPINGS = 5  # of the walk's directions, from the walkers so far
_STEPS_PER_JUMP = 8


class Region(Restriction):
    """The restriction to some rules. `layout` has just their variables and those ones' parents."""

    def __init__(self, columns: Ints, layout: Layout, system: LinearSystem) -> None:
        self.columns, self._layout, self.system = columns, layout, system
        self._n_steps = min(_MAX_STEPS, _STEPS_PER_COLUMN * (len(columns) + 2))
        self._is_parent = np.zeros(len(columns), bool)
        self._is_parent[[parent for each in layout.conditions for parent, _ in each.needs]] = True
        self._has_gaps = bool(system.listed or system.limits or layout.conditions)
        self._may_jump = np.full(len(columns), self._has_gaps)
        self._may_jump[system.columns] |= system.is_log  # whose low end a chord seldom hits

    def holds(self, block: Floats) -> Bools:
        return self.system.holds(self.system.frame(block))

    def broken(self, point: Floats) -> str:
        return f"breaks {self.system.broken(self.system.frame(point[None]))}"

    def draws(self, n: int, rng: np.random.Generator) -> Floats:
        """n valid rows: by rejection where plain draws are often valid, else by random walks."""
        found, most = [np.empty((0, len(self.columns)))], _CELLS_AT_ONCE // len(self.columns)
        while (n_lacking := n - sum(map(len, found))) > 0:
            if self._yield >= _MIN_YIELD:
                block = self._plain_draws(min(most, int(1.2 * n_lacking / self._yield) + 4), rng)
                found.append(block[self.holds(block)])
            else:
                walkers, chords = self._walk
                starts = walkers[rng.integers(len(walkers), size=min(n_lacking, most // 8))]
                found.append(self._walked(starts, chords, rng))
        return np.concatenate(found)[:n]

    def repaired(
        self, block: Floats, rng: np.random.Generator, held: Bools, start: Floats | None
    ) -> Floats:
        is_moved = np.zeros(block.shape, bool) if start is None else block != start
        if start is not None and len(block) >= _MANY_MOVES:
            found, is_valid = self._rounded(block, rng, held, is_moved, n_exact=0)
            if is_valid.mean() >= 1 / 2 and self.holds(start).all():
                return np.where(is_valid[:, None], found, start)
        found, is_valid = self._rounded(block, rng, held, is_moved)
        if not is_valid.all():
            block, system = block[~is_valid], self.system
            anchors = self._anchors(block) if start is None else start[~is_valid]
            if not (is_inside := self.holds(anchors)).all():
                anchors[~is_inside] = self._anchors(block[~is_inside])
            targets = system.frame(block).units
            units = self._walk[1].approached(
                self._same_variables(anchors), targets, self._n_steps // 2, rng
            )
            found[~is_valid] = system.points(anchors, units)
        return found

    def every_point(self, most: int) -> Floats | None:
        if self._layout.conditions or (units := every_solution(self.system, most)) is None:
            return None
        return self.system.points(np.zeros(units.shape), units)

    def within_slack(self, block: Floats) -> Floats:
        """The rows, projected onto the rules if that moves them by only a told value's slack.

        Only reals move, and no part that is 0 comes into a blend.
        """
        system, frame = self.system, self.system.frame(block)
        is_lacking = (frame.units == 0) & (frame.lows == 0)
        frame = frame.holding(~system.is_real | is_lacking)
        moved = system.points(
            block, projected(system, frame, system.lengths(frame.units), len(block))[0]
        )
        gaps = [self._layout.gaps(new[None], old)[0] for new, old in zip(moved, block, strict=True)]
        return np.where((np.array(gaps) <= 1 + 1e-9)[:, None], moved, block)

    def require_a_point(self, stated: Sequence[LinearRule]) -> None:
        """Raise a ValueError that names a few of the `stated` rules, if they cannot all hold.

        The system's other rules are the totals of blends.
        """
        system, blends = self.system, [rule for rule in self.system.rules if rule not in stated]

        def can_hold(rules: list[LinearRule]) -> bool:
            fewer = LinearSystem([*blends, *rules], system.sparsities, system.scales)
            try:
                return Region(self.columns, self._layout, fewer)._first_point is not None
            except Undecided:
                return True

        try:
            if self._first_point is not None:
                return
        except Undecided:
            raise ValueError(f"no point was found that keeps {listed(stated)}") from None
        raise ValueError(f"{conflict(stated, can_hold)} at any values that the variables can take")

    def _same_variables(self, block: Floats) -> Bounded:
        """The rows' frame, with the parents held so that no variable comes or goes."""
        return self.system.frame(block).holding(self._is_parent[self.system.columns])

    def _plain_draws(self, n: int, rng: np.random.Generator) -> Floats:
        block = np.empty((n, len(self.columns)))
        for each in self._layout.geometries:
            block[:, each.columns] = each.drawn(n, rng)
        self._layout.drop_absent(block)
        return block

    def _trial_draws(self) -> Floats:
        return self._plain_draws(_TRIAL_DRAWS, np.random.default_rng(0))

    @cached_property
    def _yield(self) -> float:
        """The share of plain draws that are valid."""
        return float(self.holds(self._trial_draws()).mean())

    @cached_property
    def _first_point(self) -> Floats | None:
        """A valid point as one row, or None.

        If no draw is valid, an integer program looks among each set of present variables.
        """
        block, system, rng = self._trial_draws(), self.system, np.random.default_rng(0)
        if (is_valid := self.holds(block)).any():
            return block[is_valid][:1]
        patterns = np.nan_to_num(block, nan=-1) * self._is_parent
        _, firsts = np.unique(patterns, axis=0, return_index=True)
        for point in block[np.sort(firsts)[:_MAX_PATTERNS], None]:
            units = solution(system, self._same_variables(point))
            if units is not None:
                point = system.points(point, units[None])
                held = np.ones(point.shape, bool)
                held[:, system.columns] = ~system.is_real
                for parts, _ in system.limits:
                    held[:, system.columns[parts]] |= point[:, system.columns[parts]] == 0
                point, is_valid = self._rounded(point, rng, held)
                if is_valid[0]:
                    return np.asarray(point)
        if len(firsts) <= _MAX_PATTERNS:
            return None
        block, is_valid = self._rounded(block[:_MIN_WALKERS], rng)
        return block[is_valid][:1] if is_valid.any() else None

    def _rounded(
        self,
        block: Floats,
        rng: np.random.Generator,
        held: Bools | bool = False,
        is_moved: Bools | bool = False,
        n_exact: int = _EXACT_IN_A_REPAIR,
    ) -> tuple[Floats, Bools]:
        """A point near each, and whether it is valid."""
        system, found, is_valid = self.system, block.copy(), np.zeros(len(block), bool)
        held, is_moved = (
            np.broadcast_to(a, block.shape)[:, system.columns] for a in (held, is_moved)
        )
        most = max(1, _CELLS_AT_ONCE // system.matrix.size)
        is_once = not n_exact or (system.is_real.all() and not system.limits)
        for noise in _NOISES[: 1 if is_once else None]:
            (wrong,) = (~is_valid).nonzero()
            for rows in (wrong[first : first + most] for first in range(0, len(wrong), most)):
                frame = system.frame(block[rows]).holding(held[rows])
                points = system.points(
                    block[rows],
                    rounded(system, frame, is_moved[rows], noise, 0 if noise else n_exact, rng),
                )
                self._layout.complete(points, rng)  # a variable may have come or gone
                found[rows], is_valid[rows] = points, self.holds(points)
        return found, is_valid

    def _anchors(self, block: Floats) -> Floats:
        """The nearest walker to each, which has the same variables if any has."""
        walkers = self._walk[0]
        near, far = (np.nan_to_num(self._layout.quantiles(a), nan=-3) for a in (block, walkers))
        anchors: Floats = walkers[(np.vecdot(far, far) - 2 * near @ far.T).argmin(axis=1)]
        return anchors

    @cached_property
    def _walk(self) -> tuple[Floats, Chords]:
        """Points that are spread evenly, and directions for them. Every run has the same."""
        system, rng = self.system, np.random.default_rng(0)
        n = max(_MIN_WALKERS, 2 * int(system.is_real.sum()))
        with one_blas_thread():
            of_reals, of_wholes = sparse_directions(system, rng)
            if self._yield >= _MIN_YIELD:
                return self.draws(n, rng), Chords(system, of_reals, of_wholes)
            walkers = self._first_walkers(n, rng)
            for _ in range(_RESHAPINGS):
                axes = principal_directions(system, system.frame(walkers).units)
                chords = Chords(system, axes, of_reals, of_wholes)
                walkers = self._walked(walkers, chords, rng)
        return walkers, chords

    def _first_walkers(self, n: int, rng: np.random.Generator) -> Floats:
        """n valid points, drawn toward each other, since a walk sticks in a repair's corners."""
        system = self.system
        walkers, is_valid = self._rounded(self._plain_draws(n, rng), rng, n_exact=_EXACT_AT_FIRST)
        walkers = walkers[is_valid] if is_valid.any() else self._first_point  # type: ignore[assignment]
        walkers = np.resize(walkers, (n, len(self.columns)))
        for _ in range(n.bit_length() if system.is_real.any() else 0):
            units = system.frame(walkers).units
            units += system.is_real * (rng.permutation(units) - units) * rng.random((n, 1)) / 2
            walkers = self._where_valid(system.points(walkers, units), walkers)
        return walkers

    def _walked(self, block: Floats, chords: Chords, rng: np.random.Generator) -> Floats:
        system = self.system
        for _ in range(self._n_steps // _STEPS_PER_JUMP):
            block = system.points(
                block, chords.wandered(self._same_variables(block), _STEPS_PER_JUMP, rng)
            )
            if self._may_jump.any():
                block = self._jumped(block, rng)
        return block

    def _jumped(self, block: Floats, rng: np.random.Generator) -> Floats:
        """The rows with a column or two drawn afresh, which crosses gaps that no chord does.

        An equality then needs a repair, after which the rows are no longer quite evenly spread.
        """
        drawn = self._layout.at_quantiles(rng.random(block.shape))
        is_drawn = self._may_jump & (rng.random(block.shape) < 1.5 / self._may_jump.sum())
        jumped = np.where(is_drawn, drawn, block)
        self._layout.complete(jumped, rng)
        if self._has_gaps and self.system.is_equality.any():
            jumped = self._rounded(jumped, rng, is_moved=is_drawn, n_exact=0)[0]
        return self._where_valid(jumped, block)

    def _where_valid(self, new: Floats, old: Floats) -> Floats:
        return np.where(self.holds(new)[:, None], new, old)
