"""Reads a space's variables from TOML. See docs/formats.md."""

import os
import re
import reprlib
import tomllib
from pathlib import Path
from typing import Any

from fastdbm._io.text import FormatError, TextFile
from fastdbm.space._conditions import When
from fastdbm.space._schema import naming
from fastdbm.space.variables.base import Variable

# Usual slips, by the text at which TOML stops: a pattern of what precedes it, and of what follows.
_SLIPS = [
    (r"", r"[“”„‘’]", 'quotes must be straight, as in "water"'),
    (r"[=\[,]\s*$", r"(?i:true|false)\b", "write true and false in lower case"),
    (r"(^|[{,])[\w\s-]*$", r"[\w\s-]*:", "write = after a name, not a colon"),
    (
        r"(^|\{)[^=]*$",
        r"[^=]+=",
        'a name with an accent, a space or a sign needs quotes, as in "time (h)"',
    ),
    (r"[=\[,]\s*-?$", r"-?\.\d", "a number needs a digit before its point, as in 0.5"),
    (r"=\s*$", r"\(|range\b", "write a list as [1, 2], and a range as { integers = [1, 8] }"),
    (r"[\[,]\s*[\w.-]*$", r"[\w%/:-]", 'text needs quotes, as in "water"'),
]


def parsed(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The file's TOML. A refusal quotes the line, since that names the variable."""
    with TextFile(path) as file:
        lines = list(iter(file.read_line, ""))
    try:
        entries = tomllib.loads("".join(lines))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+), column (\d+)", str(error))
        number = int(place[1]) if place else len(lines)
        above = reversed(lines[:number])
        start = next((line for line in above if re.match(r"\s*[^#\s].*=", line)), lines[number - 1])
        cause = f"this is not TOML, at or after {start.strip()[:60]!r}: {error}"
        if place and (advice := _advice(lines[number - 1], int(place[2]) - 1)):
            cause += f"; {advice}"
        raise file.error(cause, number) from None
    except ValueError:  # of `int`, which tomllib lets through
        raise FormatError(f"{file.path}: a number has too many digits") from None
    except RecursionError:
        raise FormatError(f"{file.path}: its brackets are nested too deeply") from None
    for name, entry in tomllib.loads("".join(lines), parse_float=_Spelled).items():
        if twins := _twins(entry):
            raise FormatError(
                f"{file.path}: variable {name!r} lists {' and '.join(twins)}, which are the same "
                "number; put them in quotes if they are names"
            )
    return entries


def _advice(line: str, column: int) -> str | None:
    for before, after, advice in _SLIPS:
        if re.match(after, line[column:][:200]) and re.search(before, line[:column][-200:]):
            return advice
    return None


class _Spelled(str):
    """A float as the file spells it."""


def _twins(entry: Any) -> list[str]:
    """Two spellings of one float in a variable's list, such as the versions 1.1 and 1.10."""
    if isinstance(entry, dict):
        entry = entry.get("options", entry.get("subset", entry.get("permutation")))
    first: dict[float, str] = {}
    for item in entry if isinstance(entry, list) else ():
        if isinstance(item, _Spelled) and first.setdefault(float(item), item) != item:
            return [first[float(item)], item]
    return []


def declarations(entries: dict[str, Any], folder: Path) -> tuple[dict[str, Any], list[str]]:
    """The variables and the constraints, as `Space` takes them."""
    declared, constraints = {}, list[str]()
    for name, entry in entries.items():
        tables = entry if isinstance(entry, list) else [entry]
        if name in ("constraint", "constraints") and any(map(_is_meant_as_a_rule, tables)):
            constraints += map(_rule, tables)
            continue
        with naming(name):
            declared[name] = _variable(
                {"options": entry} if isinstance(entry, list) else entry, folder
            )
    return declared, constraints


def _is_meant_as_a_rule(table: Any) -> bool:
    """Whether an entry called constraint is a rule, and not a variable of that name."""
    if isinstance(table, str):
        return re.search(r"\w.*([<>≤≥]|[\s=]=)", table) is not None
    return isinstance(table, dict) and table.keys().isdisjoint(Variable.KINDS)


def _rule(table: Any) -> str:
    if not isinstance(table, dict) or not isinstance(rule := table.get("rule"), str):
        raise ValueError(
            'each constraint needs a line [[constraint]], and then rule = "a + b <= 4"'
        )
    if others := [key for key in table if key != "rule"]:
        raise ValueError(
            f"the constraint {rule!r:.200} has {others[0]} below it; a [[constraint]] has only a "
            "rule, and all variables stand above the first one"
        )
    return rule


def _variable(entry: Any, folder: Path) -> Any:
    if not isinstance(entry, dict):
        raise ValueError(
            f"must be a list such as [1, 2], or a table such as {{ integers = [1, 8] }}, "
            f"not {reprlib.repr(entry)}"
        )
    keys = [key for key in entry if key in Variable.KINDS]
    if len(keys) != 1:
        is_dotted = not keys and all(isinstance(item, list | dict) for item in entry.values())
        raise ValueError(
            f"needs exactly one of {', '.join(sorted(Variable.KINDS.keys() - {'levels'}))}; it has "
            + (", ".join(entry) or "nothing")
            + " (a name with a dot needs quotes, and the file has no sections)" * is_dotted
        )
    kind = Variable.KINDS[keys[0]]
    known = [keys[0], *kind.KEYS[keys[0]], "when"]
    if unknown := [key for key in entry if key not in known]:
        raise ValueError(f"may have {', '.join(known)}; not {unknown[0]}")
    texts = (key for key in kind.PATH_KEYS if isinstance(entry.get(key), str))
    paths = {key: folder / Path(entry[key]).expanduser() for key in texts}
    variable = kind.from_file(keys[0], entry | paths)
    return When(entry["when"], variable) if "when" in entry else variable
