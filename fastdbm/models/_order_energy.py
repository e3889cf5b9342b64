"""An energy of an order, learnt from one move at a time.

Each family of features has a linear energy of its own, which Kaczmarz's method makes exact on the
latest move. A sum over precedences, places or links is so found in the end. Of any other objective
it remembers what each move did last, which stays near the truth while the order changes slowly.
"""

from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.orders import END, FAMILIES, energy_changes
from fastdbm._utils.types import Floats

_MAX_WEIGHTS = 16_411  # of a family: a prime, and enough for every pair of 128 names
_MEMORY = 0.99  # of the errors, so that a hundred moves tell the families apart
_SHARPNESS = 8  # a family whose errors are a tenth larger has half the say


@storable
class OrderEnergy(NamedTuple):
    weights: Floats  # a row for each family
    # Fading sums for each kind of move, since one family may foresee swaps and another insertions.
    errors: Floats  # of each family's absolute errors
    squares: Floats  # of its squared distances
    counts: Floats

    @classmethod
    def empty(cls, n_names: int, n_kinds: int) -> "OrderEnergy":
        weights = np.zeros((len(FAMILIES), min(n_names**2, _MAX_WEIGHTS)))
        errors, squares = np.zeros((2, n_kinds, len(FAMILIES)))
        return cls(weights, errors, squares, np.zeros(n_kinds))

    def predict(self, kind: int, origin: Floats, points: Floats) -> tuple[Floats, Floats]:
        """The change that each move would make, and its likely error, which is never 0."""
        energies, squares = energy_changes(points, origin, self.weights)
        errors = self.errors[kind] + 1e-300
        errors[END] = np.inf  # it foresees no change of most moves, and so cannot rank them
        shares = (errors.min() / errors) ** _SHARPNESS
        shares /= shares.sum()
        lengths = np.sqrt(squares @ shares / (self.squares[kind] @ shares + 1e-9))
        deviations = lengths * (self.errors[kind] @ shares) / (self.counts[kind] + 1) ** 0.5
        return energies @ shares, deviations + 1e-150

    def learnt(self, kind: int, origin: Floats, point: Floats, change: float) -> "OrderEnergy":
        """The energy once it has seen that the move from `origin` to `point` made that change."""
        weights, errors, squares, counts = (each.copy() for each in self)
        (energies,), (distances,) = energy_changes(point[None], origin, weights)
        energy_changes(point[None], origin, weights, (change - energies) / np.maximum(distances, 1))
        errors[kind] = _MEMORY * errors[kind] + np.abs(change - energies)
        squares[kind] = _MEMORY * squares[kind] + distances
        counts[kind] = _MEMORY * counts[kind] + 1
        return OrderEnergy(weights, errors, squares, counts)
