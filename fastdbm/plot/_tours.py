"""A tour, and the elastic net as it anneals."""

from typing import TYPE_CHECKING

import numpy as np

from fastdbm._types import Floats
from fastdbm.plot._figure import as_text, axes_or_new

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.text import Text

    from fastdbm.tsp import Instance, Solution

_MILLISECONDS_A_FRAME = 100
_FRAMES_OF_THE_TOUR = 15
_LONGEST_NAME = 30


def tour(solution: "Solution", ax: "Axes | None" = None) -> "Figure":
    """Draw a solution of `fastdbm.tsp.solve`.

    Cities in more than two dimensions are drawn by their first two. Those of a distance matrix are
    placed by classical scaling, unless the instance says where to display them.
    """
    instance = solution.instance
    cities = _positions(instance) if instance.display is None else instance.display
    figure, line, title = _map_of(instance, cities, ax)
    line.set_data(*_closed(instance, cities[solution.tour]).T)
    title.set_text(_title(instance, _length_of(solution)))
    return figure


def ring_animation(solution: "Solution") -> "FuncAnimation":
    """Animate the net of `fastdbm.tsp.solve(..., keep_rings=True)`, and end on the tour.

    Save it with `.save("ring.gif", writer="pillow")`.
    """
    if solution.rings is None:
        raise ValueError("the solution has no rings: solve with keep_rings=True")
    instance = solution.instance
    cities = _positions(instance)
    figure, line, title = _map_of(instance, cities)
    frames = [(ring, "annealing", "tab:red") for ring in solution.rings]
    frames += [(cities[solution.tour], _length_of(solution), "tab:blue")] * _FRAMES_OF_THE_TOUR

    def draw(number: int) -> list["Line2D"]:
        points, caption, colour = frames[number]
        line.set_data(*_closed(instance, points).T)
        line.set_color(colour)
        title.set_text(_title(instance, caption))
        return [line]

    from matplotlib.animation import FuncAnimation

    draw(0)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or every frame is laid out again
    return FuncAnimation(figure, draw, len(frames), interval=_MILLISECONDS_A_FRAME)


def _positions(instance: "Instance") -> Floats:
    from fastdbm.tsp._geometry import embed, flatten  # every command imports this module

    return flatten(instance, embed(instance))


def _map_of(
    instance: "Instance", cities: Floats, ax: "Axes | None" = None
) -> tuple["Figure", "Line2D", "Text"]:
    """A figure of the cities, with an empty line and title."""
    width, height = np.ptp(cities, axis=0)
    aspect = float(np.clip(height / width if width else 1, 0.4, 1.2))
    figure, axes = axes_or_new(ax, 6, 0.6 + 5.4 * aspect)
    size = float(np.clip(45 / np.sqrt(len(cities)), 0.4, 4.5))
    (line,) = axes.plot([], [], color="tab:blue", linewidth=0.2 + size / 4)
    axes.plot(*cities.T, "o", color="black", markersize=size, markeredgewidth=0)
    axes.set_aspect("equal", adjustable="datalim")
    if instance.metric == "EXPLICIT":
        axes.set(xticks=[], yticks=[])
    elif _on_the_globe(instance):
        axes.set(xlabel="longitude", ylabel="latitude")
    return figure, line, axes.set_title("")


def _on_the_globe(instance: "Instance") -> bool:
    return instance.metric == "GEO" and instance.display is None


def _closed(instance: "Instance", points: Floats) -> Floats:
    """The path back to the first point, broken where it crosses the date line."""
    path = np.vstack([points, points[:1]])
    if _on_the_globe(instance):
        path = np.insert(path, np.flatnonzero(np.abs(np.diff(path[:, 0])) > 180) + 1, np.nan, 0)
    return path


def _length_of(solution: "Solution") -> str:
    return f"length {solution.length:{',' if isinstance(solution.length, int) else ',.6g'}}"


def _title(instance: "Instance", caption: str) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in instance.name)
    name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
    return f"{as_text(name)}{': ' * bool(name)}{instance.n_cities:,} cities, {caption}"
