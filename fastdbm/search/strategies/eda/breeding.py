"""The step of an EDA that fits a model to the parents and draws candidates from it."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._kernels import bits
from fastdbm._utils.types import Ints, Packed
from fastdbm.models._base import Model
from fastdbm.models._neural import BoltzmannModel, NeuralModel
from fastdbm.search._context import Context


class Sampler(Protocol):
    def fit(self, X: Ints, /) -> Any: ...

    def sample(self, n: int, /, start: Ints) -> ArrayLike: ...


def reseeded(model: Sampler, rng: np.random.Generator) -> Sampler:
    """A copy of a built-in model with a new seed, so draws leave it as it is; or a user's own."""
    return model._reseeded(int(rng.integers(2**63))) if isinstance(model, Model) else model


def fitted(model: Sampler, parents: Packed, context: Context, rng: np.random.Generator) -> Sampler:
    model = reseeded(model, rng)
    if isinstance(model, Model):
        model.threads = context.threads or model.threads
    if isinstance(model, BoltzmannModel) and context.device != "cpu":
        model.device = context.device
    model.fit(bits.unpack_for_user(parents ^ _mask(model, context), context.n_bits))
    return model


def offspring(model: Sampler, parents: Packed, context: Context) -> Packed:
    mask = _mask(model, context)
    rows = bits.unpack_for_user(parents ^ mask, context.n_bits)
    drawn = model.vary(rows) if hasattr(model, "vary") else model.sample(len(rows), start=rows)
    candidates = bits.pack(drawn, context.n_bits, "the sample")
    if len(candidates) != len(parents):
        raise ValueError(f"the model sampled {len(candidates)} strings, not {len(parents)}")
    return candidates ^ mask


def unmasked(model: Sampler | None, context: Context) -> Sampler | None:
    if isinstance(model, NeuralModel):
        return model._flipped(bits.unpack(_mask(model, context)[0], context.n_bits))
    return model


def _mask(model: Sampler, context: Context) -> Packed:
    """The bits to flip for the model: a run's random mask for a neural one, which may favour 0."""
    if isinstance(model, NeuralModel):
        return bits.random_strings(1, context.n_bits, context.rng(0))
    return bits.zeros(1, context.n_bits)
