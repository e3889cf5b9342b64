"""`solve` on the small public instances. `bench.solvers` measures the large ones."""

import numpy as np

import fastdbm
from bench import public


def track_small_instances_missed():
    """Runs that miss the best known value, of five on each instance of at most 250 bits."""
    missed = 0
    for row in public.manifest("maxcut", "qubo", "maxsat", "ising", "nk"):
        if int(row["size"]) > 250:
            continue
        values = row["best_known"].split(";")
        format = {"qubo": "orlib" if len(values) > 1 else None, "maxsat": None}
        format, path = format.get(row["kind"], row["kind"]), public.path(row["path"])
        for instance, value in enumerate(map(float, values), 1):
            problem = fastdbm.problems.read(path, format, instance, row["sense"])
            for seed in range(5):
                result = fastdbm.solve(problem, seed=seed)  # with no target to tell it when to stop
                missed += not (result.feasible and np.isclose(result.fun, value, rtol=1e-8, atol=0))
    return missed


track_small_instances_missed.timeout = 1800
