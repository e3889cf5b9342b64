"""What a run returns."""

import os
import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastdbm._utils.types import Floats, Ints
from fastdbm.trials._text import html_table, one_line, settings_of, text_of
from fastdbm.trials._trials import NO_TRIALS, Trials

if TYPE_CHECKING:
    from fastdbm.explain.explanation import Explanation
    from fastdbm.search.strategies.bayes.trust import PriorTrust

StopReason = Literal[
    "target",
    "max_evaluations",
    "max_steps",
    "time_limit",
    "converged",
    "stalled",
    "exhausted",
    "callback",
    "interrupted",
    "error",
]

MESSAGES: dict[StopReason | None, str] = {
    None: "The run is still going.",
    "target": "The target was reached.",
    "max_evaluations": "The budget of evaluations was spent.",
    "max_steps": "The budget of steps was spent.",
    "time_limit": "The time limit was reached.",
    "converged": "The search converged.",
    "stalled": "The search stalled: it had stopped finding anything better, or anything new.",
    "exhausted": "Every point was tried.",
    "callback": "The callback stopped the run.",
    "interrupted": "The run was interrupted.",
    "error": "An error ended the run.",
}

_MAX_SETTINGS = 60  # that a notebook shows: about a screen
# What is printed fits a terminal of 24 lines and 80 columns.
_PRINTED_SETTINGS, _PRINTED_MEASURES, _WIDTH, _NAME_WIDTH = 12, 4, 80, 28


class History(NamedTuple):
    """One entry an improvement: which evaluation made it, and the value."""

    nfev: Ints
    fun: Floats


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """The outcome of a run. Its fields are named as in SciPy.

    Attributes
    ----------
    params : dict or None
        The best point. Under limits it is the best within them, or else the nearest miss. With
        several goals it is the best by the first. If replicates have differed, it is the best by
        estimate. It is None for plain bits, and if no evaluation gave a number.
    x : array or None
        That point as bits, or as reals if the space is bounds.
    fun : float
        Its value, or NaN if there is none. Under noise it is a mean, or an estimate if the point
        was evaluated only once.
    trials : Trials
        Every evaluation, in order.
    front : Trials
        The Pareto front: the trials within the limits that no other beats on every goal.
    nfev, n_failed : int
        Calls of the objective (rows, if it is vectorised), and how many of them failed. Trials that
        were carried over from another run are not counted.
    n_stopped, n_steps : int
        How many trials were stopped early, and the steps of all. A trial with no curve took one.
    n_sampled : int
        Points proposed, repeats included.
    success : bool
        False if no evaluation gave a value other than the worst infinity, if a target was missed,
        or if `feasible` is false.
    feasible : bool
        Whether the best point is within the limits, and satisfies a problem's hard clauses.
    message : str
        Why the run ended, in a sentence.
    stop_reason : str or None
        The same in a word: "target", "max_evaluations", "max_steps", "time_limit", "converged",
        "stalled", "exhausted", "callback", "interrupted" or "error". None while the run goes on.
    seconds : float
        Time on the wall clock.
    seed : int
        The seed that repeats the run.
    history : named tuple
        The arrays `nfev` and `fun`, with an entry for each improvement within the limits.
    method : str
        The name of the method that ran.
    model : object or None
        The last model of bits that it fitted, such as an `EnergyModel` or a `DBM`.

    Examples
    --------
    >>> result = fastdbm.maximize(lambda p: -abs(p["n"] - 2), {"n": range(5)})
    >>> result.params, result.nfev, result.stop_reason
    ({'n': 2}, 5, 'exhausted')
    """

    x: NDArray[Any] | None
    fun: float
    nfev: int
    success: bool
    message: str
    stop_reason: StopReason | None
    feasible: bool = True
    n_sampled: int
    n_failed: int
    n_stopped: int = 0
    n_steps: int = 0
    seconds: float
    seed: int
    params: dict[str, Any] | None = None
    method: str
    history: History
    model: Any
    trials: Trials = NO_TRIALS
    front: Trials = NO_TRIALS

    @cached_property
    def priors(self) -> "list[PriorTrust]":
        """For each prior, its `name`, `n_trials`, `trust` and `agreement`.

        Trust starts at 1, and is near 0 if the prior is ignored. Agreement is the rank correlation
        of its forecasts with the run's values.
        """
        if not self.trials._table.priors:
            return []
        from fastdbm.search.strategies.bayes.trust import trusts_of

        return trusts_of(self.trials)

    def __getstate__(self) -> dict[str, Any]:
        """Pickled trials have no priors, so the trust is found first."""
        return vars(self) | {"priors": self.priors}

    def explain(self, measure: str | None = None) -> "Explanation":
        """An `Explanation` of what mattered to a `measure`, by default the first goal."""
        from fastdbm.explain.explanation import Explanation

        return Explanation(self.trials, measure)

    def to_html(
        self,
        path: str | os.PathLike[str],
        title: str | None = None,
        baseline: Any = None,
        *,
        overwrite: bool = False,
    ) -> None:
        """Write a report of the run, as one file that needs no network.

        Parameters
        ----------
        path : path
            The file.
        title : str, optional
            The report's heading.
        baseline : point or float, optional
            What the best result is compared with. By default the first `initial` point.
        overwrite : bool
            Whether to replace any file. By default it replaces only an earlier report.
        """
        from fastdbm.report.page import write_report

        write_report(self, path, title, baseline, overwrite)

    def __repr__(self) -> str:
        """A screen at most."""
        rows: list[tuple[Any, Any]] = []
        if self.x is not None:
            title = "best" if self.feasible else "nearest miss in"
            rows.append((f"{title} {self.trials._ranking.value_name}", self.fun))
            rows += _at_most(settings_of(self.params, self.x), _PRINTED_SETTINGS, indent="  ")
            measures = self._best_measures()
            measures.pop(self.trials._ranking.value_name, None)
            rows += _at_most(measures, _PRINTED_MEASURES)
        if len(self.trials._ranking.goals) > 1:
            rows.append(("front", f"{len(self.front):,} trials"))
        failed = f", of which {self.n_failed:,} failed" * bool(self.n_failed)
        rows.append(("evaluations", f"{self.nfev:,}{failed}, in {self.seconds:.3g} s"))
        if self._has_steps:
            rows.append(
                ("steps", f"{self.n_steps:,}, with {self.n_stopped:,} of the trials stopped early")
            )
        if self.priors:
            rows.append(("trust in priors", ", ".join(f"{each.trust:.1f}" for each in self.priors)))
        rows.append(("method", f"{self.method}, with seed {self.seed}"))
        cells = [
            (one_line(name, _NAME_WIDTH), one_line(value, _WIDTH - _NAME_WIDTH - 2))
            for name, value in rows
        ]
        width = max(len(name) for name, _ in cells)
        message = textwrap.wrap(self.message, _WIDTH, max_lines=3, placeholder=" …")
        return "\n".join([*message, *(f"{name:{width}}  {value}" for name, value in cells)])

    @property
    def _has_steps(self) -> bool:
        return bool(self.n_stopped) or self.n_steps > self.nfev

    def _best_measures(self) -> dict[str, float]:
        """The best trial's measures; none if the best point was chosen by its mean."""
        ranking = self.trials._ranking
        best = (self.front or self.trials.best()) if ranking.measures else self.trials[:0]
        is_it = (t for t in best if t.value == self.fun and np.array_equal(t.x, self.x))  # type: ignore[arg-type]
        return next((trial.measures for trial in is_it), {})

    def _repr_html_(self) -> str:
        settings = _at_most(settings_of(self.params, self.x), _MAX_SETTINGS)
        run = {"evaluations": self.nfev, "failed": self.n_failed, "seconds": round(self.seconds, 2)}
        if len(self.trials._ranking.goals) > 1:
            run["on the front"] = len(self.front)
        best = [(self.trials._ranking.value_name, self.fun), *settings]
        title = "best" if self.feasible else "nearest miss"
        return html_table("", ["", title], best) + html_table(
            self.message, ["method", *run, "seed"], [[self.method, *run.values(), self.seed]]
        )


def _at_most(items: dict[Any, Any], n_lines: int, indent: str = "") -> list[tuple[str, Any]]:
    rows = [(indent + text_of(name), value) for name, value in islice(items.items(), n_lines)]
    if len(items) > n_lines:
        rows[-1] = indent + "…", f"and {len(items) - n_lines + 1:,} more"
    return rows
