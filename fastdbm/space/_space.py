"""The typed variables of a search."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastdbm._io.text import FormatError
from fastdbm._kernels import bits
from fastdbm._utils.checks import MAX_BITS, whole_number
from fastdbm._utils.types import Ints
from fastdbm.space._bounds import ArraySchema, declared_by, is_bounds
from fastdbm.space._candidates import read_candidates
from fastdbm.space._conditions import count_points
from fastdbm.space._domain import Domain
from fastdbm.space._file import declarations, parsed
from fastdbm.space._placing import check_points, placed, require_inside
from fastdbm.space._schema import Schema
from fastdbm.space._values import as_dicts, by_name
from fastdbm.space.variables.real import Real

MAX_POINTS_AT_ONCE = 1_000_000  # each is a dict, so more would take gigabytes

Seed = int | np.random.Generator | None
Allowed = Callable[[dict[Any, Any]], object]


class Space:
    """A search space: named variables, and any rules between them.

    The objective gets a dict with a value for each variable. If there is no rule, the plain dict of
    variables serves wherever a `Space` does.

    Parameters
    ----------
    choices : dict
        For each name: `bool`, a `range`, a list of any objects, a `Real`, an `Integer`, a `Choice`,
        a `Subset`, a `Permutation`, a `Simplex`, or a `When` around one of those. A list is ordered
        if it holds only numbers.
    allowed : callable, optional
        Takes a dict, and returns whether that point may be evaluated. It should be quick.
    constraints : list of str, optional
        Linear rules such as "lc + lp <= 4", with <=, >= or ==, in numbers, bools and a blend's
        parts. The search draws within them and moves along them, where `allowed` can only reject.

    Attributes
    ----------
    n_bits : int
        The length of the strings of `encode` and `decode`.

    Examples
    --------
    >>> space = fastdbm.Space({"a": range(5), "b": range(5)}, constraints=["a + b <= 4"])
    >>> fastdbm.maximize(lambda p: p["a"] * p["b"], space).params
    {'a': 2, 'b': 2}
    >>> space.decode(space.encode({"a": 1, "b": 3}))
    {'a': 1, 'b': 3}
    """

    _schema_type: type[Schema] = Schema

    def __init__(
        self,
        choices: Mapping[Any, Any],
        allowed: Allowed | None = None,
        *,
        constraints: Iterable[str] | None = None,
    ) -> None:
        self._take(self._schema_type(choices, () if constraints is None else constraints), allowed)

    @classmethod
    def from_table(
        cls,
        table: Any,
        allowed: Allowed | None = None,
        *,
        constraints: Iterable[str] | None = None,
        ignore: Collection[Any] = (),
    ) -> Self:
        """The space whose points are just a table's rows, with a variable for each column.

        Parameters
        ----------
        table : DataFrame, dict of columns, list of dicts or path
            The candidates. A file is CSV or a workbook, whose first row has the titles.
        allowed, constraints
            As for `Space`. They leave rows out.
        ignore : collection
            Columns that are no variables, such as a known outcome.

        Examples
        --------
        >>> fastdbm.Space.from_table({"metal": ["Ni", "Ni", "Co"], "heat": [300, 450, 450]}).size
        3
        """
        declared, rows = read_candidates(table, [ignore] if isinstance(ignore, str) else ignore)
        schema = Schema(declared, () if constraints is None else constraints, rows)
        assert schema.catalog is not None
        _ = schema.catalog.tree  # now, so that no proposal waits for it
        return cls._of(schema, allowed)

    @classmethod
    def _of(cls, schema: Schema, allowed: Allowed | None = None) -> Self:
        space = cls.__new__(cls)
        space._take(schema, allowed)
        return space

    def _take(self, schema: Schema, allowed: Allowed | None) -> None:
        if allowed is not None and not callable(allowed):
            advice = "; rules as text go to constraints=" * isinstance(allowed, str | list | tuple)
            raise TypeError(f"allowed must be a function of a dict, not {allowed!r}{advice}")
        self._schema, self._allowed, self.n_bits = schema, allowed, schema.coding.n_bits

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """The space in the TOML file at `path`, which has a line for each variable::

            level = ["1", "2", "s"]
            rate = { real = [1e-5, 1], log = true }
            flags = { subset = ["-fipa-pta", "-fno-inline"], max_size = 1 }
            degree = { integers = [2, 5], when = { level = "2" } }

            [[constraint]]
            rule = "degree + 1000 * rate <= 20"

        A mistake raises a `ValueError` that names the file and the variable.
        """
        entries = parsed(Path(path).expanduser())
        try:
            declared, constraints = declarations(entries, Path(path).expanduser().parent)
            return cls(declared, constraints=constraints)
        except (TypeError, ValueError) as error:
            raise FormatError(f"{path}: {error}") from None

    def __repr__(self) -> str:
        schema = self._schema
        rules = f", constraints={schema.constraints}" * bool(schema.constraints)
        if schema.catalog is not None:
            return f"Space.from_table(<{self.size:,} rows of {[*schema.variables]}>{rules})"
        return f"Space({schema.variables}{rules})"

    @cached_property
    def size(self) -> int | float:
        """The number of distinct points, whether or not they keep the rules; or a table's rows.

        It is infinite with a `Real` or a `Simplex` that has no step.
        """
        if self._schema.catalog is not None:
            return len(self._schema.catalog.rows)
        return count_points(self._schema.variables, self._schema.needs)

    def decode(self, x: ArrayLike) -> Any:
        """The dict for the string of bits `x`; or a list of dicts, for a batch of rows."""
        params = self._schema.decode(bits.pack(x, self.n_bits, "x"))
        return params[0] if len(params) == 1 and np.ndim(x) == 1 else params

    def encode(self, params: Mapping[Any, Any]) -> Ints:
        """The string of bits for `params`, which has a value for each variable that is present."""
        point = placed(by_name([params]), 1, Domain(self._schema), is_strict=True)
        strings = require_inside(point, self._schema, "params")
        row: Ints = bits.unpack_for_user(strings, self.n_bits)[0]
        return row

    def sample(self, n: int = 1, seed: Seed = None) -> Any:
        """`n` random points that are allowed. They may repeat. `seed` may be a generator."""
        nothing, rng = bits.zeros(0, self.n_bits), np.random.default_rng(seed)
        return self._schema.decode(self._domain.draws(_count(n), rng, nothing))

    def neighbours(self, params: Mapping[Any, Any], n: int = 1, seed: Seed = None) -> Any:
        """`n` random allowed points, each one move from `params`. They may repeat.

        A move changes one variable: to another option, by a step, or by one member or one swap.
        `seed` may be a generator.
        """
        if not isinstance(params, Mapping):
            raise TypeError(f"params must be a dict, not {params!r}")
        domain, rng = self._domain, np.random.default_rng(seed)
        point = placed(by_name([params]), 1, domain, is_strict=True)
        check_points(point, self._schema, "params")
        assert point.coordinates is not None
        start = point.strings
        if point.faults:
            start = domain.coding.strings(domain.nearest(point.coordinates, rng, start[:0]))
        return self._schema.decode(domain.other_neighbours(start, _count(n), rng))

    @cached_property
    def _domain(self) -> Domain:
        return Domain(self._schema, self._allowed)


class ArraySpace(Space):
    """The space within bounds. Its points are rows of float64, where a `Space` has dicts."""

    _schema_type = ArraySchema
    _schema: ArraySchema

    def neighbours(self, params: Any, n: int = 1, seed: Seed = None) -> Any:
        if not isinstance(params, Mapping):
            (params,) = as_dicts(*self._schema.read_rows([params], "x"))
        return super().neighbours(params, n, seed)


class Bits(int):
    """A number of bits that also has a `Space`'s `sample` and `neighbours`, for rows of bits."""

    @property
    def n_bits(self) -> int:
        return int(self)

    def sample(self, n: int = 1, seed: Seed = None) -> Ints:
        strings = bits.random_strings(_count(n), self, np.random.default_rng(seed))
        return bits.unpack_for_user(strings, self)

    def neighbours(self, x: ArrayLike, n: int = 1, seed: Seed = None) -> Ints:
        rows = bits.unpack_for_user(bits.pack(x, self, "x"), self)[:1].repeat(_count(n), axis=0)
        rows[np.arange(len(rows)), np.random.default_rng(seed).integers(self, size=len(rows))] ^= 1
        return rows


class SciPyBounds(Protocol):
    lb: Any
    ub: Any


SpaceLike = int | Space | Mapping[Any, Any] | Sequence[Any] | NDArray[Any] | SciPyBounds


def as_space(given: Any, n_variables: int | None = None) -> Space | Bits:
    """The space for what a user gave. A single pair of bounds stands for `n_variables`."""
    if isinstance(given, Space | Mapping):
        return given if isinstance(given, Space) else Space(given)
    if is_bounds(given):
        declared = declared_by(given, n_variables)
        if not any(isinstance(each, Real) for each in declared.values()):
            raise ValueError(
                "each lower bound equals its upper bound, so there is nothing to search"
            )
        return ArraySpace(declared)
    return Bits(whole_number("the number of bits", given, most=MAX_BITS))


def new_domain(space: Space | Bits) -> Domain:
    """A fresh domain for a run, since `allowed` may read what has changed since the last."""
    if isinstance(space, Bits):
        return Domain(int(space))
    vars(space).pop("_domain", None)
    return space._domain


def _count(n: int) -> int:
    return whole_number("n", n, least=0, most=MAX_POINTS_AT_ONCE)
