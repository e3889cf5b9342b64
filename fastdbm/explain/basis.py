"""Functions of one column that have mean 0 and are orthonormal over the space.

Products of them from different columns are orthonormal too, so a model's variance is the sum of
its squared weights, as in a polynomial chaos expansion. An ordered column has polynomials, and an
unordered one has cosines that all weigh the same. A flag has just one, its spin.

A column of very many options has a function for each that was tried, as the others are all alike to
a model. One more, the remainder, is 0 at every trial, and holds an untried one's prior variance.
"""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.explain.relations import Relations, with_flags, with_relations
from fastdbm.space._layout import Layout

_HIGHEST_DEGREE = 16  # it follows a feature as narrow as a tenth of a column's range
_MAX_OF_PLACES = 2048  # functions of one order, so that a long one has lower degrees
_DECAY = 3.25  # of the variances with the degree; 2.5 suits tables best, and 4 smooth functions
MAX_OPTIONS = 256  # that all get a function; no sample shows how more than that interact
_DRAWS = 2048  # which give a column's moments to a few percent
_RIDGE = 0.005  # of a function's variance; it bounds the functions where draws seldom lie


class Basis(NamedTuple):
    """The functions of all columns, in one list."""

    space: Layout
    layout: Layout  # with a column more for each of the `relations`
    relations: list[Relations]
    owners: Ints  # each function's column, ascending
    orders: Ints  # from 1 in each column
    amplitudes: Floats  # prior deviations, whose squares sum to 1 in each column
    centres: Floats
    deviations: Floats
    tried: dict[int, Floats]  # the sorted positions of those options, in each column of very many
    is_remainder: Bools
    presence: Floats  # the chance that each column has a value
    # For a column that is not uniform: its functions' means, and what makes them orthonormal.
    whitenings: dict[int, tuple[Floats, Floats]]

    @classmethod
    def of(cls, space: Layout, points: Floats) -> "Basis":
        """The basis of that space. The trials' `points` say which options have been tried."""
        layout, relations = with_relations(space)
        sizes, tried = _sizes(layout), {}
        for column in (sizes >= MAX_OPTIONS).nonzero()[0].tolist():
            positions = space.quantiles(points)[:, column]
            positions = np.unique(positions[~np.isnan(positions)])
            if len(positions) < sizes[column]:
                tried[column], sizes[column] = positions, len(positions) + 1
        owners = np.arange(layout.n_columns).repeat(sizes)
        orders = 1 + np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
        variances = np.where(layout.is_ordered[owners], 1 / orders**_DECAY, 1.0)
        amplitudes = np.sqrt(variances / np.bincount(owners, variances)[owners])
        is_listed = np.isin(owners, [*tried])
        amplitudes[is_listed] = (layout.counts[owners[is_listed]] - 1) ** -0.5
        is_remainder = is_listed & (orders == sizes[owners])
        centres = 1 - 2 * layout.gathered(lambda each: each.shares_of_ones(), float)
        deviations = np.sqrt((1 - centres**2) * (presence := _presence(layout)))
        deviations[deviations == 0] = np.inf  # a column that never varies
        basis = cls(
            space,
            layout,
            relations,
            owners,
            orders,
            amplitudes,
            centres[owners],
            deviations[owners],
            tried,
            is_remainder,
            presence,
            {},
        )
        return basis._replace(whitenings=basis._whitenings())

    def _whitenings(self) -> dict[int, tuple[Floats, Floats]]:
        """The `whitenings`, by Gram-Schmidt on random points of the space.

        They are needed for a column under a constraint, and for whole numbers on a log scale.
        """
        space, found = self.space, {}
        is_uneven = space.gathered(lambda each: each.cell_counts, np.int64) != space.counts
        for restriction in space.restrictions:
            is_uneven[restriction.columns] = True
        if not len(columns := np.setdiff1d(is_uneven.nonzero()[0], [*self.tried]).astype(int)):
            return {}
        positions = space.quantiles(space.draws(_DRAWS, np.random.default_rng(0))).T
        for column in columns.tolist():
            functions = self.functions_of(its := slice(column, column + 1))
            present = positions[its, ~np.isnan(positions[column])]
            if present.size > 1 and functions.stop > functions.start:
                raw = self._unscaled(present, its)
                covariance = np.atleast_2d(np.cov(raw)) + _RIDGE * np.eye(len(raw))
                factor = np.linalg.cholesky(covariance)
                found[column] = raw.mean(axis=1, keepdims=True), np.linalg.inv(factor)
        return found

    def features(self, points: Floats) -> Floats:
        """Each function's value at each point, times its amplitude: a row a function.

        It is 0 where the function's column is absent.
        """
        positions = self.layout.quantiles(with_flags(points, self.relations))
        return self.at(positions.T, slice(0, self.layout.n_columns))

    def families(self) -> Ints:
        """A label for each column; those with the same label may share a prior variance.

        An order's places are one family, and each kind of its flags is another.
        """
        families = np.zeros(self.layout.n_columns, np.int64)
        for each in self.relations:
            families[each.places] = families.max() + 1
            families[each.flags] = families.max() + 1 + each.kinds
        return families

    def at(self, positions: Floats, columns: slice) -> Floats:
        """The features of those columns, each at its row of positions from 0 to 1."""
        functions, features = self.functions_of(columns), self._unscaled(positions, columns)
        for column, (means, matrix) in self.whitenings.items():
            if columns.start <= column < columns.stop:
                its = self.owners[functions] == column
                features[its] = matrix @ (features[its] - means)
        features -= self.centres[functions, None]
        features *= (self.amplitudes / self.deviations)[functions, None]
        features[np.isnan(features)] = 0
        return features

    def _unscaled(self, positions: Floats, columns: slice) -> Floats:
        functions = self.functions_of(columns)
        owners, orders = self.owners[functions] - columns.start, self.orders[functions]
        is_ordered = self.layout.is_ordered[columns]
        features = np.empty((len(owners), positions.shape[1]))
        plain = ~is_ordered[owners]
        features[plain] = math.sqrt(2) * np.cos(
            math.pi * orders[plain, None] * positions[owners[plain]]
        )
        if not plain.all():
            counts, places = self.layout.counts[columns][is_ordered], is_ordered.cumsum() - 1
            table = _polynomials(positions[is_ordered], counts, orders[~plain].max())
            features[~plain] = table[orders[~plain], places[owners[~plain]]]
        for column, tried in self.tried.items():
            if columns.start <= column < columns.stop:
                place, count = column - columns.start, int(self.layout.counts[column])
                features[owners == place] = _indicators(positions[place], tried, count)
        return features

    def functions_of(self, columns: slice) -> slice:
        return slice(*self.owners.searchsorted([columns.start, columns.stop]).tolist())


def n_functions(layout: Layout, n_trials: int) -> int:
    """The most functions that a basis can have for so many trials."""
    sizes = _sizes(with_relations(layout)[0])
    return int(np.minimum(sizes, max(MAX_OPTIONS, n_trials + 1)).sum())


def _sizes(layout: Layout) -> Ints:
    """How many functions each column has, if all of its options get one."""
    sizes = np.where(layout.counts, layout.counts - 1, _HIGHEST_DEGREE)
    is_place = layout.gathered(lambda each: each.is_permutation, bool)
    degrees = np.where(is_place, _MAX_OF_PLACES // (sizes + 1), _HIGHEST_DEGREE)
    return np.where(layout.is_ordered, np.minimum(sizes, degrees.clip(1, _HIGHEST_DEGREE)), sizes)


def _indicators(positions: Floats, tried: Floats, count: int) -> Floats:
    """A centred, whitened indicator for each tried option; and last, the remainder."""
    centred = (tried[:, None] == positions) - 1 / count
    stretch = ((1 - len(tried) / count) ** -0.5 - 1) / max(1, len(tried))
    whitened = math.sqrt(count) * (centred + stretch * centred.sum(axis=0))
    left = np.maximum(count - 1 - (whitened**2).sum(axis=0), 0) * ~np.isin(positions, tried)
    return np.where(np.isnan(positions), np.nan, np.vstack([whitened, np.sqrt(left)]))


def _polynomials(positions: Floats, counts: Ints, degree: int) -> Floats:
    """Orthonormal polynomials, indexed by degree, column and point.

    They are Gram's on `counts` even steps, or Legendre's where the count is 0.
    """
    k, steps = np.arange(degree + 1.0)[:, None], np.where(counts, counts, np.inf)
    squares = k**2 * (1 - (k / steps) ** 2) / (4 * k**2 - 1)
    norms = np.sqrt(np.where(k < steps, squares, 1))[..., None]  # n steps have no degree n
    x, table = 2 * positions - 1, np.ones((degree + 1, *positions.shape))
    for n in range(degree):
        table[n + 1] = (x * table[n] - norms[n] * table[n - 1]) / norms[n + 1]
    return table


def _presence(layout: Layout) -> Floats:
    """The chance that each column is present, if its parents are independent."""
    chances = np.ones(layout.n_columns)
    for columns, needs in layout.conditions:
        for parent, accepted in needs:
            chances[columns] *= chances[parent] * (accepted >= 0).sum() / layout.counts[parent]
    return chances
