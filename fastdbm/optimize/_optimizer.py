"""Suggest and tell: the object behind every run."""

import math
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, ValuesView
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Any, Self, Unpack

from numpy.typing import NDArray

from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Packed, Sense
from fastdbm.optimize._checkpoint import container, resuming, writer
from fastdbm.optimize._checkpoint.company import in_turn
from fastdbm.optimize._checkpoint.replacing import check_replaceable
from fastdbm.optimize._checkpoint.shared_state import SharedState
from fastdbm.optimize._checkpoint.sharing import Checkpoint
from fastdbm.optimize._checkpoint.snapshot import snapshot_of
from fastdbm.optimize._checkpoint.stored import read
from fastdbm.optimize._dispatch import Asynchronous, Synchronous
from fastdbm.optimize._options import PathLike, SearchOptions, check_known
from fastdbm.optimize._parts import Parts, Task
from fastdbm.optimize._reporter import Reporter
from fastdbm.optimize._result import Result
from fastdbm.optimize._starting import KnownObjective, resolved, started
from fastdbm.search._methods import Method
from fastdbm.space._forms import as_points, as_rows
from fastdbm.space._holding import Holding
from fastdbm.space._outsiders import Outsiders
from fastdbm.space._placing import Placed, require_inside
from fastdbm.space._space import MAX_POINTS_AT_ONCE, SpaceLike, as_space
from fastdbm.trials._outcomes import Outcome, Outcomes, read_many, read_one
from fastdbm.trials._points import is_frame, read_points, read_with_notes

_CHANGEABLE = (
    "max_evaluations",
    "max_steps",
    "stop_early",
    "time_limit",
    "target",
    "concurrency",
    "threads",
    "device",
)
_NO_FILE = nullcontext()


class Optimizer:
    """The ask-and-tell interface: a search that hands out points, and is told their values.

    With a `checkpoint`, each change is saved at once. Use the optimiser in a `with` block, or
    `close` it, to release the file.

    Parameters
    ----------
    space : dict, Space, list of bounds or int
        What can vary. With a dict of variables a point is a dict, and otherwise a row.
    sense : {"max", "min"} or dict
        Whether higher or lower values are better. For several goals, a dict from measures to those.
    **options
        The keywords of `maximize` that do not concern calling the objective.

    Examples
    --------
    >>> optimizer = fastdbm.Optimizer({"n": range(20), "on": bool}, sense="min", seed=0)
    >>> while batch := optimizer.suggest(8):
    ...     optimizer.tell(batch, [abs(params["n"] - 7) + params["on"] for params in batch])
    >>> optimizer.result().params
    {'n': 7, 'on': False}
    """

    _checkpoint: Checkpoint | None = None  # a repeatable run has only its `Writer`
    _stamps: dict[Path, container.Stamp]  # of other files, as it last read or saved them
    _is_closed = False

    def __init__(
        self,
        space: SpaceLike,
        *,
        sense: Sense | Mapping[str, Sense] = "max",
        _objective: KnownObjective | None = None,
        **options: Unpack[SearchOptions],
    ) -> None:
        check_known(SearchOptions, options)
        with ExitStack() as cleanup:
            parts, path, is_as_stored = started(space, sense, options, _objective, cleanup)
            self._adopt(parts)
            self._stamps, self._cleanup = {}, ExitStack()
            if path is not None and _objective is not None and not _objective.shares:
                parts.ledger.journal = journal = writer.Writer(path, parts)
                journal.save()
                cleanup.callback(journal.finish)
                self._cleanup = cleanup.pop_all()
            elif path is not None:
                self._checkpoint = Checkpoint(path, parts)
                self._checkpoint.open(is_as_stored)

    @property
    def n_bits(self) -> int:
        """The length of a point as a string of bits."""
        return self._parts.task.domain.n_bits

    @property
    def done(self) -> bool:
        """Whether the run has ended. To find out, this may have to fit the next model."""
        self._look()
        return not self._synchronous.advance()

    @property
    def pending(self) -> NDArray[Any]:
        """The rows that were handed out and have not been told: bits, or reals under bounds."""
        self._look()
        pending = self._parts.ledger.pending
        return self._rows(pending.work(sorted(pending.out | pending.suggested)).strings)

    def suggest(
        self,
        n: int = 1,
        *,
        fixed: Mapping[Any, Any] | None = None,
        shared: Iterable[Any] | None = None,
    ) -> Any:
        """`n` new points, whatever is pending: a list of dicts, or rows of reals or of bits.

        There are fewer only if a stop rule or the end of the space comes first. In this batch
        the variables in `fixed` have the values given there, and each one that `shared` names has
        one value, which the search chooses.
        """
        n = whole_number("n", n, least=0, most=MAX_POINTS_AT_ONCE)
        holding = Holding.of(schema := self._parts.task.domain.schema, fixed, shared)
        with self._changing():
            work = self._asynchronous.suggestions(n, holding)
            points = as_points(work.strings, schema, self.n_bits)
            self._parts.ledger.suggest(work)
        return points

    def ask(self, n: int | None = None) -> NDArray[Any]:
        """Up to `n` rows from the current batch, or all that are left: bits, or reals under bounds.

        Each row is handed out once. There are none once all are out or the run is done.
        """
        most = sys.maxsize if n is None else whole_number("n", n, least=0)
        with self._changing():
            work = self._synchronous.upcoming(most if self._synchronous.advance() else 0)
            rows = self._rows(work.strings)
            self._parts.ledger.hand_out(work)
        return rows

    def tell(self, X: Any, values: Any, *, replace: bool = False) -> None:
        """Report the values of any points, in any order. NaN marks a failure.

        `X` holds dicts or rows, or is a DataFrame, whose other columns become notes.
        `values` holds a number or a dict of measures for each. A point answers the nearest pending
        suggestion that it equals, to a hundredth of each real's range. Any other counts as an
        evaluation too, and the search uses it, even if it lies outside the space. Unless
        `cache=False`, telling the same point and value again does nothing; another value is a
        replicate. `replace=True` corrects the latest value that was told of each point.

        A measure that is left out, None or NaN is missing. Tell the point again once it is known,
        and that completes its trial.
        """
        values = [*values] if isinstance(values, Iterator | ValuesView) else values
        needed = self._parts.ledger.table.ranking.measures
        labels = values.columns if is_frame(values) else [getattr(values, "name", None) or "value"]
        labels = [*values] if isinstance(values, Mapping) else labels
        points, notes = read_with_notes(X, self._parts.task.domain, "X", {*needed, *labels})
        outcomes = read_many(values, points.size, needed, math.nan, time.time())
        if notes:
            outcomes = Outcomes.of(map(Outcome.with_notes, outcomes.each(), notes))
        self._tell(points, outcomes, replace)
        if points.faults:
            outsiders = Outsiders()
            outsiders.add(points, [f"row {label}" for label in X.index] if is_frame(X) else ())
            outsiders.warn()

    def report(self, params: Any, value: Any) -> bool:
        """Whether to stop the trial at `params`, given the `value` of its next step.

        That is a number or a dict of measures. If the answer is yes, the trial is closed, with the
        status "stopped", and needs no `tell`; a later `tell` completes it. If not, go on, and
        `tell` its result after the last step.

        Examples
        --------
        >>> optimizer = fastdbm.Optimizer({"n": range(1, 99)}, sense="min", seed=0, max_steps=200)
        >>> while batch := optimizer.suggest():
        ...     for epoch in range(1, 21):
        ...         loss = abs(batch[0]["n"] - 30) + 1 / epoch
        ...         if optimizer.report(batch[0], loss):
        ...             break
        ...     else:
        ...         optimizer.tell(batch, [loss])
        >>> optimizer.result().n_stopped > 0
        True
        """
        point = read_points(
            [params] if type(params) is dict else params, self._parts.task.domain, "params"
        )
        if point.size != 1:
            raise ValueError(f"report takes one point, not {point.size}")
        require_inside(point, self._parts.task.domain.schema, "params")
        value, detail = read_one(value, self._parts.ledger.table.ranking.measures)
        with self._changing():
            return self._asynchronous.report(point, Outcome(value, detail=detail))

    def cancel(self, X: Any) -> None:
        """Withdraw the pending points `X`, which will not be run. They cost no budget."""
        points = read_points(X, self._parts.task.domain, "X")
        with self._changing():
            _, ledger, _, rules, _ = self._parts
            if -1 in (ids := ledger.matcher.answers(points)):
                place = ids.index(-1)
                raise ValueError(f"point {place} of X is not pending, so nothing was cancelled")
            ledger.cancel(ids)
            rules.check()

    def result(self) -> Result:
        """The best so far. It may be called at any time."""
        self._look()
        return self._reporter.result()

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a checkpoint to `path`, whole or not at all.

        Unless `overwrite`, it replaces only this same run, and only if no trial is lost by that.
        """
        path = resolved(path)
        if self._checkpoint is not None and path == self._checkpoint.path and not overwrite:
            with self._changing():
                self._save_now()
        else:
            with in_turn(path):
                known = container.NO_FILE, self._stamps.get(path)
                if not overwrite and container.stamp_of(path) not in known:
                    check_replaceable(path, self._parts)
                container.write(path, snapshot_of(self._parts))
                self._stamps[path] = container.stamp_of(path)

    @classmethod
    def load(
        cls,
        path: PathLike,
        method: Method | None = None,
        *,
        space: SpaceLike | None = None,
        keep_saving: bool = True,
        **changes: Any,
    ) -> Self:
        """An `Optimizer` that continues from `save`, or from any run's checkpoint.

        `ask` hands out pending rows again, and `suggest` does not.

        Parameters
        ----------
        path : path
            The checkpoint. Several optimisers may load one file, and each takes in the others'
            changes.
        method, space
            Needed only if they held objects of your own, such as a strategy or `allowed`.
        keep_saving : bool
            Whether what is suggested and told from now on goes to the same file at once.
        **changes
            New values of `max_evaluations`, `max_steps`, `stop_early`, `time_limit`, `target`,
            `concurrency`, `threads` or `device`.
        """
        if fixed := sorted(changes.keys() - _CHANGEABLE):
            raise TypeError(f"load can change only {', '.join(_CHANGEABLE)}; not {fixed[0]}")
        stamp, stored = container.stamp_of(resolved(path)), read(Path(path).expanduser())
        settings = stored.settings._replace(**changes).checked()
        space = stored.space() if space is None else as_space(space, stored.n_variables)
        task = Task.of(space, method or stored.method(), settings)
        parts, _ = resuming.resumed(stored, task, outsiders := Outsiders())
        outsiders.warn()
        SharedState(resolved(path), parts).adopt()
        if not keep_saving:
            parts.ledger.pending.free_claims()
        optimizer, path = cls.__new__(cls), resolved(path)
        optimizer._adopt(parts)
        optimizer._cleanup, optimizer._stamps = ExitStack(), {path: stamp}
        optimizer._checkpoint = Checkpoint(path, parts, stamp) if keep_saving else None
        return optimizer

    def close(self) -> None:
        """Bring the checkpoint, if there is one, up to date, and release it.

        Nothing can be suggested or told afterwards.
        """
        checkpoint, self._checkpoint, self._is_closed = self._checkpoint, None, True
        (checkpoint or self._cleanup).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _look(self) -> None:
        if self._checkpoint is not None:
            self._checkpoint.look()

    def _changing(self) -> AbstractContextManager[None]:
        if self._is_closed:
            raise ValueError(
                "this optimiser is closed, so nothing that it is told would be saved; go on from "
                "its checkpoint with Optimizer.load(path)"
            )
        if self._checkpoint is None:
            return _NO_FILE
        return self._checkpoint.changing()

    def _tell(self, points: Placed, outcomes: Outcomes, replace: bool) -> None:
        with self._changing():
            _, ledger, stepper, rules, _ = self._parts
            try:
                rows, corrected = [*range(points.size)], outcomes
                if not replace:
                    rows, corrected = ledger.matcher.completions(points, outcomes)
                if rows:
                    new = [rows[row] for row in ledger.correct(points.take(rows), corrected)]
                    new = sorted({*range(points.size)} - {*rows} | {*new})
                    points, outcomes = points.take(new), outcomes.take(new)
                    stepper.restart()
                    rules.withdraw("target", "converged", "stalled")
                    self._save_now()
                ledger.tell(points, outcomes)
            finally:
                rules.check()

    def _rows(self, strings: Packed) -> NDArray[Any]:
        rows: NDArray[Any] = as_rows(strings, self._parts.task.domain.schema, self.n_bits)
        return rows

    def _save_now(self) -> None:
        if isinstance(journal := self._parts.ledger.journal, writer.Writer):
            journal.save()

    def _adopt(self, parts: Parts) -> None:
        self._parts, self._reporter = parts, Reporter(parts)
        arguments = parts.ledger, parts.stepper, parts.rules, parts.task.settings.stop_early
        self._synchronous, self._asynchronous = Synchronous(*arguments), Asynchronous(*arguments)
        parts.rules.check()
