"""Any program as the objective."""

import math
import os
import shlex
import shutil
import subprocess
import tempfile
from typing import IO

from fastdbm._checks import real_number
from fastdbm._types import Ints
from fastdbm.optimize._evaluation import reaper
from fastdbm.optimize._evaluation.base import FailedEvaluation

MAX_COMMAND_BITS = 100_000  # Linux takes no longer argument than 128 KiB
_TAIL_BYTES = 2000  # of its output; about a screen


class Command:
    """Runs the program, with no shell, on the bits as one more argument, such as 01101."""

    failures_before_giving_up = 10

    def __init__(self, command: str, timeout: float | None = None, is_local: bool = True) -> None:
        try:
            self._words = shlex.split(command, posix=os.name == "posix")
        except ValueError as error:
            raise ValueError(f"--command {command!r}: {str(error).lower()}") from None
        if not self._words:
            raise ValueError("--command is empty")
        if is_local and shutil.which(self._words[0]) is None:
            raise ValueError(f"--command: {self._words[0]} is not found, or is not executable")
        if timeout is not None:
            timeout = real_number("evaluation_timeout", timeout, least=1e-3)
        self._timeout = None if timeout == math.inf else timeout
        self._is_closed, self._running = False, set[int]()

    def end_programs(self) -> None:
        """End those that other threads are running, or are about to."""
        self._is_closed = True
        for group in list(self._running):
            reaper.kill_group(group)

    def __call__(self, x: Ints) -> float:
        # Files, since a child left in the background would hold a pipe open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            ending = self._run("".join(map(str, x.tolist())), output, errors)
            last_line = _tail(output).rpartition("\n")[2].strip()
            if ending is None:
                try:
                    return float(last_line)
                except ValueError:
                    ending = f"printed {last_line[-80:]!r} where a number should be"
            said = _tail(errors)
        raise FailedEvaluation(f"{self._words[0]} {ending}" + (f":\n{said}" if said else ""))

    def _run(self, bits: str, output: IO[bytes], errors: IO[bytes]) -> str | None:
        """What went wrong, if anything."""
        reaper.stand_by()
        process = subprocess.Popen(
            [*self._words, bits],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        try:
            reaper.watch(process.pid)
            self._running.add(process.pid)
            status = process.wait(0 if self._is_closed else self._timeout)
        except subprocess.TimeoutExpired:
            return f"passed its limit of {self._timeout or 0:g} s"
        finally:
            self._running.discard(process.pid)
            reaper.kill_group(process.pid)
            process.kill()
            process.wait()
        if status < 0:
            return f"was killed by signal {-status}"
        return f"exited with status {status}" if status else None


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return file.read().decode("utf-8-sig", "replace").strip().replace("\r", "\n")
