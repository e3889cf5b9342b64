"""A stack of layers of softmax units, grown one layer at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.cpu import layers as kernel
from fastdbm._kernels.cpu.partitions import MAX_PATTERNS
from fastdbm._utils.types import Bools, Bytes, Floats, Ints, Packed
from fastdbm.models._growing.factors import binary_features
from fastdbm.models._growing.groups import dependent_groups

_MAX_LAYERS = 20  # layers that join their units in pairs have covered a million bits by then
_CACHED_BITS = 2**20  # of strings whose states are kept: a large population, in a few megabytes
_SMOOTHING = 0.02  # rows added to each side of a count; more would blur patterns seen only once


@storable
class SoftmaxLayer(NamedTuple):
    """A restricted Boltzmann machine with sparse weights, whose hidden units are softmaxes.

    Its inputs are binary features of the layer below, each connected to one of its units. With
    unit u in state h[u], its energy is −Σ biases[u, h[u]] − Σ f[i] · weights[i, h[targets[i]]].
    """

    sources: Ints  # for each feature, in rising order, the lower unit that it reads
    masks: np.ndarray  # and, as uint32, the states of that unit in which it is 1
    targets: Ints
    weights: Floats
    biases: Floats  # −∞ for a state that the unit lacks

    @classmethod
    def fitted(cls, codes: Bytes, sources: Ints, masks: Ints) -> "SoftmaxLayer":
        """A unit for each group of dependent features, with a state for each common pattern."""
        features = np.ascontiguousarray((masks >> codes[:, sources] & 1).T, np.uint8)
        groups = dependent_groups(features)
        seen = [_patterns(features[group]) for group in groups]
        width = max(len(counts) for _, counts in seen)
        targets = np.empty(len(sources), np.int64)
        weights, biases = np.zeros((len(sources), width)), np.full((len(groups), width), -np.inf)
        for unit, (group, (patterns, counts)) in enumerate(zip(groups, seen, strict=True)):
            chances = (patterns * counts + _SMOOTHING) / (counts + 2 * _SMOOTHING)
            targets[group] = unit
            weights[group, : len(counts)] = np.log(chances / (1 - chances))
            biases[unit, : len(counts)] = np.log(counts / len(codes)) + np.log1p(-chances).sum(0)
        return cls(sources, masks.astype(np.uint32), targets, weights, biases)

    @property
    def is_state(self) -> Bools:
        return np.isfinite(self.biases)

    def pruned(self, codes: Bytes) -> "SoftmaxLayer":
        """The layer without the states that do not occur in `codes`, a column for each unit."""
        is_used = np.zeros(self.biases.shape, bool)
        is_used[np.arange(codes.shape[1]), codes] = True
        return self._replace(biases=np.where(is_used, self.biases, -np.inf))


def _patterns(features: Bytes) -> tuple[Bytes, Ints]:
    """The commonest distinct columns, and how often each occurs.

    Groups are found on a sample of the rows, so all the rows may show more patterns than the
    kernels have room for.
    """
    rows = np.ascontiguousarray(features.T).view(f"V{len(features)}").ravel()
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    kept = np.sort((-counts).argsort(kind="stable")[:MAX_PATTERNS])
    return features[:, first[kept]], counts[kept]


@storable
@dataclass(frozen=True, eq=False)
class Stack:
    """The hidden layers of a `GrowingDBM`, from the lowest, and the moves that they offer.

    A move puts one unit of the top layer in one of its states, and the layers below follow.
    """

    n_bits: int
    layers: tuple[SoftmaxLayer, ...] = ()

    def __reduce__(self) -> tuple[object, ...]:
        """Leaves out the cached kernel, which cannot be pickled."""
        return Stack, (self.n_bits, self.layers)

    @property
    def depth(self) -> int:
        return len(self.layers)

    def up_to(self, depth: int) -> "Stack":
        return Stack(self.n_bits, self.layers[:depth])

    def encoded(self, strings: Packed) -> Bytes:
        """The likeliest state of each top unit, a row a string."""
        return self._new_kernel().encoded(strings)

    def deepened(self, strings: Packed) -> "Stack | None":
        """The stack with a new top layer, fitted to the strings' codes in the present one.

        None if no unit of a second or later layer would join two of those below.
        """
        codes = self.encoded(strings)
        if not self.layers:
            layer = SoftmaxLayer.fitted(codes, np.arange(self.n_bits), np.full(self.n_bits, 0b10))
            return Stack(self.n_bits, (layer,))
        sources, masks = binary_features(codes)
        if len(sources) < 2 or self.depth == _MAX_LAYERS:
            return None
        layer = SoftmaxLayer.fitted(codes, sources, masks)
        if len(set(zip(sources, layer.targets, strict=True))) == len(layer.biases):
            return None
        return Stack(self.n_bits, (*self.layers[:-1], self.layers[-1].pruned(codes), layer))

    @property
    def n_moves(self) -> int:
        return len(self._moves)

    def moved(self, given: bytes, move: int, seed: int) -> Packed:
        """The `given` string after that move. No move of a stack is random, so `seed` is unused."""
        string = np.frombuffer(given, np.uint64).copy()
        self._kernel.switch(string, self._all_states(given), *self._moves[move])
        return string

    @cached_property
    def _moves(self) -> list[list[int]]:
        moves: list[list[int]] = np.argwhere(self.layers[-1].is_state).tolist()
        return moves

    @cached_property
    def _all_states(self) -> Callable[[bytes], bytes]:
        """A climb tries many moves on one string, and encoding it costs more than a move."""
        return lru_cache(1 + _CACHED_BITS // self.n_bits)(self._kernel.all_states)

    @cached_property
    def _kernel(self) -> kernel.LayerCoder:
        return self._new_kernel()

    def _new_kernel(self) -> kernel.LayerCoder:
        top = kernel.LayerCoder(self.n_bits)
        for layer in self.layers:
            top = kernel.LayerCoder(len(layer.biases), top, tuple(layer))
        return top
