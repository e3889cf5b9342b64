import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fastdbm.cli import app


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def program(cli):
    """Writes a shell script, and returns its command."""
    if sys.platform == "win32":
        pytest.skip("needs a POSIX shell")

    def write(script, name="score.sh"):
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
        return f"./{name}"

    return write
