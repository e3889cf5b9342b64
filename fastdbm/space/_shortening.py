"""Suggested points with no more digits than anyone could set."""

import numpy as np

from fastdbm.space._domain import Domain
from fastdbm.space._placing import placed
from fastdbm.space._values import Params, by_name

_TRIES = 64  # of rounding up or down at random, which mostly finds a way to keep two tight rules
_NUDGE = 1e-4  # of a real's range, which is about its last digit


def shortened_point(params: Params, domain: Domain) -> Params:
    """The point with its reals rounded; or as it is, if that would break a rule."""
    schema, layout = domain.schema, domain.layout
    assert schema is not None
    near = [params]
    if layout.restrictions and (is_real := layout.counts == 0).any():
        point = placed(by_name(near), 1, domain, is_strict=True).coordinates
        assert point is not None
        nudges = np.random.default_rng(0).uniform(-_NUDGE, _NUDGE, (_TRIES, layout.n_columns))
        quantiles = layout.quantiles(point)
        nudged = layout.at_quantiles(np.nan_to_num(quantiles + nudges).clip(0, 1 - 1e-12))
        is_off_bounds = np.abs(quantiles - 0.5) < 0.5 - _NUDGE
        near += schema.params(np.where(is_real & is_off_bounds, nudged, point))
    short = [{n: schema.variables[n].rounded(value) for n, value in p.items()} for p in near]
    found = placed(by_name(short), len(short), domain, is_strict=True)
    return next((short[row] for row in found.inside() if row not in found.inexact), params)
