"""A lab's table of experiments, with the space and the goals by which it is read."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer import Option

import fastdbm
from fastdbm.cli._goals import Goals
from fastdbm.cli._output import counted
from fastdbm.optimize._elsewhere import expect_failures, mark_pending, tell_outcomes
from fastdbm.optimize._result import MESSAGES
from fastdbm.report.tables import Source
from fastdbm.space._outsiders import Outsiders
from fastdbm.trials._spreadsheets import Experiments, read_experiments

SheetName = Annotated[
    str | None, Option(metavar="NAME", help="The workbook's sheet, if several have the columns.")
]
Priors = Annotated[
    list[Path] | None,
    Option(help="A table or a checkpoint of related experiments, on any scale. May be repeated."),
]


class Lab(NamedTuple):
    path: Path
    space: fastdbm.Space
    goals: Goals
    known: Experiments
    priors: list[Path] | None

    @classmethod
    def read(
        cls,
        path: Path,
        space: fastdbm.Space,
        goals: Goals,
        sheet: str | None,
        priors: list[Path] | None,
    ) -> "Lab":
        """The lab in that file, with a warning of any rows that lie outside the space."""
        if not goals.senses:
            raise ValueError("name the outcome's column with --maximize NAME or --minimize NAME")
        goals.check_against(space._schema.variables | space._schema.fields)
        known = read_experiments(path, space._schema, goals.measures, goals.limits, sheet)
        (outsiders := Outsiders()).add(known.points, known.labels)
        if message := outsiders.message():
            typer.echo(f"fastdbm: {path}: {message}", err=True)
        return cls(path, space, goals, known, priors or None)

    @property
    def finished(self) -> list[int]:
        return [row for row, outcome in enumerate(self.known.outcomes) if outcome is not None]

    @property
    def awaited(self) -> list[int]:
        return [row for row, outcome in enumerate(self.known.outcomes) if outcome is None]

    def optimizer(self, **options: Any) -> fastdbm.Optimizer:
        """An optimizer that has been told the finished rows, and awaits the others."""
        optimizer = fastdbm.Optimizer(
            self.space, prior=self.priors, **self.goals.keywords(), **options
        )
        points, outcomes = self.known.points, filter(None, self.known.outcomes)
        expect_failures(optimizer)
        tell_outcomes(optimizer, points.take(self.finished), outcomes)
        mark_pending(optimizer, points.take(self.awaited))
        return optimizer

    def result(self) -> fastdbm.Result:
        """A result with a trial for each finished row, even one that repeats another."""
        result = self.optimizer(cache=False, seed=0).result()
        awaited = f", of which {len(self.awaited):,} awaited" if self.awaited else ""
        state = f"The table has {counted(len(self.known.lines), 'experiment')}{awaited}."
        known = (each.known_measures for each in filter(None, self.known.outcomes))
        if n_partial := sum(0 < len(each) < len(self.goals.measures) for each in known):
            partial = counted(n_partial, "other" if awaited else "row")
            state += f" An outcome is missing from {partial}."
        return replace(result, message=result.message.replace(MESSAGES[None], state))

    @property
    def source(self) -> Source:
        """Where the trials of `result` stand in the table."""
        lines = [self.known.lines[row] for row in self.finished]
        return Source(self.known.dialect.noun, lines, len(self.awaited))
