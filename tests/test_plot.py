import io

import numpy as np
import pytest

import fastdbm
from fastdbm import plot
from fastdbm.models import BayesianNetwork, SparseDBM
from fastdbm.problems import Trap
from fastdbm.study import Run, Study
from tests.models.test_models import blocks
from tests.optimize.helpers import budget_for, every_method


def test_convergence_runs_to_the_last_evaluation_under_any_label():
    result = fastdbm.maximize(np.sum, 30, method="umda", seed=0, max_evaluations=333)
    figure = plot.convergence({r"_$\bad$": result})
    assert figure.axes[0].lines[0].get_xydata()[-1].tolist() == [333, result.fun]
    assert len(figure.axes[0].get_legend().get_texts()) == 1
    figure.savefig(io.BytesIO())


def test_hidden_units_are_ordered_by_block():
    image = abs(plot.weights(SparseDBM(seed=0).fit(blocks(100))).axes[0].images[0].get_array())
    block_of_unit = image[image.max(axis=1) > image.max() / 4].argmax(axis=1) // 4
    assert block_of_unit.tolist() == sorted(block_of_unit)
    assert set(block_of_unit) == {0, 1, 2}


def test_the_network_has_an_arrow_an_edge():
    model = BayesianNetwork().fit(blocks())
    assert sum(text.get_text() == "" for text in plot.network(model).axes[0].texts) == 9
    with pytest.raises(TypeError, match="needs a fitted DBM"):
        plot.weights(model)


def test_success_is_drawn_against_size():
    runs = [Run("p", "m", size, seed, seed < size, 1, 1, 1) for size in (4, 1) for seed in range(4)]
    assert plot.success(Study(runs)).axes[0].lines[-1].get_xydata().tolist() == [[1, 25], [4, 100]]


@every_method
@pytest.mark.usefixtures("quick_bayes", "quick_training")
def test_every_result_has_an_overview(method):
    budget = budget_for(method, 1200)
    result = fastdbm.maximize(Trap(20, 4), 20, method=method, seed=0, max_evaluations=budget)
    assert plot.overview(result).axes[0].get_ylabel() == "best value"
