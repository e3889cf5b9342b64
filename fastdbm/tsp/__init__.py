"""The travelling salesman problem: an annealed elastic net, then Lin-Kernighan search."""

from fastdbm.tsp._instance import Instance
from fastdbm.tsp._read import read
from fastdbm.tsp._solve import Solution, solve
from fastdbm.tsp._tsplib import read_tour, write_tour

__all__ = ["Instance", "Solution", "read", "read_tour", "solve", "write_tour"]
