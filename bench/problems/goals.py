"""Problems with limits, with a subset, or with two goals. Every goal is to be maximised."""

import numpy as np

from bench import public
from bench.problems.black_boxes import disguise_of, trap

KNAPSACKS = sorted(
    row["path"][len("knapsack/") : -len(".txt")] for row in public.manifest("knapsack")
)


def knapsack(name):
    """The measures of a string, their limits, and the best known value (Chu and Beasley, 1998)."""
    header, *rows, rooms = public.path(f"knapsack/{name}.txt").read_text().splitlines()
    limits = {f"load{n}": (None, int(room)) for n, room in enumerate(rooms.split())}
    weights = dict(zip(["value", *limits], np.loadtxt(rows, dtype=int), strict=True))
    return lambda x: {m: int(row @ x) for m, row in weights.items()}, limits, int(header.split()[2])


def cliff(measures, limits):
    """One number for the same problem: its value within the limits, or else minus the excess."""

    def objective(x):
        loads = measures(x)
        excesses = [loads[name] - most for name, (_, most) in limits.items() if loads[name] > most]
        return -sum(excesses) if excesses else loads["value"]

    return objective


def regression(n_columns, n_true, seed):
    """The R² of a choice of columns, and that of the true ones. Some ten share each factor."""
    rng, n_rows, n_factors = np.random.default_rng(seed), 150, n_columns // 10
    X = rng.standard_normal((n_rows, n_columns))
    factors = rng.standard_normal((n_rows, n_factors))
    X += factors[:, rng.integers(n_factors, size=n_columns)]
    true = rng.choice(n_columns, n_true, replace=False)
    signs = rng.choice([-1, 1], n_true)
    y = X[:, true] @ (signs * rng.uniform(0.5, 1.5, n_true)) + rng.standard_normal(n_rows)

    def r_squared(columns):
        chosen = X[:, [*columns]]
        residuals = y - chosen @ np.linalg.lstsq(chosen, y)[0]
        return 1 - residuals @ residuals / (y @ y)

    return r_squared, r_squared(true)


def _opposed_traps(n, seed):
    """A block of ones gives 5 and 4, and a block of zeros 4 and 5."""
    value, n_blocks = trap(5, n), n // 5
    front = {(4 * n_blocks + ones, 5 * n_blocks - ones) for ones in range(n_blocks + 1)}
    return lambda x: (value(x), value(1 - x)), front


def _leading_ones_and_trailing_zeros(n, seed):
    def goals(x):
        return np.append(x, 0).argmin(), np.append(x[::-1], 1).argmax()

    return goals, {(ones, n - ones) for ones in range(n + 1)}


def _value_and_room(n, seed):
    rng = np.random.default_rng([seed, n])
    rng.permutation(n), rng.integers(2, size=n)  # the disguise has the start of this stream
    values, sizes = rng.integers(10, 100, (2, n))
    front = {(0, sizes.sum())}
    for value, size in zip(values, sizes, strict=True):
        front = set(_unbeaten(front | {(a + value, b - size) for a, b in front}))
    return lambda x: (values @ x, sizes @ (1 - x)), front


def two_goals(name, seed):
    """The measures a and b of a string, and the exact front: traps-N, lotz-N or sack-N."""
    kind, n = name.split("-")
    makers = {"traps": _opposed_traps, "lotz": _leading_ones_and_trailing_zeros}
    goals, front = (makers | {"sack": _value_and_room})[kind](int(n), seed)
    disguise = disguise_of(int(n), seed)
    return lambda x: dict(zip("ab", map(float, goals(disguise(x))), strict=True)), front


def _unbeaten(pairs):
    """From the highest first goal down."""
    highest = -np.inf
    for a, b in sorted(pairs, reverse=True):
        if b > highest:
            highest = b
            yield a, b


def hypervolume(pairs):
    """The area that the pairs beat, from the origin."""
    a, b = np.reshape([*_unbeaten(pair for pair in pairs if min(pair) > 0)], (-1, 2)).T
    return float(a @ np.diff(b, prepend=0))
