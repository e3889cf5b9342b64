"""How the files here were written, by a build of 1d2c253. They must never be written again.

`killed-serial` is older: a snapshot of 40 evaluations and a journal of 30 more.
"""

import json
import shutil
from pathlib import Path

import numpy as np

import fastdbm
from fastdbm.models import Univariate
from fastdbm.problems import NK, Trap

assert fastdbm.__version__ == "0.1.0"
TRAP, told = Trap(24, 4), {}


def note(name, pairs):
    told[name] = [["".join(map(str, x)), float(value)] for x, value in pairs]


def logged(log, objective, encode=np.copy):
    return lambda point: log.append((encode(point), objective(point))) or log[-1][1]


log = []
fastdbm.maximize(logged(log, TRAP), 24, seed=0, max_evaluations=60, checkpoint="finished")
note("finished", log)

log = []
options = {"method": "umda", "population_size": 15, "seed": 0, "max_evaluations": 60}
with fastdbm.Optimizer(24, checkpoint="scratch", **options) as optimizer:
    for part in slice(None), slice(None, None, -2):
        X = optimizer.ask()[part]
        optimizer.tell(X, TRAP(X))
        log += zip(X, TRAP(X), strict=True)
    shutil.copy("scratch", "killed-in-mid-batch")
note("killed-in-mid-batch", log)

optimizer = fastdbm.Optimizer(24, **options | {"method": fastdbm.EDA(Univariate(margin=0.1))})
X = optimizer.ask()
optimizer.tell(X[::2], TRAP(X[::2]))
optimizer.save("pending")
note("pending", zip(X[::2], TRAP(X[::2]), strict=True))
told["still pending"] = ["".join(map(str, x)) for x in X[1::2]]

log = []
space = fastdbm.Space(
    {"on": bool, "width": [128, 16, 32], 7: range(1, 14, 3), "f": (0.5, None, "x")}
)
cost = logged(log, lambda p: p["width"] + p[7] - p["on"] if p["f"] else np.nan, space.encode)
fastdbm.minimize(cost, space, seed=0, max_evaluations=30, checkpoint="space")
note("space", log)

log = []
space = fastdbm.Space({"model": [{"depth": depth} for depth in range(5)], "n": range(9)})
score = logged(log, lambda p: p["model"]["depth"] * p["n"], space.encode)
fastdbm.maximize(score, space, seed=0, max_evaluations=20, checkpoint="dicts")
note("dicts", log)

problem = NK.random(30, 2, seed=0, adjacent=True)
fastdbm.solve(problem, seed=0, target=1e9, max_evaluations=2, checkpoint="anneal")
Path("told.json").write_text(json.dumps(told) + "\n")
