"""The public instances and black boxes. They lie beside the project, and are no part of it."""

import csv
import os
import runpy
from functools import cache
from pathlib import Path

SHARED = Path(os.environ.get("FASTDBM_SHARED", Path(__file__).resolve().parents[3] / "shared"))


def path(name):
    if not (SHARED / name).exists():
        raise NotImplementedError(f"{SHARED / name} is absent")  # asv skips
    return SHARED / name


def table(name):
    with path(name).open() as file:
        return list(csv.DictReader(file))


def black_box(name, seed):
    """A plain NumPy objective on shuffled and masked bits, with `n_bits` and `optimum`."""
    return _black_boxes()["black_box"](name, seed)


@cache
def _black_boxes():
    return runpy.run_path(path("reference/black_boxes.py"))
