import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from fastdbm.adapters import FeatureSelector

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 12)), columns=list("abcdefghijkl"))
y = X["c"] - X["j"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_checks_of_scikit_learn_pass():
    tree = DecisionTreeClassifier(random_state=0)
    checks = check_estimator(FeatureSelector(tree, cv=2, max_evaluations=2), on_skip=None)
    assert sum(check["status"] == "passed" for check in checks) > 40


def test_a_pipeline_keeps_the_columns_that_matter_by_name():
    selector = FeatureSelector(Ridge(), max_features=2, cv=2, max_evaluations=25, random_state=0)
    pipeline = make_pipeline(selector, Ridge()).set_output(transform="pandas").fit(X, y)
    assert list(pipeline[-1].feature_names_in_) == ["c", "j"]
    assert (selector.result_.params, selector.result_.nfev) == ({"features": ("c", "j")}, 25)
    assert pipeline.score(X, y) > selector.best_score_ > 0.99


def test_equal_scores_on_the_same_folds_keep_the_fewest_features():
    def first_row(model, X, y):
        return y[0]

    selector = FeatureSelector(Ridge(), cv=KFold(2, shuffle=True), scoring=first_row)
    selector.fit(X[["a", "b", "c"]], y)
    assert (len(selector.result_.front), selector.support_.sum()) == (7, 1)


def test_subsets_that_the_estimator_refuses_rank_last():
    selector = FeatureSelector(make_pipeline(PCA(3), Ridge()), cv=GroupKFold(2), random_state=0)
    with pytest.warns(FitFailedWarning, match="10 of 15 subsets failed.*n_components"):
        selector.fit(X[["a", "b", "c", "j"]], y, groups=np.arange(60) % 4)
    assert (selector.result_.n_failed, *selector.get_feature_names_out()[-2:]) == (10, "c", "j")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"estimator": Ridge(alpha=-1)}, "'alpha' parameter"),
        ({"max_features": 0}, "max_features must be at least 1"),
        ({"scoring": "nice"}, "'scoring' parameter"),
        ({"scoring": lambda *_: np.nan}, "is NaN"),
    ],
)
def test_a_mistake_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        FeatureSelector(**{"estimator": Ridge(), "cv": 2, **options}).fit(X, y)


def test_the_estimator_gets_a_frame_with_its_names_and_types():
    frame = X[["a", "c"]].assign(kind=np.where(X["j"] > 0, "up", "down"))
    texts = OneHotEncoder(), make_column_selector("^kind")
    model = make_pipeline(make_column_transformer(texts, remainder="passthrough"), Ridge())
    selector = FeatureSelector(model, max_features=2, cv=2, random_state=0).fit(frame, y)
    assert selector.get_feature_names_out().tolist() == ["c", "kind"]
    assert selector.transform(frame).shape == (60, 2)


def test_routed_groups_and_weights_reach_those_who_request_them():
    """Most rows come from a broken sensor and get no weight, so the others decide the column."""
    is_sound = np.arange(60) % 4 == 0
    metadata = {"groups": np.arange(60) // 10, "sample_weight": is_sound * 1.0}
    data = X[["a", "b", "c"]], np.where(is_sound, X["a"], 5 * X["c"])
    with sklearn.config_context(enable_metadata_routing=True):
        ridge = Ridge(0.1).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        selector = FeatureSelector(ridge, max_features=1, cv=GroupKFold(2), random_state=0)
        options = {"cv": GroupKFold(2), "params": metadata, "return_estimator": True}
        # scikit-learn 1.6 cannot route weights to a pipeline's own score.
        scorer = make_scorer(r2_score).set_score_request(sample_weight=True)
        found = cross_validate(make_pipeline(selector, ridge), *data, scoring=scorer, **options)
        with pytest.raises(ValueError, match="sample_weight"):
            FeatureSelector(Ridge()).fit(*data, sample_weight=metadata["sample_weight"])
    assert [each[0].get_feature_names_out().tolist() for each in found["estimator"]] == [["a"]] * 2
    assert found["test_score"].min() > 0.9


def test_without_routing_the_estimator_is_fitted_with_the_parameters():
    selector = FeatureSelector(Ridge(), max_features=1, cv=2, random_state=0)
    assert selector.fit(X[["a", "c"]], X["c"], sample_weight=np.full(60, 1e-9)).best_score_ < 0.1


def test_a_missing_library_says_what_to_install():
    code = """
import sys, fastdbm.adapters
assert not {"optuna", "dimod", "sklearn"} & set(sys.modules)
sys.modules.update(optuna=None, dimod=None)
for name in "OptunaSampler", "DimodSampler":
    try:
        exec(f"from fastdbm.adapters import {name}")
    except ImportError as error:
        print(error)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines() == [
        "OptunaSampler needs optuna: pip install optuna",
        "DimodSampler needs dimod: pip install dimod",
    ]
