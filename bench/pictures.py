"""Draws the docs' pictures of models.

python -m bench.pictures
"""

import subprocess
import sys
from pathlib import Path

import fastdbm
from bench import public
from fastdbm import plot
from fastdbm.problems import HIFF, Trap

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs/images"


def main():
    paper = fastdbm.solve(Trap(30, 5), method="dbm-paper", population_size=2000, seed=0)
    plot.weights(paper.model).savefig(IMAGES / "weights.png", dpi=100)
    boa = fastdbm.solve(Trap(30, 5), method="boa", population_size=2000, seed=0)
    plot.network(boa.model).savefig(IMAGES / "network.png", dpi=80)
    scattered = fastdbm.maximize(Trap(30, 5, scattered=True), 30, seed=1)
    plot.interactions(scattered.model).savefig(IMAGES / "interactions.png", dpi=90)
    hierarchy = fastdbm.solve(HIFF(64), seed=0)
    plot.layers(hierarchy.model).savefig(IMAGES / "layers.png", dpi=100)
    for script, *arguments in (
        ["motorcycle.py", public.path("points/mcycle.csv"), IMAGES / "motorcycle.png"],
        ["elastic_ring.py", IMAGES / "elastic-ring.gif"],
    ):
        subprocess.run(
            [sys.executable, ROOT / "examples" / script, *arguments], check=True, stdout=sys.stderr
        )


if __name__ == "__main__":
    main()
