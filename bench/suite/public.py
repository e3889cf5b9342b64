"""The public instances and black boxes. They lie beside the project, and are no part of it."""

import csv
import importlib
import os
import sys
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
    return module("reference/black_boxes.py")["black_box"](name, seed)


@cache
def module(name):
    """The names of a script, which may import its neighbours."""
    sys.path.append(str(path(name).parent))
    return vars(importlib.import_module(path(name).stem))
