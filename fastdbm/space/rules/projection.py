"""The nearest point within linear rules and bounds, as if every variable were a real."""

from typing import Any

import numpy as np

from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Bools, Floats
from fastdbm.space.rules.system import Bounded, LinearSystem

_NEWTON_STEPS = 12  # one rule takes about four, and what is left after these is mostly a cycle
_MAX_NEWTON_RULES = 128  # beyond them, a solve for each point costs more than least squares
_RIDGE = 1e-11  # for rules that repeat one another
_MARGIN = 4  # tolerances inside an inequality, so that a user's own sum of floats keeps it too
_REFINEMENTS = 3  # of least squares, each of which gains at least six digits
_FAR = 1e4  # times the largest violation; a face so far off only costs precision


def projected(
    system: LinearSystem, frame: Bounded, lengths: Floats, n_exact: int
) -> tuple[Floats, Bools]:
    """The nearest valid units, and whether any were found. Distances are in `lengths`.

    Up to `n_exact` points on which Newton's method fails are solved one by one, which is slow.
    """
    matrix, (units, lows, highs, bounds) = system.matrix, frame
    units, tolerances = units.clip(lows, highs), system.tolerances(units)
    least, most = reaches(matrix, lows, highs)
    is_possible = (least <= bounds + tolerances).all(axis=1)
    is_possible &= ((most >= bounds - tolerances) | ~system.is_equality).all(axis=1)
    has_reals = (system.is_real & (lows < highs)) @ np.abs(matrix.T) > 0
    margins = np.minimum(_MARGIN * tolerances, (bounds - least) / 2).clip(0)
    inner = Bounded(units, lows, highs, bounds - margins * (has_reals & ~system.is_equality))
    found, is_done = units.copy(), np.zeros(len(units), bool)
    if len(matrix) <= _MAX_NEWTON_RULES:
        found[is_possible], is_done[is_possible] = _by_newton(
            system, inner.take(is_possible), lengths[is_possible] ** 2
        )
    for row in (is_possible & ~is_done).nonzero()[0][:n_exact].tolist():
        check_deadline()
        for each in inner, frame._replace(units=units):  # two inequalities may leave no margin
            one = _by_least_squares(system, each.take(slice(row, row + 1)), lengths[row])
            if one is not None:
                found[row], is_done[row] = one, True
                break
    # A blend's part must be 0, and not nearly.
    dust = system.is_real * ~system.is_log * system.spans * 1e-15
    return np.where(
        found - lows < dust, lows, np.where(highs - found < dust, highs, found)
    ), is_done


def reaches(matrix: Floats, lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """The least and the most that each rule's sum can be."""
    above, below = np.maximum(matrix.T, 0), np.minimum(matrix.T, 0)
    return lows @ above + highs @ below, highs @ above + lows @ below


def _by_newton(system: LinearSystem, frame: Bounded, weights: Floats) -> tuple[Floats, Bools]:
    """The projections, and which converged, by Newton's method on the rules' multipliers.

    All points are solved at once. The bounds are met by clipping.
    """
    matrix, is_equality, diagonal = system.matrix, system.is_equality, np.arange(len(system.matrix))
    free, lows, highs, bounds = frame
    found, is_done = free.copy(), np.zeros(len(free), bool)
    rows: Any = np.arange(len(free))
    multipliers: Any = np.zeros(bounds.shape)
    for _ in range(_NEWTON_STEPS):
        units = np.minimum(np.maximum(free, lows), highs)
        sums, tolerances = units @ matrix.T - bounds, system.tolerances(units) / 2
        is_active = is_equality | (multipliers > 0) | (sums > tolerances)
        sums *= is_active
        if (has_ended := (np.abs(sums) <= tolerances).all(axis=1)).any():
            found[rows[has_ended]], is_done[rows[has_ended]] = units[has_ended], True
            each: Any = rows, free, lows, highs, bounds, weights, multipliers, sums, is_active
            each = [array[~has_ended] for array in each]
            rows, free, lows, highs, bounds, weights, multipliers, sums, is_active = each
        if not len(rows):
            break
        active = matrix * is_active[:, :, None]
        moving = weights * ((free >= lows) & (free <= highs) & (lows < highs))
        curvatures = (active * moving[:, None]) @ active.mT
        own = curvatures[:, diagonal, diagonal]
        curvatures[:, diagonal, diagonal] = np.where(own > 0, own * (1 + _RIDGE), 1)
        steps = np.linalg.solve(curvatures, sums[..., None])[..., 0]
        steps = np.where(is_equality, steps, np.maximum(steps, -multipliers))
        multipliers, free = multipliers + steps, free - weights * (steps @ matrix)
    return found, is_done


def _by_least_squares(system: LinearSystem, frame: Bounded, lengths: Floats) -> Floats | None:
    """One point's projection, or None, by least distance programming (Lawson and Hanson, 1974)."""
    (units,), (lows,), (highs,), (bounds,) = frame
    is_free, is_equality = lows < highs, system.is_equality
    rules, box = system.matrix[:, is_free] * lengths[is_free], np.diag(lengths[is_free])
    normals = np.concatenate([rules, -rules[is_equality], box, -box])
    norms = np.linalg.norm(normals, axis=1)
    for n_left in range(_REFINEMENTS, -1, -1):
        sums, tolerances = system.matrix @ units - bounds, system.tolerances(units)
        if (np.where(is_equality, np.abs(sums), sums) <= tolerances * 0.75).all():
            return np.asarray(units)
        over, under = sums - tolerances / 4, -sums - tolerances / 4
        misses = np.r_[over, under[is_equality], (units - highs)[is_free], (lows - units)[is_free]]
        misses = np.divide(misses, norms, out=np.full(len(norms), -np.inf), where=norms > 0)
        if not n_left or not (largest := misses.max()) > 0:
            break
        is_near = misses > -_FAR * largest
        faces = np.vstack([-normals[is_near].T / norms[is_near], misses[is_near] / largest])
        residual = _nnls_residual(faces, np.append(np.zeros(len(box)), 1))
        if residual[-1] > -1e-14:
            break
        units = units.copy()
        units[is_free] -= residual[:-1] / residual[-1] * largest * lengths[is_free]
        units = units.clip(lows, highs)
    return None


def _nnls_residual(matrix: Floats, target: Floats) -> Floats:
    """The residual of non-negative least squares. SciPy 1.17's can crash on parallel faces."""
    weights, residual = np.zeros(matrix.shape[1]), -target
    for _ in range(3 * len(weights)):
        is_used = weights > 0
        slopes = np.where(is_used, -np.inf, -residual @ matrix)
        if not slopes[new := slopes.argmax()] > 1e-14 * (residual @ residual):
            break
        is_used[new], before = True, residual @ residual
        while is_used.any():
            wanted = np.zeros(len(weights))
            wanted[is_used] = np.linalg.lstsq(matrix[:, is_used], target, rcond=None)[0]
            if not len(falling := np.flatnonzero(is_used & (wanted <= 0))):
                weights = wanted
                break
            shares = weights[falling] / np.maximum(weights[falling] - wanted[falling], 1e-300)
            weights += shares.min() * (wanted - weights)
            weights[falling[shares.argmin()]] = 0
            is_used = weights > 0
        residual = matrix @ weights - target
        if residual @ residual > before or not weights[new]:  # only rounding is left
            break
    return residual
