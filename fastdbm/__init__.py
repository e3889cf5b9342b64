"""Optimise bit strings with Boltzmann machines."""

from fastdbm import models, problems
from fastdbm.optimize._calls import maximize, minimize, solve
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._result import Interrupted, ObjectiveError, Result
from fastdbm.search._eda import EDA

__version__ = "0.1.0"

__all__ = [
    "EDA",
    "Interrupted",
    "ObjectiveError",
    "Optimizer",
    "Result",
    "maximize",
    "minimize",
    "models",
    "problems",
    "solve",
]
