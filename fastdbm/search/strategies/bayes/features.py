"""Points as the features of a Gaussian process, and what is believed of their relevance."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.models._gaussian_process import Prior
from fastdbm.search._orders import is_ordering, orders_of
from fastdbm.space._layout import Layout

# The relevances' logarithms have this deviation up to ten variables, and half of it from forty on,
# where a few dozen trials would otherwise be fitted by chance.
_SPREAD, _FEW_VARIABLES = 1.0, 10
# The logarithms of the common factor and of the signal's variance. They lean to long scales, on
# which an objective is nearly a sum; further than this costs more on flags than it gains on tables.
_SCALE, _SIGNAL = -0.5, 0.5
_SIGNAL_OF_ORDERS = 2.0  # their trials crowd, and so vary far less than the objective does
# Of an order's families of distance, as `_kernels/orders.py` lists them. One or two of them make
# most objectives, so the prior is wide.
_FAMILY_SHARES, _FAMILY_SPREAD = np.array([0.25, 0.25, 0.2, 0.1, 0.1, 0.1]), 2.0
# A table's rows are things to be measured, and differ in more than its columns say.
_SCALE_OF_A_TABLE, _LOG_NOISE_OF_A_TABLE = 0.3, -3.0
_NOISE_SPREAD = 3.0  # wide, since the data tell a smooth function from a noisy one
# A model is least sure at the bounds, and a variable that it thinks idle would stay there.
# So a bound has to promise e^(this / 4), or 1.35, times the improvement of the middle. Among many
# variables each promises little, and the pull is shared out.
_PULL = 1.2


class Embedding(NamedTuple):
    """Turns points into features.

    With `has_circumstances`, one more category tells today's trials from those made with other
    variables.
    """

    layout: Layout
    has_circumstances: bool

    def features(self, points: Floats, circumstances: Floats | float = 0) -> Floats:
        """A row for each point. An absent variable is one more option, or lies mid-range."""
        parts = [*self.layout.features(points)]
        if self.has_circumstances:
            parts.insert(0, np.broadcast_to(circumstances, len(points))[:, None])
        places = [points[:, order] for order in orders_of(self.layout)]
        features = np.concatenate([*places, *parts], axis=1)
        np.putmask(features, np.isnan(features), 0.5)
        return features

    def log_prior_of_optimum(self, features: Floats) -> Floats | float:
        """Its log density, but for a constant: normal about the middle of each range."""
        if not len(columns := self.layout.range_features):
            return 0.0
        offsets = features.take(columns, axis=1) - 0.5
        total: Floats = np.einsum("ij,ij->i", offsets, offsets)
        return -_PULL * min(1, _FEW_VARIABLES / len(columns)) * total

    def prior(self, log_noise: float) -> Prior:
        """The parameters' prior, in which random points lie as far apart in any space."""
        nominal, ordered = self.layout.relevances()
        nominal = np.append(np.ones(int(self.has_circumstances)), nominal)
        n_variables = max(1, sum(each.n_free for each in self.layout.geometries))
        shares = np.append(nominal, ordered) / n_variables
        spread = _SPREAD * min(1.0, max(0.5, math.sqrt(_FEW_VARIABLES / n_variables)))
        signal = _SIGNAL_OF_ORDERS if is_ordering(self.layout) else _SIGNAL
        means = np.append(np.log(shares), [_SCALE, signal, log_noise])
        if self.layout.is_table:
            means[-3], means[-1] = _SCALE_OF_A_TABLE, max(log_noise, _LOG_NOISE_OF_A_TABLE)
        deviations = np.append(np.full(len(shares), spread), [_SPREAD, _SPREAD, _NOISE_SPREAD])
        orders = [g for g in self.layout.geometries if g.is_permutation and g.n_free]
        of_orders = np.log([_FAMILY_SHARES * each.n_free / n_variables for each in orders]).ravel()
        means = np.append(of_orders, means)
        deviations = np.append(np.full(len(of_orders), _FAMILY_SPREAD), deviations)
        return Prior(means, deviations, len(nominal), tuple(len(each.columns) for each in orders))
