"""How the net anneals: its schedule, and a ring that grows as the scale K = 1/√(2β) shrinks.

Every constant is a pure number, so that one set serves any size, unit and density of cities.
"""

import math

import numpy as np

from fastdbm._kernels.cpu.elastic import even_tensions, respace
from fastdbm._kernels.nearby import nearest_points
from fastdbm._utils.types import Floats
from fastdbm.models._annealed_em import Stage
from fastdbm.tsp._net import ElasticNet

_COOLING = 0.985  # K's ratio from one stage to the next
_STEPS_PER_STAGE = {"em": 1, "descent": 4}  # a step of descent gains far less
_LAST_SCALE = 0.12  # in lower quartiles of the gap from a city to its nearest
_SMALLEST_SCALE = 1e-9  # where the E-step's fixed-point sums run out of digits
_MIN_NODES = 16  # enough to outline the first, round ring
_SPACING = 1.7  # between nodes, in K
_NOISE = 0.8  # the most that a coordinate is shaken at each stage, in K
# A stiffer ring cuts past cities and a slacker one tangles. Both numbers are empirical.
_STIFFNESS, _CROWDING_POWER = 1.6, 0.65
_MAX_IF_FELT, _MAX_IF_UNFELT = 2.0, 0.5  # the nodes that a link may turn into at one stage


def schedule(cities: Floats, solver: str, threads: int | None = None) -> list[Stage]:
    """From the scale at which a ring first opens, down to one that tells the cities apart.

    The cities' first coordinate must be their principal axis.
    """
    first = float(cities[:, 0].std()) or 1.0
    gaps = np.linalg.norm(cities - cities[nearest_points(cities, 1, threads)[:, 0]], axis=1)
    last = max(_LAST_SCALE * min(float(np.quantile(gaps, 0.25)), first), _SMALLEST_SCALE)
    scales = np.geomspace(first, last, math.ceil(math.log(last / first, _COOLING)))
    return [Stage(beta, _STEPS_PER_STAGE[solver]) for beta in (0.5 / scales**2).tolist()]


class GrowingNet(ElasticNet):
    """An elastic net that lays out its nodes afresh at each β, a fixed number of K apart.

    A city then feels only a few nodes, so a step costs O(cities) at every β. Stretches of the ring
    that no city feels thin out: m links of tension γ in a row pull as one link of tension γ/m.
    """

    cutoff = 4.5

    def __init__(
        self, cities: Floats, solver: str, threads: int | None, rng: np.random.Generator
    ) -> None:
        angles = np.linspace(0, 2 * np.pi, _MIN_NODES, endpoint=False)
        nodes = np.zeros((_MIN_NODES, cities.shape[1]))
        nodes[:, :2] = 0.3 * cities[:, :2].std(axis=0) * np.c_[np.cos(angles), np.sin(angles)]
        super().__init__(cities, nodes, np.ones(_MIN_NODES), solver, threads)
        self.rng = rng

    def enter(self, beta: float) -> None:
        super().enter(beta)
        scale = math.sqrt(0.5 / beta)
        nodes, spacing = respace(
            self.nodes,
            self.masses,
            self.nearest,
            _SPACING * scale,
            _MAX_IF_FELT,
            _MAX_IF_UNFELT,
            _MIN_NODES,
        )
        spacing = max(spacing, 4 * scale / len(nodes))  # a ring that has collapsed stays supple
        # The ring's pull keeps pace with that of the cities on a stretch of length K, so that it is
        # smooth at about that scale.
        crowding = len(self.cities) * scale / (len(nodes) * spacing)
        pull = _STIFFNESS * scale * crowding**_CROWDING_POWER
        self.tensions = even_tensions(nodes, pull, spacing)
        nodes += self.rng.uniform(-_NOISE * scale, _NOISE * scale, nodes.shape)
        self.nodes = nodes
