"""Directions that keep every equality, and that keep whole numbers whole."""

import math
from fractions import Fraction

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.space.rules.system import LinearSystem

_MAX_PAIRS = 2048  # of each type; a random choice of so many still joins a thousand variables
_MAX_DENOMINATOR = 10**6  # of the ratio of two factors, as people type them
_REDUCTIONS = 30  # rounds; by then no vector is shortened by another, in all but huge lattices


def sparse_directions(system: LinearSystem, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Directions of the reals alone, and those in which whole numbers step and reals follow.

    They change one variable, or two so that some rule's sum stays, or else as few as may be.
    """
    is_free, equalities = system.highs > system.lows, system.matrix[system.is_equality]
    (reals,), (wholes,) = ((is_free & each).nonzero() for each in (system.is_real, system.is_whole))
    axes = np.eye(len(is_free))
    of_reals = np.concatenate([axes[reals] * system.spans, _pairs(system, reals, rng)])
    is_whole = ~equalities[:, reals].any(axis=1)
    lattice = _kernel(equalities[is_whole][:, wholes]) @ axes[wholes]
    of_wholes = np.concatenate([lattice, _pairs(system, wholes, rng)])
    if not is_whole.all() and len(of_wholes):
        scaled = equalities[:, reals] * system.spans[reals]
        following = np.linalg.lstsq(scaled, -equalities @ of_wholes.T, rcond=None)[0]
        of_wholes[:, reals] = following.T * system.spans[reals]

    def keeping(directions: Floats) -> Floats:
        sizes = np.abs(directions) @ np.abs(equalities.T)
        kept: Floats = directions[(np.abs(directions @ equalities.T) <= 1e-13 * sizes).all(axis=1)]
        return kept

    return keeping(of_reals), keeping(of_wholes)


def principal_directions(system: LinearSystem, units: Floats) -> Floats:
    """The axes of those points' reals, along which a walk crosses even a thin, skew region."""
    (reals,) = (system.is_real & (system.highs > system.lows)).nonzero()
    spans, basis = system.spans[reals], np.eye(len(reals))
    if (equalities := system.matrix[system.is_equality][:, reals] * spans).any():
        basis = np.linalg.svd(equalities)[2][np.linalg.matrix_rank(equalities) :]
    directions = np.zeros((len(basis), units.shape[1]))
    if len(basis):
        offsets = (units - units.mean(axis=0))[:, reals] / spans @ basis.T
        axes = np.linalg.svd(offsets, full_matrices=False)[2] @ basis
        directions[:, reals] = axes * (np.abs(axes) > 1e-15) * spans
    return directions


def _pairs(system: LinearSystem, columns: np.ndarray, rng: np.random.Generator) -> Floats:
    pairs, n_each = [], max(1, _MAX_PAIRS // len(system.matrix))
    for factors in system.matrix:
        named = columns[factors[columns] != 0]
        every = np.column_stack(np.triu_indices(len(named), 1))
        for i, j in named[every[rng.permutation(len(every))[:n_each]]].tolist():
            pairs.append(direction := np.zeros(len(factors)))
            ratio = factors[j] / factors[i]
            direction[[i, j]] = (
                _fraction(ratio).as_integer_ratio() if system.is_whole[i] else (ratio, 1)
            )
            direction[j] *= -1
    return np.reshape(pairs, (-1, len(system.columns)))


def _fraction(number: float) -> Fraction:
    return Fraction(number).limit_denominator(_MAX_DENOMINATOR)


def _kernel(equalities: Floats) -> Floats:
    """Short whole vectors whose whole multiples are all the steps that keep these sums."""
    basis = np.eye(equalities.shape[1])
    for factors in equalities[equalities.any(axis=1)]:
        ratios = [*map(_fraction, factors / np.abs(factors[factors != 0]).min())]
        if (common := math.lcm(*(ratio.denominator for ratio in ratios))) > 2**30:
            return basis[:0]
        changes = basis @ [float(ratio * common) for ratio in ratios]
        # Euclid's algorithm on the changes of the sum, until only one vector changes it.
        while len(order := (-np.abs(changes)).argsort()[: np.count_nonzero(changes)]) > 1:
            times = np.round(changes[order[0]] / changes[order[1]])
            basis[order[0]] -= times * basis[order[1]]
            changes[order[0]] -= times * changes[order[1]]
        basis = _shortened(basis[changes == 0])
    return basis


def _shortened(basis: Floats) -> Floats:
    for _ in range(_REDUCTIONS):
        squares, has_changed = np.vecdot(basis, basis), False
        for row in (squares > 2).nonzero()[0].tolist():
            products = basis @ basis[row]
            products[row] = 0
            times = np.round(products / squares)
            gains = times * (2 * products - times * squares)
            if gains[best := gains.argmax()] > 0:
                basis[row] -= times[best] * basis[best]
                squares[row], has_changed = basis[row] @ basis[row], True
        if not has_changed:
            break
    return basis
