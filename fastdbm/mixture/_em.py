"""The two steps of any mixture P(x) = Σ_i a_i P_i(x), given a family of components.

V_μi, called `shares` in the code, is the share of point μ that is assigned to component i.
"""

from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fastdbm._kernels.cpu.softmax import normalise
from fastdbm._utils.types import Floats
from fastdbm.mixture._rows import DataRows
from fastdbm.models._annealed_em import Stage, Trace, anneal

Parameters = TypeVar("Parameters")


class Family(ABC, Generic[Parameters]):
    """A kind of component, with its prior. V and its like have a row a component."""

    # The log-likelihood that one more component gains by fitting noise, where that is enough to
    # mislead the moves.
    chance_gain: float = 0.0

    @property
    def pilot(self) -> "Family[Any] | None":
        """A simpler family, if the clusters are better found with that one first."""
        return None

    @abstractmethod
    def estimate(self, rows: DataRows, masses: Floats, previous: Parameters | None) -> Parameters:
        """The maximum a posteriori estimate, or one better than `previous`, given weights × V."""

    @abstractmethod
    def log_joint(self, rows: DataRows, parameters: Parameters) -> Floats:
        """log a_i P_i(x_μ), in a new array."""

    def log_prior(self, parameters: Parameters) -> float:
        """The logarithm of the prior's density, up to a constant."""
        return 0.0

    def n_flaws(self, parameters: Parameters, supports: Floats) -> int:
        """Counts signs of collapse, where a likelihood grows without bound and means nothing.

        `supports` says how many distinct points each component has.
        """
        return 0


class Annealable(Family[Parameters]):
    """A family whose components split in two, each at a critical β, as β rises to `last_beta`."""

    last_beta: float
    # How far past its critical β a component splits. Just past it, the halves part so slowly that
    # they would be split again in vain.
    overshoot: float

    @abstractmethod
    def deviations(self, points: Floats, single: Parameters) -> Floats:
        """A column for each point, whose largest mean square along an axis is 1 / critical β."""


class StandIn(NamedTuple):
    """What anneals on behalf of a mixture: a family, and its own view of the same rows."""

    family: Annealable[Any]
    rows: DataRows
    anneals: bool = True  # if not, it only suggests where the moves should split


class Mixture:
    """EM from given assignments or parameters. The free energy is per unit of weight."""

    def __init__(
        self,
        family: Family[Any],
        rows: DataRows,
        shares: Floats | None = None,
        parameters: Any = None,
    ) -> None:
        self.family, self.rows, self.parameters = family, rows, parameters
        self.total_weight = float(rows.weights.sum())
        self.beta, self.trace = 1.0, Trace()
        if shares is not None:
            self.shares = shares
            self.m_step()

    def enter(self, beta: float) -> None:
        self.beta = beta

    def e_step(self) -> float:
        """V_μi ∝ (a_i P_i(x_μ))^β."""
        self.shares = self.family.log_joint(self.rows, self.parameters)
        total = float(normalise(self.shares, self.beta) @ self.rows.weights) / self.beta
        self.log_likelihood = total / self.total_weight
        self.energy = -(total + self.family.log_prior(self.parameters)) / self.total_weight
        return self.energy

    def m_step(self) -> None:
        masses = self.shares * self.rows.weights
        self.parameters = self.family.estimate(self.rows, masses, self.parameters)

    def run(self, stage: Stage) -> "Mixture":
        """EM, and a last E-step, so that the energy and V are those of the final parameters."""
        steps_before = len(self.trace.beta)
        anneal(self, [stage], trace=self.trace)
        self.n_steps = len(self.trace.beta) - steps_before
        self.e_step()
        return self

    def after(self, earlier: "Mixture") -> "Mixture":
        """Begin the trace with that of the mixture that led to this one."""
        self.trace.beta[:0] = earlier.trace.beta
        self.trace.free_energy[:0] = earlier.trace.free_energy
        return self

    def beats(self, other: "Mixture", margin: float = 0.0) -> bool:
        return self.energy < other.energy - margin and self.n_flaws() <= other.n_flaws()

    def n_flaws(self) -> int:
        return self.family.n_flaws(self.parameters, self.shares.sum(axis=1))


def mixing_weights(counts: Floats, concentration: float) -> Floats:
    """The mode of a_i under a symmetric Dirichlet prior."""
    counts = counts + (concentration - 1)
    return counts / float(counts.sum())


def log_dirichlet(weights: Floats, concentration: float) -> float:
    return (concentration - 1) * float(np.log(weights).sum())
