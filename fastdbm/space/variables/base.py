"""What a kind of variable has to supply.

A `Declaration` is what the user writes. A `Variable` is its checked form, which turns values into
coordinates and cells, and back. A `Geometry` searches in those coordinates. The message of an error
that any of them raises lacks the variable's name, and reads on from it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fastdbm._utils.types import Bools, Floats, Ints
from fastdbm.space._content import described


class Declaration(ABC):
    """A variable as the user writes it. Its `Space` checks it, so that an error can name it."""

    @abstractmethod
    def _checked(self) -> "Variable": ...


class Location(NamedTuple):
    """Where a value that was told or stored lies."""

    coordinates: Sequence[float]  # beyond their range if it lies outside, and NaN if nowhere
    value: Any  # as a trial keeps it
    is_inside: bool = True
    is_exact: bool = True  # if not, it lies inside only by the slack that told values get


class Scale(NamedTuple):
    """How a column's coordinate stands for a number, which a rule may then use."""

    first: float  # the number at the lowest coordinate
    last: float
    step: float = 0  # from one coordinate to the next; 0 if the coordinate is the number itself
    is_log: bool = False  # whether draws are even in its logarithm
    listed: Floats | None = None  # every number, ascending, if they are not evenly spaced

    @property
    def ends(self) -> tuple[float, float]:
        """In steps from the first, if it has any."""
        return (0, round((self.last - self.first) / self.step)) if self.step else self[:2]


class Total(NamedTuple):
    """What a variable's parts sum to, and how many of them may be above zero."""

    amount: float
    max_size: int


class Variable(ABC):
    KINDS: ClassVar[dict[str, type["Variable"]]] = {}  # by their keys in files
    # The keys that name this kind in a space file or a description, each with the others allowed.
    KEYS: ClassVar[Mapping[str, tuple[str, ...]]]
    PATH_KEYS: ClassVar[tuple[str, ...]] = ()  # those that name a file, beside the space file

    n_columns = 1
    size: int | float  # the number of its distinct values
    is_ordered = False  # whether its values lie along an axis
    is_log = False  # and whether that axis is logarithmic
    is_tuple = False  # whether a value is a tuple of names
    may_change = False  # whether a value can be changed, so that callers need `copies`
    # If a value is a dict: a variable for each entry, with a column of its own in a table.
    parts: Mapping[str, "Variable"] = {}
    total: Total | None = None

    def __init_subclass__(cls) -> None:
        Variable.KINDS.update(dict.fromkeys(vars(cls).get("KEYS", ()), cls))

    # Declarations

    @classmethod
    @abstractmethod
    def from_file(cls, key: str, entry: dict[str, Any]) -> Any:
        """What `Space` takes, for a line of a space file."""

    @classmethod
    @abstractmethod
    def from_description(cls, description: dict[str, Any]) -> Any:
        """What `Space` takes, with stand-ins for the user's own objects."""

    @abstractmethod
    def description(self) -> dict[str, Any]:
        """JSON, whose first key is one of `KEYS`."""

    @classmethod
    @abstractmethod
    def geometries(cls, placed: Mapping[int, Self]) -> Sequence["Geometry"]:
        """The geometries of a space's variables of this kind, which come by first column."""

    def scales(self) -> Sequence[Scale]:
        """A `Scale` for each column; none unless its values, or its parts, are numbers."""
        return ()

    # Values

    @abstractmethod
    def values(self, block: Floats) -> list[Any]:
        """The value at each row of coordinates. Nobody may change them: see `copies`."""

    @abstractmethod
    def locate(self, value: Any) -> Location | None:
        """Where the value lies; None if it is missing. A ValueError if it is of the wrong type."""

    def plain_coordinates(self, values: list[Any]) -> Sequence[float] | None:
        """A shortcut past `locate`, for a variable of one column: the coordinate of each value.

        None unless every one is a value just as `values` gives it.
        """
        return None

    @abstractmethod
    def why_outside(self, value: Any) -> str:
        """Why the value lies outside, as the end of a sentence that starts with the name."""

    def copies(self, values: list[Any]) -> list[Any]:
        """The values, for a caller who may change them."""
        return values

    def described(self, item: Any) -> Any:
        """JSON for a value, or for one name of a tuple."""
        return described(item)

    @abstractmethod
    def effect_points(self) -> tuple[list[Any], Floats | None]:
        """The values at which an explanation shows its effect, and their coordinates.

        If the coordinates are None, each value stands for a column, and its effect is that of a 1
        there.
        """

    # Cells

    def cell(self, value: Any) -> Any:
        """What a table shows: text, a number, a bool, or None for an empty cell."""
        return value

    def rounded(self, value: Any) -> Any:
        """A suggested value, with no more digits than anyone could set."""
        return value

    def cell_texts(self) -> Sequence[str]:
        """The words that its cells may hold. A ValueError if a table cannot tell them apart."""
        return ()

    def texts(self) -> Sequence[str]:
        """Its options or names that are text."""
        return ()

    def restored(self, cells: Sequence[str]) -> Sequence[str | ValueError]:
        """A column's cells as they were before a spreadsheet saved them, or why that is unknown."""
        return cells

    @abstractmethod
    def read_cell(self, text: str) -> Any:
        """The value, which may lie outside; None for an empty cell; or `cells.NUMBER`."""

    def read_number(self, text: str, number: float) -> Any:
        """The value that a spreadsheet would save as that number."""
        return number


class SizeLimit(NamedTuple):
    """Bounds on the sum of some columns of 0 and 1."""

    columns: slice
    least: int
    most: int


class ModelFeatures(NamedTuple):
    """For a Gaussian process: columns that it compares for equality, and by their difference."""

    nominal: Floats
    ordered: Floats


class Geometry(ABC):
    """Some columns of a space. Those of many variables may share one, which is faster.

    `points` are whole rows, in which an absent variable's columns hold NaN. A `block` has only
    this geometry's columns.
    """

    columns: Ints
    counts: Ints  # of the whole numbers in each column; 0 if it is continuous
    is_ordered: Bools
    is_restricted = False  # whether `repair` has anything to do
    is_permutation = False  # whether its columns hold the places of names in an order
    size_limits: tuple[SizeLimit, ...] = ()
    design_size = 0  # the points that a first design needs to cover it

    # Draws

    def at_quantiles(self, quantiles: Floats) -> Floats:
        """A block from numbers in [0, 1). It may need a repair."""
        block: Floats = np.floor(quantiles * self.counts)
        return block

    def quantiles(self, block: Floats) -> Floats:
        """The inverse of `at_quantiles`, at the middle of each value's share."""
        return (block + 0.5) / self.counts

    def drawn(self, n: int, rng: np.random.Generator) -> Floats:
        """A random block, which is even among its values once the invalid rows are dropped."""
        return self.at_quantiles(rng.random((n, len(self.columns))))

    @property
    def cell_counts(self) -> Ints:
        """Into how many equal cells the quantiles must be cut for each value to have one."""
        return self.counts

    def spread(self, design: Floats, rng: np.random.Generator) -> None:  # noqa: B027
        """Improve the points of a Latin hypercube, in place."""

    def every_value(self, column: int, most: int) -> Floats | None:
        """A row for each value of the variable that starts there; None if there are over `most`."""
        count = self.counts[self.columns.searchsorted(column)]
        return np.arange(float(count))[:, None] if 0 < count <= most else None

    # Moves

    @abstractmethod
    def moves(self) -> tuple[Ints, Floats]:
        """Each small change: the column that it starts from, and an amount for `move`."""

    @abstractmethod
    def move(
        self, points: Floats, rows: Ints, columns: Ints, amounts: Floats, rng: np.random.Generator
    ) -> None:
        """Make one move in each of those rows, in place. An absent variable stays absent."""

    def crossed(self, block: Floats, parents: Floats, is_taken: Bools) -> Floats:
        """Each row with the marked parts of its parent. It may need a repair."""
        return np.where(is_taken, parents, block)

    def repair(self, points: Floats, rng: np.random.Generator) -> None:  # noqa: B027
        """Make each variable's coordinates those of one of its values, in place."""

    @abstractmethod
    def nearest(self, block: Floats) -> Floats:
        """Coordinates from `locate`, brought within their ranges; NaN where none is nearest."""

    def gaps(self, block: Floats, told: Floats) -> Floats:
        """How far each row is from a point that was told: up to 1 within the slack, else more."""
        is_same = (block == told) | (np.isnan(block) & np.isnan(told))
        return np.where(is_same.all(axis=1), 0.0, np.inf)

    # Models

    @abstractmethod
    def features(self, block: Floats) -> ModelFeatures: ...

    @abstractmethod
    def relevances(self) -> ModelFeatures:
        """The prior weight of each feature, where a flag's is 1."""

    def are_ranges(self) -> Bools:
        """Whether each ordered feature has so many values that its ends are only a user's guess."""
        return np.zeros(len(self.relevances().ordered), bool)

    @property
    def n_free(self) -> int:
        """The number of flags among which two random points would lie as far apart."""
        return int(np.count_nonzero(self.counts != 1))

    def shares_of_ones(self) -> Floats | float:
        """The share of all values that have a 1, in each column of 0 and 1."""
        return 0.5

    # Bits

    @property
    def code_counts(self) -> Ints:
        """The number of values of each column's Gray code."""
        return self.counts

    def to_codes(self, block: Floats) -> Floats:
        return block

    def from_codes(self, codes: Floats, exact: Floats | None) -> Floats:
        """The inverse of `to_codes`. `exact` has any coordinates that the strings hold in full."""
        return codes
