import numba
import numpy as np
import pytest

import fastdbm
from fastdbm import maximize
from fastdbm._kernels import compiled_objective
from tests.optimize.helpers import story


@numba.njit
def fussy(x):
    if x.sum() == 23:
        raise ValueError("twenty-three")
    return x.sum()


RUN = {"method": "umda", "seed": 0}


def test_a_compiled_objective_runs_in_batches_and_stops_at_the_hit(monkeypatch):
    batches, evaluate = [], compiled_objective.evaluate
    spy = lambda *arguments: batches.append(1) or evaluate(*arguments)  # noqa: E731
    monkeypatch.setattr(compiled_objective, "evaluate", spy)
    result = maximize(fussy, 20, target=20, **RUN)
    assert story(result) == story(maximize(np.sum, 20, target=20, **RUN))
    assert 0 < len(batches) < result.nfev / 10


def test_its_exception_keeps_the_rows_before_it():
    results = []
    for objective in fussy, fussy.py_func:
        with pytest.raises(fastdbm.ObjectiveError, match="twenty-three") as info:
            maximize(objective, 30, **RUN)
        assert isinstance(info.value.__cause__, ValueError)
        results.append(story(info.value.result))
    assert results[0] == results[1]


def test_its_exceptions_can_be_skipped():
    options = {"on_error": "skip", "max_evaluations": 600, **RUN}
    with pytest.warns(RuntimeWarning, match="twenty-three"):
        compiled, plain = (maximize(f, 30, **options) for f in (fussy, fussy.py_func))
    assert (story(compiled), compiled.n_failed) == (story(plain), plain.n_failed)
