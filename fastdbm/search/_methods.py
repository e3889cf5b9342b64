"""The table of methods: each name's strategy."""

from collections.abc import Callable
from typing import Any

from fastdbm._checks import one_of
from fastdbm.models import DBM, RBM, Univariate
from fastdbm.search._eda import EDA
from fastdbm.search._strategy import Strategy

Method = str | Strategy[Any]

METHODS: dict[str, Callable[[], Strategy[Any]]] = {
    "auto": lambda: METHODS["rbm"](),
    "dbm-paper": lambda: EDA(DBM()),
    "rbm": lambda: EDA(RBM()),
    "umda": lambda: EDA(Univariate()),
}


def strategy_for(method: Method) -> Strategy[Any]:
    if isinstance(method, Strategy):
        return method
    if not isinstance(method, str):
        raise TypeError(f"method must be a name or a strategy such as EDA(model), not {method!r}")
    one_of("method", method, METHODS)
    return METHODS[method]()
