"""A search over subsets of columns, as a scikit-learn selector."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.utils import _safe_indexing, check_random_state, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Bools
from fastdbm.optimize._elsewhere import expect_failures
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._result import Result
from fastdbm.space._space import Space
from fastdbm.space.variables.subset import Subset

_FAILURES_BEFORE_GIVING_UP = 10  # with no success among so many, the fault is not in the columns


class _SameFolds:
    """A splitter's folds, drawn once. It requests the same metadata, so that none is unclaimed."""

    def __init__(self, splitter: Any, folds: list[Any]) -> None:
        self._splitter, self._folds = splitter, folds

    def split(self, *data: Any, **metadata: Any) -> Iterator[Any]:
        return iter(self._folds)

    def get_n_splits(self, *data: Any, **metadata: Any) -> int:
        return len(self._folds)

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self._splitter)


class FeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn transformer that keeps the features with the best cross-validated score.

    Parameters
    ----------
    estimator : estimator
        It is cloned for each fit. A subset on which it raises an error ranks last, with a
        `FitFailedWarning`. If the first ten all do, the error is raised.
    max_features : int, optional
        The most features to keep. By default any number; at least one is kept.
    cv, scoring, n_jobs
        As for `cross_val_score`. Every subset is scored on the same folds.
    max_evaluations : int
        How many subsets to cross-validate, at most.
    random_state : int or RandomState, optional
        Fixes the search.

    Attributes
    ----------
    support_ : array of bool
        Whether each feature is kept. Of subsets with the best score, the smallest is.
    best_score_ : float
        That subset's mean score. It was chosen on these folds, so new data will score lower.
    result_ : Result
        The search, whose variable `features` holds the names of a subset.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(60, 4))
    >>> selector = fastdbm.adapters.FeatureSelector(Ridge(), max_features=2, cv=2, random_state=0)
    >>> selector.fit(X, X[:, 1] - X[:, 3]).support_
    array([False,  True, False,  True])
    """

    def __init__(
        self,
        estimator: Any,
        max_features: int | None = None,
        cv: Any = 5,
        scoring: Any = None,
        max_evaluations: int = 200,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.max_features = max_features
        self.cv = cv
        self.scoring = scoring
        self.max_evaluations = max_evaluations
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Search for the columns of `X` that predict `y` best. A DataFrame is passed on as one.

        `groups` goes to a splitter such as `GroupKFold`, and `params` to the estimator's `fit`.
        With metadata routing, each goes to whichever of those and the scorer has requested it.
        """
        is_frame, is_finite = hasattr(X, "columns"), not get_tags(self).input_tags.allow_nan
        checks = {"accept_sparse": "csc", "ensure_all_finite": is_finite}
        checks |= {"dtype": None} if is_frame else {}
        if y is None:
            checked = validate_data(self, X, y, **checks)
        else:
            checked, y = validate_data(self, X, y, multi_output=True, **checks)
        X, for_splitter = X if is_frame else checked, {"groups": groups}
        if get_config()["enable_metadata_routing"]:
            params |= {} if groups is None else for_splitter
            for_splitter = process_routing(self, "fit", **params).splitter.split
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        options = {
            "cv": _SameFolds(splitter, [*splitter.split(X, y, **for_splitter)]),
            "scoring": check_scoring(self.estimator, self.scoring),
            "n_jobs": self.n_jobs,
            "params": params,
            "error_score": "raise",
        }
        places = {name: place for place, name in enumerate(self._names())}

        def score(features: Sequence[str]) -> float:
            columns = _safe_indexing(X, [places[name] for name in features], axis=1)
            return float(cross_val_score(self.estimator, columns, y, **options).mean())

        self.result_ = self._search(list(places), score)
        self.best_score_ = self.result_.fun
        best = (trial.params["features"] for trial in self.result_.front if trial.params)
        self.support_ = np.isin(list(places), min(best, key=len))
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """What `fit` is given goes on to the estimator, the splitter and the scorer."""
        router = MetadataRouter(owner=type(self).__name__)
        for name, callee, consumer in (
            ("estimator", "fit", self.estimator),
            ("splitter", "split", check_cv(self.cv, classifier=is_classifier(self.estimator))),
            ("scorer", "score", check_scoring(self.estimator, self.scoring)),
        ):
            mapping = MethodMapping().add(caller="fit", callee=callee)
            mapping.add(caller="fit_transform", callee=callee)  # scikit-learn 1.6 needs both
            router.add(method_mapping=mapping, **{name: consumer})
        return router

    def _names(self) -> list[str]:
        names = list(getattr(self, "feature_names_in_", ()))
        are_distinct = len(set(names)) == self.n_features_in_
        return names if are_distinct else [f"x{place}" for place in range(self.n_features_in_)]

    def _search(self, names: list[str], score: Callable[[Sequence[str]], float]) -> Result:
        most = self.max_features
        most = None if most is None else whole_number("max_features", most)
        optimizer = Optimizer(
            Space({"features": Subset(names, min_size=1, max_size=most)}),
            max_evaluations=whole_number("max_evaluations", self.max_evaluations),
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        )
        expect_failures(optimizer)
        failure: Exception = ValueError("the cross-validated score is NaN")
        while points := optimizer.suggest(1):
            try:
                value = score(points[0]["features"])
            except Exception as error:
                failure, value = error, math.nan
            optimizer.tell(points, [value])
            if math.isnan(value) and self._is_hopeless(optimizer.result()):
                break
        if (result := optimizer.result()).x is None:
            raise failure
        if result.n_failed:
            message = f"{result.n_failed} of {result.nfev} subsets failed, and rank last: {failure}"
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        return result

    @staticmethod
    def _is_hopeless(result: Result) -> bool:
        return result.n_failed == result.nfev >= _FAILURES_BEFORE_GIVING_UP

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.target_tags.required = inner.target_tags.required
        return tags
