"""The trials themselves: their course, and their front."""

from typing import TYPE_CHECKING

import numpy as np

from fastdbm._utils.types import Floats, Ints
from fastdbm.explain.measures import measured, sign_of
from fastdbm.plot._figure import BLUE, GREY, ORANGE, RED, as_label, axes_or_new, lighten
from fastdbm.trials._text import text_of
from fastdbm.trials._trials import Trials

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fastdbm.plot._protocols import ResultLike

_MAX_DOTS = 1000  # of one kind; more only cover each other, and swell a vector file
_MAX_LINES = 200  # on parallel axes; more would merge into a band
_LOG_RATIO = 100  # of the largest value to the median, from which a linear axis hides the rest


def front(result: "ResultLike", ax: "Axes | None" = None) -> "Figure":
    """A figure of the Pareto front among the other trials.

    Two goals get an axis each, and more get parallel axes. One goal is drawn against its first
    limited measure, or else against the trials' order.

    Parameters
    ----------
    result : Result
        The run.
    ax : Axes, optional
        Where to draw. By default on a new figure.

    Examples
    --------
    >>> def build(p):
    ...     return {"size": p["n"], "speed": p["n"] ** 0.5}
    >>> result = fastdbm.pareto(build, {"n": range(6)}, {"size": "min", "speed": "max"})
    >>> figure = fastdbm.plot.front(result)
    """
    trials, (figure, ax) = result.trials, axes_or_new(ax)
    ranking = trials._ranking
    on_front = ranking.front(trials._rows)
    if len(ranking.goals) > 2:
        _draw_parallel_axes(trials, thinned(on_front, _MAX_LINES), ax)
        return figure
    if len(ranking.measures) < 2:
        draw_progress(trials, ax)
        return figure
    names = ranking.measures[1], ranking.measures[0]
    x, y = (measured(trials, name) for name in names)
    _draw_trials(trials, x, y, ax)
    shown = thinned(on_front, _MAX_DOTS)
    label = "front" if len(ranking.goals) > 1 else "best"
    ax.plot(x[shown], y[shown], "o-", color=BLUE, ms=4.5, lw=1, drawstyle="steps-pre", label=label)
    for name, least, most in ranking.limits:
        for bound in filter(np.isfinite, (least, most) if name in names else ()):
            (ax.axvline if name == names[0] else ax.axhline)(bound, color=ORANGE, ls="--", lw=1)
    ax.set(xlabel=axis_label(trials, names[0]), ylabel=axis_label(trials, names[1]))
    ax.set(xscale=_scale(x), yscale=_scale(y))
    finish(ax)
    return figure


def draw_progress(trials: Trials, ax: "Axes", baseline: float = np.nan) -> None:
    """Each trial's value, the best so far within the limits, and a tick for each failure."""
    ranking, name = trials._ranking, trials._ranking.value_name
    numbers, values = np.arange(float(len(trials))), measured(trials, name)
    _draw_trials(trials, numbers, values, ax)
    scores = ranking.scores(trials._rows)
    before = np.maximum.accumulate(np.append(-np.inf, scores))[:-1]
    (records,) = ((scores > before) & (scores >= ranking.least_feasible_score)).nonzero()
    if len(records := thinned(records, _MAX_DOTS)):
        steps = [*numbers[records], numbers[-1]], values[[*records, records[-1]]]
        ax.step(*steps, where="post", color=BLUE, linewidth=2, label="best so far")
    if np.isfinite(baseline):
        ax.axhline(baseline, color="0.3", linestyle=":", linewidth=1.2, label="baseline")
    if len(failed := thinned(trials._rows.has_failed.nonzero()[0], _MAX_DOTS)):
        ticks = numbers[failed], np.full(len(failed), 0.015)
        ax.plot(*ticks, "|", color=RED, transform=ax.get_xaxis_transform(), label="failed")
    scale = _scale(np.append(values, baseline))
    ax.set(xlabel="trial", ylabel=axis_label(trials, name), yscale=scale)
    ax.locator_params(axis="x", integer=True, nbins=5)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    finish(ax)


def _draw_trials(trials: Trials, x: Floats, y: Floats, ax: "Axes") -> None:
    is_drawn = np.isfinite(x) & np.isfinite(y)
    is_beyond = trials._ranking.violations(trials._rows.measures, len(trials)) > 0
    is_stopped = trials._are_stopped
    is_inside = ~(trials._rows.lies_outside | is_stopped)
    for chosen, marker, colour, label in (
        (is_beyond & is_inside, "o", ORANGE, "beyond a limit"),
        (~is_beyond & is_inside, "o", GREY, "trial"),
        (is_stopped, "v", "0.55", "forecast"),
        (~(is_inside | is_stopped), "X", GREY, "outside the space"),
    ):
        if len(rows := thinned((chosen & is_drawn).nonzero()[0], _MAX_DOTS)):
            ax.plot(x[rows], y[rows], marker, color=colour, ms=3.5, mew=0, alpha=0.6, label=label)


def _draw_parallel_axes(trials: Trials, rows: Ints, ax: "Axes") -> None:
    """A line a trial, and an axis a goal that runs from the front's worst up to its best."""
    goals = trials._ranking.goals
    heights = np.full((len(goals), len(rows)), np.nan)
    for place, (name, sign) in enumerate(goals):
        ax.axvline(place, 0.08, 0.92, color=GREY, linewidth=0.8)
        gains = sign * measured(trials, name or "")[rows]
        if np.isfinite(gains).any():
            worst, best = np.nanmin(gains), np.nanmax(gains)
            heights[place] = (gains - worst) / (best - worst) if best > worst else 0.5
            for height, gain in (-0.06, worst), (1.06, best):
                ax.text(place, height, text_of(sign * gain), ha="center", va="center", size="small")
    ax.plot(heights, color=BLUE, linewidth=1, alpha=0.45)
    ax.set_xticks(range(len(goals)), [as_label(name, 60 // len(goals) + 3) for name, _ in goals])
    ax.set(xlim=(-0.3, len(goals) - 0.7), ylim=(-0.1, 1.1), yticks=[], ylabel="better →")
    ax.spines[:].set_visible(False)


def thinned(rows: Ints, most: int) -> Ints:
    """At most so many of the rows, evenly spaced and with both ends kept."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.int64)]


def _scale(values: Floats) -> str:
    values = values[np.isfinite(values)]
    is_skewed = len(values) and values.min() > 0 and values.max() > _LOG_RATIO * np.median(values)
    return "log" if is_skewed else "linear"


def axis_label(trials: Trials, name: str) -> str:
    sign = sign_of(trials, name)
    hint = f" ({'higher' if sign > 0 else 'lower'} is better)" if sign else ""
    return as_label(name, 18) + hint


def finish(ax: "Axes") -> None:
    """Lighten the frame, and put a legend above the axes."""
    lighten(ax, "both")
    if n_entries := len(ax.get_legend_handles_labels()[0]):
        ax.legend(
            loc=(0, 1.01),
            ncols=4 if n_entries <= 4 else 3,
            frameon=False,
            fontsize="small",
            columnspacing=1,
            handletextpad=0.3,
            handlelength=1.2,
        )
