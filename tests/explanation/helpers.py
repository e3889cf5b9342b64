import numpy as np

import fastdbm


def told(space, objective, n, seed=0, sense="max", **options):
    """The result of n trials that are spread over the space. A first generation is random."""
    method = {"method": "umda", "population_size": n}
    with fastdbm.Optimizer(space, sense=sense, seed=seed, **method, **options) as optimizer:
        points = optimizer.suggest(n)
        optimizer.tell(points, [objective(point) for point in points])
        return optimizer.result()


def noise(seed):
    rng = np.random.default_rng(seed)
    return lambda point: rng.normal()
