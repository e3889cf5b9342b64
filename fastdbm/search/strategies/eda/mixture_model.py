"""The annealed Bernoulli mixture, as the model of an EDA."""

from dataclasses import dataclass, field

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Floats, Packed
from fastdbm.models._base import Model

_ROWS_PER_COMPONENT = 10  # at least
_TOLERANCE = 0.02  # in log-likelihood a row; the next generation needs no finer fit


@storable
@dataclass(eq=False)
class MixtureModel(Model):
    """A `BernoulliMixture` whose `sample` gives only strings, and new ones at each call.

    Attributes
    ----------
    weights, means
        Each component's probability, and its probability of a 1 at each bit.
    """

    n_components: int = 8
    weights: Floats = field(init=False, repr=False)
    means: Floats = field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.n_components = whole_number("n_components", self.n_components)

    def _fit(self, data: Packed, n_bits: int) -> None:
        from fastdbm.mixture import BernoulliMixture

        mixture = BernoulliMixture(
            max(1, min(self.n_components, len(bits.distinct(data)) // _ROWS_PER_COMPONENT)),
            split_merge=False,
            tol=_TOLERANCE,
            mean_precision_prior=0.5,
            random_state=int(self._rng.integers(2**32)),
        ).fit(bits.unpack(data, n_bits))
        self.weights, self.means = mixture.weights_, mixture.means_

    def _sample(self, start: Packed) -> Packed:
        means = self.means[self._rng.choice(len(self.weights), len(start), p=self.weights)]
        return bits.pack(self._rng.random(means.shape) < means)
