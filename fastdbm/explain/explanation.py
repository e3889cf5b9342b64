"""What `Result.explain` returns."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fastdbm._kernels.blas import one_blas_thread
from fastdbm._utils.types import Floats, Ints
from fastdbm.explain import fitting
from fastdbm.explain.basis import Basis
from fastdbm.explain.effects import Effect, Effects
from fastdbm.explain.fitting import MIN_TRIALS
from fastdbm.explain.measures import measured, sign_of
from fastdbm.explain.orders import OrderEffect
from fastdbm.explain.process import POINTS_AT_ONCE, EffectsPosterior
from fastdbm.explain.variance import VarianceParts, parts_of
from fastdbm.explain.warping import distilled, moments
from fastdbm.space._domain import Domain
from fastdbm.space._placing import placed, require_inside
from fastdbm.space._schema import Schema
from fastdbm.trials._export import bit_names
from fastdbm.trials._points import read_points
from fastdbm.trials._text import text_of
from fastdbm.trials._trials import Trials

# The most extreme of so many trials holds about a quarter of a normal variance. If such trials
# hold over half, the caveat blames them.
_EXTREME_ONE_IN = 30
_MIN_SHARE = 0.001  # of an interaction that is listed
_MAX_PRINTED = 10


class TooFewTrials(ValueError):
    pass


class Explanation:
    """What mattered to one measure, by a model of the trials. `Result.explain` makes it.

    The shares, the effects and the score hold over the whole space, with every value of a variable
    as likely as another, and not over the trials, which crowd near the best.

    Attributes
    ----------
    score : float
        The model's R² over the whole space. It is estimated from held-out trials, each weighted by
        the part of the space that it stands for.
    local_score : float
        The model's R² on held-out trials as they lie, which after a search is near the best.
    caveat : str or None
        If `score` is below 0.5 or may be chance, a sentence that says so. Printing, plots and the
        report put it first.
    importances : dict
        Each variable's share of the variance, largest first: its main effect, and its part of the
        interactions that it is in. They fall short of 1 by the share that is not explained, and are
        all 0 if the model does no better than chance.
    interactions : list
        Pairs of a tuple of two or three names and the share that only they together explain,
        largest first.
    measure : str
        What is explained.
    n_trials : int
        How many trials have a finite value of it.

    Examples
    --------
    >>> def crop(p):
    ...     return p["heat"] + 5 * p["stir"]
    >>> space = {"stir": bool, "heat": range(20, 90)}
    >>> result = fastdbm.maximize(crop, space, method="random", max_evaluations=40, seed=0)
    >>> explanation = result.explain()
    >>> list(explanation.importances), explanation.caveat
    (['heat', 'stir'], None)
    >>> mean, deviation = explanation.predict({"heat": 50, "stir": True})
    >>> round(mean)
    55
    """

    def __init__(self, trials: Trials, measure: str | None) -> None:
        import scipy.linalg  # noqa: F401  (so that the limit on threads reaches its BLAS)

        self.measure = trials._ranking.value_name if measure is None else measure
        values, self._sign = measured(trials, self.measure), sign_of(trials, self.measure)
        table = trials._table
        self._domain = Domain(table.schema or table.n_bits)
        self._schema = table.schema or Schema(dict.fromkeys(bit_names(table.n_bits), range(2)))
        usable = self._within_ranges(trials, np.isfinite(values).nonzero()[0])
        self.n_trials = len(usable)
        if self.n_trials < MIN_TRIALS:
            raise TooFewTrials(
                f"an explanation needs at least {MIN_TRIALS} trials with a finite "
                f"{self.measure}, and is of use from about 30; there are {self.n_trials}"
            )
        layout = self._schema.layout
        places, n_held = fitting.sample(values[usable], layout)
        points, values = self._coordinates(trials._taken(usable[places])), values[usable[places]]
        self._basis = basis = Basis.of(layout, points)
        with one_blas_thread():
            kept, crowding = fitting.arranged(layout, points, values, n_held)
            points, self._weights = points[kept], crowding.weights
            standardised, self._centre, self._unit = _standardised(values[kept], self._weights)
            self._fit = fit = fitting.fitted(basis, basis.features(points), standardised, crowding)
            # The process whose variance is split, and its unit in standardised values.
            self._split, self._scale = fit.posterior, 1.0
            if fit.warping:
                self._split, self._scale = distilled(basis, fit.posterior, fit.warping)
            self._orders = {
                name: OrderEffect(basis, self._split, each)
                for each in basis.relations
                for name, columns in self._schema.columns.items()
                if columns == each.places
            }
            parts = VarianceParts(np.zeros(basis.layout.n_columns), [])
            if fit.beats_chance:
                parts = parts_of(basis, self._split)
                for name, order in self._orders.items():
                    parts.of_columns[self._schema.columns[name].start] += order.excess_variance()
        self.score, self.local_score = fit.score, fit.local_score
        self.caveat = self._caveat(standardised[: len(self._weights)])
        self.importances, self.interactions = self._shares(parts)

    @cached_property
    def effects(self) -> dict[Any, Effect]:
        """For each variable, in the order of `importances`, how the measure changes with it.

        An effect has the variable's `values`, the measure's `changes` from its average at each, and
        their standard `deviations`. For a subset, a change is that of putting a name in. For an
        order, the values are the precedences and places that matter. Of more than 256 unordered
        options, they are those that were tried.
        """
        fit, schema, unit, found = self._fit, self._schema, self._unit * self._scale, {}
        with one_blas_thread():
            effects = Effects(self._basis, self._split, self._uncertain())
            for name in self.importances:
                variable, order = schema.variables[name], self._orders.get(name)
                values, changes, deviations = (
                    effects.of_order(variable, order)
                    if order
                    else effects.of(variable, schema.columns[name])
                )
                changes = unit * changes if fit.beats_chance else np.zeros(len(values))
                found[name] = Effect(values, changes, unit * deviations)
        return found

    def predict(self, params: Any) -> tuple[Any, Any]:
        """The mean and the standard deviation of a new trial at `params`, in the measure's units.

        A dict or a row of bits gives two floats, and a list of them or a DataFrame gives two
        arrays. The deviation is scaled so that 1.645 of it covers 90% of the space.
        """
        given = read_points(params, self._domain, "params")
        points = self._schema.coding.points(require_inside(given, self._schema, "params"))
        is_one = isinstance(params, Mapping) or (len(points) == 1 and _is_one_row(params))
        means, deviations = np.empty((2, len(points)))
        with one_blas_thread():
            for start in range(0, len(points), POINTS_AT_ONCE):
                part = slice(start, start + POINTS_AT_ONCE)
                features = self._basis.features(points[part])
                means[part], deviations[part] = self._fit.predict(features)
        means, deviations = self._centre + self._unit * means, self._unit * deviations
        return (float(means[0]), float(deviations[0])) if is_one else (means, deviations)

    def __repr__(self) -> str:
        shares = [(text_of(name), share) for name, share in self.importances.items() if share]
        joint = [(together(map(text_of, names)), share) for names, share in self.interactions]
        lines = [self.caveat] if self.caveat else []
        lines.append(
            f"{self.measure}: R² {self.score:.2f} over the whole space, and "
            f"{self.local_score:.2f} at the {self.n_trials:,} trials, both held out"
        )
        for title, rows in ("Variance over the whole space", shares), ("Of which together", joint):
            lines += [f"{title}:"] if rows else []
            lines += [f"{share:8.1%}  {name}" for name, share in rows[:_MAX_PRINTED]]
            if len(rows) > _MAX_PRINTED:
                lines.append(f"{'':10}and {len(rows) - _MAX_PRINTED:,} more")
        for name in (name for name in self._orders if self.importances[name] >= _MIN_SHARE):
            lines.append(f"Change in {self.measure}, within {text_of(name)}:")
            lines += [
                f"{float(f'{change:.3g}'):+8g}  {label} (± {float(f'{deviation:.2g}'):g})"
                for label, change, deviation in zip(*self.effects[name], strict=True)
            ]
        return "\n".join(lines)

    def _uncertain(self) -> EffectsPosterior:
        """The process from which the effects' deviations are read.

        A distilled process has seen many exact predictions, and would be too sure. So they get
        enough noise to be worth no more than the trials.
        """
        split, weights = self._split, self._weights
        if not self._fit.warping:
            return split
        n_points, n_effective = len(split.alpha), weights.sum() ** 2 / (weights @ weights)
        noise = split.variances.noise + self._fit.error / self._scale**2 * n_points / n_effective
        variances = split.variances._replace(noise=noise)
        return EffectsPosterior(split.terms, variances, split.features, np.zeros(n_points))

    def _coordinates(self, trials: Trials) -> Floats:
        """The trials' points. A variable that one lacks is NaN, and has its average effect."""
        points = self._schema.coding.points(trials._rows.strings)
        is_outside = trials._rows.is_outside
        if is_outside is not None and is_outside.any():
            values = trials._table.batch(np.asarray(trials._places)[is_outside]).points.values
            found = placed(values or {}, int(is_outside.sum()), self._domain, is_strict=False)
            points[is_outside] = found.coordinates
        return points

    def _within_ranges(self, trials: Trials, rows: Ints) -> Ints:
        """The rows, without those past a bound or at an option that is gone."""
        if (is_outside := trials._rows.is_outside) is None:
            return rows
        points = self._coordinates(trials._taken(outside := rows[is_outside[rows]]))
        is_shown = (self._schema.layout.nearest(points) == points) | np.isnan(points)
        return np.setdiff1d(rows, outside[~is_shown.all(axis=1)])

    def _caveat(self, standardised: Floats) -> str | None:
        if not self._unit:
            return f"The {self.measure} did not vary, so there is nothing to explain."
        if self._fit.beats_chance and self.score >= fitting.POOR_SCORE:
            return None
        verdict = "take what it says as hints"
        if not self._fit.beats_chance:
            verdict = "it may be chance, so nothing is claimed"
        squares = np.sort(standardised**2)
        advice = f"The {self.measure} may be mostly noise, or need more trials."
        if self._fit.beats_chance and self.local_score >= fitting.POOR_SCORE:
            advice = "It fits only near the trials; add some that are spread over the space."
        elif squares[-max(1, len(squares) // _EXTREME_ONE_IN) :].sum() > squares.sum() / 2:
            advice = "A few extreme trials hold most of the variance."
        score = f"an R² of {self.score:.2f} over the whole space"
        return f"The explanation's fit is poor, with {score}: {verdict}. {advice}"

    def _shares(
        self, parts: VarianceParts
    ) -> tuple[dict[Any, float], list[tuple[tuple[Any, ...], float]]]:
        """The importances and the interactions, summed from columns to variables.

        A share is of the model's variance and its held-out error together. A model that varies more
        than the trials do is extrapolating, which earns it no more; and the shares never sum to
        less than the score.
        """
        names = list(self._schema.columns)
        starts = np.array([columns.start for columns in self._schema.columns.values()])
        variance = float(parts.of_columns.sum())
        total = variance + self._fit.error * max(variance, 1 / self._scale**2) or 1.0
        if variance and self.score > 0:
            total = min(total, variance / self.score)
        owners = starts.searchsorted(np.arange(len(parts.of_columns)), "right") - 1
        for order in self._basis.relations:
            owners[order.flags] = owners[order.places.start]
        shares, variables = np.bincount(owners, parts.of_columns) / total, owners.tolist()
        joint: dict[tuple[int, ...], float] = defaultdict(float)
        for columns, variance in parts.of_interactions:
            joint[tuple(sorted({variables[column] for column in columns}))] += variance / total
        interactions = [
            (tuple(names[i] for i in places), share)
            for places, share in sorted(joint.items(), key=lambda item: -item[1])
            if len(places) > 1 and share >= _MIN_SHARE
        ]
        order = (-shares).argsort(kind="stable").tolist()
        return {names[i]: float(shares[i]) for i in order}, interactions


def together(names: Iterable[str]) -> str:
    """The label of an interaction."""
    return " × ".join(names)


def _is_one_row(params: Any) -> bool:
    return np.ndim(params) == 1 and not isinstance(next(iter(params)), Mapping)


def _standardised(values: Floats, weights: Floats) -> tuple[Floats, float, float]:
    """The standardised values, their centre and their unit, safe from overflow.

    The mean and the deviation are weighted, and are those of the first `len(weights)` values.
    """
    size = math.ldexp(1.0, math.frexp(np.abs(values).max())[1] - 1)
    scaled = values / size
    if not np.ptp(scaled[: len(weights)]):
        return np.zeros(len(values)), float(values[0]), 0.0
    centre, variance = moments(scaled[: len(weights)], weights)
    return (scaled - centre) / variance**0.5, centre * size, variance**0.5 * size
