"""Which variables are present, given the values of others."""

import graphlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastdbm._utils.checks import MAX_BITS
from fastdbm.space._layout import Condition, Layout, Restriction
from fastdbm.space.variables.base import Variable
from fastdbm.space.variables.options import OneOf

Needs = dict[Any, frozenset[int]]  # for each parent, the coordinates at which a variable is present


@dataclass(frozen=True)
class When:
    """A conditional variable, which is in `params` only where a condition holds.

    Parameters
    ----------
    condition : dict
        For each of some other variables, the value that it must have, or a list of such values.
        Those variables are bools, ranges, `Integer` variables or lists.
    variable
        Any kind of variable.

    Examples
    --------
    >>> degree = fastdbm.When({"kernel": "poly"}, range(2, 5))
    >>> space = fastdbm.Space({"kernel": ["linear", "poly"], "degree": degree})
    >>> fastdbm.minimize(lambda p: p.get("degree", 1), space).params
    {'kernel': 'linear'}
    """

    condition: Mapping[Any, Any]
    variable: Any


def needs_of(conditions: list[Any], variables: Mapping[Any, Variable]) -> Needs:
    """Each parent's values that meet all the conditions. Errors lack the variable's name."""
    needs: Needs = {}
    for condition in conditions:
        if not isinstance(condition, Mapping) or not condition:
            raise ValueError(f"needs a condition such as {{'kernel': 'poly'}}, not {condition!r}")
        for parent, wanted in condition.items():
            if parent not in variables:
                raise ValueError(f"depends on {parent!r}, which is no variable of the space")
            if not isinstance(options := variables[parent], OneOf):
                raise ValueError(f"depends on {parent!r}, which is not a bool, a range or a list")
            accepted = _accepted(parent, options, wanted)
            needs[parent] = needs.get(parent, accepted) & accepted
    return needs


def parents_first(needs: Mapping[Any, Needs]) -> list[Any]:
    """The variables that have or decide a condition, each as soon after its parents as may be."""
    sorter = graphlib.TopologicalSorter(needs)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = " → ".join(map(repr, error.args[1]))
        raise ValueError(f"the conditions of When form a cycle: {cycle}") from None
    order, ready = [], list(sorter.get_ready())
    while ready:
        order.append(ready.pop())
        sorter.done(order[-1])
        ready += sorter.get_ready()
    return order


def columns_of(variables: Mapping[Any, Variable]) -> dict[Any, slice]:
    start = 0
    return {n: slice(start, start := start + each.n_columns) for n, each in variables.items()}


def conditions_of(columns: Mapping[Any, slice], needs: Mapping[Any, Needs]) -> dict[Any, Condition]:
    """The `Condition` of each variable that has one, parents first."""

    def condition(name: Any) -> Condition:
        parents = [
            (columns[parent].start, np.array(sorted(accepted) or [-1], float))
            for parent, accepted in needs[name].items()
        ]
        return Condition(columns[name], tuple(parents))

    return {n: condition(n) for n in parents_first(needs) if n in needs and n in columns}


def layout_of(
    variables: Mapping[Any, Variable],
    needs: Mapping[Any, Needs],
    restrictions: Sequence[Restriction] = (),
) -> Layout:
    columns = columns_of(variables)
    by_kind: defaultdict[type[Variable], dict[int, Variable]] = defaultdict(dict)
    for name, variable in variables.items():
        by_kind[type(variable)][columns[name].start] = variable
    geometries = [each for kind, placed in by_kind.items() for each in kind.geometries(placed)]
    return Layout(geometries, [*conditions_of(columns, needs).values()], restrictions)


def count_points(variables: Mapping[Any, Variable], needs: Mapping[Any, Needs]) -> int | float:
    """The number of distinct points; infinite with a real."""
    if any(variable.size == math.inf for variable in variables.values()):
        return math.inf
    children = defaultdict(list)
    for child, parents in needs.items():
        for parent, accepted in parents.items():
            children[parent].append((child, accepted))
    order = parents_first(needs)
    ways = Counter({frozenset[Any](): 1})  # by the set of later variables that are ruled out
    for name in order:
        named = frozenset[int]().union(*(accepted for _, accepted in children[name]))
        everyone = frozenset(child for child, _ in children[name])
        outcomes = Counter(frozenset(c for c, a in children[name] if i not in a) for i in named)
        outcomes[everyone] += int(variables[name].size) - len(named)
        before, ways = ways, Counter()
        for absent, count in before.items():
            for ruled_out, n_values in ({everyone: 1} if name in absent else +outcomes).items():
                ways[absent - {name} | ruled_out] += count * n_values
    free = Counter(variables[name].size for name in variables.keys() - set(order))
    return ways.total() * math.prod(count**times for count, times in free.items())


def _accepted(parent: Any, options: OneOf, wanted: Any) -> frozenset[int]:
    if (found := options.listing.find(wanted)) is not None:
        return frozenset([found])
    values = list(wanted[: MAX_BITS + 1]) if isinstance(wanted, list | tuple | range) else [wanted]
    values = list(wanted) if isinstance(wanted, set | frozenset) else values
    if not 0 < len(values) <= MAX_BITS:
        raise ValueError(f"must name from 1 to {MAX_BITS:,} values of {parent!r}")
    accepted = set()
    for value in values:
        if (found := options.listing.find(value)) is None:
            raise ValueError(f"depends on {parent!r} being {value!r}, which is not an option of it")
        accepted.add(found)
    return frozenset(accepted)
