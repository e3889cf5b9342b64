"""Optimise bit strings with Boltzmann machines."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from fastdbm import models, problems
from fastdbm.optimize._calls import maximize, minimize, solve
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._result import Interrupted, ObjectiveError, Result
from fastdbm.optimize._space import Space
from fastdbm.search._eda import EDA

if TYPE_CHECKING:
    from fastdbm import plot as plot
    from fastdbm import study as study

__version__ = "0.1.0"

__all__ = [
    "EDA",
    "Interrupted",
    "ObjectiveError",
    "Optimizer",
    "Result",
    "Space",
    "maximize",
    "minimize",
    "models",
    "problems",
    "solve",
]

_ON_FIRST_USE = ("mixture", "plot", "study", "tsp")


def __getattr__(name: str) -> ModuleType:
    if name in _ON_FIRST_USE:
        return importlib.import_module(f"fastdbm.{name}")
    raise AttributeError(f"module 'fastdbm' has no attribute {name!r}")
