"""Turns the method "anneal", as formats 1 and 2 stored it, into today's `Anneal`.

Format 1 has the problem expanded into `Terms`. Format 2 has a class for each form of terms, all
with the fields of `Anneal`, and calls `QuadraticTerms` "Couplings".
"""

from typing import Any

import numpy as np

from fastdbm._io.plain import Arrays, Encoder, decode
from fastdbm._kernels.terms import Terms
from fastdbm._utils.types import Floats
from fastdbm.problems._terms import Clauses, Form, QuadraticTerms, Tables
from fastdbm.search.strategies.anneal import Anneal


def with_todays_anneal(facts: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """A snapshot's facts and arrays. Those of any other method come back as they are."""
    if facts["method"] != "anneal" or facts["strategy"] is None:
        return facts, arrays
    fields = facts["strategy"]["fields"]
    if fields["terms"]["object"] == "Couplings":
        fields = fields | {"terms": fields["terms"] | {"object": QuadraticTerms.__name__}}
    elif isinstance(terms := decode(fields["terms"], arrays), Terms):
        encoder = Encoder()
        tree = encoder.encode(_form_of(terms, fields["n_bits"]))
        for field in tree["fields"].values():  # the encoder's names for arrays are taken
            if isinstance(field, dict):
                array, field["array"] = encoder.arrays[field["array"]], f"form_{field['array']}"
                arrays = arrays | {field["array"]: array}
        fields = fields | {"terms": tree}
    return facts | {"strategy": {"object": Anneal.__name__, "fields": fields}}, arrays


def _form_of(terms: Terms, n_bits: int) -> Form:
    """The terms as clauses, a quadratic or tables.

    A problem gave either patterns whose weights have one sign, or products.
    """
    members, orders, firsts = terms.literals >> 1, np.diff(terms.bounds), terms.bounds[:-1]
    if terms.is_pattern.any():  # each is the one way to falsify a clause
        literals = np.where(terms.literals & 1, -1 - members, 1 + members).astype(np.int32)
        factor = 1.0 if terms.weights.max() > 0 else -1.0
        return Clauses(literals, terms.bounds, factor * terms.weights, 0, factor)
    if orders.max(initial=0) > 2:
        return _tables_of(terms)
    pairs = np.c_[members[firsts[orders == 2]], members[firsts[orders == 2] + 1]]
    fields = np.zeros(n_bits)
    np.add.at(fields, members[firsts[orders == 1]], terms.weights[orders == 1])
    return QuadraticTerms(pairs, terms.weights[orders == 2], fields, 1.0)


def _tables_of(products: Terms) -> Tables:
    """A table for each product that lies within no longer one. It holds those within it too."""
    members = [part.tolist() for part in np.split(products.literals >> 1, products.bounds[1:-1])]
    width = max(map(len, members))
    spins = 2.0 * (np.arange(2**width) >> np.arange(width)[::-1, None] & 1) - 1  # a row a place
    variables: list[list[int]] = []
    tables: list[Floats] = []
    readers: dict[int, list[int]] = {}  # the tables that read each bit
    for term in np.argsort(-np.diff(products.bounds), kind="stable"):
        bits = members[term]
        row = next((r for r in readers.get(bits[0], []) if {*bits} <= {*variables[r]}), len(tables))
        if row == len(tables):
            variables.append(bits + bits[:1] * (width - len(bits)))
            tables.append(np.zeros(2**width))
            for bit in bits:
                readers.setdefault(bit, []).append(row)
        places = [variables[row].index(bit) for bit in bits]
        tables[row] += products.weights[term] * spins[places].prod(axis=0)
    return Tables(np.array(variables, np.int32), np.array(tables))
