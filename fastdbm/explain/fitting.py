"""A process fitted to a sample of the trials, and how well it predicts unseen ones."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.explain.basis import Basis, n_functions
from fastdbm.explain.crowding import Crowding
from fastdbm.explain.process import EffectsPosterior
from fastdbm.explain.screening import terms_for
from fastdbm.explain.tuning import tuned
from fastdbm.explain.warping import ShiftedLog, moments
from fastdbm.space._layout import Layout

# The process holds so many times √n of n trials. Its cubic cost then grows little faster than n.
_ROWS_PER_ROOT = 12
_WIDE = 16  # columns, beyond which that cost may also grow in proportion to them
_ALWAYS_HELD = 256  # trials, whose fit takes milliseconds
_MAX_ROWS = 1800  # in the process, whose fit then takes seconds
_MAX_SCREENED = 20_000  # rows in which a wide space's pairs are sought, at a linear cost
_MAX_CELLS, _MIN_ROWS = 2**22, 100  # rows times features, which bounds a wide space's memory

_FOLDS = 3
MIN_TRIALS = 2 * _FOLDS  # two to a fold
# Further folds are left out once so many trials are scored; or fewer, if they beat chance.
_ENOUGH_SCORED, _MIN_SCORED = 120, 60
_MIN_T = 5.0  # of the rank correlation; held-out errors are dependent, so 1% of noise passes 4
# Pairs of a score and a number of trials, on which noise does not reach that score. They are the
# test of chance where most values are alike, so that ranks say little.
_PLAIN_SCORES = (0.5, 25), (0.3, 80)
LEVEL, Z = 0.9, 1.645  # an interval's coverage, and the normal deviations on each side for it

POOR_SCORE = 0.5  # below it, the model misses more than it explains
# The logarithm is tried on crowded trials that score under `_GOOD_SCORE`, and on spread ones that
# score poorly and have `_MIN_SKEW`. Elsewhere it gained 0.01 of R², for twice the time.
_GOOD_SCORE, _MIN_SKEW = 0.98, 1.0
_LOG_ERROR = 0.9  # times the plain error, at most; a tie goes to the model that splits exactly


class HeldOutFit(NamedTuple):
    posterior: EffectsPosterior
    warping: ShiftedLog | None
    score: float  # R² over the space, from held-out trials
    error: float  # the mean square over the space
    local_score: float  # R² over the trials, each predicted from all the others
    beats_chance: bool
    widening: float  # of the deviations, so that ±1.645 of them cover 90% of the space

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation of a new trial, unwarped."""
        means, variances = self.posterior.predict(features)
        if self.warping:
            means, variances = self.warping.unwarp(means, variances, self.posterior.variances.noise)
        return means, self.widening * np.sqrt(variances)


def sample(values: Floats, layout: Layout) -> tuple[Ints, int]:
    """The trials to look at, shuffled, and how many of them the process is to hold.

    The kth has a weight of 1 / √k, since a search's early trials are those that span the space.
    """
    n_trials = len(values)
    width = n_functions(layout, min(n_trials, math.isqrt(_MAX_CELLS)))
    most = max(_MIN_ROWS, min(_MAX_SCREENED, _MAX_CELLS // width))
    rng = np.random.default_rng(0)
    keys = rng.exponential(size=n_trials) * np.sqrt(np.arange(1, n_trials + 1))
    rows = keys.argpartition(min(most, n_trials) - 1)[:most]
    rows = rows[keys[rows].argsort()]
    wanted = _ROWS_PER_ROOT * math.sqrt(n_trials) * math.cbrt(max(1, layout.n_columns / _WIDE))
    n_held = min(len(rows), _MAX_ROWS, max(_ALWAYS_HELD, int(wanted)))
    rng.shuffle(rows[:n_held])
    return rows, n_held


def arranged(layout: Layout, points: Floats, values: Floats, n_held: int) -> tuple[Ints, Crowding]:
    """The sample's trials that are to be fitted, the held ones first; and how those crowd.

    Near copies are left out. They agree so exactly that a process would allow for no noise, and
    would then swing over the whole space in order to follow one sharp optimum.
    """
    held = _in_folds(values[:n_held])
    crowding = Crowding.of(layout, points[held])
    if crowding.is_near_copy.any() and (~crowding.is_near_copy).sum() >= MIN_TRIALS:
        held = held[~crowding.is_near_copy]
        held = held[_in_folds(values[held])]
        crowding = Crowding.of(layout, points[held])
    return np.append(held, np.arange(n_held, len(points))), crowding


def _in_folds(values: Floats) -> Ints:
    """An order of the values in which consecutive runs serve as folds.

    It is the given one, unless a fold holds all that differ from the rest. Nothing could be learnt
    without that fold, so they are then dealt out among the folds.
    """
    n = len(values)
    folds = [slice(k * n // _FOLDS, (k + 1) * n // _FOLDS) for k in range(_FOLDS)]
    if all(np.ptp(np.delete(values, fold)) for fold in folds):
        return np.arange(n)
    ranked = values.argsort(kind="stable")
    return np.concatenate([ranked[k::_FOLDS] for k in range(_FOLDS)])


def fitted(basis: Basis, features: Floats, values: Floats, crowding: Crowding) -> HeldOutFit:
    """The fit to standardised values or to their logarithm, whichever predicts better.

    The process holds the trials that `crowding` weighs. Any later ones only help to choose its
    terms.
    """
    plain, weights = _fitted(basis, features, values, crowding, None), crowding.weights
    to_beat = 1 - _LOG_ERROR * (1 - plain.score)
    if crowding.is_near is None:
        is_skewed = abs(float(np.mean(values[: len(weights)] ** 3))) > _MIN_SKEW
        may_gain, to_beat = plain.score < POOR_SCORE and is_skewed, max(to_beat, POOR_SCORE)
    else:
        may_gain = plain.score < _GOOD_SCORE
    if may_gain and len(np.unique(values[: len(weights)])) > 2:
        warped = _fitted(basis, features, values, crowding, ShiftedLog.of(values, weights))
        # A poor score of crowded trials rests on a few of them, so the local one may decide too.
        is_unsure = crowding.is_near is not None and plain.score < POOR_SCORE
        is_better = warped.score > to_beat or (is_unsure and warped.local_score > plain.local_score)
        if warped.beats_chance and is_better:
            return warped
    return plain


def _fitted(
    basis: Basis, features: Floats, values: Floats, crowding: Crowding, warping: ShiftedLog | None
) -> HeldOutFit:
    """One fit, scored by cross-validation.

    The terms and the variances are tuned without the fold that is scored. Each trial of that fold
    is then predicted from all others, which gives `local_score`. Where trials crowd, it is also
    predicted without its neighbours, as a random point would be, and those errors are weighted to
    give `score`.
    """
    weights, n_held = crowding.weights, len(crowding.weights)
    warped = warping.warp(values) if warping else values
    held, targets, values = (
        np.ascontiguousarray(features[:, :n_held]),
        warped[:n_held],
        values[:n_held],
    )

    def tuned_without(fold: slice) -> EffectsPosterior:
        others, their_values = np.delete(features, fold, axis=1), np.delete(warped, fold)
        n = n_held - (fold.stop - fold.start)
        terms = terms_for(basis, others, their_values, most_pairs=n // 3)
        variances = tuned(terms, np.ascontiguousarray(others[:, :n]), their_values[:n])
        return EffectsPosterior(terms, variances, held, targets)

    def unwarped(errors: Floats, variances: Floats, noise: float) -> tuple[Floats, Floats]:
        if not warping:
            return errors, variances
        means, variances = warping.unwarp(targets - errors, variances, noise)
        return values - means, variances

    # The ranks are predicted too: they can show a signal that a few extreme values hide.
    both = np.array([targets, _standardised_ranks(targets)])
    local, (far, variances) = np.zeros_like(both), np.zeros((2, n_held))
    for k in range(_FOLDS):
        start, stop = k * n_held // _FOLDS, (k + 1) * n_held // _FOLDS
        posterior = tuned_without(slice(start, stop))
        local[:, start:], variances[start:] = (e[..., start:] for e in posterior.left_out(both))
        far[start:], noise, scored = local[0, start:], posterior.variances.noise, weights[:stop]
        for block, is_due in crowding.blocks(slice(start, stop)):
            found = posterior.block_left_out(block)
            far[block[is_due]], variances[block[is_due]] = (each[is_due] for each in found)
        local_errors = unwarped(local[0], variances, noise)[0][:stop]
        local_score = _r_squared(values[:stop], local_errors, np.ones(stop))
        t = max(map(_t_of_ranks, both[:, :stop], (both - local)[:, :stop]))
        is_plain = any(local_score > bar and stop >= n for bar, n in _PLAIN_SCORES)
        beats_chance = t > _MIN_T or is_plain
        enough = _MIN_SCORED if beats_chance else _ENOUGH_SCORED
        if values[:stop].var() > 1e-12 and scored.sum() ** 2 >= enough * scored @ scored:
            break
    errors, variances = unwarped(far, variances, noise)
    score = _r_squared(values[:stop], errors[:stop], scored)
    error = float(scored @ errors[:stop] ** 2 / scored.sum())
    if stop == n_held:
        posterior = tuned_without(slice(0, 0))
    n = n_held if crowding.is_near is None else stop
    widening = _conformal_quantile(np.abs(errors[:n]) / np.sqrt(variances[:n]), weights[:n]) / Z
    return HeldOutFit(posterior, warping, score, error, local_score, beats_chance, widening)


def _r_squared(values: Floats, errors: Floats, weights: Floats) -> float:
    spread = moments(values, weights)[1]
    return 1 - float(weights @ errors**2 / weights.sum()) / spread if spread > 1e-12 else 0.0


def _conformal_quantile(misses: Floats, weights: Floats) -> float:
    """The size that a new miss stays under with a chance of `LEVEL`.

    The new miss is given a typical trial's weight.
    """
    order, total = misses.argsort(), weights.sum()
    place = weights[order].cumsum().searchsorted(LEVEL * (total + weights @ weights / total))
    return float(misses[order[min(place, len(order) - 1)]])


def _t_of_ranks(values: Floats, predictions: Floats) -> float:
    """Student's t of Spearman's correlation."""
    r = float(_standardised_ranks(values) @ _standardised_ranks(predictions)) / len(values)
    return r * math.sqrt((len(values) - 2) / max(1 - r * r, 1e-12))


def _standardised_ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)
    return ranks / (math.sqrt(ranks @ ranks / len(ranks)) or 1.0)  # their mean is 0
