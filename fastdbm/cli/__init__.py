"""The command line: flags in, text out. Each command has a module of its own."""

import typer

from fastdbm.cli._solve import solve
from fastdbm.cli._study import study
from fastdbm.cli._tsp import tsp

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(solve)
app.command()(study)
app.command()(tsp)


@app.callback()
def _describe() -> None:
    """Optimise bit strings with Boltzmann machines."""


def main() -> None:
    app(prog_name="fastdbm")
