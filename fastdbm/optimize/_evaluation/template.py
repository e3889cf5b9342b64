"""A command's words, and how a point's values are filled into them."""

import os
import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from fastdbm._io.cells import is_blend, spelling

NUMBER = "#"  # the field of the trial's number
_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|[{}])")


def words_of(command: str, variables: Collection[str] = ()) -> list[str]:
    """The command split into words, by this system's rules for quotes. Nothing is expanded.

    The field of one of the `variables` stays whole, whatever spaces or quotes its name has.
    """
    fields: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        if not (_is_field(found[0]) and found[0][1:-1] in variables):
            return found[0]
        fields.append(found[0])
        return "\0"  # which no command can hold

    if "\0" in command:
        raise ValueError("--command holds a null character")
    masked = _BRACES.sub(set_aside, command)
    try:
        words = shlex.split(masked) if os.name == "posix" else _windows_words(masked)
    except ValueError as error:
        raise ValueError(f"--command {command!r}: {str(error).lower()}") from None
    if not words:
        raise ValueError("--command is empty")
    return [re.sub("\0", lambda _: fields.pop(0), word) for word in words]


def _windows_words(command: str) -> list[str]:
    """The words as Microsoft's C runtime reads them: a backslash escapes only before a quote."""
    words: list[str] = []
    is_quoted, is_between = False, True
    for slashes, quotes, other in re.findall(r'(?s)(\\*)("+)|(.)', command):
        if other in (" ", "\t") and not is_quoted:
            is_between = True
            continue
        if is_between:
            words.append("")
        is_between, (n_slashes, n_escaped) = False, divmod(len(slashes), 2)
        words[-1] += other + "\\" * n_slashes + '"' * n_escaped
        if n_bare := len(quotes) - n_escaped:
            n_doubled, n_closing = divmod(n_bare - (not is_quoted), 2)  # "" within quotes is one
            words[-1], is_quoted = words[-1] + '"' * n_doubled, not n_closing
    if is_quoted:
        raise ValueError("no closing quotation")
    return words


class Word:
    """One word of a template, in which `{name}` stands for a value and `{{` for a brace."""

    def __init__(self, text: str, variables: Collection[str]) -> None:
        self._pieces = [piece for piece in _BRACES.split(text) if piece]
        self.names = [piece[1:-1] for piece in self._pieces if _is_field(piece)]
        advice = "for a brace itself write {{ or }}"
        if {"{", "}"} & {*self._pieces}:
            raise ValueError(f"--command: the braces in {text!r} do not match; {advice}")
        if unknown := [name for name in self.names if name not in {*variables, NUMBER}]:
            known = ", ".join(list(variables)[:20]) + ", ..." * (len(variables) > 20)
            raise ValueError(
                f"--command: {{{unknown[0]}}} is no variable of the space, which has {known}; "
                + advice
            )

    def filled(self, params: Mapping[str, Any]) -> list[str]:
        """What it becomes: no word if a variable is absent; several for a lone tuple or blend."""
        if not all(name in params for name in self.names):
            return []
        if self.names and len(self._pieces) == 1 and isinstance(params[self.names[0]], tuple):
            return [*map(spelling, params[self.names[0]])]
        if self.names and len(self._pieces) == 1 and is_blend(blend := params[self.names[0]]):
            return [spelling({part: amount}) for part, amount in blend.items()]
        return ["".join(_filled(piece, params) for piece in self._pieces)]


def _is_field(piece: str) -> bool:
    return piece.startswith("{") and piece.endswith("}")


def _filled(piece: str, params: Mapping[str, Any]) -> str:
    if _is_field(piece):
        return spelling(params[piece[1:-1]])
    return piece[0] if piece in ("{{", "}}") else piece
