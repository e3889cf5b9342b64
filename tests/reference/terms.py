"""Sums of terms, and walks that try one change at a time."""

import numpy as np


def value(X, terms):
    """Of terms as `EnergyModel` lists them: bits, a weight, and a pattern or None."""
    total = np.zeros(len(X))
    for bits, weight, pattern in terms:
        part = X[:, list(bits)]
        total += weight * ((2 * part - 1).prod(1) if pattern is None else (part == pattern).all(1))
    return total


def listed(terms):
    """From the kernels' arrays to the form that `value` takes."""
    parts = np.split(terms.literals, terms.bounds[1:-1])
    return [
        (part >> 1, weight, part & 1 if is_pattern else None)
        for part, weight, is_pattern in zip(parts, terms.weights, terms.is_pattern, strict=True)
    ]


def graph_value(spins, couplings):
    """Of rows of ±1, for a symmetric matrix with an empty diagonal."""
    return np.einsum("...i,ij,...j->...", spins, couplings, spins) / 2


def descent(spins, couplings):
    """The local maximum that the best flip at each step leads to, and the number of flips."""
    spins, n_flips = spins.copy(), 0
    while (losses := spins * (couplings @ spins)).min() < 0:
        spins[losses.argmin()] *= -1
        n_flips += 1
    return spins, n_flips


def falsified(x, clauses):
    return [not any(x[abs(literal) - 1] == (literal > 0) for literal in each) for each in clauses]


def flip_gains(x, objective):
    return objective(x ^ np.eye(len(x), dtype=int)) - objective(x[None])
