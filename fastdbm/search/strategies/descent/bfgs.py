"""One descent by BFGS updates, within the unit cube. Equations as in Nocedal and Wright (2006)."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._utils.types import Bools, Floats

_FIRST_STEP, _MAX_STEP = 0.1, 0.25  # of the ranges; longer steps leap past the nearer basin
# A difference's spacing over the last step. Narrow valleys need the first. The second is for values
# with few digits, and takes over where the first leads nowhere.
FINE, COARSE, _MIN_SPACING = 1e-7, 1e-2, 1e-11
# The first curvature, over that along the first step. Too low a one costs a few trials in each line
# search, and too high a one hides the flat directions for many steps.
_FIRST_CURVATURE = 1e-6
_MAX_SHRINKAGE, _MAX_GROWTH = 0.03, 10  # of a step's length, from one trial to the next
_ROUNDING = 1e-12  # of the value; two steps that gain less have settled
_STEPS_PER_REAL = 10  # a curved valley takes about six, and at a kink a descent can creep for ever


@storable
class Walk(NamedTuple):
    position: Floats
    losses: tuple[float, ...]  # after each of the latest three steps
    relative_spacing: float = FINE
    step: Floats | None = None  # the last, unless the curvature is to be learnt afresh
    step_length: float = _FIRST_STEP
    n_steps: int = 0
    slopes: Floats | None = None
    hessian: Floats | None = None
    direction: Floats | None = None  # of the next step
    line: tuple[tuple[float, float], ...] = ()  # multiples of that, ascending, and their losses

    @property
    def spacing(self) -> float:
        return max(_MIN_SPACING, self.relative_spacing * self.step_length)

    @property
    def offsets(self) -> Floats:
        """The step of the difference along each axis: forward, or backward at the upper bound."""
        return np.where(self.position + self.spacing > 1, -self.spacing, self.spacing)

    @property
    def probes(self) -> Floats:
        return self.position + np.diag(self.offsets)

    @property
    def gain(self) -> float:
        """How much the last two steps have lowered the loss."""
        return self.losses[0] - self.losses[2] if len(self.losses) == 3 else math.inf

    @property
    def has_ended(self) -> bool:
        is_slow = self.n_steps > _STEPS_PER_REAL * (len(self.position) + 2)
        has_settled = self.gain <= _ROUNDING * abs(self.losses[-1])
        return is_slow or has_settled or self.step_length < _MIN_SPACING

    def turned(self, losses: Floats) -> "Walk":
        """The walk with the direction that the probes' losses show; with none at an optimum."""
        is_known, x, hessian = np.abs(losses) < 1e100, self.position, self.hessian
        slopes = np.where(is_known, losses - self.losses[-1], 0) / self.offsets
        if hessian is not None:
            slopes -= is_known * self.offsets * hessian.diagonal() / 2  # the differences' bias
        if self.step is not None and self.slopes is not None:
            hessian = _updated(hessian, self.step, slopes - self.slopes)
        walk = self._replace(slopes=slopes, hessian=hessian, direction=None)
        is_free = is_known & ~(((x <= 0) & (slopes > 0)) | ((x >= 1) & (slopes < 0)))
        if not slopes[is_free].any():
            return walk
        direction = np.zeros(len(x))
        direction[is_free] = _newton_step(hessian, slopes, is_free, self.step_length)
        longest = np.abs(direction).max()
        is_futile = -slopes @ direction < _ROUNDING / 100 * abs(self.losses[-1])
        has_seen_all = hessian is not None and self.n_steps >= len(x)  # directions
        if has_seen_all and (longest < _MIN_SPACING or is_futile):
            return walk
        direction *= min(1, _MAX_STEP / longest)
        return walk._replace(direction=direction, line=((0, self.losses[-1]),))

    def along(self, lengths: Floats) -> Floats:
        assert self.direction is not None
        positions: Floats = (self.position + lengths[:, None] * self.direction).clip(0, 1)
        return positions

    def moved(self, length: float, loss: float) -> "Walk":
        position = self.along(np.array([length]))[0]
        step = position - self.position
        return self._replace(
            position=position,
            losses=(*self.losses[-2:], loss),
            step=step,
            step_length=math.sqrt(step @ step),
            n_steps=self.n_steps + 1,
        )

    def least_near(self, place: int) -> float:
        """The length at the minimum of a parabola with the slope at 0 and that trial's loss.

        For place 0, which is the start itself, it goes through the shortest trial.
        """
        assert self.slopes is not None and self.direction is not None
        line, slope = self.line, float(self.slopes @ self.direction)
        length, loss = line[max(1, place)]
        curvature = (loss - line[0][1] - slope * length) / length**2
        least = -slope / (2 * curvature) if curvature > 0 else math.inf
        if not place:
            return (
                min(max(least, _MAX_SHRINKAGE * length), length / 2) if loss < 1e100 else length / 4
            )
        is_last = place == len(line) - 1
        return min(least, _MAX_GROWTH * length if is_last else (length + line[place + 1][0]) / 2)


def _updated(hessian: Floats | None, s: Floats, y: Floats) -> Floats | None:
    """The Hessian after equation 6.19. A step along which the slope did not rise is skipped."""
    if not (curvature := s @ y) > 0:
        return hessian
    if hessian is None:
        hessian = np.eye(len(s)) * (_FIRST_CURVATURE * curvature / (s @ s))
    if not s @ (image := hessian @ s) > 0:
        return None
    updated: Floats = hessian + np.outer(y, y / curvature) - np.outer(image, image / (s @ image))
    return updated


def _newton_step(hessian: Floats | None, slopes: Floats, is_free: Bools, length: float) -> Floats:
    """The step on the free axes; with no usable curvature, the steepest of that length."""
    from scipy.linalg.lapack import dposv

    slopes = slopes[is_free]
    if hessian is not None:
        _, step, failed_at = dposv(hessian[is_free][:, is_free], -slopes)
        if not failed_at and np.isfinite(step).all():
            return np.asarray(step)
    steepest: Floats = slopes / -np.abs(slopes).max()
    return steepest * (length / math.sqrt(steepest @ steepest))
