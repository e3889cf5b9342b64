"""The regret of `OptunaSampler` beside `auto`'s own, on the seven tables of `bench.costly`.

    python -m bench.adapters

The sampler runs in a study that declares nothing beforehand. The unit is that of `bench.costly`.
"""

import itertools

import numpy as np

import fastdbm
from bench.costly import BUDGETS, make, regret, shown
from bench.journal import results
from bench.problems.tables import TABLES
from bench.tuners import Optuna, Ours, run
from fastdbm.study._tables import markdown_table

SEEDS = range(60)  # with the 20 of `bench.costly`, a difference has a standard error of up to 0.04


def in_optuna(variables, seed):
    tuner = Optuna(variables, seed)
    tuner.study.sampler = fastdbm.adapters.OptunaSampler(seed)
    return tuner


TUNERS = {"OptunaSampler": in_optuna, "auto": Ours}


def regrets(who, name, seed):
    task, variables = make(name, seed)
    tuner = TUNERS[who](variables, seed)
    values = run(tuner, task.function, BUDGETS[-1], 1, lambda v: v <= task.best + 1e-6)[1]
    return [regret(task, min(values[:budget]), budget) for budget in BUDGETS]


if __name__ == "__main__":
    names = list(TABLES)
    runs = results("adapters", regrets, list(itertools.product(TUNERS, names, SEEDS)))
    adapted, own = np.reshape(runs, (len(TUNERS), len(names), len(SEEDS), -1)).mean(axis=1)
    rows = {"OptunaSampler": adapted, "auto": own, "Difference": adapted - own}
    header = ["Mean regret", *(f"After {budget}" for budget in BUDGETS)]
    print(markdown_table(header, [[label, *shown(each)] for label, each in rows.items()]))
