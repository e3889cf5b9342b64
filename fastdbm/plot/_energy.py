"""What a learnt energy says about the objective."""

from typing import TYPE_CHECKING

import numpy as np

from fastdbm.explain.explanation import Explanation
from fastdbm.models._energy.model import EnergyModel
from fastdbm.plot._explained import explained, joint_shares
from fastdbm.plot._figure import BLUE, axes_or_new, label_bits

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fastdbm.plot._protocols import ResultLike


def interactions(
    model: "ResultLike | Explanation | EnergyModel",
    ax: "Axes | None" = None,
    *,
    measure: str | None = None,
) -> "Figure":
    """A figure of which variables, or which bits, act together.

    Parameters
    ----------
    model : Result, Explanation or EnergyModel
        Of a result or an explanation, it draws the largest shares of the variance that variables
        explain only together. Of an energy, it draws for each pair of bits the summed magnitude of
        the terms that hold both. The bits of each group stand together, so that independent blocks
        show as squares.
    ax : Axes, optional
        Where to draw. By default on a new figure.
    measure : str, optional
        Which measure of a result to explain. By default the first goal.

    Examples
    --------
    >>> result = fastdbm.maximize(fastdbm.problems.Trap(12, k=4), 12, method="energy", seed=0)
    >>> figure = fastdbm.plot.interactions(result.model)
    """
    if not isinstance(model, EnergyModel):
        return joint_shares(explained(model, measure), ax)
    strength = np.zeros((model.n_bits, model.n_bits))
    for term in model.terms:
        strength[np.ix_(term.bits, term.bits)] += abs(term.weight)
    np.fill_diagonal(strength, 0)
    grouped = [bit for group in model.groups for bit in group]
    order = [*grouped, *sorted(set(range(model.n_bits)).difference(grouped))]
    figure, ax = axes_or_new(ax, 5.6, 4.6)
    image = ax.imshow(strength[np.ix_(order, order)], cmap="Blues", vmin=0)
    figure.colorbar(image, ax=ax, label="weight of shared terms")
    label_bits(ax.xaxis, order)
    label_bits(ax.yaxis, order)
    return figure


def layers(model: EnergyModel, ax: "Axes | None" = None) -> "Figure":
    """A figure of an energy's hidden layers, with each unit as a bar over the bits that it moves.

    Parameters
    ----------
    model : EnergyModel
        The `model` of a run on a hierarchical objective.
    ax : Axes, optional
        Where to draw. By default on a new figure.

    Examples
    --------
    >>> result = fastdbm.solve(fastdbm.problems.HIFF(64), method="energy", seed=0)
    >>> figure = fastdbm.plot.layers(result.model)
    """
    if not isinstance(model, EnergyModel):
        raise TypeError(f"layers needs the model of an auto or energy run, not {model!r}")
    singles: list[tuple[int, ...]] = [(bit,) for bit in range(model.n_bits)]
    units_by_layer = [singles, *model.layers]
    unit_of = np.full((len(units_by_layer), model.n_bits), model.n_bits)  # held bits come last
    for row, units in zip(unit_of, units_by_layer, strict=True):
        for number, unit in enumerate(units):
            row[list(unit)] = number
    order = np.lexsort(unit_of)
    place = order.argsort()
    figure, ax = axes_or_new(ax, 6, 1.2 + 0.5 * len(units_by_layer))
    for height, units in enumerate(units_by_layer):
        bars = [(place[list(unit)].min() - 0.4, len(unit) - 0.2) for unit in units]
        ranks = np.argsort([start for start, _ in bars]).argsort()
        shades = [(BLUE, "#9cc3e6")[rank % 2] for rank in ranks]
        ax.broken_barh(bars, (height - 0.35, 0.7), facecolors=shades, linewidth=0)
    names = ["bits", *(f"{len(units)} units" for units in model.layers)]
    ax.set_yticks(range(len(names)), names)
    ax.set_xlim(-1, model.n_bits)
    label_bits(ax.xaxis, order.tolist())
    return figure
