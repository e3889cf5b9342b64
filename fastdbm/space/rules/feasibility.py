"""Whether rules can all hold, by an integer program; and if not, a few that cannot."""

from collections.abc import Callable, Sequence

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.space.rules.parsing import LinearRule
from fastdbm.space.rules.system import Bounded, LinearSystem

_MAX_NODES = 5000  # about a second; a limit on time would let the machine decide
# Of a row's largest factor to its least. From about 10⁵, the solver's rounding can hide every
# point, so its refusal is checked at a looser tolerance.
_TRUSTED_RATIO = 1e4


class Undecided(Exception):
    """The solver neither found a point, nor showed that there is none."""


def solution(system: LinearSystem, frame: Bounded) -> Floats | None:
    """Units that keep the rules, for a frame of one point; None if there are none.

    A rule may be missed by about 10⁻⁶ of its largest term, so the caller checks the point.
    """
    from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, milp
    from scipy.sparse import block_diag, csr_array, hstack

    _, (lows,), (highs,), (bounds,) = frame
    n, is_free = len(lows), lows < highs
    scales, axes = np.where(system.is_whole, 1, system.spans), np.eye(n)
    # Each block ties a few sums of the units to 0-1 variables of its own.
    lower = np.where(system.is_equality, bounds, -np.inf)
    blocks = [(system.matrix, np.empty((len(bounds), 0)), lower, bounds)]
    for j, numbers in system.listed.items():
        if is_free[j]:  # it is one of its options
            choice, sums = np.array([-numbers, np.ones(len(numbers))]), np.array([0.0, 1])
            blocks.append((np.array([axes[j], 0 * axes[j]]), choice, sums, sums))
    for columns, most in system.limits:  # a part is 0 unless it is among the chosen
        chosen = np.vstack([-np.diag(highs[columns]), np.ones(len(columns))])
        upper = np.append(np.zeros(len(columns)), most)
        blocks.append((np.vstack([axes[columns], np.zeros(n)]), chosen, upper - np.inf, upper))
    left, right, lowers, uppers = zip(*blocks, strict=True)
    matrix = hstack([csr_array(np.vstack(left) * scales), block_diag(right)], format="csr")
    flags = np.ones(matrix.shape[1] - n)

    def solved(sizes: Floats, presolve: bool) -> OptimizeResult:
        return milp(
            np.zeros(matrix.shape[1]),
            integrality=np.append(system.is_whole & is_free, flags),
            bounds=Bounds(np.append(lows / scales, 0 * flags), np.append(highs / scales, flags)),
            constraints=LinearConstraint(
                matrix.multiply(1 / sizes[:, None]),
                np.hstack(lowers) / sizes,
                np.hstack(uppers) / sizes,
            ),
            options={"node_limit": _MAX_NODES, "presolve": presolve},
        )

    factors = [np.abs(row[row != 0]) for row in np.split(matrix.data, matrix.indptr[1:-1])]
    least, largest = np.array([(row.min(), row.max()) for row in factors]).T
    # The solver's tolerance is absolute, so the least factor of each row becomes about 1.
    result = solved(np.maximum(least, largest * 1e-7), presolve=True)
    if result.x is None and result.status != 2:
        raise Undecided
    if result.x is None and (largest > least * _TRUSTED_RATIO).any():
        result = solved(largest, presolve=False)
    if result.x is None:
        return None
    units: Floats = result.x[:n] * scales
    units[system.is_whole & is_free] = units[system.is_whole & is_free].round()
    units[system.is_real & (np.abs(units - lows) < 1e-7 * system.spans)] = -np.inf
    for j, numbers in system.listed.items():
        units[j] = numbers[np.abs(numbers - units[j]).argmin()]
    return units.clip(lows, highs)


def conflict(rules: Sequence[LinearRule], can_hold: Callable[[list[LinearRule]], bool]) -> str:
    """A message that names rules which cannot all hold, but could without any one of them.

    They are found by dropping ever smaller groups of rules.
    """
    kept, size = [*rules], len(rules)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(kept):
            if (rest := kept[:start] + kept[start + size :]) and not can_hold(rest):
                kept = rest
            else:
                start += size
    return f"{listed(kept)} cannot {'all ' * (len({rule.text for rule in kept}) > 1)}hold"


def listed(rules: Sequence[LinearRule]) -> str:
    *others, last = dict.fromkeys(rule.text for rule in rules)
    shown = ", ".join(others[:20]) + f", {len(others) - 20} more" * (len(others) > 20)
    return f"the constraints {shown} and {last}" if others else f"the constraint {last}"
