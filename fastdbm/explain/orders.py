"""An order's main effect: its variance, and the few precedences and places that make most of it.

An order's functions are not orthogonal as other columns' are, so both come from random orders.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.explain.basis import Basis
from fastdbm.explain.process import EffectsPosterior
from fastdbm.explain.relations import AT, Relations

_MIN_DRAWS, _MAX_DRAWS = 256, 2048  # so many give a variance to 3%
_MAX_CELLS = 2**25  # draws times functions, which take about a second
_DRAWS_AT_ONCE = 256  # bounds the memory
_MAX_CANDIDATES = 200  # of the flags, and of the names; more would be chosen by chance
_MAX_TERMS = 12  # as many as a picture shows
_MIN_GAIN = 0.005  # of the effect's variance, for one more term


class OrderEffect:
    def __init__(self, basis: Basis, posterior: EffectsPosterior, order: Relations) -> None:
        self._basis, self._order = basis, order
        self.functions: Ints = np.r_[
            basis.functions_of(order.places), basis.functions_of(order.flags)
        ]
        sums = posterior.features[self.functions] @ posterior.alpha
        self._weights = posterior.single_variances()[self.functions] * sums
        n_draws = min(_MAX_DRAWS, max(_MIN_DRAWS, _MAX_CELLS // len(self.functions)))
        keys = np.random.default_rng(0).random((n_draws, order.n_names))
        self._places = keys.argsort(axis=1).astype(float)
        self._values = np.concatenate([self._weights @ each for _, each in self._features()])

    def excess_variance(self) -> float:
        """The effect's variance, less what it would be if its functions were orthogonal."""
        as_orthogonal = self._weights * self._basis.amplitudes[self.functions]
        presence = self._basis.presence[self._order.places.start]
        return float(presence * self._values.var() - as_orthogonal @ as_orthogonal)

    def terms(self, names: Sequence[str]) -> tuple[list[str], Floats]:
        """The labels of the terms that matter most, and a column of contrasts for each.

        A column times the functions' weights is that term's coefficient, when the effect is
        regressed on all the terms.
        """
        labels, regressors, costs = self._candidates(names)
        regressors = regressors - regressors.mean(axis=0)
        chosen = _stepwise_selection(regressors, self._values - self._values.mean(), costs)
        inverse = np.linalg.pinv(regressors[:, chosen])
        contrasts = sum(each @ inverse[:, rows].T for rows, each in self._features())
        return [labels[i] for i in chosen], np.asarray(contrasts)

    def _candidates(self, names: Sequence[str]) -> tuple[list[str], Floats, Ints]:
        """The labels, regressors and costs of the terms that the model weighs most.

        A regressor runs from 0 to 1, and a cost is the number of names in the term. A precedence
        mimics the places of both its names, so it has to explain twice as much.
        """
        order, owners = self._order, self._basis.owners[self.functions]
        sizes = np.bincount(owners, self._weights**2)
        placed, flags = ((-sizes[each]).argsort()[:_MAX_CANDIDATES] for each in order[:2])
        some = Relations(*order[:2], *(each[flags] for each in order[2:]))
        positions = self._places[:, placed] / (order.n_names - 1)
        labels = [some.label(flag, names) for flag in range(len(flags))]
        labels += [f"{names[i]} {where}" for where in ("later", "midway") for i in placed]
        regressors = some.held(self._places), positions, 4 * positions * (1 - positions)
        costs = np.append(1 + (some.kinds != AT), np.ones(2 * len(placed), np.int64))
        return labels, np.hstack(regressors), costs

    def _features(self) -> Iterator[tuple[slice, Floats]]:
        basis, order = self._basis, self._order
        for start in range(0, len(self._places), _DRAWS_AT_ONCE):
            places = self._places[rows := slice(start, start + _DRAWS_AT_ONCE)]
            of_places = basis.at((places.T + 0.5) / order.n_names, order.places)
            of_flags = basis.at((order.held(places).T + 0.5) / 2, order.flags)
            yield rows, np.vstack([of_places, of_flags])


def _stepwise_selection(regressors: Floats, values: Floats, costs: Ints) -> list[int]:
    """The indices of one or more centred regressors that fit the values by least squares.

    Each that is added gains most for its cost. Those that later ones make needless are dropped.
    """
    chosen: list[int] = []
    least, residuals = _MIN_GAIN * values @ values, regressors
    while len(chosen) < _MAX_TERMS:
        sizes = np.vecdot(residuals.T, residuals.T) + 1e-6
        gains = (values @ residuals) ** 2 / sizes
        if gains[best := int((gains / costs).argmax())] <= least and chosen:
            break
        chosen.append(best)
        column = residuals[:, best]
        residuals = residuals - np.outer(column, column @ residuals / sizes[best])
    while len(chosen) > 1:
        inverse = np.linalg.pinv(regressors[:, chosen])
        if (losses := (inverse @ values) ** 2 / np.vecdot(inverse, inverse)).min() > least:
            break
        del chosen[int(losses.argmin())]
    return chosen
