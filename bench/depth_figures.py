"""The two figures of docs/depth.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import fastdbm
from bench.problems.deep import DeepProblem
from fastdbm._kernels import bits

IMAGES = Path(__file__).parents[1] / "docs/images"
EDGES = {
    "C0": "the block's first spin",
    "C1": "its second spin",
    "0.6": "a bit, or a higher feature",
}


def draw_sizes(curves, sizes, budget):
    """A curve that ends early goes on to a cross, at the first size that it missed."""
    figure = Figure((11, 3.2), layout="constrained")
    axes = figure.subplots(1, len(curves), sharey=True)
    for ax, (kind, by_method) in zip(axes, curves.items(), strict=True):
        for number, (method, medians) in enumerate(by_method.items()):
            n, style = len(medians), {"color": f"C{number}", "marker": "osD^"[number], "ms": 4}
            ax.loglog(sizes[:n], medians, label=method, zorder=9 - number, **style)
            if n < len(sizes):
                ends = sizes[max(n - 1, 0) : n + 1], [*medians[-1:], budget * 1.12**number]
                ax.loglog(*ends, ":x", color=style["color"], markevery=[-1])
        ax.axhline(budget, color="0.8", linewidth=0.8, zorder=0)
        ax.set(title=kind, xlabel="bits", xticks=sizes, xticklabels=sizes)
        ax.set_xticks([], minor=True)
    axes[0].set_ylabel("evaluations to the optimum")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(IMAGES / "depth-sizes.png", dpi=100)


def draw_layers(name="ov-hgc-64", seed=0):
    """The machine with which one run ends. A line is a feature that a unit reads."""
    problem = DeepProblem(name, seed)
    options = {"method": "dbm", "seed": seed, "target": problem.optimum, "vectorized": True}
    result = fastdbm.maximize(problem, problem.n_bits, **options)
    stack, strings = result.model._stack, np.array([trial.x for trial in result.trials])
    strings = strings[(problem.spins(strings) != 0).all(axis=(1, 2))]
    figure = Figure((11, 1.2 + 1.3 * stack.depth), layout="constrained")
    ax = figure.subplots()
    places = problem.blocks.ravel().argsort()
    places = places + places // problem.blocks.shape[1]  # a gap between blocks
    ax.scatter(places, 0 * places, s=14, color="black", marker="s")
    colours = ["0.6"] * problem.n_bits
    for height, layer in enumerate(stack.layers, 1):
        if height == 2:
            colours = spin_colours(problem.spins(strings), stack, bits.pack(strings))
        below, n_units = places[layer.sources], len(layer.biases)
        ranks = (np.bincount(layer.targets, below) / np.bincount(layer.targets)).argsort().argsort()
        places = (ranks + 0.5) * 1.25 * problem.n_bits / n_units - 1
        for feature, (start, end) in enumerate(zip(below, places[layer.targets], strict=True)):
            colour = colours[feature] if height <= 2 else "0.6"
            ax.plot([start, end], [height - 1, height], color=colour, linewidth=1.2, zorder=0)
        ax.scatter(places, [height] * n_units, s=200, color="white", edgecolors="black")
        for place, n_states in zip(places, layer.is_state.sum(axis=1), strict=True):
            ax.text(place, height, n_states, ha="center", va="center_baseline", fontsize=9)
    names = ["bits, by block", *(f"layer {height + 1}" for height in range(stack.depth))]
    ax.set(xticks=[], yticks=range(stack.depth + 1), yticklabels=names, frame_on=False)
    ax.tick_params(length=0)
    ax.margins(0.02, 0.1)
    lines = [Line2D([], [], color=colour) for colour in EDGES]
    figure.legend(lines, EDGES.values(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(IMAGES / "depth-layers.png", dpi=100)


def spin_colours(spins, stack, strings):
    """A feature of the first layer has a spin's colour if it equals that spin on every string."""
    second = stack.layers[1]
    features = second.masks >> stack.up_to(1).encoded(strings)[:, second.sources] & 1
    sums = np.einsum("nf,nbk->fbk", 2 * features.astype(int) - 1, spins)
    is_spin = (abs(sums) == len(spins)).any(axis=1)
    return [list(EDGES)[np.append(row, True).argmax()] for row in is_spin]
