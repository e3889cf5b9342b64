"""Optimise bit strings with Boltzmann machines."""

import importlib
from typing import TYPE_CHECKING

from fastdbm._kernels import tiers as _tiers  # noqa: F401  (chosen now, and for good)
from fastdbm._version import __version__ as __version__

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

# Names load on first use, so that a worker process starts without the methods.
_MODULES = ("mixture", "models", "plot", "problems", "study", "tsp")
_HOMES = {
    "EDA": "search._eda",
    "EnergyModel": "search._energy.model",
    "Interrupted": "_errors",
    "ObjectiveError": "_errors",
    "Optimizer": "optimize._optimizer",
    "Result": "optimize._result",
    "Space": "optimize._space",
    "maximize": "optimize._calls",
    "minimize": "optimize._calls",
    "solve": "optimize._calls",
}

if TYPE_CHECKING:
    from fastdbm import mixture as mixture
    from fastdbm import models, problems
    from fastdbm import plot as plot
    from fastdbm import study as study
    from fastdbm import tsp as tsp
    from fastdbm._errors import Interrupted, ObjectiveError
    from fastdbm.optimize._calls import maximize, minimize, solve
    from fastdbm.optimize._optimizer import Optimizer
    from fastdbm.optimize._result import Result
    from fastdbm.optimize._space import Space
    from fastdbm.search._eda import EDA
    from fastdbm.search._energy.model import EnergyModel
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return importlib.import_module(f"fastdbm.{name}")
        if name in _HOMES:
            return getattr(importlib.import_module(f"fastdbm.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'fastdbm' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES, *_HOMES})
