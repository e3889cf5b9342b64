import unittest

import numpy as np
import pytest

import fastdbm

dimod = pytest.importorskip("dimod")
testing = pytest.importorskip("dimod.testing")
DimodSampler = fastdbm.adapters.DimodSampler


@testing.load_sampler_bqm_tests(DimodSampler)
class TestTheSuiteOfDimod(unittest.TestCase):
    def test_api(self):
        testing.assert_sampler_api(DimodSampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_the_ground_state_comes_in_the_models_labels(vartype):
    labels = ["z", 7, ("a", 1), 0, frozenset([2]), 3, "b", 1, 2.5, "alone"]
    bqm = dimod.generators.gnp_random_bqm(labels[:-1], 0.9, vartype, random_state=1)
    bqm.add_linear_from(dict.fromkeys(labels, -0.6))
    bqm.offset = 40
    found = DimodSampler().sample(bqm, num_reads=3, seed=0)
    exact = dimod.ExactSolver().sample(bqm).first
    assert (len(found), found.vartype, found.first.sample) == (3, bqm.vartype, exact.sample)
    assert found.first.energy == pytest.approx(exact.energy)


def test_a_seed_fixes_reads_that_differ_from_each_other():
    bqm = dimod.BQM(dict.fromkeys(range(30), 0), {(0, 1): 1}, 0, "SPIN")
    bqm.update(dimod.generators.ran_r(1, 12, seed=0))
    first, second = (DimodSampler().sample(bqm, num_reads=6, seed=4) for _ in range(2))
    assert first == second
    assert len(np.unique(first.record.sample, axis=0)) > 1


@pytest.mark.parametrize("n_variables", [0, 200])
def test_every_read_comes_back_with_no_time_or_no_variable(n_variables):
    bqm = dimod.generators.ran_r(1, n_variables, seed=0) + 2.5
    found = DimodSampler().sample(bqm, num_reads=4, time_limit=0)
    assert found.record.sample.shape == (4, n_variables)
    assert len(found.aggregate()) == 1  # no search began after the limit
    testing.assert_sampleset_energies(found, bqm)


def test_bad_arguments_are_named():
    bqm = dimod.BQM({"a": 1}, {}, 0, "SPIN")
    with pytest.raises(ValueError, match="num_reads"):
        DimodSampler().sample(bqm, num_reads=0)
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="num_sweeps"):
        DimodSampler().sample(bqm, num_sweeps=9)
