"""Generations and whole runs of the EDAs, on one core."""

import numpy as np

import fastdbm
from fastdbm.models import DBM
from fastdbm.problems import Trap
from tests.reference import paper_dbm

from . import timing


def tournament_winners(problem, size):
    pairs = np.random.default_rng(0).integers(2, size=(2, size, problem.n_bits))
    return np.where((problem(pairs[0]) > problem(pairs[1]))[:, None], *pairs)


def track_paper_generation_speedup():
    """Fit and sample 4,000 parents of trap5-50, against NumPy float64 at the same epochs."""
    parents = tournament_winners(Trap(50, 5), 4000)

    def ours():
        model = DBM(seed=0, threads=1).fit(parents)
        model.sample(len(parents), parents)
        return model.epochs

    epochs = ours()
    return timing.time_ratio(lambda: paper_dbm.generation(parents, epochs), ours, repeats=2)


track_paper_generation_speedup.timeout = 600


def peakmem_paper_run():
    """A whole run on trap5-100 with 8,000 parents."""
    fastdbm.solve(Trap(100, 5), method="dbm-paper", population_size=8000, seed=0)


peakmem_paper_run.timeout = 1200
