"""Fits a sparse energy to scores: add the terms that the residuals point to, refit, and prune."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.regression import LeastSquares, column_sums, weighted_sum
from fastdbm._kernels.spin_sums import SpinSums
from fastdbm._utils.types import Floats, Packed, Stages
from fastdbm.models._energy import patterns, products
from fastdbm.models._energy.couplings import couplings
from fastdbm.models._energy.features import Features, Sample
from fastdbm.models._warping import OutputWarping, clipped, warpings_for

_MAX_TERMS = 3000  # least squares then takes a second, and 70 MB
_MAX_TERMS_PER_ROW = 0.7  # the other rows have to show which terms are chance
_NEW_TERMS_PER_ROW = 1 / 8  # in a round; many more would fit the noise before the pruning
_MAX_ROUNDS = 25  # a dense objective takes about 15, from the first terms found to the last
_PROGRESS = 0.93  # rounds go on while each brings the unexplained variance down to this share
_BETTER_WARPING = 0.85  # what a less plain warping must bring it down to
EXACT = 1e-5  # a residual, in deviations of the scores
MIN_SPARE_ROWS = 8  # that a fit explains without having been free to; chance will not do that
_SURE_Z = 5  # a z-score that no chance term reaches
_SINGLE_BAR, _PRODUCT_BAR = 0.8, 2.3  # z-scores that keep a term
_PATTERN_BAR = 0.7  # a share of the z-score that the luckiest false pattern would have
_MAX_PAIR_SPINS = 3e6  # in a sample; message passing then takes 40 MB, and 0.2 s a step at most
# Message passing is tried until its error is this far behind the last fit's, and its pairs are
# taken where it is as far ahead. Both errors are estimates, good to about a tenth.
_CLEAR_LEAD = 1.25


@storable
class EnergyFit(NamedTuple):
    features: Features
    weights: Floats
    constant: float
    warping: OutputWarping
    noise: float  # the residuals' deviation, as a share of the scores'
    spare_rows: int
    pairs_error: float = 0.0  # the share of the variance that pairs alone missed, when last tried

    @property
    def has_no_residuals(self) -> bool:
        return self.noise < EXACT and self.spare_rows >= MIN_SPARE_ROWS

    def surest(self) -> "EnergyFit":
        """The fit without the terms that may be due to chance."""
        share = np.where(self.features.is_pattern, 0.5**self.features.orders, 0.5)
        signal = np.abs(self.weights) * np.sqrt(share * (1 - share) * self.spare_rows)
        kept = signal > _SURE_Z * self.noise * np.where(self.features.is_pattern, 2, 1)
        return self._replace(features=self.features.take(kept), weights=self.weights[kept])

    def predict(self, strings: Packed, n_bits: int) -> Floats:
        columns = Sample(strings, n_bits).columns(self.features)
        return self.constant + weighted_sum(columns, self.weights, len(strings))


def fit(
    sample: Sample,
    scores: Floats,
    old: EnergyFit | None,
    unexplained: float,
    threads: int | None,
    enough: float = EXACT,
) -> Stages[EnergyFit]:
    """A fit that grows from the old one, which missed that share of the variance in new rows.

    It stops growing once its noise is under `enough`.
    """
    scores, n_bits = clipped(scores), sample.n_bits
    warpings, before = warpings_for(scores), math.inf
    start, pairs_error = yield from _start(sample, scores, warpings, old, unexplained)
    capacity = min(_MAX_TERMS, int(_MAX_TERMS_PER_ROW * sample.n_rows))
    singles = _singles(n_bits)
    features = start.joined(singles).take(slice(capacity))
    ones = sample.columns(singles)
    shapes: Features | None = None
    for number in range(_MAX_ROUNDS):
        yield
        fitted, residuals = yield from _pruned(sample, features, scores, warpings, threads)
        warpings, known = [fitted.warping], fitted.features
        room = min(max(16, int(_NEW_TERMS_PER_ROW * sample.n_rows)), capacity - known.size)
        if (
            fitted.noise < enough
            or fitted.noise**2 > _PROGRESS * before**2
            or number + 1 == _MAX_ROUNDS
        ):
            break
        yield
        sums = SpinSums(sample.strings, n_bits, _left_to_explain(residuals, ones), threads)
        if shapes is None or shapes.size:  # a search that finds no pattern is not repeated
            shapes = yield from patterns.candidates(sample, known, sums, room)
        yield
        found = yield from products.candidates(sample, known, sums, room)
        features = known.joined(shapes, patterns.shortened(shapes.joined(known)), found)
        features = features.take(slice(known.size + room))
        if features.size == known.size:
            break
        before = fitted.noise
    return fitted._replace(pairs_error=pairs_error)


def linear_fit(sample: Sample, scores: Floats) -> Stages[EnergyFit]:
    """A fit of single bits alone, to unwarped scores. It needs more rows than bits."""
    scores = clipped(scores)
    fitted, _ = yield from _pruned(
        sample, _singles(sample.n_bits), scores, warpings_for(scores)[:1], 1
    )
    return fitted


def _singles(n_bits: int) -> Features:
    return Features.of(np.arange(1, 2 * n_bits, 2)[:, None], False)


def _left_to_explain(residuals: Floats, singles: Packed) -> Floats:
    """The residuals at unit length, less their trend along each single bit.

    Pruned bits leave faint trends, and a few of those together would pass for a pattern.
    """
    n_rows = len(residuals)
    left = residuals - weighted_sum(singles, column_sums(singles, residuals) * 4 / n_rows, n_rows)
    left -= left.mean()
    return left / (math.sqrt(left @ left) or 1.0)


def _start(
    sample: Sample,
    scores: Floats,
    warpings: list[OutputWarping],
    old: EnergyFit | None,
    unexplained: float,
) -> Stages[tuple[Features, float]]:
    """The terms to start from, and the error of message passing when it was last tried.

    They are the old fit's terms, with the pairs that message passing finds if it does better.
    """
    start, error = (_without_stand_ins(old), old.pairs_error) if old else (Features(), 0.0)
    is_in_reach = sample.n_bits > 1 and sample.n_rows * sample.n_bits <= _MAX_PAIR_SPINS
    if error < _CLEAR_LEAD * unexplained and is_in_reach:
        warping = next(
            (each for each in warpings if old and each.name == old.warping.name), warpings[0]
        )
        pairs, error, explained = yield from couplings(sample, warping.warp(scores))
        # Where pairs explain less than they miss, they would only hide the higher terms.
        if _CLEAR_LEAD * error < unexplained and explained > error:
            start = start.take(start.orders != 2).joined(pairs)
    return start, error


def _without_stand_ins(old: EnergyFit) -> Features:
    """The fit's terms, less its products of several spins if its patterns outweigh those.

    Such products mostly stand in for a pattern that has yet to be found.
    """
    is_pattern, orders = old.features.is_pattern, old.features.orders
    is_product = ~is_pattern & (orders > 1)
    variances = old.weights**2 * np.where(is_pattern, 0.5**orders, 0.25)
    if variances[is_pattern].sum() > variances[is_product].sum():
        return old.features.take(~is_product)
    return old.features


def _pruned(
    sample: Sample,
    features: Features,
    scores: Floats,
    warpings: list[OutputWarping],
    threads: int | None,
) -> Stages[tuple[EnergyFit, Floats]]:
    """The least-squares fit under the best warping, without its weak terms; and its residuals."""
    columns, n_rows = sample.columns(features), sample.n_rows
    regression = yield from LeastSquares.of(columns, n_rows, threads)
    yield
    least_error = math.inf
    for candidate in warpings:
        its_targets = candidate.warp(scores)
        its_weights = regression.solve(its_targets)
        error = np.square(regression.residuals(its_targets, its_weights)).sum()
        if error < _BETTER_WARPING * least_error - n_rows * EXACT**2:
            least_error, warping, targets, weights = error, candidate, its_targets, its_weights
    variance = max(least_error / (n_rows - features.size - 1), EXACT**2)
    bars = variance * _bars(features, sample.n_bits) ** 2
    kept, weights = yield from regression.pruned(weights, bars)
    misses = targets - weighted_sum(columns, weights, n_rows)
    spare_rows = n_rows - int(kept.sum()) - 1
    noise = float(misses.std() * math.sqrt(n_rows / spare_rows))
    fitted = EnergyFit(
        features.take(kept), weights[kept], float(misses.mean()), warping, noise, spare_rows
    )
    return fitted, misses - misses.mean()


def _bars(features: Features, n_bits: int) -> Floats:
    """The z-score that keeps a term. A pattern was picked from many more, so it needs more."""
    orders = features.orders
    of_order = np.sqrt([2 * patterns.surprise(n_bits, k) for k in range(orders.max() + 1)])
    of_product = np.where(orders == 1, _SINGLE_BAR, _PRODUCT_BAR)
    return np.where(
        features.is_pattern, np.maximum(_PATTERN_BAR * of_order[orders], _PRODUCT_BAR), of_product
    )
