"""Functions of one column that have mean 0 and are orthonormal over the space.

Products of them from different columns are orthonormal too, so a model's variance is the sum of
its squared weights. They are cosines: the eigenvectors of a path graph, as in COMBO (Oh et al.,
2019). A flag has just one, its spin.
"""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._types import Floats, Ints
from fastdbm.space._layout import Layout

_MOST_COSINES = 16  # of an ordered column; they follow a feature as narrow as a tenth of its range
_DECAY = 2.5  # of the cosines' variances with their order; 2 suits tables, and 3 smooth functions


class Basis(NamedTuple):
    layout: Layout
    owners: Ints  # each function's column, ascending
    frequencies: Floats
    amplitudes: Floats  # prior deviations, whose squares sum to 1 in each column
    centres: Floats
    deviations: Floats

    @classmethod
    def of(cls, layout: Layout) -> "Basis":
        sizes = np.where(layout.counts, layout.counts - 1, _MOST_COSINES)
        sizes = np.where(layout.is_ordered, np.minimum(sizes, _MOST_COSINES), sizes)
        owners = np.arange(layout.n_columns).repeat(sizes)
        orders = 1.0 + np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
        variances = np.where(layout.is_ordered[owners], orders**-_DECAY, 1.0)
        amplitudes = np.sqrt(variances / np.bincount(owners, variances)[owners])
        centres = np.zeros(layout.n_columns)
        for columns, least, most in layout.size_limits:
            centres[columns] = 1 - 2 * _mean_share(columns.stop - columns.start, least, most)
        deviations = np.sqrt((1 - centres**2) * _presence(layout))
        deviations[deviations == 0] = np.inf  # a column that never varies
        return cls(
            layout, owners, math.pi * orders, amplitudes, centres[owners], deviations[owners]
        )

    def features(self, points: Floats) -> Floats:
        """A row a function, times its amplitude, and a column a point. Where absent, it is 0."""
        layout = self.layout
        positions = (points + 0.5) / np.maximum(layout.counts, 1)
        if len(layout.reals.columns):
            positions[:, layout.reals.columns] = layout.reals.to_unit(
                points[:, layout.reals.columns]
            )
        return self.at(positions.T[self.owners], slice(None))

    def at(self, positions: Floats, functions: slice) -> Floats:
        """The features of those functions, at positions from 0 to 1 along their columns."""
        features = np.cos(self.frequencies[functions, None] * positions)
        features -= math.sqrt(0.5) * self.centres[functions, None]
        features *= (math.sqrt(2) * self.amplitudes / self.deviations)[functions, None]
        features[np.isnan(features)] = 0
        return features

    def functions_of(self, columns: slice) -> slice:
        return slice(*self.owners.searchsorted([columns.start, columns.stop]).tolist())


def _mean_share(n_names: int, least: int, most: int) -> float:
    """Of the names that are members, over all subsets of those sizes."""
    from scipy.special import gammaln, softmax

    sizes = np.arange(least, most + 1)
    return float(softmax(-gammaln(sizes + 1) - gammaln(n_names - sizes + 1)) @ sizes) / n_names


def _presence(layout: Layout) -> Floats:
    """The chance that each column is present, if its parents are independent."""
    chances = np.ones(layout.n_columns)
    for columns, needs in layout.conditions:
        for parent, accepted in needs:
            chances[columns] *= chances[parent] * (accepted >= 0).sum() / layout.counts[parent]
    return chances
