"""A space's variables by name, and the values that its coordinates stand for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.checks import MAX_BITS
from fastdbm._utils.types import Floats, Int32s, Packed
from fastdbm.space._catalog import Catalog
from fastdbm.space._coding import Coding
from fastdbm.space._conditions import Needs, When, conditions_of, layout_of, needs_of
from fastdbm.space._layout import Restriction
from fastdbm.space._values import ABSENT, ByName, Params, is_missing
from fastdbm.space.rules.grouping import parsed_rules, regions_of, rows_within
from fastdbm.space.variables import variable_of
from fastdbm.space.variables.base import Variable
from fastdbm.space.variables.real import Interval

MAX_VARIABLES = MAX_BITS


class Schema:
    """All of a `Space` but `allowed`. Results and workers hold this, since it can be pickled.

    `rows` are the coordinates of a table's candidates, if only those may be evaluated.
    """

    def __init__(
        self,
        declared: Mapping[Any, Any],
        constraints: Iterable[str] = (),
        rows: Int32s | None = None,
    ) -> None:
        if not isinstance(declared, Mapping):
            raise TypeError(f"a Space takes a mapping from names to choices, not {declared!r}")
        if len(declared) > MAX_VARIABLES:
            raise ValueError(f"a Space may have at most {MAX_VARIABLES:,} variables")
        self.variables: dict[Any, Variable] = {}
        self.columns: dict[Any, slice] = {}
        self.needs: dict[Any, Needs] = {}
        for name, conditions in self._read(declared).items():
            with naming(name):
                self.needs[name] = needs_of(conditions, self.variables)
        self.conditions = conditions_of(self.columns, self.needs)
        self.parents_first = [*(n for n in self.variables if n not in self.needs), *self.conditions]
        self.changeable = [name for name, each in self.variables.items() if each.may_change]
        # The columns of reals that are always present. One call reads them all.
        self._own_values = {
            name: self.columns[name].start
            for name, each in self.variables.items()
            if type(each) is Interval and name not in self.needs
        }
        self._last: tuple[bytes, ByName] = b"", {}
        self.blends = [name for name, each in self.variables.items() if each.parts]
        self.fields = self._fields()
        """The variable of each column of a table, where a blend has one for each part."""
        is_one = isinstance(constraints, str) or not isinstance(constraints, Iterable)
        self.constraints: list[Any] = [constraints] if is_one else [*constraints]
        self.catalog: Catalog | None = None
        self.layout = layout_of(self.variables, self.needs, self._restrictions(rows))
        self.coding = Coding(self.layout)
        if self.coding.n_bits == 0:
            raise ValueError("a Space needs at least one choice with two or more options")

    def decode(self, strings: Packed) -> Any:
        """A dict for each string, which the caller may change."""
        return self._dicts(self.copies(self.values_of(strings)))

    def rows(self, strings: Packed, values: ByName | None = None) -> Any:
        """The `x` of each string, which is its bits. `values` are those that its trial keeps."""
        return bits.unpack_for_user(strings, self.coding.n_bits)

    def params(self, points: Floats) -> list[Params]:
        """A dict for each point. Nobody may change its values."""
        return self._dicts(self.values(points))

    def values_of(self, strings: Packed) -> ByName:
        """Each variable's value at each string.

        The last single string is remembered, since a checkpoint asks for it just after the
        objective.
        """
        if len(strings) != 1:
            return self.values(self.coding.points(strings))
        if (last := self._last)[0] != strings.tobytes():
            last = self._last = strings.tobytes(), self.values(self.coding.points(strings))
        return last[1]

    def values(self, points: Floats) -> ByName:
        """Each variable's value at each point. Nobody may change them."""
        values, columns = {}, points.T.tolist() if self._own_values else []
        for name, variable in self.variables.items():
            if (column := self._own_values.get(name)) is not None:
                values[name] = columns[column]
                continue
            block = points[:, self.columns[name]]
            if name in self.needs:
                is_present = ~np.isnan(block[:, 0])
                present = iter(variable.values(block[is_present]))
                values[name] = [next(present) if is_in else ABSENT for is_in in is_present.tolist()]
            else:
                values[name] = variable.values(block)
        return values

    def copies(self, values: ByName) -> ByName:
        """The values, for a caller who may change them."""
        return values | {
            n: self.variables[n].copies(values[n]) for n in self.changeable if n in values
        }

    def by_field(self, values: ByName) -> ByName:
        """The values with a blend's parts in its place, under names such as `blend.oil`."""
        flat: ByName = {}
        for name, each in values.items():
            if name not in self.blends:
                flat[name] = each
                continue
            blends = [value if type(value) is dict else {} for value in each]
            for part in dict.fromkeys(chain(self.variables[name].parts, *blends)):
                flat[f"{name}.{part}"] = [blend.get(part, ABSENT) for blend in blends]
            if any(type(value) is not dict and value is not ABSENT for value in each):
                flat[name] = [ABSENT if type(value) is dict else value for value in each]
        return flat

    def fields_of(self, params: Params) -> Params:
        """`by_field` for one point."""
        flat = self.by_field({name: [value] for name, value in params.items()})
        return {name: value for name, (value,) in flat.items() if value is not ABSENT}

    def blend_of(self, name: Any) -> Any:
        """The blend of which a name such as `blend.oil` is a part; ABSENT if there is none."""
        if not isinstance(name, str) or name in self.variables:
            return ABSENT
        blends = (each for each in self.blends if name.startswith(f"{each}."))
        return max(blends, key=lambda each: len(str(each)), default=ABSENT)

    def knows(self, name: Any) -> bool:
        """Whether it is the name of a variable, or of a part that a blend has or had."""
        return name in self.variables or self.blend_of(name) is not ABSENT

    def by_variable(self, values: ByName) -> ByName:
        """The inverse of `by_field`. A blend is missing where all its parts are."""
        nested = {name: each for name, each in values.items() if self.blend_of(name) is ABSENT}
        for name in (name for name in values if name not in nested):
            blend, each = self.blend_of(name), values[name]
            part = name.removeprefix(f"{blend}.")
            nested[blend] = [
                old
                if amount is ABSENT or is_missing(amount)
                else (old if isinstance(old, dict) else {}) | {part: amount}
                for old, amount in zip(nested.get(blend, [ABSENT] * len(each)), each, strict=True)
            ]
        return nested

    def _fields(self) -> dict[Any, Variable]:
        fields = {} if self.blends else self.variables
        for name, variable in self.variables.items() if self.blends else ():
            parts = {f"{name}.{part}": each for part, each in variable.parts.items()}
            for field, each in (parts or {name: variable}).items():
                if field in fields:
                    raise ValueError(f"{field!r} is the name of a blend's part, and of another")
                fields[field] = each
        return fields

    def _dicts(self, values: ByName) -> list[Params]:
        rows = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
        for name in self.needs:
            for row, value in zip(rows, values[name], strict=True):
                if value is ABSENT:
                    del row[name]
        return rows

    def _read(self, declared: Mapping[Any, Any]) -> dict[Any, list[Any]]:
        """Fill in the variables and their columns. Returns any conditions of each."""
        conditions: dict[Any, list[Any]] = {}
        start = 0
        for name, given in declared.items():
            while isinstance(given, When):
                conditions.setdefault(name, []).append(given.condition)
                given = given.variable
            with naming(name):
                self.variables[name] = variable = variable_of(given)
            self.columns[name] = slice(start, start := start + variable.n_columns)
            if start > MAX_BITS:
                raise ValueError(f"a Space may have at most {MAX_BITS:,} bits; {name!r} is beyond")
        return conditions

    def _restrictions(self, rows: Int32s | None) -> Sequence[Restriction]:
        rules = parsed_rules(self.constraints, self.variables)
        if rows is None:
            return regions_of(rules, self.variables, self.needs)
        rows = rows_within(rules, self.variables, rows) if rules else rows
        self.catalog = Catalog(layout_of(self.variables, {}), rows)
        return [self.catalog]


@contextmanager
def naming(name: Any) -> Iterator[None]:
    """Puts the variable's name before the message of any error within."""
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"the Space's variable {name!r}: {error}") from None
