"""A process fitted to a sample of the trials, and how well it predicts unseen ones."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._explanation.basis import Basis
from fastdbm._explanation.process import Posterior
from fastdbm._explanation.screening import terms_for
from fastdbm._explanation.tuning import tuned
from fastdbm._types import Floats, Ints

_ROWS_A_ROOT = 12  # of the number of trials: the cubic cost then grows little faster than a run
_MOST_ROWS = 1800  # in the process, whose fit then takes seconds
_MOST_SCREENED = 20_000  # rows in which a wide space's pairs are sought, at a linear cost
_MOST_CELLS, _FEWEST_ROWS = 2**22, 100  # rows times features, which bounds a wide space's memory

_FOLDS = 3
# Further folds are left out once so many trials are scored; or fewer, if the score is plainly real.
_ENOUGH_SCORED, _FEWEST_SCORED, _PLAIN_SCORE = 150, 60, 0.3
_LEAST_T = 3.5  # of the rank correlation; held-out errors are dependent, so noise passes 3 at times
_LEVEL, _Z = 0.9, 1.645


class Fit(NamedTuple):
    posterior: Posterior
    score: float  # R² of the held-out predictions
    error: float  # their mean square
    beats_chance: bool
    widening: float  # of the deviations, so that ±1.645 of them cover 90% of the held-out errors


def sample(n_trials: int, n_features: int) -> tuple[Ints, int]:
    """The trials to look at, shuffled, and how many of them the process is to hold.

    The kth has a weight of 1 / √k, since a search's early trials are those that span the space.
    """
    most = max(_FEWEST_ROWS, min(_MOST_SCREENED, _MOST_CELLS // n_features))
    rng = np.random.default_rng(0)
    keys = rng.exponential(size=n_trials) * np.sqrt(np.arange(1, n_trials + 1))
    rows = keys.argpartition(min(most, n_trials) - 1)[:most]
    rows = rows[keys[rows].argsort()]
    n_held = min(len(rows), _MOST_ROWS, max(256, int(_ROWS_A_ROOT * math.sqrt(n_trials))))
    rng.shuffle(rows[:n_held])
    return rows, n_held


def fitted(basis: Basis, features: Floats, values: Floats, n_held: int) -> Fit:
    """From standardised values. Those after the first `n_held` only help to choose the terms.

    A scored trial had no part in the terms or the variances, and is predicted from all the others.
    """
    held, targets = np.ascontiguousarray(features[:, :n_held]), values[:n_held]

    def tuned_without(fold: slice) -> Posterior:
        others, their_values = np.delete(features, fold, axis=1), np.delete(values, fold)
        n = n_held - (fold.stop - fold.start)
        terms = terms_for(basis, others, their_values, most_pairs=n // 3)
        variances = tuned(terms, np.ascontiguousarray(others[:, :n]), their_values[:n])
        return Posterior(terms, variances, held, targets)

    errors, variances = np.empty((2, n_held))
    for k in range(_FOLDS):
        start, stop = k * n_held // _FOLDS, (k + 1) * n_held // _FOLDS
        posterior = tuned_without(slice(start, stop))
        errors[start:], variances[start:] = (each[start:] for each in posterior.left_out())
        error, spread = float(np.mean(errors[:stop] ** 2)), float(targets[:stop].var())
        score = 1 - error / spread if spread > 1e-12 else 0.0
        if spread > 1e-12 and stop >= (_FEWEST_SCORED if score > _PLAIN_SCORE else _ENOUGH_SCORED):
            break
    if stop == n_held:
        posterior = tuned_without(slice(0, 0))
    beats_chance = _t_of_ranks(targets[:stop], targets[:stop] - errors[:stop]) > _LEAST_T
    misses = np.sort(np.abs(errors) / np.sqrt(variances))
    widening = misses[min(n_held, math.ceil(_LEVEL * (n_held + 1))) - 1] / _Z  # conformal
    return Fit(posterior, score, error, beats_chance, float(widening))


def _t_of_ranks(values: Floats, predictions: Floats) -> float:
    """Student's t of Spearman's correlation, which a few extreme values cannot sway."""
    a, b = _centred_ranks(values), _centred_ranks(predictions)
    r = float(a @ b) / (math.sqrt((a @ a) * (b @ b)) + 1e-9)
    return r * math.sqrt((len(a) - 2) / max(1 - r * r, 1e-12))


def _centred_ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
    return (ranks - len(values)) / 2
