"""Lines of `i j weight`, which five of the formats share."""

from array import array
from typing import NamedTuple

import numpy as np

from fastdbm._io.text import TextFile
from fastdbm._utils.checks import MAX_BITS, MAX_TERMS
from fastdbm._utils.types import Floats, Int32s, Ints
from fastdbm.problems._formats.weights import Weights


class Triples(NamedTuple):
    n_bits: int
    pairs: Int32s  # counted from 0
    weights: Floats
    line_numbers: Ints


def read_triples(
    file: TextFile, n_bits: int, count: int, first_index: int, is_triangle: bool = False
) -> Triples:
    """The next `count` triples. With `is_triangle`, one off the diagonal will count twice."""
    # These grow with the lines that are really there, whatever the header claims.
    pairs, weights, line_numbers = array("i"), Weights(file, "a weight"), array("q")
    last_index = first_index + n_bits - 1
    what = f"'i j weight', on each of {count:,} lines"
    for _ in range(count):
        i, j, weight = file.line(what, 3)
        pairs.append(file.integer(i, "an index", first_index, last_index) - first_index)
        pairs.append(file.integer(j, "an index", first_index, last_index) - first_index)
        weights.append(weight, 2 if is_triangle and pairs[-1] != pairs[-2] else 1)
        line_numbers.append(file.line_number)
    return Triples(n_bits, np.array(pairs).reshape(-1, 2), weights.values(), np.array(line_numbers))


def read_counted_triples(file: TextFile, is_triangle: bool = False) -> Triples:
    """A line `n m`, then m triples that count from 1."""
    n, m = file.line("a header 'variables entries'", 2)
    n_bits = file.integer(n, "the number of variables", 1, MAX_BITS)
    count = file.integer(m, "the number of entries", 0, MAX_TERMS)
    return read_triples(file, n_bits, count, 1, is_triangle)
