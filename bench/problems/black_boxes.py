"""Functions of bits, to be maximised, whose bits are shuffled and masked by a seed.

A name is a key of INSTANCES, or a family and a size: onemax-150, trap5-100, exptrap5-50.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench import public


@dataclass(frozen=True)
class BlackBox:
    n_bits: int
    optimum: float
    batch: Callable[[np.ndarray], np.ndarray]  # a value for each row

    def __call__(self, x):
        return float(self.batch(np.asarray(x)[None])[0])

    def solved(self, value):
        return value >= self.optimum - 1e-6


def black_box(name, seed):
    if name in INSTANCES:
        file, read = INSTANCES[name]
        box = read(public.path(file).read_text())
    else:
        family, *sizes = re.fullmatch(r"([a-z]+)(\d)?-(\d+)", name).groups()
        box = FAMILIES[family](*(int(size) for size in sizes if size))
    disguise = disguise_of(box.n_bits, seed)
    return BlackBox(box.n_bits, box.optimum, lambda X: box.batch(disguise(X)).astype(float))


def disguise_of(n_bits, seed):
    """After it, neither a bit's place nor the string of all ones says anything of the optimum."""
    rng = np.random.default_rng([seed, n_bits])
    places = rng.permutation(n_bits)
    flips = rng.integers(2, size=n_bits)
    return lambda X: np.asarray(X, int)[..., places] ^ flips


def trap(k, n):
    """Each block of k scores k if it is all ones, and otherwise more for each zero."""
    by_ones = np.append(np.arange(k)[::-1], k)
    return BlackBox(n, n, lambda X: by_ones[X.reshape(len(X), n // k, k).sum(2)].sum(1))


def exponential_trap(k, n):
    """It ranks strings as the trap does, but is no sum of terms."""
    inner = trap(k, n).batch
    return BlackBox(n, np.exp(n / 4), lambda X: np.exp(inner(X) / 4))


def hiff(n):
    """Each node of a binary tree whose bits agree scores its width (Watson et al., 1998)."""
    widths = 2 ** np.arange(n.bit_length())
    starts = np.concatenate([np.arange(0, n, width) for width in widths])
    sizes = widths.repeat(n // widths)

    def batch(X):
        before = np.zeros((len(X), n + 1), int)
        X.cumsum(1, out=before[:, 1:])
        return ((before[:, starts + sizes] - before[:, starts]) % sizes == 0) @ sizes

    return BlackBox(n, n * len(widths), batch)


def table_sum(n, optimum, groups, tables):
    """Each group of bits, the first the highest, is the index into a table of its own."""
    powers, rows = 2 ** np.arange(groups.shape[1])[::-1], np.arange(len(tables))
    return BlackBox(n, optimum, lambda X: tables[rows, X[:, groups] @ powers].sum(1))


def chain(n):
    """An NK landscape on every five adjacent bits, so dynamic programming gives its optimum."""
    groups = sliding_window_view(np.arange(n), 5)
    tables, windows = np.random.default_rng(0).random((len(groups), 32)), np.arange(32)
    best_by_last_four = np.zeros(16)
    for table in tables:
        totals = best_by_last_four[windows >> 1] + table
        best_by_last_four = np.maximum(totals[:16], totals[16:])
    return table_sum(n, best_by_last_four.max(), groups, tables)


def nk(text):
    n, k, *words, _, optimum = text.split()
    n, n_indices = int(n), int(n) * (int(k) + 1)
    groups = np.array(words[:n_indices], int).reshape(n, -1)
    return table_sum(n, float(optimum), groups, np.array(words[n_indices:], float).reshape(n, -1))


def edges(lines, first):
    ends = np.loadtxt(lines, usecols=(0, 1), dtype=int) - first
    return *ends.T, np.loadtxt(lines, usecols=2)


def spin_glass(text):
    header, _, *lines = text.splitlines()
    (least_energy, ground_state), (a, b, couplings) = header.split(), edges(lines, 0)
    signs = np.array([1, -1])
    return BlackBox(
        len(ground_state), -float(least_energy), lambda X: signs[X[:, a] ^ X[:, b]] @ couplings
    )


def cut(optimum, text):
    header, *lines = text.splitlines()
    a, b, weights = edges(lines, 1)
    return BlackBox(int(header.split()[0]), optimum, lambda X: (X[:, a] != X[:, b]) @ weights)


def qubo(optimum, text):
    """Biq Mac lists half of a symmetric matrix, to be minimised."""
    header, *lines = text.splitlines()
    a, b, weights = edges(lines, 1)
    gains = -weights * (1 + (a != b))
    return BlackBox(int(header.split()[0]), optimum, lambda X: (X[:, a] * X[:, b]) @ gains)


def satisfied_clauses(text):
    """Of a satisfiable formula with three literals a clause."""
    literals = np.array(re.findall(r"(?m)^ *(-?\d+) +(-?\d+) +(-?\d+) +0", text), int)
    bits, is_negated = abs(literals) - 1, literals < 0
    return BlackBox(
        int(bits.max()) + 1, len(literals), lambda X: (X[:, bits] != is_negated).any(2).sum(1)
    )


FAMILIES = {
    "onemax": lambda n: BlackBox(n, n, lambda X: X.sum(1)),
    "leadingones": lambda n: BlackBox(n, n, lambda X: np.minimum.accumulate(X, 1).sum(1)),
    "trap": trap,
    "exptrap": exponential_trap,
    "hiff": hiff,
    "chain": chain,
}
INSTANCES = {
    "nk-30": ("nk/nk_30_4.1", nk),
    "spin-100": ("ising/IsingSpinGlass_pm_100_0.txt", spin_glass),
    "spin-400": ("ising/IsingSpinGlass_pm_400_0.txt", spin_glass),
    "maxcut-100": ("maxcut/pm1s_100.0", partial(cut, 127)),
    "qubo-100": ("qubo/bqp100-1.sparse", partial(qubo, 7970)),
    "sat-50": ("maxsat/uf50-01.cnf", satisfied_clauses),
}
