"""One pass of hill climbing for each string of a population."""

from typing import NamedTuple

import numpy as np

from fastdbm._plain import storable
from fastdbm._types import Ints, Packed
from fastdbm.search._strategy import Scored


@storable
class Climb(NamedTuple):
    """The strings climb in teams of doubling size, so an easy problem ends with the first."""

    strings: Scored
    order: Ints  # of the bits; each string starts at its own place in it
    places: Ints
    team: tuple[int, int]  # from this string up to that
    step: int = 0

    @classmethod
    def begin(cls, strings: Scored, n_bits: int, width: int, rng: np.random.Generator) -> "Climb":
        places = rng.integers(n_bits, size=strings.size)
        return cls(strings.best_first(), rng.permutation(n_bits), places, (0, width))

    @property
    def is_over(self) -> bool:
        return self.team[0] >= self.strings.size

    def trials(self) -> Packed:
        team = slice(*self.team)
        flipped = self.order[(self.places[team] + self.step) % len(self.order)].astype(np.uint64)
        trials = self.strings.strings[team].copy()
        trials[np.arange(len(trials)), flipped >> 6] ^= 1 << (flipped & 63)
        return trials

    def after(self, trials: Scored) -> "Climb":
        first, stop = self.team
        strings = self.strings
        (better,) = (trials.scores > strings.scores[first:stop]).nonzero()
        if len(better):
            strings = Scored(strings.strings.copy(), strings.scores.copy())
            strings.strings[first + better], strings.scores[first + better] = trials.take(better)
        if self.step + 1 < len(self.order):
            return self._replace(strings=strings, step=self.step + 1)
        return self._replace(strings=strings, team=(stop, 2 * stop), step=0)
