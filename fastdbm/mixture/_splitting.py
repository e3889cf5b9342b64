"""Annealing from one component: each splits as β passes its critical value (Rose et al., 1990)."""

from collections.abc import Callable, Iterator

import numpy as np

from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats
from fastdbm.mixture._em import Mixture, StandIn
from fastdbm.models._annealed_em import Stage, anneal

_SAMPLE = 600  # points from which a component's axes are judged; they fix a variance to about 6%
_N_AXES = 4  # the moves try two, and a cut is tilted towards the others
_MAX_EXACT = 24  # coordinates; beyond, the power method finds those axes sooner
_POWER_STEPS = 4  # enough for an axis that stands out, and no other is worth a split
_TILT = 0.2  # of a cut, at random, so that starts differ
_WARMING = 1.25  # β's least ratio from one stage to the next, which bounds the number of stages
# A stage need only bring the halves apart, since later stages go on from it.
_STEPS_PER_STAGE, _TOLERANCE = 12, 1e-3  # the latter is in β times the free energy
_STAGES_AT_FULL_SIZE = 3  # these double β, which parts the halves of the last splits


class Axes:
    """The directions along which one component is most ready to split, best first."""

    def __init__(self, stand_in: StandIn, share: Floats, rng: np.random.RandomState) -> None:
        check_deadline()
        self.family, self.rng = stand_in.family, rng
        sample = stand_in.rows.drawn(share * stand_in.rows.weights, _SAMPLE, rng)
        self.single = self.family.estimate(sample, sample.weights[None], None)
        deviations = self.family.deviations(sample.points, self.single)
        if len(deviations) <= _MAX_EXACT:
            basis = np.eye(len(deviations))
        else:
            basis = rng.standard_normal((len(deviations), _N_AXES))
            for _ in range(_POWER_STEPS):
                basis = deviations @ (deviations.T @ basis)
                basis /= np.abs(basis).max() or 1
            basis = np.linalg.qr(basis).Q
        projections = basis.T @ deviations
        variances, turn = np.linalg.eigh(projections @ projections.T / _SAMPLE)
        self.variances = np.maximum(variances[::-1][:_N_AXES], 1e-100)
        self.directions = (basis @ turn).T[::-1][:_N_AXES]

    @property
    def critical_beta(self) -> float:
        return 1 / float(self.variances[0])

    def halves(self, points: Floats, rank: int = 0) -> Floats:
        """Shares of the points for two components, parted across that axis."""
        tilts = _TILT * self.rng.standard_normal(len(self.variances))
        tilts[rank] = 1
        direction = (
            tilts / np.sqrt(np.maximum(self.variances, self.variances[rank]))
        ) @ self.directions
        side = np.sign(direction @ self.family.deviations(points, self.single))
        halves: Floats = 0.5 + 0.499 * np.array([side, -side])  # neither is ever empty
        return halves


class GrowingMixture(Mixture):
    """A stand-in's mixture, which splits its components as β rises until it has `n_components`."""

    def __init__(self, stand_in: StandIn, n_components: int, rng: np.random.RandomState) -> None:
        super().__init__(
            stand_in.family, stand_in.rows, shares=np.ones((1, len(stand_in.rows.weights)))
        )
        self.stand_in, self.n_components, self.rng = stand_in, n_components, rng
        self.ready: list[tuple[int, Axes]] = []

    def grow(self, after_stage: Callable[[Mixture], object]) -> "GrowingMixture":
        anneal(self, self._schedule(), lambda _: after_stage(self), self.trace)
        # The held variance is arbitrary; state the trace for the one that ends at β = 1.
        unit = max(self.beta, 1.0)
        self.trace.beta = [beta / unit for beta in self.trace.beta]
        self.trace.free_energy = [energy * unit for energy in self.trace.free_energy]
        return self

    def _schedule(self) -> Iterator[Stage]:
        beta, last = 0.0, self.stand_in.family.last_beta
        while (room := self.n_components - len(self.shares)) > 0:
            axes = [Axes(self.stand_in, share, self.rng) for share in self.shares]
            due = self.stand_in.family.overshoot * np.array([each.critical_beta for each in axes])
            beta = min(max(beta * _WARMING, due.min()), last)
            count = (due <= beta).sum() or len(axes)  # if none is ever due, all must split
            self.ready = [(i, axes[i]) for i in due.argsort(kind="stable")[: min(count, room)]]
            yield Stage(beta, _STEPS_PER_STAGE, _TOLERANCE / beta)
        for _ in range(_STAGES_AT_FULL_SIZE):
            beta = min(beta * _WARMING, last)
            yield Stage(beta, _STEPS_PER_STAGE, _TOLERANCE / beta)

    def enter(self, beta: float) -> None:
        super().enter(beta)
        if self.ready:
            halves = [self.shares[i] * axes.halves(self.rows.points) for i, axes in self.ready]
            whole = np.delete(self.shares, [i for i, _ in self.ready], axis=0)
            self.shares, self.parameters, self.ready = np.vstack([whole, *halves]), None, []
            self.m_step()
