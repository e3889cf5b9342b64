"""Steps along chords of a region, which never leave it: hit-and-run."""

import numpy as np

from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space.rules.system import Bounded, LinearSystem


class Chords:
    """Steps along some groups of directions, each group as likely as another.

    The directions of the last group take whole steps.
    """

    def __init__(self, system: LinearSystem, *groups: Floats) -> None:
        self._system, self._directions = system, np.concatenate(groups)
        self.size, sizes = len(self._directions), [*map(len, groups)]
        self._is_whole = np.arange(self.size) >= self.size - sizes[-1]
        self._odds = (1 / np.repeat(sizes, sizes)).cumsum()
        # The reciprocal of the rate at which each direction nears each bound and inequality.
        rates = self._directions @ system.matrix[~system.is_equality].T
        rates = np.hstack([self._directions, rates])
        self._times = np.divide(1, rates, out=np.zeros(rates.shape), where=rates != 0)

    def wandered(self, frame: Bounded, n_steps: int, rng: np.random.Generator) -> Floats:
        """The units after random steps, which keep points even on each variable's own scale."""
        system = self._system
        for _ in range(n_steps if self.size else 0):
            chosen, is_whole, first, last = self._drawn(frame, rng)
            lengths = first + (last - first + is_whole) * rng.random(len(chosen))
            moved = self._along(frame, chosen, np.where(is_whole, np.floor(lengths), lengths))
            is_taken = system.holds(moved)
            if system.is_log.any():
                old, new = ((f.units - system.zeros)[:, system.is_log] for f in (frame, moved))
                odds = np.divide(old, new, out=np.ones(old.shape), where=new > 0).prod(axis=1)
                is_taken &= rng.random(len(odds)) < odds
            frame = frame._replace(units=np.where(is_taken[:, None], moved.units, frame.units))
        return frame.units

    def approached(
        self, frame: Bounded, targets: Floats, n_steps: int, rng: np.random.Generator
    ) -> Floats:
        """The units after steps toward the targets. Whole ones are rounded at random."""
        spans = self._system.spans
        for _ in range(n_steps if self.size else 0):
            chosen, is_whole, first, last = self._drawn(frame, rng)
            directions = self._directions[chosen] / spans
            lengths = np.vecdot((targets - frame.units) / spans, directions)
            lengths /= np.vecdot(directions, directions)
            lengths = np.where(is_whole, np.floor(lengths + rng.random(len(chosen))), lengths)
            # Reals stop short of a face, so that a user's own sum of floats keeps the rule too.
            moved = self._along(frame, chosen, lengths.clip(first, last) * (1 - 1e-3 * ~is_whole))
            is_taken = self._system.holds(moved)
            frame = frame._replace(units=np.where(is_taken[:, None], moved.units, frame.units))
        return frame.units

    def _drawn(
        self, frame: Bounded, rng: np.random.Generator
    ) -> tuple[Ints, Bools, Floats, Floats]:
        """A direction for each point, whether it is whole, and the ends of its chord."""
        check_deadline()
        system, (units, lows, highs, bounds) = self._system, frame
        chosen = self._odds.searchsorted(rng.random(len(units)) * self._odds[-1])
        times, is_whole = self._times[chosen], self._is_whole[chosen]
        slacks = (bounds - units @ system.matrix.T).clip(0) + system.tolerances(units) / 4
        slacks = slacks[:, ~system.is_equality]
        ahead = np.hstack([highs - units, slacks])
        behind = np.hstack([lows - units, np.full(slacks.shape, -1e150)])
        ahead, behind = ahead * times, behind * times
        last = np.maximum(ahead, behind).min(axis=1, initial=np.inf, where=times != 0)
        first = np.minimum(ahead, behind).max(axis=1, initial=-np.inf, where=times != 0)
        first = np.where(is_whole, np.ceil(first - 1e-9), first)
        return chosen, is_whole, first, np.where(is_whole, np.floor(last + 1e-9), last)

    def _along(self, frame: Bounded, chosen: Ints, lengths: Floats) -> Bounded:
        units = frame.units + lengths[:, None] * self._directions[chosen]
        return frame._replace(units=np.minimum(np.maximum(units, frame.lows), frame.highs))
