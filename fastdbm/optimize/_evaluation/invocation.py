"""How a program is handed a point: bits as one more word, or params through a template."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from fastdbm._utils.checks import whole_number
from fastdbm._utils.types import Ints
from fastdbm.optimize._evaluation.base import FailedEvaluation
from fastdbm.optimize._evaluation.steps import current_trial
from fastdbm.optimize._evaluation.template import NUMBER, Word, words_of

if TYPE_CHECKING:
    from fastdbm.space._schema import Schema

MAX_COMMAND_BITS = 100_000  # Linux takes no longer argument than 128 KiB
_WINDOWS_CHARACTERS = 32_766  # of a whole command
_BATCH_CHARACTERS = 8_000  # cmd.exe takes 8,191, some of which start it
_BATCH_SYNTAX = re.compile(r'[&|<>^%!"\r\n]')  # no quoting keeps all of these from cmd.exe


class WithBits:
    """The bits follow the command as one more word, such as 01101."""

    has_space = False

    def __init__(self, command: str, n_bits: int, is_local: bool) -> None:
        self._words, most = words_of(command), MAX_COMMAND_BITS
        if is_local:
            _check_found(self._words[0])
        if is_local and os.name == "nt":
            room = _BATCH_CHARACTERS if _is_batch_file(self._words[0]) else _WINDOWS_CHARACTERS
            most = room - len(subprocess.list2cmdline(startable(self._words))) - len(" ")
        whole_number("--bits", n_bits, most=most)

    def words(self, x: Ints) -> list[str]:
        words = (word.replace(f"{{{NUMBER}}}", str(current_trial())) for word in self._words)
        return [*words, "".join(map(str, x.tolist()))]

    def input(self, x: Ints) -> bytes:
        return b""


class WithParams:
    """The params fill a template, and are also on standard input as JSON."""

    has_space = True

    def __init__(self, command: str, schema: "Schema", is_local: bool) -> None:
        self._variables = variables = schema.variables | schema.fields
        self._words = [Word(text, variables) for text in words_of(command, variables)]
        self._blends = schema.blends
        if is_local:
            for program in self._programs():
                _check_found(program)
                self._check_texts(program)

    def words(self, params: dict[str, Any]) -> list[str]:
        blends = {name: params[name] for name in self._blends if name in params}
        params = {NUMBER: current_trial()} | params
        params |= {f"{n}.{part}": each[part] for n, each in blends.items() for part in each}
        if not (words := [text for word in self._words for text in word.filled(params)]):
            raise FailedEvaluation("the command has no word left, as its variables are absent")
        for word in self._words:  # on a cluster, or where several variables name the program
            _check_stays_text(words[0], word.names, word.filled(params))
        return words

    def input(self, params: dict[str, Any]) -> bytes:
        return f"{json.dumps(params)}\n".encode()

    def _programs(self) -> list[str]:
        """The programs that can be known beforehand: the first word has at most one variable."""
        first = self._words[0]
        if len(first.names) > 1 or not self._variables.keys() >= {*first.names}:
            return []
        points = [
            {name: option} for name in first.names for option in self._variables[name].texts()
        ]
        return [first.filled(point)[0] for point in (points if first.names else [{}])]

    def _check_texts(self, program: str) -> None:
        for word in self._words:
            for name in filter(self._variables.__contains__, word.names):
                _check_stays_text(program, [name], self._variables[name].texts())


Invocation = WithBits | WithParams


def startable(words: list[str]) -> list[str]:
    """The words, with the program's full name on Windows, which needs it to start `score.bat`."""
    return [shutil.which(words[0]) or words[0], *words[1:]] if os.name == "nt" else words


def _check_found(program: str) -> None:
    if shutil.which(program) is None:
        raise ValueError(f"--command: {program} is not found, or is not executable")


def _is_batch_file(program: str) -> bool:
    return os.name == "nt" and startable([program])[0].lower().endswith((".bat", ".cmd"))


def _check_stays_text(program: str, names: Sequence[str], texts: Iterable[str]) -> None:
    for text in texts if names else ():
        if "\0" in text or (_BATCH_SYNTAX.search(text) and _is_batch_file(program)):
            raise ValueError(
                f"--command: {text!r} of {{{names[0]}}} cannot reach {program} as plain text; "
                "let the program read it from the JSON on standard input"
            )
