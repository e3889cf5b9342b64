"""`result.model` of the energy methods."""

import numpy as np
import pytest

import fastdbm
from fastdbm import plot
from fastdbm.problems import HIFF, MaxCut, Trap
from tests.reference import terms

pytestmark = pytest.mark.usefixtures("quick_bayes")


def unseen(n_bits):
    return np.random.default_rng(99).integers(2, size=(200, n_bits))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "k"), [(24, 3), (40, 4), (50, 5)])
def test_the_groups_of_a_scattered_trap_are_its_blocks(n, k, seed):
    trap = Trap(n, k, scattered=True, seed=seed)
    model = fastdbm.maximize(trap, n, seed=seed, vectorized=True).model
    assert model.groups == sorted(map(tuple, trap.blocks.tolist()))
    assert len(model.terms) == n + n // k  # a slope a bit, and a bonus a block
    assert model.error == 0
    assert model.predict(unseen(n)) == pytest.approx(trap(unseen(n)), abs=1e-3)


@pytest.mark.parametrize("call", [fastdbm.maximize, fastdbm.minimize])
def test_the_terms_of_a_cut_are_its_edges_in_either_sense(call):
    edges, weights = [(i, (i + 3) % 20) for i in range(20)], np.arange(1, 21)
    model = call(MaxCut(edges, weights), 20, method="energy", seed=0).model
    assert [term.bits for term in model.terms] == [tuple(sorted(edge)) for edge in edges[::-1]]
    assert model.weights == pytest.approx(-weights[::-1] / 2, abs=1e-4)
    assert model.constant == pytest.approx(weights.sum() / 2, abs=1e-4)


@pytest.mark.parametrize("budget", [150, 3000])
@pytest.mark.parametrize("sign", [1, -1])
def test_predict_is_the_sum_of_the_terms(budget, sign):
    trap, call = Trap(30, 5), fastdbm.maximize if sign > 0 else fastdbm.minimize
    model = call(
        lambda x: sign * trap(x), 30, method="energy", seed=0, max_evaluations=budget
    ).model
    X = unseen(30)
    on_its_scale = np.log(abs(model.predict(X))) if model.scale == "log" else model.predict(X)
    assert on_its_scale == pytest.approx(model.constant + terms.value(X, model.terms))
    assert model.predict(X[0]) == model.predict(X)[0]


def test_a_product_of_parts_is_explained_on_the_log_scale():
    trap = Trap(20, 4, scattered=True)
    model = fastdbm.maximize(lambda x: np.exp(trap(x) / 4), 20, seed=0).model
    X = unseen(20)
    assert model.scale == "log"
    assert model.constant + terms.value(X, model.terms) == pytest.approx(trap(X) / 4, abs=1e-4)
    assert model.predict(X) == pytest.approx(np.exp(trap(X) / 4), rel=1e-3)


def test_the_error_is_that_on_unseen_strings():
    rng = np.random.default_rng(0)
    result = fastdbm.maximize(
        lambda x: x.sum() + rng.normal(0, 2), 40, method="energy", seed=0, max_evaluations=3000
    )
    assert 1.8 < result.model.error < 3
    assert result.model.groups == []


def test_a_constant_objective_is_its_constant():
    model = fastdbm.maximize(lambda x: 7, 20, method="energy", max_evaluations=200).model
    assert (model.terms, model.groups, model.constant) == ([], [], 7)
    assert model.predict(unseen(20)).tolist() == [7] * 200


def test_the_picture_of_a_scattered_trap_is_exactly_its_blocks():
    model = fastdbm.maximize(Trap(20, 4, scattered=True), 20, seed=0).model
    image = plot.interactions(model).axes[0].images[0].get_array()
    assert ((image > 0) == np.kron(np.eye(5), np.ones((4, 4))) - np.eye(20)).all()


def test_hidden_units_of_hiff_are_drawn_over_their_bits():
    model = fastdbm.solve(HIFF(64), method="energy", seed=1).model
    units, (_, *layers_of_bars) = model.layers[0], plot.layers(model).axes[0].collections
    assert len(layers_of_bars) == len(model.layers)
    widths = [round(np.ptp(path.vertices[:, 0]) + 0.2) for path in layers_of_bars[0].get_paths()]
    assert widths == [len(unit) for unit in units]
    assert all(unit == tuple(range(unit[0], unit[-1] + 1)) for unit in units)
    with pytest.raises(TypeError, match="auto or energy"):
        plot.layers(None)
