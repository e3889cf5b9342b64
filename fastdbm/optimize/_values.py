"""Turns what an objective returns into floats, and refuses what is no number."""

import reprlib
from typing import Any

import numpy as np

from fastdbm._types import Floats


def as_value(returned: Any) -> float:
    if type(returned) is float:
        return returned
    number = (
        returned.item() if isinstance(returned, np.ndarray) and returned.size == 1 else returned
    )
    # float() would parse text, and drop a NumPy number's imaginary part.
    if not isinstance(number, str | bytes | np.complexfloating):
        try:
            return float(number)
        except (TypeError, ValueError):
            pass
    raise TypeError(f"a value must be one real number, not {reprlib.repr(returned)}")


def as_values(returned: Any, n_rows: int) -> Floats:
    array = np.asarray(returned)
    if array.dtype.kind not in "biuf":
        items = np.asarray(returned, object)
        array = np.reshape([as_value(item) for item in items.flat], items.shape)
    if array.size != n_rows or array.shape not in ((n_rows,), (n_rows, 1), ()):
        raise ValueError(f"{n_rows} strings need {n_rows} values, not an array of {array.shape}")
    return array.astype(np.float64).reshape(n_rows)
