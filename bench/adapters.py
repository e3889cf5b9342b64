"""The regret of `OptunaSampler` beside `auto`'s own, on the seven tables of `bench.costly`.

    python -m bench.adapters

The sampler runs in a study that declares nothing beforehand. The unit is that of `bench.costly`.
"""

import numpy as np

import fastdbm
from bench.costly import BUDGETS, SEEDS, make, measured, regret, shown, tasks
from bench.journal import results
from bench.tuners import Optuna, run
from fastdbm.study._tables import markdown_table


def regrets(name, seed):
    task, variables = make(name, seed)
    tuner = Optuna(variables, seed)
    tuner.study.sampler = fastdbm.adapters.OptunaSampler(seed)
    values = run(tuner, task.function, BUDGETS[-1], 1, lambda v: v <= task.best + 1e-6)[1]
    return [regret(task, min(values[:budget]), budget) for budget in BUDGETS]


if __name__ == "__main__":
    names = list(tasks()["TABLES"])
    runs = results("adapters", regrets, [(name, seed) for name in names for seed in SEEDS])
    adapted = np.reshape(runs, (len(names), len(SEEDS), -1)).mean(axis=0)
    own = measured(names, 1).mean(axis=0)
    rows = {"OptunaSampler": adapted, "auto": own, "Difference": adapted - own}
    header = ["Mean regret", *(f"After {budget}" for budget in BUDGETS)]
    print(markdown_table(header, [[label, *shown(each)] for label, each in rows.items()]))
