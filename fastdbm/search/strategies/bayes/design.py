"""The first points, before there is anything to fit."""

import numpy as np

from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._cube import cube_of
from fastdbm.search._exploring import untried_draws

_STREAM = 7
_MIN_SIZE = 6  # the prior makes a fit usable so early, and later points are better chosen
_NUMERIC_SIZE = 4  # the first is the centre, and the pull toward it makes a fit safe sooner
_TABLE_SIZE = 3  # its budgets are a few dozen, and its random rows cover less than a hypercube does
_MAX_SIZE = 32  # a tenth of a usual budget


def design_size(context: Context) -> int:
    """The number of first points: a few, or enough to try every name of a small subset."""
    layout = context.domain.layout
    least = _NUMERIC_SIZE if cube_of(context).is_numeric else _MIN_SIZE
    covers = [geometry.design_size for geometry in layout.geometries]
    return min(_MAX_SIZE, max([_TABLE_SIZE if layout.is_table else least, *covers]))


def design_points(context: Context, rng: np.random.Generator) -> Packed:
    """The next points of a Latin hypercube, in which subsets are disjoint; then random ones."""
    domain, fixed = context.domain, context.rng(_STREAM)
    layout, size = domain.layout, design_size(context)
    strata = fixed.random((size, layout.n_columns)).argsort(axis=0)
    quantiles = (strata + fixed.random(strata.shape)) / size
    if (cube := cube_of(context)).is_numeric:  # users set bounds around what they expect to work
        quantiles[0, cube.axes] = 0.5
    points = layout.at_quantiles(quantiles)
    for geometry in layout.geometries:
        geometry.spread(points, fixed)
    if layout.is_table:  # its most typical row
        points[:1] = layout.at_quantiles(np.where(layout.is_ordered, 0.5, quantiles[:1]))
    if layout.restrictions:  # a repair would crowd the other points onto the rules' faces
        layout.complete(points[int(layout.is_table) :], fixed, redraws=True)
    points = points[len(context.seen) + len(context.pending) :][: context.wanted]
    strings = context.untried(
        domain.coding.strings(domain.repaired(points, rng, context.seen.strings))
    )
    if len(strings) == context.wanted:
        return strings
    drawn = untried_draws(context, context.wanted, rng)
    return context.untried(np.concatenate([strings, drawn]))[: context.wanted]
