"""What an explanation says."""

import textwrap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastdbm.explain.effects import Effect
from fastdbm.explain.explanation import Explanation, together
from fastdbm.explain.fitting import Z
from fastdbm.plot._figure import (
    BLUE,
    GREY,
    ORANGE,
    as_label,
    as_text,
    axes_or_new,
    lighten,
    new_figure,
)
from fastdbm.trials._text import text_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fastdbm.plot._protocols import ResultLike

_MAX_BARS = 12  # in one panel, at a size that can be read
_MAX_PANELS = 9  # three rows of three fill a page
MIN_SHARE = 0.005  # of a variable that gets a panel unasked; less would show a flat line
_MAX_TICKS = 8  # options of an ordered variable that are evenly spaced, each with its label
_LONG_LABEL = 30  # characters, for two names and how they stand in an order


def importances(
    result: "ResultLike | Explanation", ax: "Axes | None" = None, *, measure: str | None = None
) -> "Figure":
    """A figure of the variables that matter most, with a bar for each one's share of the variance.

    Parameters
    ----------
    result : Result or Explanation
        A result is explained first.
    ax : Axes, optional
        Where to draw. By default on a new figure.
    measure : str, optional
        Which measure to explain. By default the first goal.

    Examples
    --------
    >>> space = {"heat": range(20, 90), "stir": bool}
    >>> result = fastdbm.maximize(lambda p: p["heat"], space, method="random", max_evaluations=30)
    >>> figure = fastdbm.plot.importances(result)
    """
    explanation = explained(result, measure)
    shares = [(as_label(name), share) for name, share in explanation.importances.items()]
    return _draw_shares(shares, explanation, ax)


def joint_shares(explanation: Explanation, ax: "Axes | None") -> "Figure":
    """The largest interactions, a bar each."""
    shares = [(together(map(as_label, names)), share) for names, share in explanation.interactions]
    return _draw_shares(shares, explanation, ax)


def effects(
    result: "ResultLike | Explanation",
    names: list[Any] | None = None,
    *,
    measure: str | None = None,
) -> "Figure":
    """A figure with a panel for each variable, which shows how the measure changes with it.

    Parameters
    ----------
    result : Result or Explanation
        A result is explained first.
    names : list, optional
        The variables to draw. By default those that matter most.
    measure : str, optional
        Which measure to explain. By default the first goal.

    Examples
    --------
    >>> space = {"heat": range(20, 90), "stir": bool}
    >>> result = fastdbm.maximize(lambda p: p["heat"], space, method="random", max_evaluations=30)
    >>> figure = fastdbm.plot.effects(result, ["heat"])
    """
    explanation = explained(result, measure)
    if names is not None and (not names or set(names) - set(explanation.importances)):
        raise ValueError(f"names must be a list of the space's variables, not {names!r}")
    panels = effect_panels(explanation, names)
    columns = min(3, len(panels))
    rows = -(-len(panels) // columns)
    figure = new_figure(max(5.5, 3.8 * columns), 0.4 + 2.8 * rows)
    for number, (title, draw) in enumerate(panels, 1):
        ax = figure.add_subplot(rows, columns, number)
        draw(ax)
        ax.set_title(as_label(title))
    figure.suptitle(_heading(explanation), fontsize=9)
    return figure


def explained(result: "ResultLike | Explanation", measure: str | None) -> Explanation:
    if not isinstance(result, Explanation):
        if not hasattr(result, "explain"):
            raise TypeError(f"this picture needs a result or its explanation, not {result!r}")
        return result.explain(measure)
    if measure not in (None, result.measure):
        raise ValueError(f"the explanation is of {result.measure!r}, not of {measure!r}")
    return result


def effect_panels(
    explanation: Explanation, names: list[Any] | None = None
) -> list[tuple[Any, Callable[["Axes"], None]]]:
    """Each panel's title, and a function that draws it. All have the same scale.

    With no `names`, the variables that matter most are drawn, and flags share a panel.
    """
    variables, shares = explanation._schema.variables, explanation.importances
    flags = []
    if names is None:
        least = min(MIN_SHARE, max(shares.values()) / 4)  # among hundreds, all shares are small
        names = [name for name in shares if shares[name] > least] or [next(iter(shares))]
        flags = [n for n in names if variables[n].size == 2 and not variables[n].is_tuple]
        flags = flags if len(flags) > 2 else []
        names = [name for name in names if name not in flags[1:]][:_MAX_PANELS]
    found = {name: explanation.effects[name] for name in names}
    if flags and flags[0] in found:
        found[flags[0]] = _switches({name: explanation.effects[name] for name in flags})
    limits, label = _limits([*found.values()]), f"change in {as_label(explanation.measure, 14)}"

    def draw(name: Any, ax: "Axes") -> None:
        effect, variable = found[name], variables[name]
        if name in explanation._orders:
            _draw_bars(effect, explanation._sign, ax, _LONG_LABEL)
            ax.set(xlim=limits, xlabel="change when so")
        elif name in flags or variable.is_tuple:
            _draw_bars(effect, explanation._sign, ax)
            ax.set(xlim=limits, xlabel="change when " + ("set" if name in flags else "put in"))
        elif variable.is_ordered and len(effect.values) > 2:
            _draw_curve(effect, variable.is_log, ax)
            ax.set(ylim=limits, ylabel=label)
        else:
            _draw_bars(effect, explanation._sign, ax)
            ax.set(xlim=limits, xlabel=label)

    return [("flags" if name in flags else name, partial(draw, name)) for name in names]


def _switches(effects: dict[Any, Effect]) -> Effect:
    """What each flag's second option gains over its first."""
    labels = [f"{text_of(name)}={text_of(effect.values[1])}" for name, effect in effects.items()]
    labels = [label.removesuffix("=True") for label in labels]
    changes = np.array([effect.changes[1] - effect.changes[0] for effect in effects.values()])
    # One weight moves the two options in opposite directions, so their deviations add up.
    return Effect(labels, changes, np.array([each.deviations.sum() for each in effects.values()]))


def _limits(effects: list[Effect]) -> tuple[float, float]:
    low = min(0, *((each.changes - Z * each.deviations).min() for each in effects))
    high = max(0, *((each.changes + Z * each.deviations).max() for each in effects))
    margin = 0.05 * (high - low) or 1
    return low - margin, high + margin


def _draw_curve(effect: Effect, is_log: bool, ax: "Axes") -> None:
    values, changes, deviations = effect
    has_ticks = len(values) <= _MAX_TICKS
    places = np.arange(len(values)) if has_ticks else np.array(values, float)
    ax.axhline(0, color=GREY, linewidth=0.8)
    band = changes - Z * deviations, changes + Z * deviations
    ax.fill_between(places, *band, color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(places, changes, color=BLUE, marker="o" * has_ticks, markersize=4)
    if has_ticks:
        labels = [as_label(value) for value in values]
        is_crowded = len(labels) * max(map(len, labels)) > 28
        ax.set_xticks(places, labels, rotation=45 * is_crowded)
    elif is_log or 0 < 10 * places[0] < np.median(places) < places[-1] / 4:  # as powers of 2 are
        ax.set_xscale("log")
    lighten(ax, "y")


def _draw_bars(effect: Effect, sign: float, ax: "Axes", label_length: int = 20) -> None:
    """The largest changes, best first. Those against the goal are orange."""
    values, changes, deviations = effect
    shown = np.sort((-np.abs(changes)).argsort(kind="stable")[:_MAX_BARS])
    if len(shown) > 2:
        shown = shown[(-(sign or 1) * changes[shown]).argsort(kind="stable")]
    places = np.arange(len(shown))
    colours = [ORANGE if sign * change < 0 else BLUE for change in changes[shown]]
    whiskers = {"ecolor": "0.25", "elinewidth": 0.8}
    ax.barh(
        places, changes[shown], 0.6, xerr=Z * deviations[shown], color=colours, error_kw=whiskers
    )
    ax.axvline(0, color=GREY, linewidth=0.8)
    _label_bars([as_label(values[i], label_length) for i in shown], ax)
    if len(shown) < len(values):
        ax.set_ylabel(f"largest {len(shown)} of {len(values):,}")


def _draw_shares(
    shares: list[tuple[str, float]], explanation: Explanation, ax: "Axes | None"
) -> "Figure":
    shown = shares[:_MAX_BARS]
    figure, ax = axes_or_new(ax, 7, 1.8 + 0.3 * max(3, len(shown)))
    percents = [100 * share for _, share in shown]
    ax.bar_label(ax.barh(range(len(shown)), percents, 0.6, color=BLUE), fmt="%.1f", padding=3)
    _label_bars([label for label, _ in shown], ax)
    if not shown:
        ax.text(0.5, 0.5, "none found", ha="center", transform=ax.transAxes)
    if len(shown) < len(shares):
        ax.set_ylabel(f"largest {len(shown)} of {len(shares):,}")
    ax.set(xlim=(0, 1.12 * max([1, *percents])), xlabel="% of the variance over the whole space")
    ax.set_title(_heading(explanation), fontsize=9, loc="right")
    return figure


def _label_bars(labels: list[str], ax: "Axes") -> None:
    """Label the bars from the top down. There is room for four, so that two are not fat."""
    middle, reach = (len(labels) - 1) / 2, max(4, len(labels)) / 2
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(middle + reach, middle - reach)
    ax.locator_params(axis="x", nbins=4)  # long labels leave little width for the numbers
    lighten(ax, "x")


def _heading(explanation: Explanation) -> str:
    if explanation.caveat:
        return "\n".join(as_text(line) for line in textwrap.wrap(explanation.caveat, 70))
    return f"{as_label(explanation.measure)}: R² is {explanation.score:.2f} over the whole space"
