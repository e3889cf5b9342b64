"""Probability models of bit strings. Each has `fit` and `sample`, and works on its own."""

from fastdbm.models._base import Model
from fastdbm.models._bayesian import BayesianNetwork
from fastdbm.models._dae import DAE
from fastdbm.models._dbm import DBM
from fastdbm.models._growing import GrowingDBM
from fastdbm.models._rbm import RBM
from fastdbm.models._sparse_dbm import SparseDBM
from fastdbm.models._univariate import Univariate

__all__ = ["DAE", "DBM", "RBM", "BayesianNetwork", "GrowingDBM", "Model", "SparseDBM", "Univariate"]
