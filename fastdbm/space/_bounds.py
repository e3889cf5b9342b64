"""Bounds as SciPy takes them: a space whose points are float64 arrays."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastdbm._utils.types import Floats, Packed
from fastdbm.space._schema import Schema
from fastdbm.space._values import ByName, is_real
from fastdbm.space.variables.options import OneOf
from fastdbm.space.variables.real import Interval, Real


class ArraySchema(Schema):
    """Its variables are x0, x1 and so on. Each is a `Real`, or a list of its one fixed value."""

    def __init__(self, declared: Mapping[Any, Any], *restrictions: Any) -> None:
        super().__init__(declared, *restrictions)
        self._offsets = np.array([*map(_offset, self.variables.values())], np.float64)

    def decode(self, strings: Packed) -> Floats:
        """A row for each string, which the caller may change."""
        return self.coding.points(strings) + self._offsets

    def rows(self, strings: Packed, values: ByName | None = None) -> Floats:
        """Each point as a row of reals, from the `values` that its trial keeps if any are given.

        A told value may lie past its bound. One that is no number is NaN.
        """
        rows = self.decode(strings)
        for column, name in enumerate(self.variables if values else ()):
            given = (values or {}).get(name) or [None] * len(rows)
            rows[:, column] = [v if type(v) is float else math.nan for v in given]
        return rows

    def read_rows(self, given: Any, whose: str) -> tuple[ByName, int]:
        """The values of one row or of several, and the number of those."""
        n_variables = len(self.variables)
        try:
            rows = np.asarray(given)
            rows = rows.astype(
                np.float64, casting="unsafe" if rows.dtype == object else "same_kind"
            )
        except (TypeError, ValueError):
            raise ValueError(
                f"{whose} must hold rows of {n_variables} numbers, not {reprlib.repr(given)}"
            ) from None
        rows = rows.reshape(0, n_variables) if rows.shape == (0,) else np.atleast_2d(rows)
        if rows.shape[1:] != (n_variables,):
            raise ValueError(
                f"{whose} must have {n_variables} number{'s' * (n_variables > 1)} a point, one for "
                f"each pair of bounds, but its shape is {np.shape(given)}"
            )
        return dict(zip(self.variables, rows.T.tolist(), strict=True)), len(rows)


def is_bounds(given: Any) -> bool:
    """Whether it is pairs or SciPy's `Bounds`, which are known by a field to spare the import."""
    is_array = isinstance(given, np.ndarray) and given.ndim > 0
    return is_array or isinstance(given, list | tuple) or hasattr(given, "lb")


def declared_by(bounds: Any, n_variables: int | None = None) -> dict[str, Any]:
    """What `ArraySchema` takes. A single pair serves for all of `n_variables`, as in SciPy."""
    if hasattr(bounds, "lb"):
        bounds = np.column_stack(np.broadcast_arrays(*np.atleast_1d(bounds.lb, bounds.ub)))
    pairs = bounds.tolist() if isinstance(bounds, np.ndarray) else list(bounds)
    if not pairs:
        raise ValueError("bounds need a pair (low, high) for each variable, and there is none")
    if len(pairs) == 1 and n_variables:
        pairs *= n_variables
    return {f"x{place}": _declaration(pair, place) for place, pair in enumerate(pairs)}


def _declaration(pair: Any, place: int) -> Real | list[float]:
    if isinstance(pair, Real):
        return pair
    ends = pair.tolist() if isinstance(pair, np.ndarray) else pair
    is_pair = isinstance(ends, list | tuple) and len(ends) == 2
    if not is_pair or not all(end is None or is_real(end) for end in ends):
        raise ValueError(
            "bounds need a pair of numbers (low, high) for each variable, as in [(-5, 5)] * 3, "
            f"but that of x[{place}] is {reprlib.repr(pair)}"
        )
    low, high = ends
    if low is None or high is None or math.isinf(low) or math.isinf(high):
        raise ValueError(
            f"the bounds of x[{place}] are ({low}, {high}), but the search covers the whole range, "
            "so both must be finite"
        )
    if low > high:
        raise ValueError(f"the lower bound of x[{place}], {low}, is above its upper bound, {high}")
    return Real(low, high) if low < high else [float(low)]


def _offset(variable: Any) -> float:
    """What is added to a coordinate to give the value: 0, or a fixed variable's value."""
    if isinstance(variable, OneOf):
        (value,) = variable.options
        return float(value)
    if type(variable) is not Interval:
        raise TypeError(f"an array holds only reals with no step, not {variable!r}")
    return 0.0
