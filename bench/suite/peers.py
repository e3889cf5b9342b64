"""Optimisers, untuned, each maximising a Python function of one string."""

import gomea as gomea_library
import numpy as np

import fastdbm


class Finished(Exception):
    """An objective raises this to end a run."""


def ours(objective, n_bits, budget, seed, target=None, method="auto"):
    fastdbm.maximize(
        objective,
        n_bits,
        method=method,
        seed=seed,
        max_evaluations=budget,
        target=target,
        threads=1,
    )


def gomea(objective, n_bits, budget, seed, target=1e300):
    finished = []

    class Fitness(gomea_library.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, index, x):
            try:
                return 1e300 if finished else objective(x)
            except Finished:  # exceptions do not cross gomea's compiled code
                finished.append(True)
                return 1e300

    # Its compiled side does not keep these two alive.
    fitness, linkage = Fitness(n_bits, value_to_reach=target), gomea_library.linkage.LinkageTree()
    gomea_library.DiscreteGOMEA(
        fitness=fitness, linkage_model=linkage, max_number_of_evaluations=budget, random_seed=seed
    ).run()


def one_plus_one(objective, n_bits, budget, seed, is_heavy_tailed=False):
    """The (1+1) EA, which never evaluates an unchanged string.

    Its rate is 1/n, or k/n with k drawn from a power law of exponent 1.5 (Doerr et al., 2017).
    """
    rng, strengths = np.random.default_rng(seed), np.arange(1, n_bits // 2 + 1)
    law = strengths**-1.5 if is_heavy_tailed else strengths == 1
    rates = rng.choice(strengths, 2 * budget + 100, p=law / law.sum()) / n_bits
    counts = rng.binomial(n_bits, rates)
    parent = rng.integers(2, size=n_bits)
    best = objective(parent)
    for count in counts[counts > 0][: budget - 1]:
        child = parent.copy()
        child[rng.choice(n_bits, count, replace=False)] ^= 1
        if (value := objective(child)) >= best:
            parent, best = child, value


def genetic_algorithm(objective, n_bits, budget, seed):
    """pymoo's GA as its manual sets it up for binary variables."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.pntx import TwoPointCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation
    from pymoo.operators.sampling.rnd import BinaryRandomSampling
    from pymoo.optimize import minimize

    class Negated(Problem):
        def _evaluate(self, X, out, *arguments, **keywords):
            out["F"] = -np.array([objective(x) for x in X])

    algorithm = GA(
        sampling=BinaryRandomSampling(), crossover=TwoPointCrossover(), mutation=BitflipMutation()
    )
    minimize(
        Negated(n_var=n_bits, xl=0, xu=1, vtype=bool), algorithm, ("n_eval", budget), seed=seed
    )
