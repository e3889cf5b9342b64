"""The CPU time of `bayes`'s proposals over that of Optuna's TPE, in the same run.

python -m bench.proposals
"""

import tracemalloc
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import fastdbm
from bench.journal import results
from bench.suite import timing
from bench.tuners import TUNERS, run
from fastdbm.study._tables import markdown_table

MIXED = {f"c{i}": list("abcde") for i in range(11)} | {
    f"r{i}": fastdbm.Real(0, 1) for i in range(5)
}
WORK = {  # the variables, the trials that are there already, and the proposals that are timed
    "200 evaluations of 11 categories and 5 reals": (MIXED, 0, 200),
    "The same, after 2,000 trials": (MIXED, 2000, 30),
    "500 flags, after 200 trials": ({f"f{i}": bool for i in range(500)}, 200, 20),
}


def bumpy(params):
    x = np.array([ord(v) % 5 / 4 if isinstance(v, str) else v for v in params.values()], float)
    return float(np.sin(3 * x + np.roll(x, 1)).sum())


def prepared(who, variables, n_trials):
    tuner = TUNERS[who](variables, 0)
    if who == "TPE":
        sampler, tuner.study.sampler = tuner.study.sampler, tuner.study.sampler._random_sampler
        run(tuner, bumpy, n_trials)
        tuner.study.sampler = sampler
    else:
        points = TUNERS["auto"](
            variables, 0, method="umda", population_size=2000
        ).optimizer.suggest(n_trials)
        tuner.optimizer.tell(points, [*map(bumpy, points)])
    return tuner


def cost(work):
    """The ratio, our milliseconds a proposal, and the megabytes that ours take at their peak."""
    variables, n_trials, n_timed = WORK[work]
    jobs = [
        partial(run, prepared(who, variables, n_trials), bumpy, n_timed) for who in ("bayes", "TPE")
    ]
    ours, theirs = map(timing.seconds, jobs)
    tracemalloc.start()
    run(prepared("bayes", variables, n_trials), bumpy, n_timed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return ours / theirs, 1000 * ours / n_timed, peak / 1e6


def opening(n_bits):
    """The seconds of `auto` up to 400 evaluations with no budget, less those with a large one."""

    def seconds(**budget):
        trap, stop = fastdbm.problems.Trap(n_bits, 5), lambda result: result.nfev >= 400
        return timing.seconds(
            lambda: fastdbm.maximize(trap, n_bits, seed=0, callback=stop, **budget)
        )

    return seconds() - seconds(max_evaluations=10**5)


def main():
    for who in "bayes", "TPE":  # pays for the imports
        run(TUNERS[who](MIXED, 0), bumpy, 15)
    with threadpool_limits(1):
        costs = results("proposals", cost, [(work,) for work in WORK])
        (added,) = results("opening", opening, [(100,)])
    rows = [
        [w, f"{r:.2f}", f"{ms:.1f}", f"{mb:.0f}"]
        for w, (r, ms, mb) in zip(WORK, costs, strict=True)
    ]
    print(markdown_table(["Work", "Time over TPE's", "ms a proposal", "Peak MB"], rows))
    print(f"With no budget stated, the opening adds {added:.1f} s to a run of 100 bits.")


if __name__ == "__main__":
    main()
