"""The plainest way to write a fitted energy. A fit may use terms that cancel, or idle literals."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fastdbm.models._energy.features import MAX_ORDER, Features, Sample
from fastdbm.models._energy.fitting import EXACT, EnergyFit


class EnergyTerm(NamedTuple):
    """Adds `weight` where the `bits` have the values in `pattern`.

    Without a pattern, it adds `weight` times the product of their spins, 2x − 1.
    """

    bits: tuple[int, ...]
    weight: float
    pattern: tuple[int, ...] | None = None


def plainest(fit: EnergyFit, sample: Sample) -> EnergyFit:
    """A fit with the same values on the sample."""
    fit = _generalised(fit, sample)
    if not fit.has_no_residuals:
        return fit
    return _generalised(_with_terms(fit, _simplified(terms_of(fit))), sample)


def terms_of(fit: EnergyFit) -> list[EnergyTerm]:
    """The fit's terms. The first is the constant, a product of no spins."""
    features = fit.features
    constant = fit.constant + fit.weights[~features.is_pattern].sum() / 2
    terms = [EnergyTerm((), float(constant))]
    weights = features.as_terms(fit.weights).weights
    for (is_pattern, *padded), weight in zip(features.rows.tolist(), weights.tolist(), strict=True):
        literals = sorted(literal for literal in padded if literal >= 0)
        pattern = tuple(literal & 1 for literal in literals) if is_pattern else None
        terms.append(EnergyTerm(tuple(literal >> 1 for literal in literals), weight, pattern))
    return terms


def _with_terms(fit: EnergyFit, terms: list[EnergyTerm]) -> EnergyFit:
    """The inverse of `terms_of`."""
    constant = sum(term.weight for term in terms if term.pattern is None)
    terms = [term for term in terms if term.bits]
    literals = np.full((len(terms), MAX_ORDER), -1)
    for row, (bits, _, pattern) in zip(literals, terms, strict=True):
        row[: len(bits)] = 2 * np.array(bits) + (pattern or 1)
    features = Features.of(literals, np.array([term.pattern is not None for term in terms], bool))
    weights = np.where(features.is_pattern, 1, -2) * [term.weight for term in terms]
    return fit._replace(features=features, weights=weights, constant=constant)


def _generalised(fit: EnergyFit, sample: Sample) -> EnergyFit:
    """The fit without those literals of its patterns that exclude no row of the sample.

    Where either of two could go, the one that more terms use does: that leaves fewer links.
    """
    features, columns = fit.features, sample.columns(fit.features)
    members = features.literals >> 1
    uses = np.bincount(members[members >= 0], minlength=sample.n_bits)
    literals = np.take_along_axis(features.literals, (-uses[members]).argsort(kind="stable"), 1)
    for place in range(literals.shape[1]):
        shorter = literals.copy()
        shorter[:, place] = -1
        is_idle = (sample.columns(Features.of(shorter, True)) == columns).all(axis=1)
        is_idle &= features.is_pattern
        literals[is_idle & (shorter >= 0).any(axis=1), place] = -1
    return fit._replace(features=Features.of(literals, features.is_pattern))


def _simplified(terms: list[EnergyTerm]) -> list[EnergyTerm]:
    """The same function in fewer terms.

    It is expanded into products of spins, a form that is unique. A pattern then replaces any set of
    those products where that saves terms.
    """
    products: defaultdict[tuple[int, ...], float] = defaultdict(float)
    for term in terms:
        for bits, weight in _as_products(term):
            products[bits] += weight
    patterns = []
    for bits in sorted(products, key=len, reverse=True):
        if len(bits) < 3 or abs(weight := products[bits]) < EXACT:
            continue
        values = tuple(
            int(weight * products.get(bits[:place] + bits[place + 1 :], 0) > 0)
            for place in range(len(bits))
        )
        pattern = EnergyTerm(bits, weight * math.prod(4 * value - 2 for value in values), values)
        parts = dict(_as_products(pattern))
        saved = sum(
            (abs(products[part]) >= EXACT) - (abs(products[part] - share) >= EXACT)
            for part, share in parts.items()
        )
        if saved > 1:
            patterns.append(pattern)
            for part, share in parts.items():
                products[part] -= share
    kept = [EnergyTerm(bits, w) for bits, w in products.items() if abs(w) >= EXACT or not bits]
    return kept + patterns


def _as_products(term: EnergyTerm) -> Iterator[tuple[tuple[int, ...], float]]:
    if term.pattern is None:
        yield term.bits, term.weight
        return
    zeros = {bit for bit, value in zip(term.bits, term.pattern, strict=True) if not value}
    share = term.weight / 2 ** len(term.bits)
    for order in range(len(term.bits) + 1):
        for bits in combinations(term.bits, order):
            yield bits, -share if len(zeros.intersection(bits)) % 2 else share
