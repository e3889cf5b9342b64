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


def flip_gains(x, objective):
    return objective(x ^ np.eye(len(x), dtype=int)) - objective(x[None])
