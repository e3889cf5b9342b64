"""What a call is told of its trial, and how an objective's steps are followed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from typing import Any, NamedTuple

from fastdbm.trials._curves import add_step, stopped_at
from fastdbm.trials._outcomes import Curves, Outcome, read_one
from fastdbm.trials._pruning import Pruner

NO_TRIAL = -1  # the number of a call that only checks whether the objective has changed

# It holds a list of one, which a loop can change far faster than it could set a context.
CURRENT_NUMBER = ContextVar[Sequence[int | None]]("fastdbm.current_trial", default=(None,))


class Assignment(NamedTuple):
    number: int
    pruner: Pruner


def current_trial() -> int | None:
    """The number of the trial that the objective is evaluating, here or in a worker.

    It is the trial's `number` in the result, so it can name a model's file or a log. It is None
    outside an objective and in a vectorised one, and -1 in the one call that checks a changed
    objective against its checkpoint, which is no trial.

    Examples
    --------
    >>> def train(params):
    ...     return {"loss": params["x"] ** 2, "model": f"model-{fastdbm.current_trial()}.pt"}
    >>> space = {"x": fastdbm.Real(-1, 1)}
    >>> fastdbm.minimize(train, space, measure="loss", max_evaluations=3).trials[2].notes
    {'model': 'model-2.pt'}
    """
    return CURRENT_NUMBER.get()[0]


def followed(steps: Iterator[Any], needed: Sequence[str], n_goals: int, pruner: Pruner) -> Outcome:
    """The outcome of the last step, or of what a generator returns, with no times.

    An exception carries the steps before it, for `curves_before`.
    """
    curves, step = dict[str, list[float]](), None
    with ExitStack() as cleanup:
        if hasattr(steps, "close"):
            cleanup.callback(steps.close)
        try:
            while step is None or not pruner.stops(curves):
                add_step(curves, step := _read(next(steps), needed, n_goals))
        except StopIteration as end:
            if end.value is not None:
                step = _read(end.value, needed, n_goals)
            if step is None:
                raise ValueError("the objective ended without yielding a value") from None
            return step.with_detail(curves=curves)
        except Exception as error:
            vars(error)["_fastdbm_curves"] = curves
            raise
    return stopped_at(step, curves, pruner.forecast(curves))


def curves_before(error: Exception) -> Curves:
    """The steps of the trial that raised it. They are taken off the user's exception."""
    curves: Curves = vars(error).pop("_fastdbm_curves", {})
    return curves


def _read(returned: Any, needed: Sequence[str], n_goals: int) -> Outcome:
    value, detail = read_one(returned, needed, n_goals)
    return Outcome(value, detail=detail)
