"""One measure's sample, the energy that is fitted to it, and how far that can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.types import Floats, Packed, Stages
from fastdbm.models._energy.failures import informative_rows
from fastdbm.models._energy.features import Sample
from fastdbm.models._energy.fitting import EXACT, EnergyFit, fit, linear_fit
from fastdbm.models._warping import clipped, is_ordinary

_ROUNDING = 100 * EXACT  # at an optimum, where the errors of all the weights add up
# Outliers can be fitted by terms that hold in them by chance, at a cost in the cube of the terms.
_MANY_TERMS = 300  # with fewer, a fit takes a tenth of a second
_FAINT = 1e-3  # a share that is as good as none; sound fits miss a tenth as much in their own rows
_MAX_MEMORISED = 2  # one such fit may just have lacked a rare term
_CREDIBLE_GAIN = 0.1  # fits then stop at this share of what the last one missed in new rows


@storable
class EnergyRegression(NamedTuple):
    """Strings, their scores, and the energy fitted to them. A score of −∞ is a failure."""

    n_bits: int
    strings: Packed  # uniformly drawn, but for those that have refuted a fit
    scores: Floats
    fit: EnergyFit | None = None
    is_exact: bool = False  # whether the fit explains every score that it has been shown
    unexplained: float = 1.0  # the share of the variance that was missed in rows not yet fitted
    error: float = math.nan  # the same miss, as a root mean square of scores
    n_refuted: int = 0  # exact fits that were contradicted, since the last that new rows confirmed
    n_memorised: int = 0  # fits that explained their own rows, and then missed new ones

    @classmethod
    def empty(cls, n_bits: int) -> "EnergyRegression":
        return cls(n_bits, bits.zeros(0, n_bits), np.empty(0))

    @classmethod
    def linear(cls, n_bits: int, strings: Packed, scores: Floats) -> Stages["EnergyRegression"]:
        """A sum over single bits, for which the strings need not be uniform."""
        line = yield from linear_fit(Sample(strings, n_bits), scores)
        return cls(n_bits, strings, scores, line, line.has_no_residuals)

    @property
    def has_terms(self) -> bool:
        return self.fit is not None and self.fit.features.size > 0

    @property
    def n_fitted(self) -> int:
        """The number of rows on which the fit rests."""
        return self.fit.spare_rows + self.fit.features.size + 1 if self.fit else 0

    def tested(self, strings: Packed, scores: Floats) -> "EnergyRegression":
        """Itself, unless these rows contradict an exact fit. They then join the sample."""
        if not self.is_exact or self._predicts(strings, scores):
            return self
        refuted = self.extended(strings, scores)
        return refuted._replace(is_exact=False, n_refuted=self.n_refuted + 1)

    def refitted(
        self, strings: Packed, scores: Floats, threads: int | None
    ) -> Stages["EnergyRegression"]:
        """The regression fitted to these uniform rows too, unless an exact fit predicts them."""
        grown, old, n_old = self.extended(strings, scores), self.fit, len(self.scores)
        (used,) = informative_rows(grown.strings, grown.scores, self.n_bits).nonzero()
        strings, scores = grown.strings[used], clipped(grown.scores[used])
        if old is not None and (is_new := used >= n_old).any():
            if self.is_exact and self._predicts(strings[is_new], scores[is_new]):
                return grown._replace(unexplained=0.0, error=0.0, n_refuted=0)
            predicted = old.predict(strings[is_new], self.n_bits)
            grown = grown._replace(
                unexplained=_mean_square(predicted - old.warping.warp(scores[is_new])),
                error=_root_mean_square(old.warping.unwarp(predicted) - scores[is_new]),
                n_refuted=self.n_refuted + (self.is_exact and self.has_terms),
            )
            if _has_memorised(old, grown.unexplained):
                grown = grown._replace(n_memorised=self.n_memorised + 1)
        enough = EXACT
        if grown.n_memorised >= _MAX_MEMORISED:
            enough = max(EXACT, math.sqrt(_CREDIBLE_GAIN * grown.unexplained))
        sample = Sample(strings, self.n_bits)
        new = yield from fit(sample, scores, old, grown.unexplained, threads, enough)
        grown = grown._replace(fit=new, is_exact=new.has_no_residuals)
        return grown._replace(unexplained=0.0, error=0.0) if new.has_no_residuals else grown

    def _predicts(self, strings: Packed, scores: Floats) -> bool:
        """Whether the fit gives each score, but for rounding. Failures say nothing."""
        assert self.fit is not None
        strings, scores = strings[is_ordinary(scores)], scores[is_ordinary(scores)]
        if not (self.has_terms and len(scores)):  # a constant's warping takes every score to 0
            return bool((scores == self.fit.warping.scores[0]).all())
        misses = self.fit.predict(strings, self.n_bits) - self.fit.warping.warp(scores)
        return bool((np.abs(misses) < _ROUNDING).all())

    def extended(self, strings: Packed, scores: Floats) -> "EnergyRegression":
        """The regression with these rows in its sample, and its fit as it was."""
        strings = np.concatenate([self.strings, strings])
        return self._replace(strings=strings, scores=np.concatenate([self.scores, scores]))


def _has_memorised(old: EnergyFit, unexplained: float) -> bool:
    """Whether a large fit missed a real share of the variance in new rows, and none in its own."""
    return old.features.size > _MANY_TERMS and unexplained > max(_FAINT, old.noise**2 / _FAINT)


def _mean_square(values: Floats) -> float:
    return float(np.square(values.clip(-1e100, 1e100)).mean())


def _root_mean_square(values: Floats) -> float:
    largest = float(np.abs(values).max())
    return largest * math.sqrt(_mean_square(values / largest)) if largest else 0.0
