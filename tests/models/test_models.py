import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

from fastdbm import models
from fastdbm.models import DBM, RBM
from fastdbm.models._stopping import Plateau, train
from tests.reference import boltzmann as reference

EVERY_MODEL = [getattr(models, name) for name in models.__all__ if name != "Model"]
JOINT_MODELS = [kind for kind in EVERY_MODEL if kind is not models.Univariate]
JOINT_MODELS.append(functools.partial(models.BayesianNetwork, trees=True))


def blocks(n_rows=1000, seed=0):
    """Three independent blocks of four equal bits."""
    return np.random.default_rng(seed).integers(2, size=(n_rows, 3)).repeat(4, axis=1)


@pytest.mark.parametrize("kind", JOINT_MODELS)
def test_blocks_are_learnt_in_every_combination(kind):
    drawn = kind(seed=0).fit(blocks()).sample(2000, start=blocks(2000, seed=1))
    assert (drawn.reshape(-1, 4).std(axis=1) == 0).mean() > 0.8
    assert reference.histogram(drawn[:, ::4]).min() > 0


@pytest.mark.parametrize("kind", EVERY_MODEL)
def test_draws_differ_but_a_seed_repeats_them(kind):
    model, twin = (kind(seed=1).fit(blocks(200)) for _ in range(2))
    first = model.sample(50)
    assert first.dtype == np.int64
    assert_array_equal(first, twin.sample(50))
    assert (first != model.sample(50)).any()


@pytest.mark.parametrize("kind", EVERY_MODEL)
@pytest.mark.parametrize("shape", [(30, 1), (1, 63), (101, 65)])
def test_identical_rows_of_odd_shapes_are_learnt(kind, shape):
    row = np.arange(shape[1]) % 3 == 0
    model = kind(seed=0).fit(np.tile(row, (shape[0], 1)))
    assert (model.sample(200, start=[row]) == row).mean() > 0.9
    assert model.sample(0).shape == (0, shape[1])


@pytest.mark.parametrize("kind", EVERY_MODEL)
def test_misuse_is_explained(kind):
    with pytest.raises(RuntimeError, match="call fit"):
        kind().sample(1)
    for X, cause in (
        ([[0, 2]], "only 0 and 1"),
        ([0, 1], "a row"),
        (np.empty((0, 3)), "at least one"),
    ):
        with pytest.raises(ValueError, match=cause):
            kind().fit(X)
    with pytest.raises(ValueError, match="start must have 2 bits"):
        kind().fit([[0, 1]]).sample(1, start=[[0, 1, 1]])


@pytest.mark.parametrize("settings", [{"hidden_sizes": 4}, {"hidden_sizes": (4, 0)}, {"sweeps": 0}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        DBM(**settings)


def test_too_many_weights_are_refused_before_allocating():
    with pytest.raises(ValueError, match="over the limit"):
        DBM().fit(np.zeros((1, 500_000), bool))


@pytest.mark.parametrize("model", [RBM(3, seed=0), DBM((3, 2), seed=0)], ids=["rbm", "dbm"])
def test_samples_follow_the_published_parameters_and_flip_with_a_mask(model):
    data = np.random.default_rng(0).random((500, 4)) < [0.2, 0.4, 0.6, 0.7]
    model.fit(data)
    exact = reference.exact_marginal(model.weights, model.biases)
    assert chisquare(reference.histogram(model.sample(50_000)), 50_000 * exact).pvalue > 1e-3
    flipped = model._flipped(np.uint8([1, 0, 1, 0]))
    moved = exact[np.arange(16) ^ 0b1010]
    assert_allclose(reference.exact_marginal(flipped.weights, flipped.biases), moved, rtol=1e-4)


def test_chains_start_at_the_given_rows():
    start = blocks(3)
    assert_array_equal(RBM().fit(start).sample(5, start, sweeps=0), start[[0, 1, 2, 0, 1]])


def test_without_early_stopping_every_epoch_runs():
    model = DBM(max_epochs=300, early_stopping=False).fit(np.ones((10, 4)))
    assert model.epochs == (300, 300, 300)
    assert max(DBM(max_epochs=300).fit(np.ones((10, 4))).epochs) < 300


@pytest.mark.parametrize(
    ("error", "epochs"),
    [
        (lambda t: 0.5 if t < 5 else 0.0, 6),  # the mean of two falls under 0.01
        (lambda t: 1 - t / 100 if t < 30 else 0.9, 30),  # it rises
        (lambda t: max(0.5, 1 - t / 50), 36),  # the last third brings under a tenth of the fall
        (lambda t: 0.5, 20),
        (lambda t: 1 - t / 100, 60),
    ],
)
def test_the_published_stopping_rules(error, epochs):
    assert train(error, 60, Plateau(window=2, min_epochs=20)) == epochs
