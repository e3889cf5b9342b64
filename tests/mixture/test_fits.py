import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import mixture as peer
from sklearn.metrics import adjusted_rand_score

from fastdbm.mixture import BernoulliMixture, GaussianMixture, MixtureOfExperts

KINDS = ["full", "diag", "spherical"]


def blobs():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0, 0], [5, 1, 0], [1, 4, 3]]).repeat([150, 100, 50], axis=0)
    return centres + rng.normal(size=(300, 3)) @ [[1, 0.5, 0], [0, 1, 0], [0, 0.3, 2]]


@pytest.mark.parametrize(
    ("kind", "precisions"),
    list(zip(KINDS, [np.array([np.eye(3) + 0.2] * 3), np.ones((3, 3)), [1, 2, 3]], strict=True)),
)
def test_plain_em_equals_scikit_learns_from_the_same_start(kind, precisions):
    X = blobs()
    options = {"weights_init": [0.2, 0.3, 0.5], "means_init": X[:3], "precisions_init": precisions}
    ours = GaussianMixture(3, covariance_type=kind, anneal=False, **options).fit(X)
    theirs = peer.GaussianMixture(3, covariance_type=kind, **options).fit(X)
    assert ours.n_iter_ == theirs.n_iter_ > 3
    for name in ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8, strict=True)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "count", "reference"),
    [("s1", 15, -25.9996), ("a1", 20, -20.3208), ("unbalance", 8, -20.5088)],
)
def test_one_start_reaches_the_reference_likelihood(data, name, count, reference):
    X = np.loadtxt(data / "points" / f"{name}.data.gz")
    assert GaussianMixture(count, random_state=0).fit(X).score(X) > reference - 0.005


@pytest.mark.parametrize("units", [[1, 1], [1e-9, 1e-9], [1e7, 1e-3]])
def test_annealing_alone_finds_a_grid_of_uneven_clusters_in_any_units(units):
    rng = np.random.default_rng(0)
    labels = np.arange(16).repeat(rng.integers(20, 200, 16))
    X = (np.column_stack(divmod(labels, 4)) + rng.normal(0, 0.1, (len(labels), 2))) * units
    model = GaussianMixture(16, split_merge=False, random_state=0)
    assert adjusted_rand_score(labels, model.fit_predict(X)) > 0.99
    assert np.diff(model.trace_["beta"]).min() >= 0
    assert model.trace_["beta"][0] < 0.1 < model.trace_["beta"][-1] == 1


def test_moves_mend_what_annealing_misjudges():
    """One wide cluster draws the components that three tight ones need."""
    rng = np.random.default_rng(0)
    labels = np.arange(4).repeat(200)
    centres, widths = np.array([[0, 0], [30, 0], [31, 0], [30, 1]]), np.array([5, 0.1, 0.1, 0.1])
    X = rng.normal(centres[labels], widths[labels, None])
    alone, moved = (GaussianMixture(4, split_merge=on, random_state=0) for on in (False, True))
    assert adjusted_rand_score(labels, alone.fit_predict(X)) < 0.8
    assert adjusted_rand_score(labels, moved.fit_predict(X)) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_samples_have_each_components_moments(kind):
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(blobs())
    X, labels = model.sample(60_000)
    assert_allclose(np.bincount(labels) / 60_000, model.weights_, atol=0.01)
    for label, covariance in enumerate(model.covariances_):
        expected = covariance if kind == "full" else covariance * np.eye(3)
        assert_allclose(X[labels == label].mean(axis=0), model.means_[label], atol=0.06)
        assert_allclose(np.cov(X[labels == label].T), expected, atol=0.2)


@pytest.mark.parametrize("anneal", [True, False])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("X", "count"),
    [
        (np.array([[0], [9999]], np.float32), 2),
        (np.array([[0, 0], [9999, 9999]] * 5, np.float32), 1),
        (np.full((10, 2), 0.1), 3),
        (np.array([[0.0, 1], [5, 2]] * 10), 4),
        (np.column_stack([np.arange(30), np.full(30, 1e15 / 3)]), 2),
        (np.arange(30)[:, None] * [1e9, 2e9, -1e9], 2),
        (np.random.default_rng(0).normal(size=(6, 20)), 2),
        (np.array([[1.0, 2.0]]), 1),
        (np.random.default_rng(0).normal(size=(30, 40)) * (np.arange(40) % 3), 4),
        (np.arange(30)[:, None] * np.ones(25), 3),
    ],
)
def test_degenerate_data_gives_a_finite_fit_that_can_be_sampled(X, count, kind, anneal):
    model = GaussianMixture(count, covariance_type=kind, anneal=anneal, random_state=0).fit(X)
    assert model.lower_bound_ == pytest.approx(model.score(X))
    assert np.isfinite(model.score(X))
    assert np.isfinite(model.sample(50)[0]).all()
    assert model.weights_.shape == (count,)


def wide_clusters(n_rows, n_columns, seed):
    """Twice that many rows, from five overlapping clusters of uneven size and width."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(5, 2 * n_rows, p=[0.4, 0.3, 0.15, 0.1, 0.05])
    centres = rng.normal(size=(5, n_columns)) * 6 / np.sqrt(n_columns)
    X = rng.normal(centres[labels], rng.uniform(0.5, 1.5, 5)[labels, None])
    return X[:n_rows], X[n_rows:], labels[:n_rows]


@pytest.mark.parametrize(
    ("kind", "n_columns"), [*((kind, 60) for kind in KINDS), ("spherical", 600)]
)
def test_clusters_are_found_in_many_columns(kind, n_columns):
    X, _, labels = wide_clusters(1500, n_columns, 0)
    model = GaussianMixture(5, covariance_type=kind, random_state=0)
    assert adjusted_rand_score(labels, model.fit_predict(X)) > 0.95
    assert model.lower_bound_ == pytest.approx(model.score(X))


def test_wide_clusters_that_differ_only_in_which_columns_vary_are_found():
    rng = np.random.default_rng(0)
    labels = np.arange(4).repeat(400)
    widths = rng.permuted(np.tile([0.5, 1.5], (4, 20)), axis=1)
    X = rng.normal(0, widths[labels])
    model = GaussianMixture(4, covariance_type="diag", random_state=0)
    assert adjusted_rand_score(labels, model.fit_predict(X)) > 0.95


def test_covariances_that_are_short_of_rows_are_shrunk_as_far_as_helps():
    X, held_out, _ = wide_clusters(1500, 40, 1)
    shrunk, plain = (GaussianMixture(5, shrinkage=s, random_state=0).fit(X) for s in (None, 0))
    assert shrunk.score(held_out) > plain.score(held_out) + 1
    mixing = np.random.default_rng(0).normal(size=(40, 40))  # strong correlations must stay
    shrunk, plain = (GaussianMixture(shrinkage=s).fit(X[:400] @ mixing) for s in (None, 0))
    assert shrunk.score(held_out @ mixing) > plain.score(held_out @ mixing) - 0.05


@pytest.mark.parametrize(("n_rows", "options"), [(900, {}), (100, {"anneal": False})])
def test_with_enough_rows_or_plain_em_nothing_is_shrunk(n_rows, options):
    X = wide_clusters(n_rows, 30, 0)[0]
    expected = np.cov(X.T, bias=True)
    assert_allclose(GaussianMixture(**options).fit(X).covariances_[0], expected, atol=1e-5)
    halved = GaussianMixture(shrinkage=0.5, **options).fit(X).covariances_[0]
    assert_allclose(halved, (expected + np.diag(expected.diagonal())) / 2, atol=1e-5)


@pytest.mark.parametrize("kind", ["diag", "spherical"])
def test_tight_clusters_far_from_the_mean_keep_their_variances(kind):
    noise = np.random.default_rng(0).normal(size=(200, 2))
    X = np.vstack([noise + 1e9, noise - 1e9])
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    variances = noise.var(axis=0) if kind == "diag" else noise.var(axis=0).mean()
    assert_allclose(model.covariances_, [variances] * 2, rtol=1e-5)
    assert model.lower_bound_ == pytest.approx(model.score(X))


def test_bernoulli_components_are_recovered():
    rng = np.random.default_rng(0)
    means = np.where(rng.random((6, 40)) < 0.5, 0.15, 0.85)
    X = rng.random((3000, 40)) < means[rng.choice(6, 3000, p=[0.4, 0.2, 0.1, 0.1, 0.1, 0.1])]
    model = BernoulliMixture(6, random_state=0).fit(X)
    assert np.abs(means[:, None] - model.means_).max(axis=2).min(axis=1).max() < 0.08
    assert_allclose(model.sample(20_000)[0].mean(axis=0), X.mean(axis=0), atol=0.02)
    assert model.bic(X) < min(BernoulliMixture(k, random_state=0).fit(X).bic(X) for k in (5, 7))


def test_bernoulli_probabilities_sum_to_one_even_after_identical_rows():
    strings = (np.arange(16)[:, None] >> np.arange(4)) & 1
    model = BernoulliMixture(3, random_state=0).fit([[1, 0, 1, 1]] * 9)
    assert np.isfinite(model.score_samples(strings)).all()
    assert np.exp(model.score_samples(strings)).sum() == pytest.approx(1)
    smoothed = BernoulliMixture(mean_precision_prior=2).fit([[1, 0]] * 8)
    assert_allclose(smoothed.means_, [[0.9, 0.1]])


@pytest.mark.parametrize("gated", [True, False], ids=["a kink", "crossing lines"])
def test_experts_recover_two_lines(gated):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (600, 2))
    upper = X[:, 0] > 0 if gated else rng.random(600) < 0.5
    y = np.where(upper, rng.normal(3 * X[:, 0], 0.1), rng.normal(-2 * X[:, 0], 0.2)) + 50
    model = MixtureOfExperts(random_state=0).fit(1000 * X + 5, y)
    order = model.coef_[:, 0].argsort()
    assert_allclose(1000 * model.coef_[order], [[-2, 0], [3, 0]], atol=0.08)
    assert_allclose(np.sqrt(model.variances_[order]), [0.2, 0.1], rtol=0.15)
    assert (model.expert_proba(1000 * X + 5, y)[:, order].argmax(axis=1) == upper).mean() > 0.9
    gate = model.expert_proba([[700, 0]])[0, order]
    assert_allclose(gate, [0, 1] if gated else [0.5, 0.5], atol=0.08)
    drawn, _ = model.sample([[700, 0]] * 20_000)
    moments = np.ravel(model.predict([[700, 0]], return_std=True))
    assert_allclose([drawn.mean(), drawn.std()], moments, atol=0.04)


def test_experts_fit_the_motorcycle_data_and_its_changing_noise(data):
    _, times, accelerations = np.loadtxt(data / "points/mcycle.csv", delimiter=",", skiprows=1).T
    model = MixtureOfExperts(4, random_state=0).fit(times[:, None], accelerations)
    _, (early, late) = model.predict([[5], [30]], return_std=True)
    assert model.score(times[:, None], accelerations) > 0.7
    assert early < 3 < 20 < late


def test_experts_survive_weights_of_very_different_sizes():
    rng = np.random.default_rng(0)
    X, y = rng.standard_cauchy((12, 8)) ** 3, rng.normal(size=12)
    model = MixtureOfExperts(5, random_state=0).fit(X, y, np.geomspace(1, 1e25, 12))
    assert model.predict(X)[-1] == pytest.approx(y[-1], abs=1e-3)


@pytest.mark.parametrize("y", [np.full(20, 3.0), 2.0 * np.arange(20)])
def test_experts_fit_data_without_noise_and_with_a_constant_column(y):
    X = np.column_stack([np.arange(20), np.ones(20)])
    assert_allclose(MixtureOfExperts(3, random_state=0).fit(X, y).predict(X), y, atol=1e-6)
