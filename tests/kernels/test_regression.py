import numpy as np
import pytest

from fastdbm._kernels import bits
from fastdbm._kernels.pairs import Pairs
from fastdbm._kernels.regression import LeastSquares, SpinSums, weighted_sum

pytestmark = pytest.mark.usefixtures("tier")


def least_squares(columns, values):
    return np.linalg.lstsq(np.c_[columns.T, np.ones(len(values))], values)[0][:-1]


@pytest.mark.parametrize(("n_columns", "n_rows"), [(1, 9), (7, 63), (20, 65), (70, 700)])
def test_least_squares_is_numpys(n_columns, n_rows):
    rng = np.random.default_rng(0)
    columns, values = rng.integers(2, size=(n_columns, n_rows)), rng.normal(size=n_rows)
    weights = LeastSquares(bits.pack(columns), n_rows, 1).solve(values)
    assert weights == pytest.approx(least_squares(columns, values), abs=1e-6)
    assert weighted_sum(bits.pack(columns), weights, n_rows) == pytest.approx(weights @ columns)


def test_pruning_keeps_the_true_columns_and_refits_them():
    rng = np.random.default_rng(0)
    columns = rng.integers(2, size=(30, 300))
    values = 3 * columns[4] - 2 * columns[17] + rng.normal(0, 0.1, 300)
    regression = LeastSquares(bits.pack(columns), 300, 1)
    kept, weights = regression.pruned(regression.solve(values), np.full(30, 1.0))
    assert np.flatnonzero(kept).tolist() == [4, 17]
    assert weights[kept] == pytest.approx(least_squares(columns[kept], values), abs=1e-6)


@pytest.mark.parametrize(("n_rows", "n_bits"), [(1, 1), (63, 65), (300, 64), (129, 130)])
@pytest.mark.parametrize("density", [0.5, 0.02])
def test_spin_sums_under_masks(n_rows, n_bits, density):
    rng = np.random.default_rng(0)
    X, masks = rng.integers(2, size=(n_rows, n_bits)), rng.random((270, n_rows)) < density
    values = rng.normal(size=n_rows)
    by_bit, totals = SpinSums(bits.pack(X), n_bits, values, 1).under(bits.pack(masks))
    assert by_bit == pytest.approx((masks * values) @ (2 * X - 1), abs=0.04)  # 16 bits
    assert totals[:, 0] == pytest.approx(masks @ values, abs=0.04)


@pytest.mark.parametrize("n_bits", [2, 9, 65])
def test_pairs_multiply_as_their_design_matrix_does(n_bits):
    rng = np.random.default_rng(0)
    X, (first, second) = rng.integers(2, size=(40, n_bits)), np.triu_indices(n_bits, 1)
    spins, pairs = 2 * X - 1, Pairs(bits.pack(X), n_bits)
    design = spins[:, first] * spins[:, second]
    weights, fields, values = (rng.random(n, np.float32) for n in (pairs.size, n_bits, 40))
    expected = design @ weights + spins @ fields
    assert pairs.times(weights, fields) == pytest.approx(expected, abs=1e-3)
    assert pairs.transposed_times(values) == pytest.approx(values @ design, abs=1e-3)


@pytest.mark.parametrize("scale", [0, 1e-9, 1, 1e9])
def test_sums_of_16_bits_never_overflow_into_their_neighbours(scale):
    X = np.tile(np.arange(70) // 8 % 3 == 0, (200, 1))
    by_bit, _ = SpinSums(bits.pack(X), 70, np.full(200, scale, float), 1).under(bits.pack(X.T[:1]))
    assert by_bit[0] == pytest.approx(200 * scale * (2 * X[0] - 1), rel=2e-3)
