"""What `prior=` holds: the trials of related objectives."""

import os
import reprlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fastdbm._io.text import FormatError
from fastdbm.optimize._checkpoint import container, resuming
from fastdbm.optimize._checkpoint.stored import read
from fastdbm.optimize._parts import Task
from fastdbm.optimize._result import Result
from fastdbm.trials import _carrying as carrying
from fastdbm.trials._outcomes import Detail, Outcome, Outcomes
from fastdbm.trials._points import is_frame
from fastdbm.trials._priors import MAX_PRIORS, related_run
from fastdbm.trials._ranking import Ranking
from fastdbm.trials._table import RelatedRun, TrialBatch
from fastdbm.trials._trials import Trial, Trials


def related_runs(given: Any, task: Task) -> tuple[RelatedRun, ...]:
    """The priors in a list of them, or the one that is given. An error names the one at fault."""
    is_list = isinstance(given, list | tuple | Iterator)
    items = [*given] if is_list else [given]
    if items and all(isinstance(item, Trial) for item in items):
        items = [items]
    if len(items) > MAX_PRIORS:
        raise ValueError(f"a run may have at most {MAX_PRIORS:,} priors, not {len(items):,}")
    runs = []
    for place, item in enumerate(items):
        name = Path(item).name if isinstance(item, str | os.PathLike) else f"prior[{place}]"
        try:
            runs.append(related_run(name, _batches(item, task), task.new_table()))
        except FormatError:  # which names its file
            raise
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return tuple(runs)


def _batches(item: Any, task: Task) -> Iterable[TrialBatch]:
    """One prior's trials. If it has none of today's measures, its value is the first goal's."""
    domain, ranking = task.domain, task.settings.ranking
    plain = Ranking.of("max" if ranking.sign > 0 else "min")
    item = item.trials if isinstance(item, Result) else item
    if isinstance(item, str | os.PathLike) and container.is_checkpoint(Path(item).expanduser()):
        stored = read(Path(item).expanduser())
        resuming.check_variables(stored, domain)
        _check_sense(stored.settings.ranking, ranking)
        found = [
            batch
            for records, numbers in stored.finished()
            for batch in carrying.batches_of(records, numbers, domain, stored.settings.ranking)
        ]
    elif isinstance(item, str | os.PathLike):
        found = [_from_a_file(Path(item).expanduser(), task, plain)]
    elif isinstance(item, Trials):
        _check_sense(item._ranking, ranking)
        found = [each.batch for each in carrying.from_trials(item, domain, item._ranking, "it")]
    elif is_frame(item):
        has_measures = any(name in item.columns for name in ranking.measures)
        if not (has_measures or carrying.has_results(item, domain, ranking)):
            wanted = " or ".join(map(repr, dict.fromkeys([ranking.value_name, "value"])))
            raise ValueError(f"it needs a column {wanted}; it has {reprlib.repr([*item.columns])}")
        found = [
            carrying.from_a_frame(item, domain, ranking if has_measures else plain, "it").batch
        ]
    elif isinstance(item, list | tuple) and item and all(isinstance(t, Trial) for t in item):
        found = [carrying.from_a_list(item, domain, plain, "it").batch]
    else:
        raise TypeError(
            "a prior is a DataFrame, trials, a Result, or the path of a checkpoint or a table, "
            f"not {reprlib.repr(item)}"
        )
    return [batch._replace(outcomes=_as_todays(batch.outcomes, ranking)) for batch in found]


def _from_a_file(path: Path, task: Task, plain: Ranking) -> TrialBatch:
    """A table's trials. It may lack the limited measures, or have only a column `value`.

    If no reading fits, the error is that of the first, which asks for every measure.
    """
    ranking, errors = task.settings.ranking, []
    for each in dict.fromkeys([ranking, ranking._replace(limits=()), plain]):
        try:
            return carrying.from_a_table_file(path, task.domain, each).batch
        except FormatError as error:
            errors.append(error)
    raise errors[0]


def _check_sense(theirs: Ranking, ours: Ranking) -> None:
    signs = dict(theirs.goals)
    for place, (name, sign) in enumerate(ours.goals):
        if signs.get(name, sign if place else theirs.sign) != sign:
            words = ("minimised", "maximises") if sign > 0 else ("maximised", "minimises")
            raise ValueError(
                f"it {words[0]} what this run {words[1]}; give it as a frame, with negated values"
            )


def _as_todays(outcomes: Outcomes, ranking: Ranking) -> Outcomes:
    """The outcomes with only the measures that rank today, and no notes."""
    needed = ranking.measures
    has_goal = not needed or any(needed[0] in d.measures for d in outcomes.details if d)

    def one(outcome: Outcome) -> Outcome:
        known = outcome.known_measures
        known |= {} if has_goal else {needed[0]: outcome.value}
        measures = {name: known[name] for name in needed if name in known}
        value = measures.get(needed[0], float("nan")) if needed else outcome.value
        return Outcome(value, detail=Detail(measures, stopped=outcome.is_stopped).or_none())

    return Outcomes.of(map(one, outcomes.each()))
