"""Annealing and tabu search (Glover, 1989) on a graph of spins, from several starts at once."""

import math
from collections.abc import Sequence

import numpy as np

from fastdbm._kernels.cpu.flips import Chain, Landscape, Tabu
from fastdbm._kernels.cpu.graph import Graph
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats, Spins
from fastdbm.solvers.chains import advance


class Flips:
    """Runs searches on one graph, and adds up an estimate of their cost in `work`.

    The estimates were fitted to timings on graphs of 250 to 2,000 nodes.
    """

    def __init__(self, graph: Graph, rng: np.random.Generator, threads: int | None) -> None:
        self.graph, self.rng, self.threads = graph, rng, threads
        self.work, self._landscape = 0.0, Landscape(graph)

    @property
    def work_per_pass(self) -> float:
        """The work of reading each edge once, with the calls around that."""
        return 5e4 + 60.0 * self.graph.n_nodes + 20 * self.graph.n_edges

    @property
    def work_per_sweep(self) -> float:
        return 40.0 * self.graph.n_nodes + 3 * self.graph.n_edges

    @property
    def work_per_move(self) -> float:
        n_nodes, size = self.graph.n_nodes, 1 << self._group_bits
        scanned = min(n_nodes, size * self._degree) + 2 * n_nodes / size
        return 1500 + 15 * self._degree + 4 * scanned

    def random_spins(self, count: int) -> list[Spins]:
        return list(2 * self.rng.integers(2, size=(count, self.graph.n_nodes), dtype=np.int8) - 1)

    def annealed(
        self, starts: Sequence[Spins], schedule: Floats, may_stay: bool = True
    ) -> list[Spins]:
        """Each chain's best spins, after a sweep at each temperature.

        Unless `may_stay`, a chain's start does not count as its best.
        """
        chains = [Chain(self._landscape, start, self._seed()) for start in starts]
        for chain in [] if may_stay else chains:
            chain.forget_best()

        def sweep(chain: Chain, steps: slice) -> None:
            chain.sweep(schedule[steps])

        advance(chains, sweep, len(schedule), self.work_per_sweep, self.threads)
        self.work += len(chains) * (self.work_per_pass + len(schedule) * self.work_per_sweep)
        return [chain.best() for chain in chains]

    def searched(self, starts: Sequence[Spins], tenures: Floats, n_moves: int) -> list[Spins]:
        """Each tabu search's best spins."""
        most = (self.graph.n_nodes - 1) // 2
        searches = [
            Tabu(self._landscape, start, self._seed(), min(round(tenure), most), self._group_bits)
            for start, tenure in zip(starts, tenures.tolist(), strict=True)
        ]

        def move(search: Tabu, steps: slice) -> None:
            search.run(steps.stop - steps.start)

        advance(searches, move, n_moves, self.work_per_move, self.threads)
        self.work += len(searches) * (2 * self.work_per_pass + n_moves * self.work_per_move)
        return [search.best() for search in searches]

    def ranks(self, candidates: Sequence[Spins]) -> list[int]:
        """The candidates' positions, the best first."""
        values = []
        for spins in candidates:
            check_deadline()
            values.append(self.graph.losses(spins).sum())
        self.work += len(candidates) * self.work_per_pass
        return sorted(range(len(values)), key=lambda position: -values[position])

    def best_first(self, candidates: Sequence[Spins]) -> list[Spins]:
        return [candidates[position] for position in self.ranks(candidates)]

    @property
    def _degree(self) -> float:
        return 1 + 2 * self.graph.n_edges / self.graph.n_nodes

    @property
    def _group_bits(self) -> int:
        """log₂ of the spins in a group of tabu search.

        A move scans `degree` groups, and then all groups' minima. This size balances the two.
        """
        return max(4, round(math.log2(self.graph.n_nodes / self._degree) / 2))

    def _seed(self) -> int:
        check_deadline()  # a chain's start reads the whole graph
        return int(self.rng.integers(2**63))
