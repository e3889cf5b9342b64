"""A deep Boltzmann machine that learns its own depth, units and connections."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.checks import MAX_WEIGHTS, whole_number
from fastdbm._utils.types import Floats, Ints, Packed
from fastdbm.models._base import Model
from fastdbm.models._growing.joint import Joint
from fastdbm.models._growing.stack import Stack


@storable
@dataclass(kw_only=True, eq=False)
class GrowingDBM(Model):
    """A deep Boltzmann machine of softmax units, which gains layers while they find dependence.

    A hidden unit reads one group of binary features of the layer below, and has a state for each
    pattern that the group takes, up to the 32 commonest. The layers are fitted one at a time, by
    counting.

    Parameters
    ----------
    max_layers
        The most hidden layers. None: as many as the data supports.
    sweeps
        The default length of the chains of `sample`.
    seed, threads
        See `Model`.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(200, 4)).repeat(3, axis=1)  # in threes
    >>> model = fastdbm.models.GrowingDBM(seed=0).fit(X)
    >>> [int(n) for n in model.n_states[0]]  # a unit for each three, with two states
    [2, 2, 2, 2]
    """

    max_layers: int | None = None
    sweeps: int = 25
    _stack: Stack = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("max_layers")
        self.sweeps = whole_number("sweeps", self.sweeps)

    @classmethod
    def _of(cls, stack: Stack, seed: int) -> "GrowingDBM":
        model = cls(seed=seed)
        model._stack, model._n_bits = stack, stack.n_bits
        return model

    @property
    def n_states(self) -> tuple[Ints, ...]:
        """For each hidden layer, the number of states of each of its units."""
        self._require_fit()
        return tuple(layer.is_state.sum(axis=1) for layer in self._stack.layers)

    @property
    def hidden_sizes(self) -> tuple[int, ...]:
        """The size of each hidden layer as `weights` has it, which is its units' states in all."""
        return tuple(int(counts.sum()) for counts in self.n_states)

    @property
    def weights(self) -> tuple[Floats, ...]:
        """A matrix for each pair of layers, from the visible one up.

        A hidden layer has a column, and in the next matrix a row, for each state of each unit.
        """
        joint = self._joint()
        used = joint.used_states()
        if max(len(a) * len(b) for a, b in pairwise(used)) > MAX_WEIGHTS:
            raise ValueError(f"a matrix would have over {MAX_WEIGHTS:,} weights")
        return tuple(w[used[i]][:, used[i + 1]].toarray() for i, w in enumerate(joint.weights))

    @property
    def biases(self) -> tuple[Floats, ...]:
        """A vector for each layer, from the visible one up, laid out as in `weights`."""
        joint = self._joint()
        return tuple(map(np.take, joint.biases, joint.used_states()))

    def sample(self, n: int, start: ArrayLike | None = None, sweeps: int | None = None) -> Ints:
        """Run `n` Gibbs chains for `sweeps` (by default the model's own), and return their ends.

        The chains start at the rows of `start`, repeated as needed, or else at draws from the top
        layer down. They seldom leave their start, since the weights are large: see `vary`.
        """
        sweeps = self.sweeps if sweeps is None else whole_number("sweeps", sweeps, least=0)
        starts = self._starts(n, start)
        if start is None:
            starts = self._joint().top_down(len(starts), self._rng)
        return bits.unpack_for_user(self._sample(starts, sweeps), self.n_bits)

    def vary(self, X: ArrayLike) -> Ints:
        """Each row of `X`, with one random unit of a random layer put in a random state."""
        rows = bits.pack(X, self.n_bits)
        stacks = [self._stack.up_to(depth + 1) for depth in range(self._stack.depth)]
        for row, depth in enumerate(self._rng.integers(len(stacks), size=len(rows))):
            move = int(self._rng.integers(stacks[depth].n_moves))
            rows[row] = stacks[depth].moved(rows[row].tobytes(), move, 0)
        return bits.unpack_for_user(rows, self.n_bits)

    def _fit(self, data: Packed, n_bits: int) -> None:
        stack = Stack(n_bits)
        while stack.depth != self.max_layers and (deeper := stack.deepened(data)):
            stack = deeper
        self._stack = stack

    def _sample(self, start: Packed, sweeps: int | None = None) -> Packed:
        return self._joint().gibbs(start, self.sweeps if sweeps is None else sweeps, self._rng)

    def _joint(self) -> Joint:
        self._require_fit()
        return Joint(self._stack)
