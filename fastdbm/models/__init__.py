"""Probability models of bit strings. Each has `fit` and `sample`, and works on its own."""

from fastdbm.models._base import Model
from fastdbm.models._dbm import DBM
from fastdbm.models._rbm import RBM
from fastdbm.models._univariate import Univariate

__all__ = ["DBM", "RBM", "Model", "Univariate"]
