"""Values of the built-in objectives on packed strings."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastdbm._kernels import tiers
from fastdbm._kernels.threads import share_rows
from fastdbm._types import Floats, Int32s, Ints, Packed

if TYPE_CHECKING:
    from fastdbm._kernels.cpu.portable import Fitness


class Batch(NamedTuple):
    strings: Packed
    n_bits: int
    threads: int | None = None


def traps(batch: Batch, blocks: Int32s) -> Floats:
    return _evaluate(tiers.active.Traps(blocks), batch, blocks.size)


def hiff(batch: Batch) -> Floats:
    return _evaluate(tiers.active.Hierarchy(), batch, batch.n_bits)


def table_sum(batch: Batch, variables: Int32s, tables: Floats) -> Floats:
    return _evaluate(tiers.active.Tables(variables, tables), batch, 3 * variables.size)


def cut_weight(batch: Batch, pairs: Int32s, weights: Floats) -> Floats:
    return _evaluate(tiers.active.Pairs(pairs, weights, True), batch, pairs.size)


def quadratic_form(batch: Batch, pairs: Int32s, weights: Floats) -> Floats:
    return _evaluate(tiers.active.Pairs(pairs, weights, False), batch, pairs.size)


def falsified_weight(batch: Batch, literals: Int32s, bounds: Ints, weights: Floats) -> Floats:
    return _evaluate(tiers.active.Clauses(literals, bounds, weights), batch, literals.size)


def _evaluate(kernel: "Fitness", batch: Batch, work_per_row: int) -> Floats:
    values = np.empty(len(batch.strings))
    evaluate = partial(kernel.evaluate, batch.strings, batch.n_bits, values)
    work_per_row += batch.n_bits
    share_rows(evaluate, len(values), work_per_row, batch.threads, tiers.active.SLAB_ROWS)
    return values
