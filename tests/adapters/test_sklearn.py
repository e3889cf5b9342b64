import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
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
