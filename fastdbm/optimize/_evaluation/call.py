"""An objective and how to call it. Every worker loads this module, so it imports little."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from fastdbm._types import Ints
from fastdbm.optimize._values import as_value, as_values

if TYPE_CHECKING:
    from fastdbm.optimize._space import Space

Objective = Callable[[Any], Any]


class Call(NamedTuple):
    objective: Objective
    vectorized: bool
    space: "Space | None"

    def __call__(self, rows: Ints) -> list[float]:
        given = rows if self.space is None else self.space.decode(rows)
        if self.vectorized:
            return as_values(self.objective(given), len(rows)).tolist()  # type: ignore[no-any-return]
        return [as_value(self.objective(one)) for one in given]
