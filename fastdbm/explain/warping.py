"""Output warping of a measure with a long tail, and the way back to the measure's own units.

A narrow peak has a few large values and a plain of small ones. A process that is fitted to them
swings over the plain as it does at the peak, whereas their logarithm is smooth.
"""

from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.explain.basis import Basis
from fastdbm.explain.process import POINTS_AT_ONCE, EffectsPosterior
from fastdbm.explain.tuning import tuned

_MIN_OFFSET = 1e-6  # of the range; where most values tie, the median gives none
_CANDIDATES = 8192  # random points, among which even a narrow peak gets some
_DISTILLED = 1000  # of them are fitted, in under a second; with 600, equal shares differed by 40%
_MAX_CELLS = 2**23  # candidates times features, which bounds a wide space's time and memory


class ShiftedLog(NamedTuple):
    """The standardised log(side × value + shift)."""

    side: float  # +1 if the long tail is the upper one, and otherwise −1
    shift: float
    centre: float
    unit: float
    highest: float  # the trials' largest logarithm, which caps predictions lest errors explode

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "ShiftedLog":
        """The warping for standardised values, of which the first have these weights.

        The logarithm's pole lies as far beyond the short tail's end as the median lies within it.
        """
        n = len(weights)
        side = 1.0 if weights @ values[:n] ** 3 >= 0 else -1.0
        values = side * values
        median = np.quantile(values[:n], 0.5, weights=weights, method="inverted_cdf")
        shift = max(median - values.min(), _MIN_OFFSET * np.ptp(values)) - values.min()
        logs = np.log(values + shift)
        centre, variance = moments(logs[:n], weights)
        return cls(side, float(shift), centre, variance**0.5, float(logs.max()))

    def warp(self, values: Floats) -> Floats:
        return (np.log(self.side * values + self.shift) - self.centre) / self.unit

    def unwarp(self, means: Floats, variances: Floats, noise: float) -> tuple[Floats, Floats]:
        """The mean under lognormal noise, and the variance to first order."""
        logs = self.centre + self.unit * means + self.unit**2 * noise / 2
        sizes = np.exp(np.minimum(logs, self.highest))
        return self.side * (sizes - self.shift), (self.unit * sizes) ** 2 * variances


def moments(values: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted mean and variance."""
    mean = float(weights @ values / weights.sum())
    return mean, float(weights @ (values - mean) ** 2 / weights.sum())


def distilled(
    basis: Basis, warped: EffectsPosterior, warping: ShiftedLog
) -> tuple[EffectsPosterior, float]:
    """A process that mimics the warped one in the measure's own scale; and its unit.

    Only such a process has a variance that splits in closed form. It is fitted to predictions at
    random points, half of which are drawn by how extreme their prediction is.
    """
    rng = np.random.default_rng(0)
    n = max(_DISTILLED, min(_CANDIDATES, _MAX_CELLS // len(basis.owners)))
    features = basis.features(basis.space.draws(n, rng))
    features[basis.is_remainder] = 0
    parts = np.array_split(features, -(-n // POINTS_AT_ONCE), axis=1)
    means = np.concatenate([warped.mean(part) for part in parts])
    values = warping.unwarp(means, np.zeros(n), warped.variances.noise)[0]
    values -= values.mean()
    sizes = np.abs(values - np.median(values))
    rows = (rng.exponential(size=n) / (1 + sizes / (sizes.mean() or 1))).argsort()[:_DISTILLED]
    unit = float(values[rows].std()) or 1.0
    features, values = np.ascontiguousarray(features[:, rows]), values[rows] / unit
    variances = tuned(warped.terms, features, values)
    return EffectsPosterior(warped.terms, variances, features, values), unit
