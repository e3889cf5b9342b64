"""One generation of the published DBM in NumPy float64, on the product's schedules."""

import numpy as np

from fastdbm._kernels.machine import Machine
from fastdbm.models._dbm import _fine_tuning_rule, _lower_rule, _upper_rule
from tests.reference import boltzmann


def trained(start, rule, epochs, data, rng, particles=None):
    trainer = boltzmann.Trainer(start, 100, rng, particles)
    for epoch in range(1, epochs + 1):
        trainer.epoch(data(), rule(epoch))
    return trainer.machine


def generation(parents, epochs, seed=0):
    rng, n, v = np.random.default_rng(seed), parents.shape[1], np.float64(parents)

    def rbm(spread, gains):
        return Machine([rng.normal(0, spread, (n, n))], np.zeros((2, n)), np.zeros((2, n)), gains)

    def hidden_states():
        return boltzmann.draw(boltzmann.first_pass(lower, v), rng)

    lower = trained(rbm(0.001, (1, 2)), _lower_rule, epochs[0], lambda: v, rng)
    upper = trained(rbm(0.01, (2, 1)), _upper_rule, epochs[1], hidden_states, rng)
    biases = [lower.biases[0], lower.biases[1] + upper.biases[0], upper.biases[1]]
    stacked = Machine(lower.weights + upper.weights, biases, np.zeros((3, n)), (1, 1, 1), 2)
    particles = rng.integers(2, size=(100, n))
    machine = trained(stacked, _fine_tuning_rule, epochs[2], lambda: v, rng, particles)
    return boltzmann.gibbs(machine, v, 25, rng)
