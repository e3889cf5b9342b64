"""What repeated evaluations say about a noisy objective."""

from typing import NamedTuple

import numpy as np

from fastdbm._kernels.cpu.archive import Archive
from fastdbm._utils.types import Floats, Ints, Packed
from fastdbm.trials._ranking import Ranking
from fastdbm.trials._records import Rows

ROUNDING = 1e-9  # relative; a sum over threads may differ by so much, and that is no noise
# Noise is heavy-tailed where its deviation is this many times what its median size implies. Normal,
# Laplace and exponential noise stay under 1.5, and so many repeats pin that median down.
_HEAVY_TAILS, _MIN_REPEATS = 2.5, 16
_DEVIATIONS_PER_MEDIAN_GAP = 1.048  # for the difference of two normal draws
_HUGE = 1e150  # squares of larger values could overflow


class Estimates(NamedTuple):
    """Each distinct point's mean score, and the noise that its replicates show."""

    strings: Packed  # each once
    means: Floats  # or under heavy tails, where a mean never settles, the lower medians
    counts: Ints
    noise: float  # the pooled standard deviation of repeats; 0 if none differ
    has_heavy_tails: bool = False  # `noise` is then estimated by a median too

    @classmethod
    def of(cls, strings: Packed, scores: Floats) -> "Estimates":
        finite = np.abs(scores) < _HUGE
        strings, scores = strings[finite], scores[finite]
        latest = _latest_twins(strings)
        rows, groups, counts = np.unique(latest, return_inverse=True, return_counts=True)
        offsets = scores - scores[latest]  # exactly 0 where repeats agree
        shifts = np.bincount(groups, offsets) / counts
        squares = np.square(offsets - shifts[groups]).sum()
        n_repeats = len(scores) - len(rows)
        noise = float(np.sqrt(squares / max(1, n_repeats)))
        usual_noise = _usual_noise(scores, groups) if n_repeats >= _MIN_REPEATS else 0.0
        # Where most repeats agree, the values are counts or flags, whose mean is what matters.
        if 0 < _HEAVY_TAILS * usual_noise < noise:
            medians = scores[np.lexsort([scores, groups])[counts.cumsum() - counts // 2 - 1]]
            return cls(strings[rows], medians, counts, usual_noise, True)
        return cls(strings[rows], scores[rows] + shifts, counts, noise)

    def shrunk(self, row: int) -> float:
        """That mean, drawn toward the mean of all by the noise's share of their variance."""
        error, centre = self.noise**2 / self.counts[row], self.means.mean()
        signal = max(0.0, self.means.var() - self.noise**2 * (1 / self.counts).mean())
        return float(centre + (self.means[row] - centre) * signal / (signal + error))

    def lower_bounds(self) -> Floats:
        """Each mean, less the luck that the best of as many equally tried strings would have."""
        rivals = len(self.counts) - np.searchsorted(np.sort(self.counts), self.counts)
        luck = np.sqrt(2 * np.log1p(rivals) / self.counts)
        if self.has_heavy_tails:  # as Cauchy's: a median is lucky if over half of its draws are
            luck *= (1 + rivals) ** (2 / (self.counts // 2 + 1))
        bounds: Floats = self.means - self.noise * luck
        return bounds


class Estimated(NamedTuple):
    """The best point under noise."""

    place: int  # of one of its trials
    row: Rows  # its estimated value, and the means of its measures
    statistic: str  # what that value is: "mean", "median" or "estimate"
    n_draws: int


def best_by_estimate(
    rows: Rows, ranking: Ranking, incumbent: tuple[Packed, Floats] | None = None
) -> Estimated | None:
    """The best point under noise, or None if no value is finite.

    `incumbent` is a model's best point, and the gain that the model expects there.
    """
    (places,) = ((ranking.scores(rows) > -np.inf) & (np.abs(rows.values) < _HUGE)).nonzero()
    if not len(places):
        return None
    rows = rows.take(places)
    estimates = Estimates.of(rows.strings, ranking.sign * rows.values)
    means = _averaged(rows, latest := _latest_twins(rows.strings))
    twins = np.unique(latest)  # a row for each of the estimates
    bounds, is_incumbent = estimates.lower_bounds(), np.zeros(len(twins), bool)
    if incumbent is not None and not estimates.has_heavy_tails:
        bounds[is_incumbent := (estimates.strings == incumbent[0]).all(axis=1)] = np.inf
    violations = ranking.violations(means.measures, means.size)[twins]
    best = int(np.lexsort([-bounds, violations])[0])
    gain, n_draws = estimates.means[best], int(estimates.counts[best])
    statistic = "median" if estimates.has_heavy_tails else "mean"
    if n_draws == 1 and estimates.noise > 0:
        is_modelled = incumbent is not None and is_incumbent[best]
        gain = incumbent[1][0] if incumbent and is_modelled else estimates.shrunk(best)
        statistic = "estimate"
    row = twins[best : best + 1]
    estimated = means.take(row)._replace(values=np.array([ranking.sign * float(gain)]))
    return Estimated(int(places[row[0]]), estimated, statistic, n_draws)


def shows_noise(rows: Rows, ranking: Ranking) -> bool:
    """Whether two trials of one point differ in a goal or in a limited measure."""
    rows = rows.take(ranking.scores(rows) > -np.inf)
    twins = _latest_twins(rows.strings)
    columns = [rows.measures[name] for name in ranking.measures if rows.size] or [rows.values]
    return not all(np.allclose(column, column[twins], ROUNDING, 0) for column in columns)


def one_per_point(rows: Rows) -> Rows:
    """The rows with each point's means in its first trial that has a value, and NaN in the rest."""
    is_left_out = np.isnan(rows.values) | rows.lies_outside
    twins = np.where(is_left_out, rows.size + np.arange(rows.size), _latest_twins(rows.strings))
    means, values = _averaged(rows, twins), np.full(rows.size, np.nan)
    firsts = np.unique(twins, return_index=True)[1]
    values[firsts] = means.values[firsts]
    return means._replace(values=values)


def _averaged(rows: Rows, twins: Ints) -> Rows:
    """Each trial with the means of those that have the same number in `twins`."""

    def means(column: Floats) -> Floats:
        is_known = ~np.isnan(column)
        with np.errstate(all="ignore"):  # a measure may be missing from all of a point's trials
            totals = np.bincount(twins, np.where(is_known, column, 0))
            found: Floats = (totals / np.bincount(twins, is_known))[twins]
        return found

    measures = {name: means(column) for name, column in rows.measures.items()}
    return rows._replace(values=means(rows.values), measures=measures)


def _latest_twins(strings: Packed) -> Ints:
    """For each string, the last place that has it."""
    index = Archive(strings.shape[1])
    index.append(strings := np.ascontiguousarray(strings), np.zeros(len(strings)))
    return index.find(strings).astype(np.int64)


def _usual_noise(scores: Floats, groups: Ints) -> float:
    """The deviation that the median gap between a string's successive scores implies."""
    order = groups.argsort(kind="stable")
    gaps = np.abs(np.diff(scores[order]))[np.diff(groups[order]) == 0]
    return _DEVIATIONS_PER_MEDIAN_GAP * float(np.median(gaps))
