"""An Optuna study as a `Result`."""

import math
from dataclasses import replace
from typing import Any

from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from fastdbm.adapters._optuna.inference import Inference
from fastdbm.adapters._optuna.outcomes import constraints_of, curve_of, senses_of, values_of
from fastdbm.adapters._optuna.variables import variable_of
from fastdbm.optimize._elsewhere import expect_failures, tell_outcomes
from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._result import MESSAGES, Result
from fastdbm.space._conditions import When
from fastdbm.space._listing import MAX_OPTIONS
from fastdbm.space._outsiders import Outsiders
from fastdbm.space._placing import placed
from fastdbm.space._space import Space
from fastdbm.space._values import by_name, is_real
from fastdbm.space.variables.integer import Integer
from fastdbm.space.variables.real import Real
from fastdbm.trials._outcomes import Detail, Outcome, as_notes


def from_optuna(study: Study) -> Result:
    """The finished trials of an Optuna study, by any sampler, as a `Result`.

    The space spans every range that a parameter has had. Constraints become limits, and user
    attributes become measures or notes. Intermediate values become a trial's `curve`, and a
    pruned trial is a stopped one.

    Parameters
    ----------
    study : optuna.Study
        It is only read.

    Examples
    --------
    >>> import optuna
    >>> study = optuna.create_study()
    >>> study.optimize(lambda trial: trial.suggest_float("x", -1, 1) ** 2, n_trials=5)
    >>> fastdbm.adapters.from_optuna(study).fun == study.best_value
    True
    """
    if not isinstance(study, Study):
        raise TypeError(f"from_optuna takes an optuna.Study, not {study!r}")
    trials = [each for each in study.get_trials(deepcopy=False) if each.state.is_finished()]
    senses = senses_of(study)
    unnamed = ["value"] if len(senses) == 1 else [f"value {i}" for i in range(len(senses))]
    goals = dict(zip(study.metric_names or unnamed, senses, strict=True))
    limits = {name: (None, 0) for trial in trials for name in constraints_of(trial)}
    outcomes = [_outcome(trial, [*goals], [*limits]) for trial in trials]
    is_plain = [*goals] == ["value"] and not limits
    ranking: dict[str, Any] = {"sense": senses[0] if is_plain else goals, "limits": limits}
    space = _space(trials, _best(trials, 1 if senses[0] == "min" else -1))
    optimizer = Optimizer(space, method="random", cache=False, seed=0, **ranking)
    points = placed(by_name(t.params for t in trials), len(trials), space._domain, is_strict=False)
    expect_failures(optimizer)
    tell_outcomes(optimizer, points, outcomes)
    complete = [row for row, trial in enumerate(trials) if trial.state == TrialState.COMPLETE]
    labels = [f"trial {trials[row].number}" for row in complete]
    (outsiders := Outsiders()).add(points.take(complete), labels)
    outsiders.warn()
    result, origin = optimizer.result(), f"It is the Optuna study {study.study_name!r}."
    spans = [(o.started, o.started + o.seconds) for o in outcomes if math.isfinite(o.seconds)]
    return replace(
        result,
        message=result.message.replace(MESSAGES[None], origin),
        method="optuna",
        seconds=max(end for _, end in spans) - min(spans)[0] if spans else 0.0,
    )


def _best(trials: list[FrozenTrial], sign: int) -> FrozenTrial | None:
    def rank(trial: FrozenTrial) -> tuple[float, float]:
        violation = sum(max(0.0, each) for each in constraints_of(trial).values())
        return violation, sign * trial.values[0]

    return min((t for t in trials if t.state == TrialState.COMPLETE), key=rank, default=None)


def _space(trials: list[FrozenTrial], best: FrozenTrial | None) -> Space:
    """A space that spans the trials, and in which the best one lies.

    So a parameter that the best trial lacks is left out, unless a condition explains why.
    """
    inference, declared = Inference(is_widest=True), dict[str, Any]()
    for trial in trials:
        inference.add(trial)
    distributions = inference.distributions(with_single=True)
    for name, (distribution, parent, codes) in inference.parameters(distributions).items():
        declaration, is_expected = _declaration(distribution), True
        if parent in declared and not isinstance(_declaration(distributions[parent]), Real):
            values = [*map(variable_of(distributions[parent]).value, codes)]
            declaration = When({parent: values}, declaration)
            is_expected = (
                best is not None and parent in best.params and best.params[parent] in values
            )
        if best is None or name in best.params or not is_expected:
            declared[name] = declaration
    if all(distributions[name].single() for name in declared):
        raise ValueError("the study has no finished trial with a parameter that can vary")
    return Space(declared)


def _declaration(distribution: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return [*distribution.choices]
    low, high, step = distribution.low, distribution.high, distribution.step
    if distribution.single():
        return [low]
    if step and (high - low) / step >= MAX_OPTIONS:
        return Real(low, high, distribution.log)
    if isinstance(distribution, IntDistribution):
        return Integer(low, high, distribution.log, step)
    return Real(low, high, distribution.log, step=step)


def _outcome(trial: FrozenTrial, goals: list[str], limits: list[str]) -> Outcome:
    attributes, started, ended = trial.user_attrs, trial.datetime_start, trial.datetime_complete
    times = math.nan, math.nan
    if started and ended:
        times = (ended - started).total_seconds(), started.timestamp()
    measures = {str(name): float(each) for name, each in attributes.items() if is_real(each)}
    notes = as_notes({name: each for name, each in attributes.items() if not is_real(each)})
    curves = {goals[0]: curve} if (curve := curve_of(trial)) else {}
    is_pruned = trial.state == TrialState.PRUNED
    if (values := values_of(trial)) is None:
        error = "the trial was pruned with no value" if is_pruned else "the trial failed"
        return Outcome(math.nan, *times, Detail({}, error, notes, curves))
    measures |= dict.fromkeys(limits, 0.0) | constraints_of(trial)  # as Optuna 5 ranks them
    if goals != ["value"] or limits:
        measures |= dict(zip(goals, values, strict=True))
    else:
        measures.pop("value", None)
    return Outcome(values[0], *times, Detail(measures, None, notes, curves, is_pruned))
