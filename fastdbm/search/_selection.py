"""Who becomes a parent."""

import numpy as np

from fastdbm.search._strategy import Scored


def tournament(population: Scored, rng: np.random.Generator) -> Scored:
    """The winners of disjoint random pairs, best first. A tie goes to the second."""
    first, second = rng.permutation(population.size).reshape(2, -1)
    winners = np.where(population.scores[first] > population.scores[second], first, second)
    return population.take(winners).best_first()
