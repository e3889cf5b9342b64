"""The energy of a whole stack of layers, and draws from it."""

from typing import Any

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.deadline import check_deadline
from fastdbm._utils.types import Floats, Ints, Packed
from fastdbm.models._growing.stack import Stack

_MAX_INPUTS = 2**20  # of one layer, over all the chains that run at once; 8 MB


class Joint:
    """The energy is −Σ biases[l] · s[l] − Σ s[l] · weights[l] · s[l + 1], where s[l] is one-hot.

    Layer 0 is the visible one, whose units have two states. Only the top layer's biases keep their
    states' frequencies: for a lower one, the layer above stands in for those.
    """

    def __init__(self, stack: Stack) -> None:
        from scipy.sparse import csr_array

        self._stack = stack
        self.biases: list[Floats] = [np.zeros((stack.n_bits, 2))]  # by unit and state
        self.weights: list[Any] = []  # sparse, between flattened biases
        for layer in stack.layers:
            lower, width = self.biases[-1], layer.biases.shape[1]
            features, states = np.nonzero(layer.masks[:, None] >> np.arange(lower.shape[1]) & 1)
            rows = np.repeat(layer.sources[features] * lower.shape[1] + states, width)
            columns = layer.targets[features, None] * width + np.arange(width)
            entries = layer.weights[features].ravel(), (rows, columns.ravel())
            self.weights.append(csr_array(entries, shape=(lower.size, layer.biases.size)))
            biases = np.where(layer.is_state, 0, -np.inf)
            np.subtract.at(biases, layer.targets, np.logaddexp(0, layer.weights))
            self.biases.append(biases)
        self.biases[-1] = stack.layers[-1].biases

    def used_states(self) -> list[Ints]:
        """For each layer, the places in its flattened biases. A bit has one, for its 1."""
        ones = 2 * np.arange(self._stack.n_bits) + 1
        return [ones, *(np.flatnonzero(layer.is_state) for layer in self._stack.layers)]

    def top_down(self, n: int, rng: np.random.Generator) -> Packed:
        """`n` strings, drawn from the top layer's frequencies and then down, a layer at a time."""
        top = self._stack.layers[-1]
        frequencies = top.biases.copy()
        np.add.at(frequencies, top.targets, np.logaddexp(0, top.weights))
        strings = bits.zeros(n, self._stack.n_bits)
        for part in self._parts(strings):
            states = _drawn(np.tile(frequencies, (len(part), 1, 1)), rng)
            for level in reversed(range(len(self.weights))):
                inputs = self._input(level, level + 1, states)
                states = _drawn(np.where(self.biases[level] > -np.inf, inputs, -np.inf), rng)
            part[:] = bits.pack(states)
        return strings

    def gibbs(self, starts: Packed, sweeps: int, rng: np.random.Generator) -> Packed:
        """The end of a chain from each start. A sweep draws each layer, from the top one down."""
        levels, strings = range(len(self.biases)), starts.copy()
        for part in self._parts(strings):
            states = [self._stack.up_to(level).encoded(part).astype(int) for level in levels]
            for _ in range(sweeps):
                check_deadline()
                for level in reversed(levels):
                    near = [other for other in (level - 1, level + 1) if other in levels]
                    inputs = sum(self._input(level, other, states[other]) for other in near)
                    states[level] = _drawn(inputs + self.biases[level], rng)
            part[:] = bits.pack(states[0])
        return strings

    def _input(self, level: int, other: int, its_states: Ints) -> Floats:
        """A layer's input from a neighbouring layer, by chain, unit and state."""
        weights = self.weights[other] if other < level else self.weights[level].T
        one_hot = np.eye(self.biases[other].shape[1])[its_states].reshape(len(its_states), -1)
        inputs: Floats = (one_hot @ weights).reshape(-1, *self.biases[level].shape)
        return inputs

    def _parts(self, strings: Packed) -> list[Packed]:
        size = max(1, _MAX_INPUTS // max(biases.size for biases in self.biases))
        return [strings[first : first + size] for first in range(0, len(strings), size)]


def _drawn(inputs: Floats, rng: np.random.Generator) -> Ints:
    """A draw from the softmax over the last axis."""
    states: Ints = (inputs + rng.gumbel(size=inputs.shape)).argmax(axis=-1)
    return states
