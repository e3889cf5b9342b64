"""A Gaussian process whose terms can be read back (Durrande, Ginsbourger et al., 2013).

With kᵢ the inner product of column i's features, the covariance of two trials is

    1 + Σ aᵢ kᵢ + Σ bᵢⱼ kᵢ kⱼ + s Π (1 + ρᵢ kᵢ) + noise.

On flags, the product is the covariance of a Boltzmann machine with random weights of every order.
"""

from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Floats, Ints

POINTS_AT_ONCE = 512  # bounds the memory of a prediction


class EffectTerms(NamedTuple):
    """Which a, b and ρ a model has. Each of the first two is a block of weights."""

    singles: Ints  # every function, in the order of the blocks
    pairs: Ints  # two rows: the functions that are multiplied
    blocks: Ints  # which variance each single, and then each pair, has; ascending from 0
    crossed: list[slice]  # the functions of each column of the product

    def weighted(self, features: Floats) -> Floats:
        """A row for each weight."""
        first, second = self.pairs
        return np.concatenate([features[self.singles], features[first] * features[second]])


class Variances(NamedTuple):
    blocks: Floats  # a and b
    relevances: Floats  # ρ
    product: float  # s
    noise: float


class Product:
    """Π (1 + ρᵢ kᵢ) between two sets of points. Its factors are made anew, to save memory."""

    def __init__(self, crossed: list[slice], relevances: Floats, left: Floats, right: Floats):
        ones = np.ones((1, left.shape[1])), np.ones((1, right.shape[1]))
        self._halves = [
            (np.concatenate([ones[0], rho * left[each]]).T, np.concatenate([ones[1], right[each]]))
            for each, rho in zip(crossed, relevances, strict=True)
        ]
        self.matrix = np.ones((left.shape[1], right.shape[1]))
        self._factor = np.empty_like(self.matrix)
        for halves in self._halves:
            self.matrix *= np.matmul(*halves, out=self._factor)

    def without(self, i: int) -> Floats:
        """The product of the other factors, valid until the next call."""
        np.matmul(*self._halves[i], out=self._factor)
        return np.divide(self.matrix, self._factor, out=self._factor)


class EffectsPosterior:
    """The process, given standardised values at some features."""

    def __init__(self, terms: EffectTerms, variances: Variances, features: Floats, values: Floats):
        from scipy.linalg.lapack import dpotrf, dtrtri

        self.terms, self.variances, self.features = terms, variances, features
        self.weighted = terms.weighted(features)
        self.product = Product(terms.crossed, variances.relevances, features, features)
        covariances = self._covariances(self.weighted, self.product)
        # The second part outweighs rounding, however large the product has grown.
        jitter = variances.noise + 1e-11 * covariances.diagonal().max()
        covariances.flat[:: len(values) + 1] += jitter
        factor, failed_at = dpotrf(covariances.T, lower=True, overwrite_a=True)
        assert not failed_at
        self.whitener: Floats = dtrtri(factor, lower=True, overwrite_c=True)[0]  # L⁻¹
        self.alpha: Floats = self.whitener.T @ (self.whitener @ values)  # K⁻¹ y
        self.log_likelihood = np.log(self.whitener.diagonal()).sum() - values @ self.alpha / 2

    def mean(self, features: Floats) -> Floats:
        product = Product(self.terms.crossed, self.variances.relevances, features, self.features)
        return self._covariances(self.terms.weighted(features), product) @ self.alpha

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of a new trial at each point."""
        blocks, crossed, variances = self.terms.blocks, self.terms.crossed, self.variances
        weighted = self.terms.weighted(features)
        product = Product(crossed, variances.relevances, features, self.features)
        covariances = self._covariances(weighted, product)
        own = np.full(features.shape[1], variances.product)
        for each, rho in zip(crossed, variances.relevances, strict=True):
            own *= 1 + rho * (features[each] ** 2).sum(axis=0)
        prior = 1 + variances.blocks[blocks] @ weighted**2 + own
        known = ((self.whitener @ covariances.T) ** 2).sum(axis=0)
        return covariances @ self.alpha, np.maximum(prior - known, 0) + variances.noise

    def left_out(self, values: Floats) -> tuple[Floats, Floats]:
        """Leave-one-out errors for each row of values, and the variances of those errors."""
        variances = 1 / np.einsum("ij,ij->j", self.whitener, self.whitener)
        return values @ self.whitener.T @ self.whitener * variances, variances

    def block_left_out(self, block: Ints) -> tuple[Floats, Floats]:
        """Those trials' errors when they are predicted from the rest, and the errors' variances."""
        from scipy.linalg.lapack import dtrtri

        # A root of their part of K⁻¹, which itself is too ill-conditioned where trials crowd.
        root = dtrtri(np.linalg.qr(self.whitener[:, block], mode="r"))[0]
        return root @ (root.T @ self.alpha[block]), np.vecdot(root, root)

    def inverse(self) -> Floats:
        """K⁻¹."""
        from scipy.linalg.lapack import dlauum

        upper = dlauum(self.whitener, lower=True)[0].T
        inverse: Floats = np.add(upper, upper.T, order="C")
        np.fill_diagonal(inverse, upper.diagonal())
        return inverse

    def single_variances(self) -> Floats:
        """The prior variance of each function's own weight: a + s ρ."""
        terms, variances = self.terms, self.variances
        each = variances.product * self.relevances()
        each[terms.singles] += variances.blocks[terms.blocks[: len(each)]]
        return each

    def relevances(self) -> Floats:
        """Each function's ρ, which is 0 outside the product."""
        each = np.zeros(len(self.features))
        for functions, rho in zip(self.terms.crossed, self.variances.relevances, strict=True):
            each[functions] = rho
        return each

    def _covariances(self, weighted: Floats, product: Product) -> Floats:
        covariances = (weighted.T * self.variances.blocks[self.terms.blocks]) @ self.weighted
        covariances += self.variances.product * product.matrix
        covariances += 1
        return covariances
