import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from fastdbm._utils.deadline import DeadlinePassed, deadline
from fastdbm.mixture import BernoulliMixture, GaussianMixture, MixtureOfExperts
from tests.mixture.test_fits import blobs

X, Y = blobs(), np.abs(blobs()[:, 0] - 2) + np.random.default_rng(1).normal(0, 0.3, 300)
EACH = pytest.mark.parametrize("kind", [GaussianMixture, BernoulliMixture, MixtureOfExperts])


@parametrize_with_checks([GaussianMixture(2), BernoulliMixture(2), MixtureOfExperts()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@EACH
@pytest.mark.parametrize("anneal", [True, False])
def test_a_weight_is_a_count_of_rows_in_any_order(kind, anneal):
    model, counts = kind(3, anneal=anneal, random_state=0), np.arange(300) % 3
    rows = np.arange(300).repeat(counts)[::-1]
    weighted = clone(model).fit(X, Y, sample_weight=counts)
    repeated = model.fit(X[rows], Y[rows])
    assert_array_equal(weighted.trace_["free_energy"], repeated.trace_["free_energy"])
    logs = model.log_likelihood(X, Y) if kind is MixtureOfExperts else model.score_samples(X)
    assert weighted.lower_bound_ == pytest.approx(logs[rows].mean(), rel=1e-10)


def test_a_fit_does_not_depend_on_blas_threads():
    table = np.random.default_rng(0).normal(size=(3000, 60))
    means = []
    for threads in (1, 4):
        with threadpool_limits(threads):
            means.append(GaussianMixture(2, split_merge=False, random_state=0).fit(table).means_)
    assert_array_equal(*means)


@EACH
def test_a_fit_that_is_cut_short_warns(kind):
    with pytest.warns(ConvergenceWarning, match="in 2 steps"):
        model = kind(3, anneal=False, max_iter=2, tol=0).fit(X, Y)
    assert (model.converged_, model.n_iter_, len(model.trace_["beta"])) == (False, 2, 2)


@EACH
def test_a_deadline_abandons_the_fit(kind):
    model = kind(3)
    with pytest.raises(DeadlinePassed), deadline(0):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [GaussianMixture, BernoulliMixture])
def test_a_warm_start_goes_on_from_the_last_fit(kind):
    options = {"anneal": False, "tol": 0, "random_state": 0}
    in_two_legs = kind(2, max_iter=3, warm_start=True, **options).fit(X).fit(X)
    assert_allclose(in_two_legs.means_, kind(2, max_iter=6, **options).fit(X).means_)


@pytest.mark.parametrize(
    ("kind", "changes", "n_columns"),
    [
        (BernoulliMixture, {"n_components": 3}, None),
        (GaussianMixture, {}, 1),
        (GaussianMixture, {"covariance_type": "diag"}, None),
    ],
)
def test_a_warm_start_of_another_shape_is_refused_by_name(kind, changes, n_columns):
    model = kind(2, anneal=False, warm_start=True, random_state=0).fit(X)
    with pytest.raises(ValueError, match="set warm_start=False"):
        model.set_params(**changes).fit(X[:, :n_columns])


def test_more_starts_keep_the_best():
    options = {"n_components": 7, "anneal": False, "covariance_type": "spherical"}
    rng = np.random.RandomState(0)
    singles = [GaussianMixture(random_state=rng, **options).fit(X).score(X) for _ in range(4)]
    best = GaussianMixture(random_state=0, n_init=4, **options).fit(X).score(X)
    assert best == max(singles) > min(singles)


def test_a_search_over_a_pipeline_on_a_data_frame():
    frame = pd.DataFrame(X, columns=list("abc"))
    pipeline = make_pipeline(StandardScaler(), GaussianMixture(random_state=0))
    grid, folds = {"gaussianmixture__n_components": [1, 3]}, KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline.set_output(transform="pandas"), grid, cv=folds).fit(frame)
    chosen = search.best_estimator_[-1]
    assert (chosen.n_components, chosen.feature_names_in_.tolist()) == (3, list("abc"))
    with pytest.raises(ValueError, match="same order"):
        chosen.predict(frame[list("cba")])


def test_progress_goes_to_standard_error(capsys):
    GaussianMixture(3, verbose=1).fit(X)
    printed = capsys.readouterr()
    assert not printed.out
    assert "3 components" in printed.err


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GaussianMixture(0), "n_components must be at least 1"),
        (GaussianMixture(301), "n_samples=300 is fewer than n_components=301"),
        (GaussianMixture(10**9), "n_components must be at most 1,000"),
        (GaussianMixture(covariance_type="tied"), "must be one of full, diag, spherical"),
        (GaussianMixture(anneal="no"), "anneal must be True or False"),
        (GaussianMixture(reg_covar=-1), "reg_covar must be at least 0"),
        (GaussianMixture(2, weights_init=[0.5, 0.6]), "sum to 1"),
        (GaussianMixture(2, means_init=[[0, 0, 0]]), r"means_init must have shape \(2, 3\)"),
        (GaussianMixture(covariance_prior=-np.eye(3)), "must be positive definite"),
        (GaussianMixture(covariance_prior=np.tri(3)), "must be symmetric"),
        (GaussianMixture(weight_concentration_prior=0.5), "must be at least 1"),
        (BernoulliMixture(binarize=None), "only 0 and 1"),
        (BernoulliMixture(mean_prior=2), "mean_prior must lie between 0 and 1"),
        (MixtureOfExperts(alpha=np.nan), "alpha must be a number"),
    ],
)
def test_bad_arguments_are_refused_by_name(model, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        model.fit(X, Y)


@pytest.mark.parametrize("weights", [-np.ones(300), np.zeros(300), np.ones(5), [np.nan] * 300])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        GaussianMixture().fit(X, sample_weight=weights)
