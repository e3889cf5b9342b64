"""Learning-curve extrapolation: where a curve will end, by what the curves near it went on to gain.

Curves are compared at rungs, which are steps in about geometric progression. The rungs are fitted
from the last to the first, and a trial that was stopped later enters with its forecast from there.
So the early rungs learn from every curve that passed them, and not only from the winners.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Bools, Floats

_GROWTH = 1.35  # of the step from rung to rung; a hopeless trial runs a third too long at most
_WINDOW = 5  # a level is the mean of the last fifth of the steps, which evens out noise
_MAX_KNOTS = 12  # at which a rung is fitted; they crowd at its ends, where the decisions are
_MIN_NEIGHBOURS = 2  # or the root of the number of curves, as is usual for nearest neighbours
# A few alike curves do not show that all are. So this share of their mean gain is taken to be in
# doubt, over the root of their number.
_PRIOR_DOUBT = 0.3
# A curve that diverges late counts as ending at most so many times further below the median level
# than the best ends above it. How much further it fell says nothing of the others' chances.
_FENCE = 5.0
_HUGE = 1e100  # squares of larger values could overflow


class LocalGains(NamedTuple):
    """Where curves ended, by their level at one rung: on a line, plus a local offset.

    The slope is 1 where a lead is kept to the end, and 0 where it is worth nothing or worse.
    """

    slope: float
    levels: Floats
    offsets: Floats
    deviations: Floats

    @classmethod
    def of(cls, levels: Floats, finals: Floats, doubts: Floats) -> "LocalGains":
        """The fit, with Gaussian weights that reach to the nearest few curves.

        `doubts` are the deviations of those `finals` that are themselves forecasts.
        """
        centred = levels - levels.mean()
        slope = min(max((centred @ finals + 1 / _HUGE) / (centred @ centred + 1 / _HUGE), 0.0), 1.0)
        knots, rests = np.unique(levels), finals - slope * levels
        if len(knots) > _MAX_KNOTS:
            shares = (1 - np.cos(np.linspace(0, np.pi, _MAX_KNOTS))) / 2
            knots = np.unique(knots[np.rint(shares * (len(knots) - 1)).astype(int)])
        distances = np.abs(knots[:, None] - levels)
        k = min(len(levels) - 1, max(_MIN_NEIGHBOURS, math.isqrt(len(levels))))
        widths = np.partition(distances, k, axis=1)[:, k, None] + 1 / _HUGE
        weights = np.exp(-np.square(np.minimum(distances / widths, 20)))
        weights /= weights.sum(axis=1, keepdims=True)
        offsets, concentration = weights @ rests, np.square(weights).sum(axis=1)
        variances = (weights * (np.square(rests - offsets[:, None]) + doubts**2)).sum(axis=1)
        variances /= np.maximum(1 - concentration, 0.2)  # Bessel's correction, for one curve too
        variances += concentration * np.square(_PRIOR_DOUBT * (weights @ (finals - levels)))
        return cls(float(slope), knots, offsets, np.sqrt(variances))

    def forecasts(self, levels: Any) -> tuple[Any, Any]:
        """The final values of curves at those levels, and their deviations."""
        offsets, deviations = (np.interp(levels, self.levels, each) for each in self[2:])
        return self.slope * levels + offsets, deviations


def rungs_up_to(n_steps: int) -> list[int]:
    """The steps at which curves are compared, up to and including `n_steps`."""
    rungs = [1]
    while rungs[-1] <= n_steps:
        rungs.append(max(rungs[-1] + 1, round(_GROWTH * rungs[-1])))
    return rungs[:-1]


def level_at(curve: Sequence[float], step: int) -> float:
    """The mean of a curve's last few values up to that step; NaN if none is a number."""
    known = [value for value in curve[step - max(1, step // _WINDOW) : step] if value == value]
    return min(max(sum(known) / len(known), -_HUGE), _HUGE) if known else math.nan


def fitted_rungs(
    levels: Floats, finals: Floats, goes_on: Bools, sign: float
) -> list[LocalGains | None]:
    """A fit for each rung, or None where no curve has gone on from it.

    `levels` and `goes_on` have a row a trial and a column a rung. A stopped trial's final is NaN.
    `sign` is 1 or −1 for a goal, and 0 for a measure that is only limited.
    """
    levels, finals = (np.where(np.abs(each) < _HUGE, each, np.nan) for each in (levels, finals))
    fits: list[LocalGains | None] = [None] * levels.shape[1]
    if np.isnan(finals).all() or np.isnan(levels).all():
        return fits
    middle, doubts = np.median(sign * levels[~np.isnan(levels)]), np.zeros(len(finals))
    fence = middle - _FENCE * abs(np.nanmax(sign * finals) - middle)
    for rung, column in reversed([*enumerate(levels.T)]):
        if (is_known := goes_on[:, rung] & ~np.isnan(column + finals)).any():
            starts, ends = column[is_known], finals[is_known]
            if sign:
                ends = sign * np.maximum(sign * ends, np.minimum(fence, sign * starts))
            fits[rung] = fit = LocalGains.of(starts, ends, doubts[is_known])
            is_due = np.isnan(finals)
            finals[is_due], doubts[is_due] = fit.forecasts(column[is_due])
    return fits
