"""Test functions from the literature on Bayesian optimisation, to be minimised.

Each maker returns the kinds of its variables, its function of a list, and the least value known.
A kind is bool, a list of names, or ("real", least, most).
"""

from collections import Counter
from functools import partial

import numpy as np

from bench import public

STAGES, SIMULATIONS, THRESHOLD = 25, 100, 0.1  # of both contamination and pest control


def _shares(seed, beta, *shape):
    """Every draw starts its generator afresh, as in the instances that others have published."""
    return np.random.RandomState(seed).beta(1, beta, (*shape, SIMULATIONS))


def contamination():
    """At which stages of a food chain to clean (Hu et al., 2010; Baptista and Poloczek, 2018)."""
    first = _shares(42, 30)
    spread, removed = _shares(42, 17 / 3, STAGES), _shares(42, 3 / 7, STAGES)

    def function(cleans):
        share, n_over = first, 0
        for stage in range(STAGES):
            if cleans[stage]:
                share = share * (1 - removed[stage])
            else:
                share = share + spread[stage] * (1 - share)
            n_over += np.count_nonzero(share >= THRESHOLD)
        # A cleaning costs 1 and a penalty of 0.01. Each stage may be over in 5% of simulations.
        return 1.01 * sum(cleans) + n_over / SIMULATIONS - STAGES * 0.05

    return [bool] * STAGES, function, 21.44


def pest_control():
    """Which pesticide to use at each station. Pests grow used to each (Oh et al., 2019)."""
    names = "abcd"
    prices = dict(zip(names, [1.0, 0.8, 0.7, 0.5], strict=True))
    discounts = dict(zip(names, [0.2, 0.3, 0.3, 0.0], strict=True))
    first, spread = _shares(0, 30), _shares(0, 17 / 3)
    survivors = {
        (name, n_uses): 1 - _shares(0, (beta + tolerance * n_uses / STAGES) / 7)
        for name, beta, tolerance in zip(names, [2, 3, 3, 5], [1, 2.5, 2, 0.5], strict=True)
        for n_uses in range(STAGES)
    }

    def function(choices):
        share, cost, so_far, in_all = first, 0.0, Counter(), Counter(choices)
        for name in choices:
            cost += np.count_nonzero(share > THRESHOLD) / SIMULATIONS
            if name == "none":
                share = share + spread * (1 - share)
            else:
                share = share * survivors[name, so_far[name]]
                cost += prices[name] * (1 - discounts[name] * in_all[name] / STAGES)
            so_far[name] += 1
        return cost

    return [["none", *names]] * STAGES, function, 12.0316


def low_autocorrelation():
    """Minus the merit factor of 50 spins. Packebusch and Mertens (2016) give the optimum."""

    def function(bits):
        spins = np.where(bits, 1, -1)
        return -(50**2 / 2) / sum(int(spins[lag:] @ spins[:-lag]) ** 2 for lag in range(1, 50))

    return [bool] * 50, function, -(50**2 / 2) / 153


def sparse_ising():
    """Which edges of a 4 × 4 Ising model to keep: the divergence from the whole model, and 0.01
    for each edge (Baptista and Poloczek, 2018)."""
    grid, rng = np.arange(16).reshape(4, 4), np.random.RandomState(0)
    a, b = np.append(grid[:, :-1], grid[:-1]), np.append(grid[:, 1:], grid[1:])
    signs = rng.choice([-1, 1], len(a))
    couplings = 2 * signs * rng.uniform(0.05, 5, len(a))  # an edge is twice in their matrix
    states = np.arange(2**15)  # the last spin is held, since flipping them all changes nothing
    energies = couplings[:, None] * (
        1 - 2 * (((states >> a[:, None]) ^ (states >> b[:, None])) & 1)
    )
    odds = np.exp(energies.sum(0))
    expected, log_partition = energies @ odds / odds.sum(), np.log(odds.sum())

    def function(keeps):
        keeps = np.array(keeps, float)
        divergence = expected @ (1 - keeps) + np.log(np.exp(keeps @ energies).sum()) - log_partition
        return divergence + 0.01 * keeps.sum()

    return [bool] * len(a), function, 0.16644289


def weighted_maxsat(name, least):
    """Minus the satisfied weight, with weights of mean 0 and variance 1 (Oh et al., 2019)."""
    lines = public.path(f"combo/{name}.wcnf").read_text().splitlines()
    rows = [[*map(int, line.split())] for line in lines if line and line[0] not in "cp"]
    weights = np.array([weight for weight, *_ in rows], float)
    costs = -(weights - weights.mean()) / weights.std()
    literals = np.array([np.resize(clause, 2) for _, *clause, _ in rows])  # none has more than two
    bits, is_negated = abs(literals) - 1, literals < 0
    return (
        [bool] * (bits.max() + 1),
        lambda x: costs @ (np.array(x)[bits] != is_negated).any(1),
        least,
    )


def ackley():
    """Of 50 bits and three reals (Wan et al., 2021), with the reals' optimum moved off centre."""
    optimum = np.array([0] * 50 + [0.31, -0.44, 0.17])

    def function(x):
        offsets = x - optimum
        bowl = np.exp(-0.2 * np.sqrt(offsets @ offsets / len(offsets)))
        return 20 + np.e - 20 * bowl - np.exp(np.cos(2 * np.pi * offsets).mean())

    return [bool] * 50 + [("real", -1.0, 1.0)] * 3, function, 0.0


def branin():
    def function(point):
        x, y = point
        parabola = y - 5.1 * (x / (2 * np.pi)) ** 2 + 5 * x / np.pi - 6
        return parabola**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10

    return [("real", -5.0, 10.0), ("real", 0.0, 15.0)], function, 5 / (4 * np.pi)


def hartmann():
    wells = [  # each one's depth, its steepness along each axis, and its centre times 10,000
        (1.0, [10, 3, 17, 3.5, 1.7, 8], [1312, 1696, 5569, 124, 8283, 5886]),
        (1.2, [0.05, 10, 17, 0.1, 8, 14], [2329, 4135, 8307, 3736, 1004, 9991]),
        (3.0, [3, 3.5, 1.7, 10, 17, 8], [2348, 1451, 3522, 2883, 3047, 6650]),
        (3.2, [17, 8, 0.05, 10, 0.1, 14], [4047, 8828, 8732, 5743, 1091, 381]),
    ]
    depth, steepness, centre = map(np.array, zip(*wells, strict=True))

    def function(x):
        return -depth @ np.exp(-np.sum(steepness * (x - 1e-4 * centre) ** 2, axis=1))

    return [("real", 0.0, 1.0)] * 6, function, -3.322368


def _rosenbrock(x, y):
    return (100 * (y - x * x) ** 2 + (x - 1) ** 2) / 300


def _camel(x, y):
    return ((4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + 4 * (y * y - 1) * y * y) / 10


def _beale(x, y):
    return ((1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2) / 50


def func3c():
    """Each of three categories adds a function of the same two reals (after Ru et al., 2020)."""
    menus = [
        [(1, _rosenbrock), (1, _camel), (1, _beale)],
        [(1, _rosenbrock), (1, _camel), *[(1, _beale)] * 3],
        [(5, _camel), (2, _rosenbrock), (2, _beale), (3, _beale)],
    ]
    menus = [dict(zip("abcde", menu, strict=False)) for menu in menus]

    def function(point):
        *choices, x, y = point
        first, second, third = (
            weight * term(2 * x, 2 * y) for weight, term in map(dict.get, menus, choices)
        )
        return first + second + third

    return [*map(list, menus), *[("real", -1.0, 1.0)] * 2], function, -0.72213992


FUNCTIONS = {
    "contamination25": contamination,
    "pest25": pest_control,
    "labs50": low_autocorrelation,
    "ising24": sparse_ising,
    "maxsat28": partial(weighted_maxsat, "maxcut-johnson8-2-4.clq", -38.162146),
    "maxsat43": partial(weighted_maxsat, "maxcut-hamming8-2.clq", -92.740416),
    "maxsat60": partial(weighted_maxsat, "frb-frb10-6-4", -195.652754),
    "ackley53": ackley,
    "branin": branin,
    "hartmann6": hartmann,
    "func3c": func3c,
}
