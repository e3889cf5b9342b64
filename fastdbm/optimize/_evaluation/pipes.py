"""A program's standard streams, which need no room on a disk and cannot hold up a run.

A child that the program leaves in the background may keep a pipe open for ever. So nothing here
waits for a pipe's end, but only for the program's.
"""

import os
import re
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO

_KEPT_BYTES = 2**20  # room for tens of thousands of measures in the last line
_READ_BYTES = 2**16  # what a pipe usually holds
_PIPE_BYTES = 2**20  # what it can be made to hold
# Waits double from the first to the second while a program is silent.
_MIN_WAIT_SECONDS, _MAX_WAIT_SECONDS = 0.0005, 0.05


class OutputTail:
    """The end of what has come through one pipe."""

    def __init__(self) -> None:
        self._kept, self._is_cut = bytearray(), False

    def add(self, data: bytes) -> None:
        self._kept += data
        self._is_cut |= len(self._kept) > _KEPT_BYTES
        del self._kept[:-_KEPT_BYTES]

    def text(self) -> str:
        """The text, without a first word that was cut, which could be half a number or a secret."""
        text = self._kept.decode("utf-8-sig", "replace")
        if self._is_cut:
            text = re.sub(r"^\S*", "…", text)
        return text.strip().replace("\r", "\n")


class OutputLines(OutputTail):
    """A tail that also keeps each whole line until it is taken."""

    def __init__(self) -> None:
        super().__init__()
        self._lines, self._rest = list[bytes](), b""

    def add(self, data: bytes) -> None:
        super().add(data)
        *lines, rest = (self._rest + data).replace(b"\r", b"\n").split(b"\n")
        self._lines += lines
        self._rest = rest if len(rest) <= _KEPT_BYTES else b"..."  # which starts no number

    def taken(self, has_ended: bool = False) -> list[str]:
        lines, self._lines = self._lines + [self._rest] * has_ended, []
        return [line.decode("utf-8-sig", "replace").strip() for line in lines]


class Streams:
    """Writes a started program's input, and passes on its output and errors as they come."""

    def __init__(
        self, process: subprocess.Popen[bytes], given: bytes, tails: Sequence[OutputTail]
    ) -> None:
        assert process.stdout and process.stderr
        self._process = process
        self._open = dict(zip((process.stdout, process.stderr), tails, strict=True))
        threading.Thread(target=_write, args=(process.stdin, given), daemon=True).start()

    def exchange(self, timeout: float | None) -> Iterator[None]:
        """Yields after each look at the pipes, until the program ends or `TimeoutExpired`."""
        process, started, pause = self._process, time.monotonic(), _MIN_WAIT_SECONDS
        while self._open and process.poll() is None:
            if timeout is not None and time.monotonic() - started >= timeout:
                raise subprocess.TimeoutExpired(process.args, timeout)
            pause = _MIN_WAIT_SECONDS if self._read(pause) else min(2 * pause, _MAX_WAIT_SECONDS)
            yield
        process.wait(timeout and max(0, started + timeout - time.monotonic()))

    def drain(self, seconds: float) -> None:
        """Read until the program and its children have closed their pipes, or for so long."""
        give_up = time.monotonic() + seconds
        while self._open and time.monotonic() < give_up:
            self._read(_MAX_WAIT_SECONDS)
        self._process.wait(max(0, give_up - time.monotonic()))

    def close(self) -> None:
        """Read what the program left in the pipes, though a child of it may go on writing."""
        n_bytes = 0
        while self._open and n_bytes < 2 * _PIPE_BYTES and (n_more := self._read(0)):
            n_bytes += n_more
        for pipe in self._open:
            pipe.close()

    def _read(self, seconds: float) -> int:
        """The number of bytes that came, after at most so long a wait for any."""
        n_bytes = 0
        for pipe in _readable([*self._open], seconds):
            if data := os.read(pipe.fileno(), _READ_BYTES):
                self._open[pipe].add(data)
                n_bytes += len(data)
            else:
                del self._open[pipe]
                pipe.close()
        return n_bytes


def _write(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError), pipe:  # a program need not read its input
        pipe.write(data)


if sys.platform == "win32":  # where only sockets can be selected
    import _winapi
    import msvcrt

    def _readable(pipes: list[IO[bytes]], seconds: float) -> list[IO[bytes]]:
        if not (ready := [*filter(_has_data_or_has_ended, pipes)]):
            time.sleep(seconds)
        return ready

    def _has_data_or_has_ended(pipe: IO[bytes]) -> bool:
        try:
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe.fileno()))[0])
        except BrokenPipeError:
            return True

else:

    def _readable(pipes: list[IO[bytes]], seconds: float) -> list[IO[bytes]]:
        with selectors.DefaultSelector() as selector:
            for pipe in pipes:
                selector.register(pipe, selectors.EVENT_READ, pipe)
            return [key.data for key, _ in selector.select(seconds)]
