import itertools
import pickle

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

import fastdbm
from fastdbm._kernels import bits
from fastdbm.models import GrowingDBM
from fastdbm.models._growing.factors import binary_features
from fastdbm.models._growing.groups import dependent_groups
from fastdbm.models._growing.stack import Stack
from tests.reference.boltzmann import histogram

ONE_HOT = np.eye(4, dtype=np.uint8)
PARITY = np.uint8([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])


def chained(n_rows, n_blocks=8):
    """One-hot blocks in a ring. Each stands for two spins, and shares one with either neighbour."""
    spins = np.random.default_rng(0).integers(2, size=(n_rows, n_blocks))
    return ONE_HOT[2 * spins + np.roll(spins, 1, axis=1)].reshape(n_rows, -1)


@pytest.mark.parametrize("words", [ONE_HOT, PARITY], ids=["one-hot", "parity"])
def test_groups_that_pairs_hardly_show_are_found_in_forty_rows(words):
    rows = words[np.random.default_rng(0).integers(4, size=(40, 12))].reshape(40, -1)
    found = [group.tolist() for group in dependent_groups(rows.T)]
    assert found == np.arange(rows.shape[1]).reshape(12, -1).tolist()


def test_rare_blocks_that_never_meet_stay_apart():
    rows = np.eye(15, dtype=np.uint8).repeat(2, axis=0)
    assert [len(group) for group in dependent_groups(rows.repeat(5, axis=1).T)] == [5] * 15


def test_a_units_features_are_the_spins_that_other_units_share():
    spins = np.random.default_rng(0).integers(2, size=(50, 2))
    states = np.array([2, 0, 1, 3])[spins @ [1, 2]]
    sources, masks = binary_features(np.c_[states, spins].astype(np.uint8))
    assert sources.tolist() == [0, 0, 1, 2]
    agreement = (masks[:2] >> states[:, None] & 1)[:, :, None] == spins[:, None]
    assert np.isin(agreement.mean(axis=0), (0, 1)).sum(axis=0).tolist() == [1, 1]


def test_layers_are_added_while_they_join_units():
    independent = ONE_HOT[np.random.default_rng(0).integers(4, size=(300, 4))].reshape(300, -1)
    assert [n.tolist() for n in GrowingDBM().fit(independent).n_states] == [[4] * 4]
    assert len(GrowingDBM().fit(chained(300)).n_states) > 1
    assert len(GrowingDBM(max_layers=1).fit(chained(300)).n_states) == 1


def test_rare_patterns_in_many_rows_do_not_overflow_a_unit():
    rng = np.random.default_rng(0)
    rows = rng.integers(2, size=(8000, 1)).repeat(60, axis=1) ^ (rng.random((8000, 60)) < 2e-4)
    model = GrowingDBM(max_layers=2, seed=0).fit(rows)
    assert max(model.n_states[0]) == 32
    assert model.vary(rows[:50]).shape == (50, 60)


def test_the_result_of_a_search_can_be_pickled():
    result = fastdbm.maximize(
        fastdbm.problems.HIFF(16), 16, method="dbm", max_evaluations=1000, seed=0
    )
    copied = pickle.loads(pickle.dumps(result))
    assert (copied.model.sample(5) == result.model.sample(5)).all()


def test_a_deep_machine_draws_and_varies_within_the_ring_and_a_shallow_one_does_not():
    rows = chained(300)
    spins = np.array(list(itertools.product((0, 1), repeat=8)))
    valid = ONE_HOT[2 * spins + np.roll(spins, 1, axis=1)].reshape(256, -1)

    def share_valid(strings):
        return np.isin(bits.pack(strings), bits.pack(valid)).mean()

    deep, shallow = (GrowingDBM(max_layers=n, seed=0).fit(rows) for n in (None, 1))
    assert share_valid(deep.sample(200, sweeps=2)) > 0.8
    assert share_valid(shallow.sample(200, sweeps=2)) < 0.5
    varied = deep.vary(rows)
    assert share_valid(varied[(varied != rows).any(axis=1)]) > 0.2


def test_samples_follow_the_published_energy():
    pairs = np.random.default_rng(0).integers(2, size=(60, 2)).repeat(2, axis=1)
    stack = Stack(4).deepened(bits.pack(pairs))
    stack = stack.deepened(bits.pack(pairs[:, :1].repeat(4, axis=1)))
    # Weights as large as a fit's would take the chains too long to mix.
    soft = [layer._replace(weights=layer.weights / 8) for layer in stack.layers]
    model = GrowingDBM._of(Stack(4, tuple(soft)), 0)
    visible = np.array(list(itertools.product((0, 1), repeat=4)))[:, ::-1]
    first, second = (
        np.array([np.concatenate(h) for h in itertools.product(*map(np.eye, n_states))])
        for n_states in model.n_states
    )
    (lower, upper), (a, b, c) = model.weights, model.biases
    above = logsumexp(first @ upper @ second.T + second @ c, axis=1) + first @ b
    exact = softmax(logsumexp(visible @ lower @ first.T + above, axis=1) + visible @ a)
    assert chisquare(histogram(model.sample(5000, sweeps=15)), 5000 * exact).pvalue > 1e-3
