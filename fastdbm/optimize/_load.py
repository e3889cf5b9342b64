"""Reads the result in a checkpoint."""

from pathlib import Path

from fastdbm.optimize._checkpoint import contents, resuming
from fastdbm.optimize._options import PathLike
from fastdbm.optimize._report import Reporter
from fastdbm.optimize._result import Result
from fastdbm.space._space import Space


def load(path: PathLike, *, space: Space | None = None) -> Result:
    """The `Result` in a checkpoint, which is only read, so a run may be writing it.

    An option that is an object of the user's own comes back as a stand-in that prints like it,
    unless the `space` is given.
    """
    return Reporter(resuming.as_stored(contents.read(Path(path).expanduser()), space)).result()
