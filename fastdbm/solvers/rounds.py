"""The kinds of round on a graph of spins, and how each spends its work."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Floats, Spins
from fastdbm.solvers.flips import Flips
from fastdbm.solvers.temperatures import temperatures

# A few long chains suit random graphs. Many short ones, recombined, suit lattices and weights of
# many sizes. Tabu search crosses penalties. Reheating mends a large graph in many places at once.
KINDS = LONG, WIDE, TABU, REHEAT = range(4)

_DESCENT_SWEEPS = 6  # at temperature 0, after which few flips still gain
_MIN_LOSSES = 1000  # of flips at local optima, from which the temperatures are judged
# Shares of those flips that Metropolis' rule takes. Gset's graphs freeze near the first; a chain
# starts between it and the second, and at the third next to nothing moves.
_TAKEN = 0.1, 0.22, 1e-4
_MIN_SWEEPS = 16  # a shorter chain is little more than a descent
# Sweeps a node, beyond which a chain's round is repeated and no longer lengthened: small graphs are
# solved by restarts.
_LONGEST = {LONG: 32, WIDE: 4, REHEAT: 4}
_MAX_LONG = 8  # chains, once each has 2 sweeps a node; there is then work for threads
_MIN_WIDE, _MAX_WIDE = 4, 16  # chains; with 16, few blocks are left that all of them got wrong
_MIN_TO_REHEAT = 3000  # nodes; in a smaller graph a reheated chain mostly returns to its start
_REHEATS = 0.05, 0.35  # how far from warm to cold, in ratio; warmer forgets all and colder nothing
_TENURE_RATIOS = np.array([0.5, 0.8, 1.25, 2])  # a tenure that is out by 2 does far worse
_MAX_MOVES_PER_NODE = 1000  # of a tabu search, which by then circles in one region


@storable
class Calibration(NamedTuple):
    """What has been learnt of the graph: three temperatures, and a tenure for tabu search."""

    warm: float
    hot: float
    cold: float
    tenure: float


def descents(flips: Flips) -> tuple[Calibration, list[Spins]]:
    """The calibration that some local optima show, and those optima, the best first."""
    n_nodes = flips.graph.n_nodes
    starts = flips.random_spins(min(_MAX_WIDE, math.ceil(_MIN_LOSSES / n_nodes)))
    found = flips.best_first(flips.annealed(starts, np.zeros(_DESCENT_SWEEPS)))
    warm, hot, cold = temperatures(np.array([flips.graph.losses(each) for each in found]), *_TAKEN)
    # About the best tenure on QUBOs of a few hundred bits. Cuts want more, and rounds adapt it.
    return Calibration(warm, hot, cold, tenure=math.sqrt(n_nodes) / 2), found


@dataclass
class Round:
    """One round of search on a graph. `best` is the spins that a reheat starts from."""

    flips: Flips
    calibration: Calibration
    best: Spins

    def allowed(self, shares: list[float]) -> list[float]:
        """The kinds' shares, with 0 for one that does not suit the graph."""
        is_large = self.flips.graph.n_nodes >= _MIN_TO_REHEAT
        return [share if is_large or kind != REHEAT else 0.0 for kind, share in enumerate(shares)]

    def least_work(self) -> list[float]:
        """The least work of a round of each kind. Recombining about doubles a wide round's."""
        chain = _MIN_SWEEPS * self.flips.work_per_sweep + 2 * self.flips.work_per_pass
        search = self.flips.graph.n_nodes * self.flips.work_per_move
        return [chain, 2 * _MIN_WIDE * chain, len(_TENURE_RATIOS) * search, 2 * chain]

    def run(self, kind: int, work: float) -> list[Spins]:
        """The spins to recombine, after about that much work."""
        if kind == TABU:
            return self._tabu(work)
        flips, (warm, hot, cold, _) = self.flips, self.calibration
        total = work / flips.work_per_sweep
        if kind == REHEAT:
            first = warm * (cold / warm) ** flips.rng.uniform(*_REHEATS)
            schedule = self._schedule(kind, first, total)
            return [*flips.annealed([self.best], schedule, may_stay=False), self.best]
        if kind == WIDE:
            count = int(np.clip(total / _MIN_SWEEPS, _MIN_WIDE, _MAX_WIDE))
        else:
            count = int(np.clip(total / (2 * flips.graph.n_nodes), 1, _MAX_LONG))
        schedule = self._schedule(kind, warm * (hot / warm) ** flips.rng.random(), total / count)
        return flips.annealed(flips.random_spins(count), schedule)

    def _schedule(self, kind: int, first: float, sweeps: float) -> Floats:
        sweeps = max(_MIN_SWEEPS, min(sweeps, _LONGEST[kind] * self.flips.graph.n_nodes))
        return np.append(np.geomspace(first, self.calibration.cold, int(sweeps) - 2), [0, 0])

    def _tabu(self, work: float) -> list[Spins]:
        """Searches around the calibrated tenure, which then moves halfway to the best one's."""
        flips, n_nodes = self.flips, self.flips.graph.n_nodes
        # In a random order, so that ties push the tenure neither way.
        tenures = flips.rng.permutation(self.calibration.tenure * _TENURE_RATIOS).clip(
            2, 2 + n_nodes / 6
        )
        n_moves = work / (len(tenures) * flips.work_per_move)
        n_moves = np.clip(n_moves, n_nodes, _MAX_MOVES_PER_NODE * n_nodes)
        ends = flips.searched(flips.random_spins(len(tenures)), tenures, int(n_moves))
        tenure = math.sqrt(self.calibration.tenure * tenures[flips.ranks(ends)[0]])
        self.calibration = self.calibration._replace(tenure=tenure)
        return ends
