"""Any program as the objective."""

import json
import math
import os
import signal
import subprocess
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

from fastdbm._utils.checks import real_number
from fastdbm._utils.secrets import redacted
from fastdbm.optimize._evaluation import reaper
from fastdbm.optimize._evaluation.base import FailedEvaluation
from fastdbm.optimize._evaluation.invocation import Invocation, startable
from fastdbm.optimize._evaluation.pipes import OutputLines, OutputTail, Streams
from fastdbm.trials._outcomes import MeasureError

_SHOWN_CHARACTERS = 2000  # of its errors; about a screen
_SECONDS_TO_END = 10  # after SIGTERM; enough to save a model
_UNBUFFERED = {"PYTHONUNBUFFERED": "1"}  # or Python would keep its steps until it ends

Printed = float | dict[str, Any]


class Command:
    """Runs the program with no shell, and reads a number or the `measures` from its last line.

    With `has_steps`, a call gives those of every line, as they come.
    """

    failures_before_giving_up = 10

    def __init__(
        self,
        invocation: Invocation,
        measures: Sequence[str] = (),
        timeout: float | None = None,
        has_steps: bool = False,
    ) -> None:
        if timeout is not None:
            timeout = real_number("evaluation_timeout", timeout, least=1e-3)
        self._invocation, self._measures, self._has_steps = invocation, measures, has_steps
        self._timeout = None if timeout == math.inf else timeout
        self._is_closed, self._running = False, set[int]()

    def end_programs(self) -> None:
        """End the programs that other threads are running, or are about to start."""
        self._is_closed = True
        for group in list(self._running):
            reaper.kill_group(group)

    def __call__(self, point: Any) -> Printed | Iterator[Printed]:
        printed = self._printed(self._invocation.words(point), self._invocation.input(point))
        return printed if self._has_steps else [*printed][-1]

    def _printed(self, words: list[str], given: bytes) -> Iterator[Printed]:
        """Each step as it comes; or with no steps, the last line once the program has ended."""
        output, errors = OutputLines() if self._has_steps else OutputTail(), OutputTail()
        try:
            is_silent = True
            with closing(self._run(startable(words), given, output, errors)) as running:
                for has_ended in running:
                    lines = output.taken(has_ended) if isinstance(output, OutputLines) else ()
                    for line in (line for line in lines if _number_or_object(line) is not None):
                        is_silent = False
                        yield self._read(line)
            if is_silent:
                yield self._read(output.text().rpartition("\n")[2].strip())
        except FailedEvaluation as ending:
            said = redacted(errors.text())[-_SHOWN_CHARACTERS:]
            cause = f"{words[0]} {ending}" + (f":\n{said}" if said else "")
        else:
            return
        raise FailedEvaluation(cause)

    def _run(
        self, words: list[str], given: bytes, *tails: OutputTail
    ) -> Generator[bool, None, None]:
        """Yields whether the program has ended. Closed before that, it asks the program to end."""
        reaper.start_helper()
        pipe, env = subprocess.PIPE, {**_UNBUFFERED, **os.environ} if self._has_steps else None
        process = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=pipe, env=env, **reaper.NEW_GROUP
        )
        streams = Streams(process, given, tails)
        try:
            reaper.watch(process.pid)
            self._running.add(process.pid)
            for _ in streams.exchange(0 if self._is_closed else self._timeout):
                yield False
        except GeneratorExit:
            _terminate(process, streams)
            raise
        except subprocess.TimeoutExpired:
            raise FailedEvaluation(f"passed its limit of {self._timeout or 0:g} s") from None
        finally:
            self._running.discard(process.pid)
            reaper.kill_group(process.pid)
            process.kill()
            status = process.wait()
            streams.close()
        yield True
        if status < 0:
            raise FailedEvaluation(f"was killed by signal {-status}")
        if status:
            raise FailedEvaluation(f"exited with status {status}")

    def _read(self, line: str) -> Printed:
        printed = _number_or_object(line)
        if isinstance(printed, float):
            if self._measures and not math.isnan(printed):
                raise MeasureError(
                    f"the program printed {line}, but the measure {self._measures[0]!r} needs a "
                    "JSON object; for a plain number use --sense"
                )
            return printed
        if printed is not None and self._measures:
            return _checked(printed, self._measures)
        found = [name for name, item in (printed or {}).items() if isinstance(item, int | float)]
        if found and self._invocation.has_space:
            raise MeasureError(
                f"the program printed the measures {', '.join(found):.200}; choose with "
                "--maximize NAME or --minimize NAME"
            )
        wanted = "a JSON object" if self._measures else "a number"
        raise FailedEvaluation(f"printed {redacted(line)[-80:]!r} where {wanted} should be")


def _terminate(process: subprocess.Popen[bytes], streams: Streams) -> None:
    """Send SIGTERM, and wait a while. Its children get it too, as they often do a script's work."""
    with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGTERM)
        else:
            process.terminate()
        streams.drain(_SECONDS_TO_END)


def _number_or_object(line: str) -> Printed | None:
    with suppress(ValueError, RecursionError):
        printed: Printed = (
            json.loads(line, parse_int=_whole_number) if line.startswith("{") else float(line)
        )
        return printed
    return None


def _whole_number(text: str) -> float:
    """An int, so that a note stays whole; or a float if it is too long to be exact as one."""
    return int(text) if len(text) <= sys.float_info.dig else float(text)


def _checked(printed: dict[str, Any], needed: Sequence[str]) -> dict[str, Any]:
    for name in needed:
        if not isinstance(printed.get(name), int | float | None):
            raise FailedEvaluation(
                f"printed {redacted(json.dumps(printed[name])):.80} for {name!r}"
            )
    return printed
