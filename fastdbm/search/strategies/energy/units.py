"""One level of description: units that stand for groups of bits, and energies of those units."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels import bits
from fastdbm._utils.types import Bytes, Floats, Ints, Packed, Stages
from fastdbm.models._energy.fitting import EXACT, EnergyFit
from fastdbm.models._energy.regression import EnergyRegression
from fastdbm.models._energy.stages import Staged
from fastdbm.solvers.chains import Annealer

_MAX_ROWS, _MAX_SAMPLE_BITS = 100_000, 2**26  # they keep one fit to seconds
_FITS_PER_BATCH = 3  # of inexact measures, in turn, so that many cost little more than a few
_HOT, _COLD = 1.0, 0.05  # in fields: from nearly random flips to nearly none
_AGREEMENT = 0.5  # the share of chains at the best energy that shows it to be easy
_QUENCH = np.geomspace(0.1, 0.02, 4)  # quick and cold, so that chains end in different optima
_MAX_UNITS_KEPT = 0.7  # a share; a layer that merges less is not worth its own sample
_ROWS_PER_UNIT = 16  # that a hidden layer may use; pairs of units show within so many


@storable
class UnitLayer(NamedTuple):
    base: Bytes  # the string where every unit is 0; a unit that is 1 flips its bits
    unit_of: Ints  # for each bit; -1 if it is held at the base
    energies: tuple[EnergyRegression, ...]  # for each goal, and then for each limited measure
    max_rows: int
    champion: Packed  # the best state of the last annealing, if there was one
    n_rows: int = 0  # uniform states that have been fitted
    annealed_at: int = 0  # `n_rows` at the last annealing
    deepened_at: int = 0  # and at the last search for a layer above
    n_fruitless: int = 0  # annealings of the present fits since their optima last gained
    n_split: int = 0  # annealings of the present fits that left most chains short of the best

    @classmethod
    def over(cls, base: Bytes, unit_of: Ints, n_measures: int, max_rows: int) -> "UnitLayer":
        empty = EnergyRegression.empty(int(unit_of.max()) + 1)
        return cls(base, unit_of, (empty,) * n_measures, max_rows, empty.strings)

    @classmethod
    def visible(cls, n_bits: int, n_measures: int = 1) -> "UnitLayer":
        max_rows = min(_MAX_ROWS, _MAX_SAMPLE_BITS // n_bits)
        return cls.over(np.zeros(n_bits, np.uint8), np.arange(n_bits), n_measures, max_rows)

    @property
    def n_units(self) -> int:
        return self.energies[0].n_bits

    @property
    def is_exact(self) -> bool:
        return all(energy.is_exact for energy in self.energies)

    @property
    def fits(self) -> list[EnergyFit]:
        """Each measure's fit; empty until one of them has a term."""
        fits = [energy.fit for energy in self.energies if energy.fit is not None]
        return fits if any(fit.features.size for fit in fits) else []

    def strings(self, units: Packed) -> Packed:
        flips = bits.unpack(units, self.n_units)[:, self.unit_of] & (self.unit_of >= 0)
        return bits.pack(flips ^ self.base)

    def extended(self, units: Packed, measures: Floats) -> "UnitLayer":
        """The layer with more rows for its next fit. `measures` has a column for each energy."""
        pairs = zip(self.energies, measures.T, strict=True)
        energies = tuple(energy.extended(units, column) for energy, column in pairs)
        return self._replace(energies=energies, n_rows=self.n_rows + len(units))

    def tested(self, units: Packed, measures: Floats) -> "UnitLayer":
        """The layer once these optima have refuted any exact fit that they contradict."""
        pairs = zip(self.energies, measures.T, strict=True)
        return self._replace(energies=tuple(energy.tested(units, y) for energy, y in pairs))

    def refitted(self, units: Packed, measures: Floats, threads: int | None) -> Stages["UnitLayer"]:
        loose = [i for i, each in enumerate(self.energies) if each.fit and not each.is_exact]
        waiting = sorted(loose, key=lambda i: self.energies[i].n_fitted)[_FITS_PER_BATCH:]
        energies = []
        for i, (energy, column) in enumerate(zip(self.energies, measures.T, strict=True)):
            if i in waiting:
                energies.append(energy.extended(units, column))
            else:
                energies.append((yield from energy.refitted(units, column, threads)))
        after = self._replace(energies=tuple(energies), n_rows=self.n_rows + len(units))
        # A fit that was doubted, and so annealed lightly, is due its annealings again.
        pairs = zip(self.energies, energies, strict=True)
        is_same = all(old.fit is new.fit and not old.n_refuted for old, new in pairs)
        return after if is_same else after._replace(n_fruitless=0, n_split=0)

    def annealed(
        self, n_chains: int, n_sweeps: int, rng: np.random.Generator, threads: int | None
    ) -> tuple["UnitLayer", Packed]:
        """The layer afterwards; and optima of its one energy, the most promising first."""
        (fit,), schedule = self.fits, np.geomspace(_HOT, _COLD, n_sweeps)
        ends = self._chain_ends(fit, n_chains, schedule, 0.5, rng, threads, self.champion)
        expected = fit.predict(ends, self.n_units)
        optima = bits.distinct(ends[(-expected).argsort(kind="stable")])
        is_split = bool(np.mean(expected > expected.max() - EXACT) < _AGREEMENT)
        return self._replace(champion=optima[:1], n_split=self.n_split + is_split), optima

    def deeper(self, rng: np.random.Generator, threads: int | None) -> "UnitLayer | None":
        """A layer that merges the units which move as one in 64 quenches; None if few do."""
        # One false tie shuts the optimum out of a layer, so only sure terms make ties.
        quenched = self._chain_ends(self.fits[0].surest(), 64, _QUENCH, 0, rng, threads)
        histories = bits.transposed(quenched ^ quenched[0], self.n_units)[:, 0]
        kinds, group_of = np.unique(np.append(np.uint64(0), histories), return_inverse=True)
        if not 2 <= len(kinds) - 1 <= _MAX_UNITS_KEPT * np.count_nonzero(histories):
            return None
        unit_of = np.where(self.unit_of < 0, -1, group_of[1:][self.unit_of] - 1)
        base = bits.unpack(self.strings(quenched[:1])[0], len(self.base))
        max_rows = max(60, min(_ROWS_PER_UNIT * len(kinds), 3 * self.n_rows // 4))
        return UnitLayer.over(base, unit_of, 1, max_rows)

    def _chain_ends(
        self,
        fit: EnergyFit,
        n_chains: int,
        schedule: Floats,
        term_moves_per_unit: float,
        rng: np.random.Generator,
        threads: int | None,
        combine_with: Packed | None = None,
    ) -> Packed:
        terms, n_units = fit.features.as_terms(fit.weights), self.n_units
        # The schedule is in units of the field that a spin feels in a random state.
        field = math.sqrt(terms.squared_changes / n_units) / 2
        starts = bits.random_strings(n_chains, n_units, rng)
        # A move costs as much as its bits have terms, so where terms crowd onto a few, few count.
        uses = np.bincount(terms.literals >> 1, minlength=n_units) + 1.0
        n_busy = min(n_units, 2 * uses.sum() ** 2 / np.square(uses).sum())
        n_joint = int((fit.features.orders > 1).sum())
        moves = min(math.ceil(term_moves_per_unit * n_busy), 2 * n_joint)
        annealer = Annealer(terms, n_units)
        return annealer.anneal(starts, field * schedule, rng, threads, moves, combine_with)


@storable
@dataclass(frozen=True, eq=False)
class Refit:
    """A layer's next fit. Its stages are not stored, so a resumed run repeats them."""

    layer: UnitLayer
    units: Packed
    measures: Floats

    @property
    def work(self) -> int:
        """Rows times units squared."""
        return (self.layer.n_rows + len(self.units)) * self.layer.n_units**2

    def after(self, n_stages: float, threads: int | None) -> UnitLayer | None:
        """The refitted layer, or None if it needs more stages."""
        return self._staged.after(n_stages, self.layer.refitted(self.units, self.measures, threads))

    @cached_property
    def _staged(self) -> Staged[UnitLayer]:
        return Staged()
