"""Graphs of spins, and their exact reduction to a core."""

import numpy as np

from fastdbm._kernels.cpu.graph import Graph
from fastdbm._kernels.grouping import grouped, take
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Bools, Spins
from fastdbm.problems._terms import QuadraticTerms

_MIN_REMOVED = 0.01  # of the nodes; a pass copies the whole graph, which fewer would not repay


def graph_of(terms: QuadraticTerms, n_bits: int) -> Graph:
    """The terms as a graph, with a node for each bit.

    A last node's spin stands for the value 1, and its edges carry the fields.
    """
    sites = np.arange(len(terms.fields), dtype=np.int32)
    bounds, order = grouped(np.append(np.minimum(*terms.pairs.T), sites), n_bits + 1)
    ends = take(np.append(np.maximum(*terms.pairs.T), np.full_like(sites, n_bits)), order)
    couplings = take(np.append(terms.couplings, terms.fields), order)
    couplings *= terms.factor
    # Contraction reads each edge at its lower end, adds up repeats, and drops loops.
    alone = np.arange(n_bits + 1, dtype=np.int32)
    return Graph(bounds, ends, couplings).contracted(
        alone, len(alone), np.ones_like(alone, np.int8)
    )


class Reduction:
    """The `core` of a graph: what is left once the nodes that can be eliminated exactly are gone.

    Spins of the core, once `expanded`, have the core's value plus a constant, and no spins that
    agree with them on the nodes `kept` have more. So an optimum of the core gives one of the graph.
    """

    def __init__(self, graph: Graph) -> None:
        self.core, self.kept = graph, np.arange(graph.n_nodes)
        self._passes: list[tuple[Bools, Graph]] = []
        while True:
            check_deadline()
            removed = self.core.removable()
            if np.count_nonzero(removed) <= _MIN_REMOVED * len(removed):
                break
            self._passes.append((removed, self.core.rows(np.flatnonzero(removed))))
            self.core, self.kept = self.core.without(removed), self.kept[~removed]

    def expanded(self, spins: Spins) -> Spins:
        for removed, rows in reversed(self._passes):
            wider = np.empty(len(removed), np.int8)
            wider[~removed] = spins
            wider[removed] = rows.signs_of_fields(wider)
            spins = wider
        return spins
