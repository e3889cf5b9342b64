"""DIMACS CNF, and both generations of WCNF."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from fastdbm._checks import MAX_BITS, MAX_TERMS
from fastdbm._text import TextFile
from fastdbm.problems._maxsat import MaxSAT


def read_cnf(file: TextFile) -> MaxSAT:
    what = "a header 'p cnf variables clauses'"
    header = file.line(what)
    if len(header) != 4 or [word.lower() for word in header[:2]] != ["p", "cnf"]:
        raise file.unexpected(what, *header)
    n_bits, count = _sizes(file, header)
    clauses = [literals for _, literals in _clauses(file, file, n_bits, count, weighted=False)]
    return MaxSAT(clauses, n_bits=n_bits)


def read_wcnf(file: TextFile) -> MaxSAT:
    """Hard clauses weigh at least the header's `top`; or, with no header, start with `h`."""
    first = file.line("a header or a clause")
    lines: Iterable[list[str]] = chain([first], file)
    n_bits, count, top = None, None, math.inf
    if first[0].lower() == "p":
        if len(first) not in (4, 5) or first[1].lower() != "wcnf":
            raise file.unexpected("a header 'p wcnf variables clauses [top]'", *first)
        lines, (n_bits, count) = file, _sizes(file, first)
        top = file.number(first[4], "top") if len(first) == 5 else top
    soft, weights, hard = [], [], []
    for weight, literals in _clauses(file, lines, n_bits or MAX_BITS, count, weighted=True):
        if weight >= top:
            hard.append(literals)
        else:
            soft.append(literals)
            weights.append(weight)
    if n_bits is None and not any(soft + hard):
        raise file.error("no clause names a variable")
    return MaxSAT(soft, weights, hard=hard, n_bits=n_bits)


def _sizes(file: TextFile, header: list[str]) -> tuple[int, int]:
    n_bits = file.integer(header[2], "the number of variables", 1, MAX_BITS)
    return n_bits, file.integer(header[3], "the number of clauses", 0, MAX_TERMS)


def _clauses(
    file: TextFile, lines: Iterable[list[str]], n_bits: int, count: int | None, weighted: bool
) -> Iterator[tuple[float, list[int]]]:
    """Each clause's weight and literals. A 0 closes a clause, whatever the line breaks."""
    # SATLIB's files end with `%` and a 0 that is no clause.
    lines = takewhile(lambda line: line[0] != "%", lines)
    words = chain.from_iterable(lines)
    found = n_literals = 0
    for word in words:
        found += 1
        if count is not None and found > count:
            raise file.error(f"there are more clauses than the header's {count:,}")
        weight = _weight(file, word) if weighted else 1.0
        literals: list[int] = []
        for term in words if weighted else chain([word], words):
            n_literals += 1
            if n_literals > MAX_TERMS:
                raise file.error(f"the literals are over the limit of {MAX_TERMS:,}")
            if (literal := file.integer(term, "a literal", -n_bits, n_bits)) == 0:
                break
            literals.append(literal)
        else:
            raise file.error("the file ends early: its last clause has no closing 0")
        yield weight, literals
    if count is not None and found < count:
        raise file.error(f"the file ends early: {found:,} of the header's {count:,} clauses")


def _weight(file: TextFile, word: str) -> float:
    weight = math.inf if word.lower() == "h" else file.number(word, "a clause's weight")
    if weight < 0:
        raise file.error(f"a clause's weight is {word}, which is negative")
    return weight
