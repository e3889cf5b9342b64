import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastdbm._kernels import bits
from fastdbm._kernels.autoencoder import denoise, denoising_trainer
from fastdbm._kernels.machine import Rule
from tests.kernels.test_inference import strings
from tests.reference import autoencoder as reference
from tests.reference.boltzmann import random_machine

pytestmark = pytest.mark.usefixtures("tier")


@pytest.mark.parametrize(
    ("sizes", "corruption", "copies"), [((1, 1), 0, 1), ((17, 9), 0, 1), ((3, 2), 0.3, 20_000)]
)
def test_a_step_descends_the_cross_entropy(sizes, corruption, copies):
    machine, data = random_machine(sizes), strings(7, sizes[0])
    trainer = denoising_trainer(machine, 7 * copies, 0, corruption)
    trainer.epoch(bits.pack(np.tile(data, (copies, 1))), Rule(1, 1))
    before = [np.array(array, float) for array in (*machine.weights, *machine.biases)]
    after = *trainer.machine().weights, *trainer.machine().biases
    for array, moved in zip(before, after, strict=True):
        for index in np.ndindex(array.shape):
            value, base = array[index], reference.expected_loss(*before, data, corruption)
            array[index] += 1e-6
            slope = (reference.expected_loss(*before, data, corruption) - base) / 1e-6
            array[index] = value
            assert moved[index] - value == pytest.approx(-slope, abs=5e-3 if corruption else 1e-4)


@pytest.mark.parametrize("sizes", [(1, 1), (63, 65), (65, 3)])
def test_denoising_matches_the_reference_on_average(sizes):
    machine, start = random_machine(sizes, spread=0.5), np.tile(strings(1, sizes[0]), (10_001, 1))
    drawn = denoise(machine, bits.pack(start), 0.2, 2, 0, None)
    expected = reference.denoise(*machine.weights, *machine.biases, start, 0.2, 2)
    assert_allclose(bits.unpack(drawn, sizes[0]).mean(axis=0), expected.mean(axis=0), atol=0.025)
    assert (drawn & ~bits.all_ones(sizes[0]) == 0).all()
