"""The optima of several energies: under limits, or along a front."""

import numpy as np

from fastdbm._kernels import bits
from fastdbm._kernels.sums import LimitedAnnealer, Sum
from fastdbm._utils.types import Floats, Packed
from fastdbm.models._energy.fitting import EnergyFit
from fastdbm.search._context import Context

_CHAINS, _SWEEPS = 4, 200  # at the least effort
_CHAINS_FOR_A_FRONT, _SWEEPS_FOR_A_FRONT = 32, 50  # each chain can add but one point
_HOT, _COLD = 0.3, 0.01  # in typical flips; near a limit, swaps differ by a small part of one
_ADAPTATION = 1.1  # of a multiplier in a sweep; it can then move a hundredfold in a short chain
_ROUNDING = 1e-4  # in typical flips; a fit that is exact is so only to about this
_MIN_GAIN = 1e-3  # in typical flips, for a goal to count as higher than a member's
_MAX_COMPARED = 4096  # members of the front


def has_limits(context: Context) -> bool:
    """Whether an energy's own optimum will not do: under limits or sizes, or with other goals."""
    return not context.table.ranking.is_plain or bool(context.domain.layout.size_limits)


def _as_sum(fit: EnergyFit, n_bits: int) -> Sum:
    """The fit as a `Sum`. A product's column is 1 where it is negative, so 1/2 on average."""
    constant = fit.constant + fit.weights[~fit.features.is_pattern].sum() / 2
    return Sum(constant, np.zeros(n_bits), fit.features.as_terms(fit.weights))


def _size_sums(context: Context) -> tuple[list[Sum], Floats]:
    """The size of each limited subset as a sum, and their bounds."""
    limits, owners = (
        context.domain.layout.size_limits,
        context.domain.coding.owners()[: context.n_bits],
    )
    sums = [Sum(0, 1.0 * ((owners >= c.start) & (owners < c.stop))) for c, _, _ in limits]
    return sums, np.array([limit[1:] for limit in limits], float).reshape(-1, 2)


def limited_optima(
    context: Context, fits: list[EnergyFit], effort: int, rng: np.random.Generator
) -> Packed:
    """The genotypes at which annealed chains end, but for those that the front is expected to beat.

    There is a fit for each goal, and then for each limited measure.
    """
    table, n_goals = context.table, len(context.table.ranking.goals)
    n_chains, n_sweeps = (
        (_CHAINS, _SWEEPS) if n_goals == 1 else (_CHAINS_FOR_A_FRONT, _SWEEPS_FOR_A_FRONT)
    )
    sums, warpings = [_as_sum(fit, context.n_bits) for fit in fits], [fit.warping for fit in fits]
    sizes, size_bounds = _size_sums(context)
    annealer = LimitedAnnealer([*sums, *sizes])
    bounds = np.array([(-np.inf, np.inf)] * n_goals + [limit[1:] for limit in table.ranking.limits])
    for pair, warping in zip(bounds, warpings, strict=True):
        pair[np.isfinite(pair)] = warping.warp(pair[np.isfinite(pair)])
    bounds = np.concatenate([bounds, size_bounds]) + _ROUNDING * np.outer(annealer.units, [-1, 1])
    members = table.front()
    front = table.take(members[:: 1 + len(members) // _MAX_COMPARED])
    gains = table.ranking.gains(front).clip(-1e150, 1e150)
    warped = np.column_stack([s.warp(c) for s, c in zip(warpings, gains.T, strict=False)])
    to_beat = warped + _MIN_GAIN * annealer.units[:n_goals]
    starts, found = context.domain.coding.genotypes(front.strings), []
    for chain in range(n_chains):
        direction, its_bounds = np.zeros(len(bounds)), bounds.copy()
        start, hot = bits.random_strings(1, context.n_bits, rng)[0], _HOT
        direction[:n_goals] = rng.dirichlet(np.ones(n_goals))
        if chain % 2 and front.size:
            # Weighted sums miss concave parts, so this one pushes a goal beyond a member's.
            member, goal = rng.integers(front.size), rng.integers(n_goals)
            start, hot = starts[member], _HOT * (_COLD / _HOT) ** (rng.random() / 2)
            if n_goals > 1:
                direction[:n_goals] = (np.arange(n_goals) != goal) + _MIN_GAIN
                its_bounds[goal, 0] = to_beat[member, goal]
        schedule = np.geomspace(hot, _COLD, effort * n_sweeps)
        string, expected = annealer.anneal(start, direction, its_bounds, schedule, _ADAPTATION, rng)
        if not (to_beat >= expected[:n_goals]).all(axis=1).any():
            found.append(string)
            if n_goals > 1:
                to_beat = np.vstack([to_beat, expected[:n_goals]])
    return np.array(found, np.uint64).reshape(-1, starts.shape[1])
