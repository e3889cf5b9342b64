"""The learnt energy, as users see it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._kernels import bits
from fastdbm._utils.types import Floats, Ints
from fastdbm.models._energy.explanation import EnergyTerm, plainest, terms_of
from fastdbm.models._energy.features import Sample
from fastdbm.models._energy.fitting import EnergyFit
from fastdbm.models._energy.regression import EnergyRegression
from fastdbm.models._energy.stages import finished


class EnergyModel:
    """The objective as a constant plus a sum of terms. It is `result.model` after a run on bits.

    The methods "auto" and "energy" fit it.

    Attributes
    ----------
    n_bits : int
        The length of a string.

    Examples
    --------
    >>> model = fastdbm.maximize(fastdbm.problems.Trap(12, k=4), 12, method="energy", seed=0).model
    >>> model.groups
    [(0, 1, 2, 3), (4, 5, 6, 7), (8, 9, 10, 11)]
    >>> round(model.predict([1] * 12))
    12
    """

    def __init__(self, energy: EnergyRegression, hidden: list[Ints], sign: float) -> None:
        """Each hidden layer is given as the unit of each bit."""
        self._given, self._hidden, self._sign = energy, hidden, sign
        self.n_bits = energy.n_bits

    @cached_property
    def scale(self) -> str:
        """What the sum stands for. `predict` undoes any of these.

        "linear" is the objective's value itself, "log" the logarithm of its magnitude, and "rank" a
        score that rises with it.
        """
        return self._fit.warping.name

    @cached_property
    def error(self) -> float:
        """The root mean square error on uniform strings before they were fitted.

        It is in the objective's units. It is 0 if the sum is exact, and NaN before the first test.
        """
        return self._energy.error

    def __repr__(self) -> str:
        sizes = f"{self.n_bits} bits, {len(self.terms)} terms, {len(self.groups)} groups"
        return f"<EnergyModel: {sizes}, error {self.error:.3g}>"

    def predict(self, x: ArrayLike) -> Any:
        """The value at the string `x`, in the objective's units; or an array, for a batch."""
        warped = self._fit.predict(bits.pack(x, self.n_bits, "x"), self.n_bits)
        values = self._sign * self._fit.warping.unwarp(warped)
        return float(values[0]) if len(values) == 1 and np.ndim(x) == 1 else values

    @cached_property
    def terms(self) -> list[EnergyTerm]:
        """The terms, largest first. Each has `bits`, a `weight`, and a `pattern` or None.

        A term adds its weight where its bits have its pattern. With no pattern, it adds the weight
        times the product of their spins, 2x − 1.
        """
        slope = self._line[1]
        terms = [term._replace(weight=slope * term.weight) for term in terms_of(self._fit)[1:]]
        return sorted(terms, key=lambda term: -abs(term.weight))

    @property
    def weights(self) -> Floats:
        """The weight of each of the `terms`, in their order."""
        return np.array([term.weight for term in self.terms])

    @property
    def constant(self) -> float:
        """What the terms are added to."""
        return self._line[0] + self._line[1] * terms_of(self._fit)[0].weight

    @cached_property
    def groups(self) -> list[tuple[int, ...]]:
        """The sets of bits that terms link, directly or not. Terms that may be chance do not."""
        from scipy.cluster.hierarchy import DisjointSet

        linked = DisjointSet(range(self.n_bits))
        sure = self.terms if self._fit.has_no_residuals else terms_of(self._fit.surest())[1:]
        for first, *others in (term.bits for term in sure):
            for other in others:
                linked.merge(first, other)
        return sorted(tuple(sorted(group)) for group in linked.subsets() if len(group) > 1)

    @property
    def layers(self) -> list[list[tuple[int, ...]]]:
        """The hidden layers found last, from the lowest.

        Each is a list of units, and a unit is a tuple of the bits that move as one.
        """
        return [
            sorted(tuple(np.flatnonzero(unit_of == u).tolist()) for u in range(unit_of.max() + 1))
            for unit_of in self._hidden
        ]

    @cached_property
    def _energy(self) -> EnergyRegression:
        """The regression, which is fitted now if it came with a sample alone."""
        given = self._given
        no_rows = given.strings[:0], given.scores[:0]
        return given if given.fit else finished(given.refitted(*no_rows, None))

    @cached_property
    def _fit(self) -> EnergyFit:
        assert self._energy.fit is not None
        return plainest(self._energy.fit, Sample(self._energy.strings, self.n_bits))

    @cached_property
    def _line(self) -> tuple[float, float]:
        """The offset and slope from the fit's warped scores to the `scale`."""
        if self.scale == "rank":
            return 0.0, self._sign
        low, high = self._sign * self._fit.warping.unwarp(np.array([0.0, 1.0]))
        if self.scale == "log":
            low, high = np.log(np.abs([low, high]))
        return float(low), float(high - low)
