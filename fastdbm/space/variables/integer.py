"""A whole number between two bounds. Without `log` it is just a range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Floats, Ints
from fastdbm.space._entries import flag_in, pair_in
from fastdbm.space.variables.base import Declaration, Geometry, ModelFeatures, Scale, Variable
from fastdbm.space.variables.options import EFFECT_POINTS, Grid, OneOf


@dataclass(frozen=True)
class Integer(Declaration):
    """A variable that is an int from `low` to `high`, both included.

    Without `log`, a `range` does the same.

    Parameters
    ----------
    low, high : int
        The bounds.
    log : bool
        Whether to search on a log scale, as suits a batch size. The bounds must then be above 0.
    step : int
        Every value is `low` plus a whole number of steps.

    Examples
    --------
    >>> space = {"batch": fastdbm.Integer(1, 512, log=True), "n": fastdbm.Integer(0, 100, step=5)}
    >>> fastdbm.Space(space).size == 512 * 21
    True
    """

    low: int
    high: int
    log: bool = False
    step: int = 1

    def _checked(self) -> Variable:
        low = whole_number("its low end", self.low, least=-(2**63))
        high = whole_number("its high end", self.high, least=low)
        numbers = range(low, high + 1, whole_number("step", self.step))
        if self.log and low < 1:
            raise ValueError(f"is on a log scale, so it needs low ≥ 1, not low = {low}")
        return LogRange(numbers) if self.log else OneOf(numbers)


class LogRange(OneOf):
    KEYS: ClassVar = {"integers": ("step", "log")}
    is_log = True
    options: range

    def __repr__(self) -> str:
        return repr(Integer(self.options[0], self.options[-1], True, self.options.step))

    @classmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Any:
        return Integer(*pair_in(entry, key), flag_in(entry, "log"), entry.get("step", 1))

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Any:
        return Integer(*description["integers"])

    def description(self) -> dict[str, Any]:
        return {"integers": [self.options[0], self.options[-1], True, self.options.step]}

    @classmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence[Geometry]:
        return [LogGrid(placed)]

    def effect_points(self) -> tuple[list[Any], Floats]:
        block = LogGrid({0: self}).spaced(EFFECT_POINTS)
        return self.values(block), block


class LogGrid(Grid):
    """Evenly spaced numbers, each as likely as its share of a logarithmic axis."""

    def __init__(self, placed: Mapping[int, Variable]) -> None:
        scales: list[Scale] = [scale for each in placed.values() for scale in each.scales()]
        super().__init__([*placed], [each.size for each in placed.values()], is_ordered=True)
        # A coordinate plus its shift is the value, in steps.
        self._shifts = np.array([scale.first / scale.step for scale in scales])
        self._edges = np.maximum(self._shifts - 0.5, self._shifts / 2)
        self._spans = np.log1p((self._shifts - self._edges + self.counts - 0.5) / self._edges)

    def spaced(self, most: int) -> Floats:
        """Distinct coordinates of one variable, from end to end."""
        return np.unique(self.at_quantiles(np.linspace(0, 1, most)[:, None]), axis=0)

    def at_quantiles(self, quantiles: Floats) -> Floats:
        block: Floats = self._edges * np.expm1(quantiles * self._spans) + (
            self._edges - self._shifts
        )
        block = block.round().clip(0, self.counts - 1)
        return block + 0.0

    def quantiles(self, block: Floats) -> Floats:
        # A value that was told may lie at or below 0.
        ratios = np.maximum((block + (self._shifts - self._edges)) / self._edges, -0.9)
        quantiles: Floats = np.log1p(ratios) / self._spans
        return quantiles

    @property
    def cell_counts(self) -> Ints:
        cells: Ints = np.ceil(self._spans * (self._shifts + self.counts)).astype(np.int64)
        return cells

    def features(self, block: Floats) -> ModelFeatures:
        nominal, axes = self._featured
        return ModelFeatures(block[:, nominal], self.quantiles(block)[:, axes])
