"""The learning curves of trials that took steps."""

from typing import TYPE_CHECKING

import numpy as np

from fastdbm.plot._figure import BLUE, GREY, ORANGE, RED, axes_or_new
from fastdbm.plot._trials import axis_label, finish, thinned
from fastdbm.trials._trials import Trials

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fastdbm.plot._protocols import ResultLike

_MAX_CURVES, _MAX_POINTS = 200, 100  # more would merge into a band, and swell a vector file
_SHOWN_SHARE, _MARGIN = 0.9, 0.05  # of the values, since a few that diverge would flatten the rest
_STYLES = {  # each kind of curve's colour, width and layer
    "stopped": (ORANGE, 0.7, 1),
    "failed": (RED, 0.7, 1),
    "complete": (GREY, 0.8, 2),
    "best": (BLUE, 2.0, 3),
}


def curves(result: "ResultLike", ax: "Axes | None" = None) -> "Figure":
    """Each trial's value step by step, with a dot where one was stopped early.

    Parameters
    ----------
    result
        Of a run whose trials took steps.
    ax
        Where to draw. None makes a new figure.

    Examples
    --------
    >>> def train(params):
    ...     for epoch in range(1, 21):
    ...         yield params["x"] ** 2 + 1 / epoch
    >>> result = fastdbm.minimize(train, {"x": fastdbm.Real(-1, 2)}, max_steps=200)
    >>> figure = fastdbm.plot.curves(result)
    """
    if not result.trials._table.has_curves:
        raise ValueError("no trial has a curve; for that the objective has to yield its values")
    figure, ax = axes_or_new(ax)
    draw_curves(result.trials, ax)
    return figure


def draw_curves(trials: Trials, ax: "Axes") -> None:
    (rows,) = np.isin(trials._places, [*trials._table.results.curves]).nonzero()
    shown = [(trial, trial.status) for trial in trials._taken(thinned(rows, _MAX_CURVES))]
    drawn = [np.empty(0)]
    for trial, kind in [*shown, *((trial, "best") for trial in trials.best() if trial.curve)]:
        steps = thinned(np.arange(len(trial.curve)), _MAX_POINTS)
        drawn.append(values := np.array(trial.curve)[steps])
        colour, width, layer = _STYLES[kind]
        label = None if kind in ax.get_legend_handles_labels()[1] else kind
        dot = {"marker": "o", "markevery": [-1], "ms": 2.5} if kind == "stopped" else {}
        ax.plot(steps + 1, values, color=colour, lw=width, zorder=layer, label=label, **dot)  # type: ignore[arg-type]
    sign = trials._ranking.sign
    gains = sign * np.concatenate(drawn)
    if len(gains := gains[np.abs(gains) < 1e300]):
        worst, best = np.quantile(gains, [1 - _SHOWN_SHARE, 1])
        if gains.min() < worst - (span := best - worst) and span:
            ax.set_ylim(*sorted([sign * (worst - span), sign * (best + _MARGIN * span)]))
    ax.set(xlabel="step", ylabel=axis_label(trials, trials._ranking.value_name))
    ax.locator_params(axis="x", integer=True)
    finish(ax)
