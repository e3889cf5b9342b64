"""What each variable does on its own."""

from typing import Any, NamedTuple

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.explain.basis import Basis
from fastdbm.explain.orders import OrderEffect
from fastdbm.explain.process import EffectsPosterior
from fastdbm.space.variables.base import Variable
from fastdbm.trials._text import text_of


class Effect(NamedTuple):
    """A variable's main effect, averaged over the other variables.

    Attributes
    ----------
    values
        Its options, or those that were tried if it has hundreds; points along its range; a
        subset's names; or what matters most in an order, such as "wash before etch".
    changes
        At each value, how far the measure lies from its average. For a subset, what it gains when
        that name is put in. For an order, what it gains when that holds.
    deviations
        The standard deviation of each change, by the model.
    """

    values: list[Any]
    changes: Floats
    deviations: Floats


class Effects:
    """Works out main effects, in standardised units, with deviations from `uncertain`."""

    def __init__(self, basis: Basis, posterior: EffectsPosterior, uncertain: EffectsPosterior):
        self._basis, self._posterior, self._whitener = basis, posterior, uncertain.whitener
        self._variances = posterior.single_variances()

    def of(self, variable: Variable, columns: slice) -> Effect:
        functions = self._basis.functions_of(columns)
        variances, covariances = self._of_weights(functions)
        values, block = variable.effect_points()
        if block is None:
            contrasts = self._basis.at(np.tile([0.75, 0.25], (len(values), 1)), columns) @ [1, -1]
            covariances *= contrasts[:, None]
            priors = variances * contrasts**2
        else:
            (alone,) = variable.geometries({0: variable})
            if len(tried := self._basis.tried.get(columns.start, np.empty(0))):
                block = alone.at_quantiles(tried[:, None])
                values = variable.copies(variable.values(block))
            features = self._basis.at(alone.quantiles(block).T, columns)
            covariances, priors = features.T @ covariances, variances @ features**2
        return self._effect(values, covariances, priors)

    def of_order(self, variable: Variable, order: OrderEffect) -> Effect:
        variances, covariances = self._of_weights(order.functions)
        labels, contrasts = order.terms([*map(text_of, variable.effect_points()[0])])
        return self._effect(labels, contrasts.T @ covariances, variances @ contrasts**2)

    def _of_weights(self, functions: slice | Ints) -> tuple[Floats, Floats]:
        """The prior variance of each function's weight, and its covariances with the trials."""
        variances = self._variances[functions]
        return variances, variances[:, None] * self._posterior.features[functions]

    def _effect(self, values: list[Any], covariances: Floats, priors: Floats) -> Effect:
        known = ((covariances @ self._whitener.T) ** 2).sum(axis=1)
        changes = covariances @ self._posterior.alpha
        return Effect(values, changes, np.sqrt(np.maximum(priors - known, 0)))
