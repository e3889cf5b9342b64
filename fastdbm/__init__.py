"""Optimise bit strings with Boltzmann machines."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from fastdbm import models, problems
from fastdbm._errors import Interrupted, ObjectiveError
from fastdbm._version import __version__ as __version__
from fastdbm.optimize._calls import maximize, minimize, solve
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._result import Result
from fastdbm.optimize._space import Space
from fastdbm.search._eda import EDA
from fastdbm.search._energy.model import EnergyModel

if TYPE_CHECKING:
    from fastdbm import mixture as mixture
    from fastdbm import plot as plot
    from fastdbm import study as study
    from fastdbm import tsp as tsp

__all__ = [
    "EDA",
    "EnergyModel",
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
