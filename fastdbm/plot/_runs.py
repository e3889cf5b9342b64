"""How runs and studies went."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from fastdbm.plot._figure import as_text, axes_or_new, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from fastdbm.plot._protocols import ResultLike, StudyLike


def convergence(
    results: "ResultLike | Mapping[str, ResultLike]", ax: "Axes | None" = None
) -> "Figure":
    """A figure of the best value so far against the number of evaluations.

    Parameters
    ----------
    results : Result, or dict from labels to results
        Each gets a line.
    ax : Axes, optional
        Where to draw. By default on a new figure.

    Examples
    --------
    >>> runs = {name: fastdbm.maximize(sum, 30, method=name, max_evaluations=200)
    ...         for name in ["mixing", "random"]}
    >>> fastdbm.plot.convergence(runs).savefig("convergence.png")
    """
    if isinstance(results, list | tuple):
        raise TypeError("convergence takes a result or a dict from labels to results, not a list")
    figure, ax = axes_or_new(ax)
    labelled = results if isinstance(results, Mapping) else {"": results}
    lines = []
    for result in labelled.values():
        nfev, fun = result.history
        lines += ax.step([*nfev, result.nfev], [*fun, result.fun], where="post")
    if isinstance(results, Mapping):
        ax.legend(lines, [as_text(str(label)) for label in labelled], frameon=False)
    ax.set(xlabel="evaluations", ylabel="best value")
    ax.grid(alpha=0.3)
    return figure


def success(study: "StudyLike") -> "Figure":
    """A figure of the share of runs solved against the population size.

    Parameters
    ----------
    study : Study
        Each of its problems gets a panel, and each method a line.

    Examples
    --------
    >>> study = fastdbm.study.run(["onemax-30"], ["umda"], population_sizes=[10, 40], runs=4)
    >>> figure = fastdbm.plot.success(study)
    """
    curves: dict[str, dict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in study.summaries:
        if row.population_size is not None:
            point = row.population_size, 100 * row.solved / row.runs
            curves[row.problem][row.method].append(point)
    if not curves:
        raise ValueError("the study has no runs at a given population size")
    columns = min(3, len(curves))
    rows = -(-len(curves) // columns)
    figure = new_figure(4.2 * columns, 3.2 * rows)
    for panel, (problem, methods) in enumerate(curves.items(), 1):
        ax = figure.add_subplot(rows, columns, panel)
        for percent in (50, 90):
            ax.axhline(percent, color="0.7", linestyle=":")
        lines = [
            ax.plot(*zip(*sorted(points), strict=True), marker="o", markersize=4)[0]
            for points in methods.values()
        ]
        ax.legend(lines, map(as_text, methods), frameon=False)
        ax.set(title=as_text(problem), xscale="log", ylim=(-3, 103))
        ax.set(xlabel="parents", ylabel="runs solved, %")
    return figure
