"""Named choices as bits."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._checks import MAX_BITS, whole_number
from fastdbm._kernels import bits
from fastdbm._types import Ints, Packed

_MOST_OPTIONS = 2**31


class Space:
    """Named booleans, categories and bounded integers, in place of a number of bits.

    >>> space = Space({"cache": bool, "level": ["O1", "O2", "Os"], "unroll": range(1, 9)})
    >>> space.n_bits, space.size
    (6, 48)
    >>> space.decode(space.encode({"cache": True, "level": "Os", "unroll": 4}))
    {'cache': True, 'level': 'Os', 'unroll': 4}

    A choice is `bool`, a `range`, or a list or tuple of any objects. Gray codes keep neighbouring
    options close. The objective receives a dict, and no choice is evaluated twice.
    """

    def __init__(self, choices: Mapping[str, Any]) -> None:
        if not isinstance(choices, Mapping):
            raise TypeError(f"a Space takes a mapping from names to choices, not {choices!r}")
        self._options = {name: _options(name, given) for name, given in choices.items()}
        counts = [len(options) for options in self._options.values()]
        widths = [(count - 1).bit_length() for count in counts]
        if not any(widths):
            raise ValueError("a Space needs at least one choice with two or more options")
        self.n_bits = whole_number("the number of bits", sum(widths), most=MAX_BITS)
        self.size = math.prod(counts)
        self._counts, self._widths = np.array(counts, np.int64), np.array(widths, np.int64)
        self._ends = self._widths.cumsum()
        self._owners = np.arange(len(counts)).repeat(widths)
        self._shifts = self._ends[self._owners] - 1 - np.arange(self.n_bits)

    def __repr__(self) -> str:
        return f"Space({self._options})"

    def decode(self, x: ArrayLike) -> Any:
        """A dict for one string, and a list of them for a batch of rows."""
        params = [
            {
                name: options[i]
                for (name, options), i in zip(self._options.items(), row, strict=True)
            }
            for row in self._indices(bits.pack(x, self.n_bits, "x")).tolist()
        ]
        return params[0] if len(params) == 1 and np.ndim(x) == 1 else params

    def encode(self, params: Mapping[str, Any]) -> Ints:
        """The string for a value of every choice."""
        if odd := params.keys() ^ self._options.keys():
            names = ", ".join(sorted(map(repr, odd)))
            raise ValueError(
                f"params must name exactly the space's choices; they differ in {names}"
            )
        indices = []
        for name, options in self._options.items():
            value = params[name]
            try:
                indices.append(
                    options.index(int(value) if isinstance(value, np.integer) else value)
                )
            except ValueError:
                raise ValueError(f"{name} has no option {value!r}") from None
        return self._rows(np.array(indices, np.int64))

    def _indices(self, strings: Packed) -> Ints:
        """The codes are spread evenly over the options, so some options have two."""
        sums = np.zeros((len(strings), self.n_bits + 1), np.int64)
        np.cumsum(bits.unpack(strings, self.n_bits) << self._shifts, axis=1, out=sums[:, 1:])
        codes = sums[:, self._ends] - sums[:, self._ends - self._widths]
        for shift in 1, 2, 4, 8, 16:  # undoes the Gray code
            codes ^= codes >> shift
        indices: Ints = codes * self._counts >> self._widths
        return indices

    def _rows(self, indices: Ints) -> Ints:
        first_codes = -((-indices << self._widths) // self._counts)
        rows: Ints = (first_codes ^ first_codes >> 1)[..., self._owners] >> self._shifts & 1
        return rows

    def _canonical(self, strings: Packed) -> Packed:
        """One string for each set of strings that mean the same."""
        return bits.pack(self._rows(self._indices(strings)), self.n_bits)

    def _description(self) -> list[list[Any]]:
        """As JSON. The user's own objects are known only by name, since their reprs may vary."""
        return [[str(name), _described(options)] for name, options in self._options.items()]

    @classmethod
    def _from_description(cls, description: list[list[Any]]) -> "Space":
        return cls({name: _rebuilt(options) for name, options in description})


def _described(option: Any) -> Any:
    if isinstance(option, np.generic):
        option = option.item()
    if isinstance(option, range):
        return {"range": [option.start, option.stop, option.step]}
    if isinstance(option, float):  # NaN would never equal itself
        return {"float": repr(option)}
    if isinstance(option, tuple | list):
        return {"list" if isinstance(option, list) else "tuple": [_described(o) for o in option]}
    if option is None or isinstance(option, str | int):
        return option
    return {"object": str(getattr(option, "__name__", type(option).__name__))}


def _rebuilt(description: Any) -> Any:
    match description:
        case {"range": numbers}:
            return range(*numbers)
        case {"float": text}:
            return float(text)
        case {"list": items}:
            return [_rebuilt(item) for item in items]
        case {"tuple": items}:
            return tuple(_rebuilt(item) for item in items)
        case {"object": name}:
            raise ValueError(f"a {name} cannot be rebuilt")
    return description


def _options(name: str, given: Any) -> Sequence[Any]:
    if given is bool:
        return (False, True)
    if isinstance(given, np.ndarray) and given.ndim == 1:
        given = given.tolist()
    if not isinstance(given, range | list | tuple):  # a set has no fixed order
        raise TypeError(f"choice {name!r} must be bool, a range, a list or a tuple, not {given!r}")
    if not given or given[_MOST_OPTIONS:]:
        raise ValueError(f"choice {name!r} must have from 1 to {_MOST_OPTIONS:,} options")
    return given if isinstance(given, range) else tuple(given)
