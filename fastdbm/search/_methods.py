"""The table of methods: each name's strategy."""

from collections.abc import Callable
from typing import Any

from fastdbm._checks import one_of
from fastdbm.models import DAE, DBM, RBM, BayesianNetwork, SparseDBM, Univariate
from fastdbm.search._eda import EDA
from fastdbm.search._strategy import Strategy

Method = str | Strategy[Any]

METHODS: dict[str, Callable[[], Strategy[Any]]] = {
    "auto": lambda: METHODS["dbm"](),
    "dbm": lambda: EDA(
        SparseDBM(),
        replacement="restricted",
        window=256,
        climb=True,
        refit_every=8,
        max_generations=2000,
        patience=24,
    ),
    "dbm-paper": lambda: EDA(DBM()),
    "rbm": lambda: EDA(RBM()),
    "dae": lambda: EDA(DAE()),
    "boa": lambda: EDA(BayesianNetwork()),
    "hboa": lambda: EDA(BayesianNetwork(trees=True), replacement="restricted", patience=10),
    "umda": lambda: EDA(Univariate()),
}


def strategy_for(method: Method) -> Strategy[Any]:
    if isinstance(method, Strategy):
        return method
    if not isinstance(method, str):
        raise TypeError(f"method must be a name or a strategy such as EDA(model), not {method!r}")
    one_of("method", method, METHODS)
    return METHODS[method]()
