"""The tables and the functions as tasks on named variables, disguised by a seed."""

from functools import cache

import numpy as np

from bench.problems.functions import FUNCTIONS
from bench.problems.tables import TABLES, look_up


class Task:
    """The seed swaps the meaning of some bools, and shuffles options that have no order."""

    def __init__(self, name, seed):
        self.name, (kinds, self._costs, self.best) = name, _plain(name)
        rng = np.random.RandomState([seed, *name.encode()])
        self._swapped = {key for key, kind in kinds.items() if kind is bool and rng.randint(2)}
        self.variables = dict(kinds)
        for key, kind in kinds.items():
            if isinstance(kind, list) and isinstance(kind[0], str):
                self.variables[key] = [kind[place] for place in rng.permutation(len(kind))]

    def objectives(self, params):
        """The cost of each goal. Only some tables have more than one."""
        return self._costs(
            [not params[key] if key in self._swapped else params[key] for key in self.variables]
        )

    def function(self, params):
        return self.objectives(params)[0]


@cache
def _plain(name):
    if name in TABLES:
        return look_up(name)
    kinds, function, best = FUNCTIONS[name]()
    return {f"x{n}": kind for n, kind in enumerate(kinds)}, lambda x: (float(function(x)),), best
