"""Sorts a space's rules, and its blends' totals, into regions that share no variable."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastdbm._utils.types import Bools, Int32s
from fastdbm.space._conditions import Needs, columns_of, layout_of
from fastdbm.space.rules.feasibility import conflict
from fastdbm.space.rules.parsing import LinearRule, parse_rule
from fastdbm.space.rules.region import Region
from fastdbm.space.rules.system import LinearSystem, Sparsity
from fastdbm.space.variables.base import Scale, Variable

MAX_RULES = 1000
MAX_TIED_COLUMNS = 1000  # in one region, whose directions take their square in memory


def parsed_rules(texts: Sequence[str], variables: Mapping[Any, Variable]) -> list[LinearRule]:
    if len(texts) > MAX_RULES:
        raise ValueError(f"a Space may have at most {MAX_RULES:,} constraints")
    columns: dict[str, int | None] = {}
    for name, span in columns_of(variables).items() if texts else ():
        variable = variables[name]
        columns |= {f"{name}.{part}": span.start + i for i, part in enumerate(variable.parts)}
        columns[str(name)] = span.start if not variable.parts and variable.scales() else None
    return [rule for text in texts for rule in parse_rule(text, columns)]


def regions_of(
    rules: Sequence[LinearRule], variables: Mapping[Any, Variable], needs: Mapping[Any, Needs]
) -> list[Region]:
    """A region for each group of rules, and then for each blend that no rule names.

    The blends come last, since a repair elsewhere may make one appear.
    """
    if not rules and not any(variable.total for variable in variables.values()):
        return []
    spans, regions, taken = columns_of(variables), [], set[Any]()
    for names, its_rules in _groups(rules, spans, needs):
        own = {name: variable for name, variable in variables.items() if name in names}
        regions.append(_region(own, needs, spans, its_rules))
        taken |= names
    alone = ({name: each} for name, each in variables.items() if each.total and name not in taken)
    return [*regions, *(_region(blend, {}, spans, []) for blend in alone)]


def rows_within(
    rules: Sequence[LinearRule], variables: Mapping[Any, Variable], rows: Int32s
) -> Int32s:
    """Those of a table's candidates that keep the rules."""
    columns = [*variables.values()]

    def holds(some: Sequence[LinearRule]) -> Bools:
        scales = {column: columns[column].scales()[0] for rule in some for column in rule.terms}
        system, parts = LinearSystem(some, (), scales), np.array_split(rows, 1 + rows.size // 2**18)
        return np.concatenate([system.holds(system.frame(part.astype(float))) for part in parts])

    if not (is_kept := holds(rules)).any():
        raise ValueError(f"{conflict(rules, lambda some: bool(holds(some).any()))} in any row")
    return rows[is_kept]


def _groups(
    rules: Sequence[LinearRule], spans: Mapping[Any, slice], needs: Mapping[Any, Needs]
) -> Iterator[tuple[set[Any], list[LinearRule]]]:
    """Each group's variables and rules. Rules go together if they share a variable or a parent."""
    owners = [name for name, span in spans.items() for _ in range(span.start, span.stop)]
    groups: list[tuple[set[Any], list[int]]] = []
    for number, rule in enumerate(rules):
        names, waiting, numbers = set[Any](), [owners[column] for column in rule.terms], [number]
        while waiting:
            if (name := waiting.pop()) not in names:
                names.add(name)
                waiting += needs.get(name, ())
        for group in [each for each in groups if not names.isdisjoint(each[0])]:
            groups.remove(group)
            names, numbers = names | group[0], group[1] + numbers
        groups.append((names, numbers))
    return ((names, [rules[number] for number in sorted(numbers)]) for names, numbers in groups)


def _region(
    variables: Mapping[Any, Variable],
    needs: Mapping[Any, Needs],
    spans: Mapping[Any, slice],
    rules: Sequence[LinearRule],
) -> Region:
    """The region of these variables. `spans` and `rules` are in the whole space's columns."""
    columns = np.concatenate([np.r_[spans[name]] for name in variables])
    if len(columns) > MAX_TIED_COLUMNS:
        raise ValueError(
            f"constraints may tie at most {MAX_TIED_COLUMNS:,} variables or parts together, and "
            f"{rules[0].text} is among {len(columns):,}"
        )
    places = {column: place for place, column in enumerate(columns.tolist())}
    stated = [r._replace(terms={places[c]: f for c, f in r.terms.items()}) for r in rules]
    totals, sparsities, scales = [], [], dict[int, Scale]()
    for name, span in columns_of(variables).items():
        scales |= dict(enumerate(its := variables[name].scales(), span.start))
        if (total := variables[name].total) is None:
            continue
        parts = dict.fromkeys(range(span.start, span.stop), 1.0)
        totals.append(LinearRule(f"{name}'s total of {total.amount:g}", parts, total.amount, True))
        if total.max_size < len(its):
            optional = span.start + np.flatnonzero([scale.first == 0 for scale in its])
            most = total.max_size - len(its) + len(optional)
            sparsities.append(Sparsity(f"{name}'s max_size of {total.max_size}", optional, most))
    named = {column: scales[column] for rule in (*totals, *stated) for column in rule.terms}
    system = LinearSystem([*totals, *stated], sparsities, named)
    region = Region(columns, layout_of(variables, needs), system)
    if stated:
        region.require_a_point(stated)
    return region
