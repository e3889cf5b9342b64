"""From --fix name=value to the values that a batch is held at."""

import math
from collections.abc import Iterable
from typing import Any

from fastdbm._io.cells import NUMBER
from fastdbm._io.decimal_marks import number_in, sure_number
from fastdbm.space._schema import Schema
from fastdbm.space._values import Params
from fastdbm.space.variables.base import Variable


def fixed_values(texts: Iterable[str], schema: Schema) -> Params:
    """The values by variable. Each is spelled as in a table, and a blend part by part."""
    fields: dict[Any, list[Any]] = {}
    for text in texts:
        splits = [(text[:i].strip(), text[i + 1 :]) for i, sign in enumerate(text) if sign == "="]
        if not splits:
            raise ValueError(f"--fix must be like solvent=water, not {text!r}")
        name, cell = next((pair for pair in splits if pair[0] in schema.fields), splits[0])
        if name not in schema.fields:
            known = ", ".join(map(str, schema.fields))
            raise ValueError(f"--fix names {name!r}, but the variables are {known:.300}")
        if name in fields:
            raise ValueError(f"--fix names {name} twice")
        try:
            fields[name] = [_value(schema.fields[name], cell.strip())]
        except ValueError as error:
            raise ValueError(f"--fix: {name} {error}") from None
    fixed = {name: value for name, (value,) in schema.by_variable(fields).items()}
    for name in fixed.keys() & schema.blends:
        total = schema.variables[name].total
        if (
            total
            and isinstance(fixed[name], dict)
            and not math.isclose(sum(fixed[name].values()), total.amount)
        ):
            raise ValueError(
                f"--fix holds a blend whole, so the parts of {name} must sum to {total.amount:g}; "
                "to hold one part, give it equal bounds in the space file"
            )
    return fixed


def _value(variable: Variable, cell: str) -> Any:
    if (value := variable.read_cell(cell)) is not NUMBER:
        return value
    number = sure_number(cell) if "," in cell else number_in(cell, ".")
    if math.isnan(number):
        raise ValueError(f"must be a number with a point for decimals, not {cell[:60]!r}")
    return variable.read_number(cell, number)
