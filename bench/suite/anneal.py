"""The annealer beside dwave-samplers' simulated annealing, on one core."""

import time

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import fastdbm

from . import public

SEEDS = range(10)
# Reads and sweeps. The peer is held to its better use of the time: many chains, or one long one.
PLANS = ((10, 1000), (1, 10_000))


class Gset:
    params = ("G1", "G11", "G13", "G14", "G22", "G32")
    timeout = 600

    def setup(self, name):
        self.cut = fastdbm.problems.read(public.path(f"data/maxcut/{name}.txt"), "maxcut")
        couplings = (*self.cut._pairs.T, self.cut._weights)
        self.model = dimod.BQM.from_numpy_vectors(np.zeros(self.cut.n_bits), couplings, 0, "SPIN")

    def lead(self, reads, sweeps, seed):
        start = time.process_time()
        samples = SimulatedAnnealingSampler().sample(
            self.model, num_reads=reads, num_sweeps=sweeps, seed=seed
        )
        limit = time.process_time() - start
        theirs = (self.cut._weights.sum() - samples.first.energy) / 2
        return fastdbm.solve(self.cut, seed=seed, time_limit=limit, threads=1).fun - theirs

    def track_lead_in_cut_weight(self, name):
        """Our mean cut less the peer's, in the time that the peer took."""
        return min(np.mean([self.lead(*plan, seed) for seed in SEEDS]) for plan in PLANS)


def track_small_instances_missed():
    """Runs that miss the best known value, of five on each instance of at most 250 bits."""
    missed = 0
    for row in public.table("data/index.csv"):
        if row["kind"] in ("tsplib", "points") or int(row["size"]) > 250:
            continue
        values = row["best_known"].split(";")
        format = {"qubo": "orlib" if len(values) > 1 else None, "maxsat": None}
        format, path = format.get(row["kind"], row["kind"]), public.path(f"data/{row['path']}")
        for instance, value in enumerate(map(float, values), 1):
            problem = fastdbm.problems.read(path, format, instance, row["sense"])
            for seed in range(5):
                result = fastdbm.solve(problem, seed=seed)  # with no target to tell it when to stop
                missed += not (result.feasible and np.isclose(result.fun, value, rtol=1e-8, atol=0))
    return missed


track_small_instances_missed.timeout = 1800
