"""Pictures of results and models. Each function returns a matplotlib `Figure`."""

from fastdbm.plot._energy import interactions, layers
from fastdbm.plot._models import network, weights
from fastdbm.plot._overview import overview
from fastdbm.plot._runs import convergence, success
from fastdbm.plot._tours import ring_animation, tour

__all__ = [
    "convergence",
    "interactions",
    "layers",
    "network",
    "overview",
    "ring_animation",
    "success",
    "tour",
    "weights",
]
