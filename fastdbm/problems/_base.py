"""What all problems share."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._kernels import bits
from fastdbm._kernels.fitness import Batch
from fastdbm._utils.checks import MAX_BITS, MAX_TERMS, one_of, real_number, whole_number
from fastdbm._utils.types import Floats, Int32s, Ints, Sense
from fastdbm.problems._terms import Form


@runtime_checkable
class ProblemLike(Protocol):
    """All that `solve` needs of a user's own problem. It is called on batches."""

    @property
    def n_bits(self) -> int: ...

    @property
    def sense(self) -> Sense: ...

    @property
    def optimum(self) -> float | None: ...

    def __call__(self, x: Ints, /) -> Any: ...


class Problem(ABC):
    """The base of the built-in problems. Call one on a string of bits, or on a batch of rows.

    A call may also have `threads` and `device`, which change no value. The parameters are
    attributes too.

    Parameters
    ----------
    name : str
        A label for tables. The number of bits is added to it.
    n_bits : int
        The length of a string.
    sense : {"max", "min"}
        Whether higher or lower values are better.
    optimum : float or None
        The best value, if it is known.
    tolerance : float
        How far, relatively, a value may fall short of a target and still meet it.

    Examples
    --------
    >>> problem = fastdbm.problems.Trap(10, k=5)
    >>> problem.n_bits, problem.sense, problem.optimum, problem([1] * 10)
    (10, 'max', 10.0, 10.0)
    """

    def __init__(
        self, name: str, n_bits: int, sense: Sense, optimum: float | None, tolerance: float = 0.0
    ) -> None:
        one_of("sense", sense, ("max", "min"))
        self.n_bits = check_size(n_bits)
        self.name = f"{name}-{self.n_bits}"
        self.sense = sense
        self.optimum = None if optimum is None else real_number("optimum", optimum)
        self.tolerance = tolerance

    def __call__(self, x: ArrayLike, *, threads: int | None = None, device: str = "cpu") -> Any:
        """A float for one string, and an array of them for a batch of rows.

        The values are the same whatever the `threads`, and on either `device`, "cpu" or "cuda".
        """
        strings = bits.pack(x, self.n_bits, "x")
        values = self._values(Batch(strings, self.n_bits, threads, device))
        return float(values[0]) if len(values) == 1 and np.ndim(x) == 1 else values

    def is_feasible(self, x: ArrayLike) -> bool:
        """Whether the string `x` satisfies every hard constraint."""
        return True

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, part in state.items():
            vars(self)[name] = part.copy() if _is_unaligned(part) else part

    def __repr__(self) -> str:
        kind = type(self).__name__
        return f"<{kind} {self.name}: {self.n_bits} bits, {self.sense}, optimum {self.optimum}>"

    @abstractmethod
    def _values(self, batch: Batch) -> Floats: ...

    def _terms(self) -> Form | None:
        """The value as a sum of terms, but for a constant, or None. It must return quickly."""
        return None

    def _identity(self) -> str:
        """Its class and a checksum of its arrays, which tell instances apart."""
        checksum = 0
        for name, part in vars(self).items():
            if name.startswith("_") and isinstance(part, np.ndarray):
                checksum = zlib.crc32(part.tobytes() + str(part.shape).encode(), checksum)
        return f"{type(self).__name__} {checksum:08x}"


def _is_unaligned(part: object) -> bool:
    """Whether it is an array that the kernels cannot read, as dask's unpickling may leave."""
    return isinstance(part, np.ndarray) and not part.flags.aligned


def check_size(n_bits: object) -> int:
    return whole_number("the number of bits", n_bits, most=MAX_BITS)


def rounding_tolerance(weights: Floats) -> float:
    """The relative error to allow in a sum of the weights: 0 if they are whole numbers."""
    is_exact = (weights == np.round(weights)).all() and np.abs(weights).sum() < 2**52
    return 0.0 if is_exact else 1e-9


def finite_floats(name: str, values: ArrayLike, length: int | None = None) -> Floats:
    """A private, read-only copy, since the kernels trust what they are given."""
    array = np.array(values, np.float64, order="C")
    whole_number(f"the size of {name}", array.size, least=0, most=MAX_TERMS)
    if length is not None and array.shape != (length,):
        raise ValueError(f"{name} must be {length} numbers, but its shape is {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    array.flags.writeable = False
    return array


def indices(name: str, values: ArrayLike, least: int, most: int) -> Int32s:
    """As `finite_floats`, for whole numbers in a range."""
    array = np.asarray(values)
    whole_number(f"the size of {name}", array.size, least=0, most=2 * MAX_TERMS)
    if array.dtype.kind not in "iuf" or (array != np.round(array)).any():
        raise ValueError(f"{name} must hold whole numbers")
    if array.size and not least <= array.min() <= array.max() <= most:
        stray = array[(array < least) | (array > most)][0]
        raise ValueError(f"{name} holds {stray}, outside the range {least:,} to {most:,}")
    checked = array.astype(np.int32, order="C")
    checked.flags.writeable = False
    return checked


def on_threads(
    problem: ProblemLike, threads: int | None, device: str = "cpu"
) -> Callable[[Ints], Any]:
    """The problem as an objective; a built-in one keeps to that many threads, on that device."""
    if isinstance(problem, Problem) and type(problem).__call__ is Problem.__call__:
        return partial(problem, threads=threads, device=device)
    return problem
