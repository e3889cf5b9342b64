"""Mixture models fitted by annealed EM, as scikit-learn estimators."""

from fastdbm.mixture._bernoulli import BernoulliMixture
from fastdbm.mixture._experts import MixtureOfExperts
from fastdbm.mixture._gaussian import GaussianMixture

__all__ = ["BernoulliMixture", "GaussianMixture", "MixtureOfExperts"]
