"""What was searched of each variable, and where the best point lies in that."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Floats
from fastdbm.space._schema import Schema
from fastdbm.space.variables.base import Variable
from fastdbm.space.variables.permutation import Order
from fastdbm.space.variables.subset import Members
from fastdbm.trials._text import shortened, text_of
from fastdbm.trials._trials import Trials

MAX_VARIABLES = 200  # that a report lists
_MAX_LISTED, _MAX_LENGTH = 12, 40  # options, and the characters of each: a few lines
_NEAR_A_BOUND = 0.01  # of a real's range, which is also the slack of a told value


class SearchedRange(NamedTuple):
    name: Any
    text: str
    position: float | None = None  # of the best value, from 0 to 1, if the variable has an axis
    bound: tuple[str, Any] | None = None  # "lower" or "upper" and its value, if the best lies there


def ranges_of(trials: Trials, best: int | None) -> list[SearchedRange]:
    """A row for each of the first variables and constraints. `best` is that trial's place."""
    if (schema := trials._table.schema) is None:
        return [SearchedRange("x", f"{trials._table.n_bits:,} bits")]
    point = np.full(schema.layout.n_columns, np.nan)
    if best is not None:
        (point,) = schema.coding.points(trials._rows.strings[best : best + 1])
    ranges = []
    for name, variable in islice(schema.variables.items(), MAX_VARIABLES):
        block = point[schema.columns[name]]
        found = _range(name, variable, block)
        ranges.append(found._replace(text=found.text + _condition(schema, name)))
        for place, (part, each) in enumerate(islice(variable.parts.items(), _MAX_LISTED)):
            found = _range(f"{name}.{part}", each, block[place : place + 1])
            stated = variable.description().get("bounds", {}).get(part, ())
            assert variable.total is not None
            # Any other bound of a part follows from the total, so nobody could widen it.
            is_chosen = found.bound and found.bound[1] in {*stated} - {0, variable.total.amount}
            ranges.append(found if is_chosen else found._replace(bound=None))
    if (n_more := len(schema.variables) - MAX_VARIABLES) > 0:
        ranges.append(SearchedRange("…", f"and {n_more:,} more variables"))
    if schema.catalog is not None:
        ranges = [each._replace(bound=None) for each in ranges]
        ranges.append(
            SearchedRange("only", f"the {len(schema.catalog.rows):,} candidates of a table")
        )
    return ranges + [SearchedRange("where", rule) for rule in schema.constraints[:MAX_VARIABLES]]


def _range(name: Any, variable: Variable, coordinates: Floats) -> SearchedRange:
    """The variable's range, and where in it the coordinates lie. They are NaN if it is absent."""
    if (total := variable.total) is not None:
        text = f"{len(variable.parts)} parts that sum to {text_of(total.amount)}"
        if total.max_size < len(variable.parts):
            text += f", of which at most {total.max_size} are used"
        return SearchedRange(name, text)
    values = variable.effect_points()[0]
    found = SearchedRange(name, _described(variable, values))
    if not (variable.is_ordered and variable.size > 2) or np.isnan(coordinates).any():
        return found
    (value,), low, high = variable.values(coordinates[None]), min(values), max(values)
    position = float(variable.geometries({0: variable})[0].quantiles(coordinates[None])[0, 0])
    position = position if values[0] < values[-1] else 1 - position
    margin = _NEAR_A_BOUND * (variable.size == np.inf)
    if value == low or position < margin:
        return found._replace(position=0.0, bound=("lower", low))
    if value == high or position > 1 - margin:
        return found._replace(position=1.0, bound=("upper", high))
    return found._replace(position=position)


def _described(variable: Variable, values: list[Any]) -> str:
    if variable.is_ordered and variable.size > _MAX_LISTED:
        count = f", {variable.size:,} values" * (variable.size < np.inf)
        scale = ", on a log scale" * variable.is_log
        return f"{text_of(min(values))} to {text_of(max(values))}{count}{scale}"
    if isinstance(variable, Members):
        return f"{variable.least} to {variable.most} of {_listed(values, len(values))}"
    if isinstance(variable, Order):
        return f"any order of {_listed(values, len(values))}"
    return _listed(values, int(variable.size))


def _condition(schema: Schema, name: Any) -> str:
    needs = []
    for parent, accepted in schema.needs.get(name, {}).items():
        block = np.array(sorted(accepted)[:_MAX_LISTED], float)[:, None]
        values = _listed(schema.variables[parent].values(block), len(accepted), " or ")
        needs.append(f"{text_of(parent)} is {values}")
    return f"; only where {' and '.join(needs)}" if needs else ""


def _listed(values: list[Any], n_values: int, between: str = ", ") -> str:
    if n_values > len(values):  # they are a sample
        values = values[:3]
    texts = [shortened(text_of(value), _MAX_LENGTH) for value in values[:_MAX_LISTED]]
    more = n_values - len(texts)
    return between.join(texts) + f" and {more:,} more" * (more > 0)
