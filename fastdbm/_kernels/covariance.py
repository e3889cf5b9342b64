"""Distances, correlations and factors for a Gaussian process."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastdbm._kernels import tiers
from fastdbm._kernels.orders import FAMILIES, order_distances
from fastdbm._utils.types import Floats


class Metric(NamedTuple):
    """A weighted sum over features: of a mismatch in the nominal ones, which come first, and of
    the squared difference in the others. `data` has a row a feature, and a column a trial.

    The places of any orders come before them all, and each order has a weight for each family.
    """

    weights: Floats
    n_nominal: int
    orders: tuple[int, ...] = ()  # their numbers of names

    @property
    def of_orders(self) -> Floats:
        """A row for each order, with a weight for each family."""
        return self.weights[: len(self.orders) * len(FAMILIES)].reshape(-1, len(FAMILIES))

    def distances(self, points: Floats, data: Floats, is_lower_triangle: bool = False) -> Floats:
        """The distance from each point, a row of features, to each trial."""
        out, (start, weights) = np.zeros((len(points), data.shape[1])), self._plain()
        plain = np.ascontiguousarray(points[:, start:]), data[start:], weights, self.n_nominal
        tiers.active.weighted_distances(*plain, is_lower_triangle, out)
        for places, each in self._orders():
            out += order_distances(points[:, places], data[places], each, None, is_lower_triangle)
        return out

    def moved(self, points: Floats, origin: Floats, data: Floats) -> Floats:
        """`distances`, but faster for points that differ from the origin in few features."""
        out, (start, weights) = np.empty((len(points), data.shape[1])), self._plain()
        plain, rest = Metric(weights, self.n_nominal), np.ascontiguousarray(points[:, start:])
        distances = plain.distances(origin[None, start:], data[start:])[0]
        tiers.active.moved_distances(rest, origin[start:], distances, data[start:], *plain[:2], out)
        for places, each in self._orders():
            out += order_distances(points[:, places], data[places], each, origin[places])
        return out

    def gradient(self, factors: Floats, data: Floats) -> Floats:
        """The gradient of Σ factors · distances in the weights' logarithms.

        Only the factors' lower triangle is read.
        """
        rest, factors = data[sum(self.orders) :], np.ascontiguousarray(factors)
        sums = np.zeros(rest.shape)
        tiers.active.distance_sums(factors, rest, self.n_nominal, sums)
        lower = np.tril(factors) if self.orders else factors
        of_families = [
            np.vdot(lower, order_distances(data[places].T, data[places], alone, None, True))
            for places, _ in self._orders()
            for alone in np.eye(len(FAMILIES))
        ]
        gradient: Floats = 2 * self.weights * np.append(of_families, sums.sum(axis=1))
        return gradient

    def _plain(self) -> tuple[int, Floats]:
        """The first feature that is no order's, and the weights from there on."""
        return sum(self.orders), self.weights[len(self.orders) * len(FAMILIES) :]

    def _orders(self) -> Iterator[tuple[slice, Floats]]:
        stop = 0
        for place, n_names in enumerate(self.orders):
            yield slice(stop, stop := stop + n_names), self.of_orders[place]


def matern(distances: Floats, slopes: Floats | None = None) -> Floats:
    """Matérn's 5/2 correlations, in the place of the squared distances; and their `slopes`."""
    tiers.active.matern(
        distances.reshape(-1), np.empty(0) if slopes is None else slopes.reshape(-1)
    )
    return distances


def extended_inverse_factor(inverse: Floats, covariances: Floats, variances: Floats) -> Floats:
    """The inverse of a Cholesky factor once its matrix has more rows, in O(n²) for each.

    Each new row has its covariances with all the rows before it, and its variance.
    """
    n, size = len(inverse), len(inverse) + len(variances)
    extended = np.zeros((size, size))
    extended[:n, :n] = inverse
    for row, (each, variance) in enumerate(zip(covariances, variances, strict=True), n):
        tiers.active.extend_inverse_factor(extended, each[:row], variance)
    return extended


def log_expected_improvement(excesses: Floats, deviations: Floats) -> Floats:
    """log E[max(0, X)] for normal X of these means and deviations (Ament et al., 2023)."""
    out = np.empty(len(excesses))
    tiers.active.log_expected_excess(excesses / deviations, out)
    out += np.log(deviations)
    return out
