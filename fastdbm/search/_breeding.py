"""The step of an EDA that fits a model to the parents and draws candidates from it."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fastdbm._kernels import bits
from fastdbm._types import Ints, Packed
from fastdbm.models._base import Model
from fastdbm.models._neural import BoltzmannModel, NeuralModel
from fastdbm.search._strategy import Setting


class Sampler(Protocol):
    def fit(self, X: Ints, /) -> Any: ...

    def sample(self, n: int, /, start: Ints) -> ArrayLike: ...


def reseeded(model: Sampler, rng: np.random.Generator) -> Sampler:
    """A built-in model's twin, whose draws leave it as it is. A user's own is used as it is."""
    return model._reseeded(int(rng.integers(2**63))) if isinstance(model, Model) else model


def fitted(model: Sampler, parents: Packed, setting: Setting, rng: np.random.Generator) -> Sampler:
    model = reseeded(model, rng)
    if isinstance(model, Model):
        model.threads = setting.threads or model.threads
    if isinstance(model, BoltzmannModel) and setting.device != "cpu":
        model.device = setting.device
    model.fit(bits.unpack_for_user(parents ^ _mask(model, setting), setting.n_bits))
    return model


def offspring(model: Sampler, parents: Packed, setting: Setting) -> Packed:
    mask = _mask(model, setting)
    rows = bits.unpack_for_user(parents ^ mask, setting.n_bits)
    drawn = model.vary(rows) if hasattr(model, "vary") else model.sample(len(rows), start=rows)
    candidates = bits.pack(drawn, setting.n_bits, "the sample")
    if len(candidates) != len(parents):
        raise ValueError(f"the model sampled {len(candidates)} strings, not {len(parents)}")
    return candidates ^ mask


def unmasked(model: Sampler | None, setting: Setting) -> Sampler | None:
    if isinstance(model, NeuralModel):
        return model._flipped(bits.unpack(_mask(model, setting)[0], setting.n_bits))
    return model


def _mask(model: Sampler, setting: Setting) -> Packed:
    """A neural model may favour 0 or 1, so it works behind one random mask a run."""
    if isinstance(model, NeuralModel):
        return bits.random_strings(1, setting.n_bits, setting.rng(0))
    return bits.zeros(1, setting.n_bits)
