"""The tests that Optuna ships for samplers."""

from functools import partial

import pytest

import fastdbm

suite = pytest.importorskip("optuna.testing.pytest_samplers")
pytestmark = [
    pytest.mark.usefixtures("quick_bayes"),
    pytest.mark.filterwarnings("ignore:The value"),
]


class TestOptunaSampler(
    suite.BasicSamplerTestCase, suite.RelativeSamplerTestCase, suite.MultiObjectiveSamplerTestCase
):
    @pytest.fixture
    def sampler(self):
        return partial(fastdbm.adapters.OptunaSampler, seed=0)
