"""Lines of `i j weight`, which five of the formats share."""

from array import array
from typing import NamedTuple

import numpy as np

from fastdbm._checks import MAX_BITS, MAX_TERMS
from fastdbm._text import TextFile
from fastdbm._types import Floats, Int32s, Ints


class Triples(NamedTuple):
    n_bits: int
    pairs: Int32s  # counted from 0
    weights: Floats
    line_numbers: Ints


def read_triples(file: TextFile, n_bits: int, count: int, first_index: int) -> Triples:
    # These grow with the lines that are really there, whatever the header claims.
    pairs, weights, line_numbers = array("i"), array("d"), array("q")
    last_index = first_index + n_bits - 1
    what = f"'i j weight', on each of {count:,} lines"
    for _ in range(count):
        i, j, weight = file.line(what, 3)
        pairs.append(file.integer(i, "an index", first_index, last_index) - first_index)
        pairs.append(file.integer(j, "an index", first_index, last_index) - first_index)
        weights.append(file.number(weight, "a weight"))
        line_numbers.append(file.line_number)
    return Triples(
        n_bits, np.array(pairs).reshape(-1, 2), np.array(weights), np.array(line_numbers)
    )


def read_counted_triples(file: TextFile) -> Triples:
    """A line `n m`, then m triples that count from 1."""
    n, m = file.line("a header 'variables entries'", 2)
    n_bits = file.integer(n, "the number of variables", 1, MAX_BITS)
    return read_triples(file, n_bits, file.integer(m, "the number of entries", 0, MAX_TERMS), 1)
