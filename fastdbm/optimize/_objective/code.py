"""Digests of a Python objective's code, of the user's code that it calls, and of what they read.

Comments, docstrings and line numbers are no part of it, and a library's objects count by type.
"""

import argparse
import dis
import enum
import functools
import importlib.util
import numbers
import sys
import sysconfig
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from fastdbm import _version
from fastdbm.optimize._objective.files import digest, file_digest
from fastdbm.problems._base import Problem

# These keep a reading to milliseconds, even if the objective is tied to a whole application.
_MAX_PARTS, _MAX_ITEMS_PER_PART, _MAX_ARRAY_ITEMS = 500, 1000, 2**16
_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(_version.__file__).parent), "<frozen ")
_PLAIN = (type(None), str, bytes, range, numbers.Number, enum.Enum, PurePath)
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")


def parts_of(objective: object) -> dict[str, str | None]:
    """A digest for the objective, and for each variable and attribute that it reaches."""
    return _CodeReader(objective).parts()


class _CodeReader:
    def __init__(self, objective: object) -> None:
        # The objective's own package is the user's, even if it is installed.
        is_function = type(objective) is FunctionType
        self._package = str(objective.__module__).partition(".")[0] if is_function else None
        self._queue = deque[tuple[str, Any]]([("objective", objective)])
        self._reached, self._n_items = set[tuple[int, str]](), 0

    def parts(self) -> dict[str, str | None]:
        parts, counts = dict[str, str | None](), Counter[str]()
        while self._queue and len(parts) < _MAX_PARTS:
            name, item = self._queue.popleft()
            counts[name] += 1
            name, self._n_items = name + "'" * (counts[name] - 1), 0
            try:
                parts[name] = digest(self._text(item))
            except Exception:  # it holds itself, or another thread is changing it
                parts[name] = None
        return parts

    def _reach(self, owner: object, name: str, item: object) -> None:
        """Make it a part of its own, so that if it proves to be state, the rest still counts."""
        if (id(owner), name) not in self._reached:
            self._reached.add((id(owner), name))
            self._queue.append((name, item))

    def _text(self, item: Any) -> str:
        kind, self._n_items = type(item), self._n_items + 1
        if issubclass(kind, _PLAIN):
            return repr(item)
        if issubclass(kind, np.ndarray | np.generic) and not item.dtype.hasobject:
            sample = np.asarray(item).flat[:: 1 + item.size // _MAX_ARRAY_ITEMS]
            return f"{item.dtype}{item.shape}{digest(sample.tobytes())}"
        if issubclass(kind, tuple | list | dict | set | frozenset):
            members = item.items() if issubclass(kind, dict) else item
            texts = [*map(self._text, islice(members, max(0, _MAX_ITEMS_PER_PART - self._n_items)))]
            return f"{len(item)}{sorted(texts) if issubclass(kind, set | frozenset) else texts}"
        if kind is CodeType:
            return digest(repr([(name, self._operand(each)) for name, each in _instructions(item)]))
        if kind is FunctionType:
            return self._function(item)
        if kind is MethodType:
            return self._text(item.__func__) + self._text(item.__self__)
        if issubclass(kind, functools.partial):
            for name, argument in *enumerate(item.args), *item.keywords.items():
                self._reach(item, f"argument {name}", argument)
            return self._text(item.func)
        if issubclass(kind, ModuleType):
            return str(vars(item).get("__name__"))
        return self._class(item) if issubclass(kind, type) else self._instance(item)

    def _operand(self, item: Any) -> str:
        self._n_items = 0  # code is never cut short
        return self._text(item)

    def _function(self, function: FunctionType) -> str:
        code, found = function.__code__, list[Any]()
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                found.append(cell.cell_contents)
            except ValueError:  # not assigned yet
                continue
            if self._is_users(function) or callable(found[-1]):  # as a decorator holds its function
                self._reach(cell, name, found[-1])
        if not self._is_users(function):
            return f"{function.__module__}.{function.__qualname__}"
        defaults = dict(enumerate(function.__defaults__ or ())), function.__kwdefaults__ or {}
        for key, default in (defaults[0] | defaults[1]).items():
            self._reach(function, f"default {key}", default)
        namespace, instructions = function.__globals__, [*_nested_instructions(code)]
        for operation, name in instructions:
            if operation in ("LOAD_GLOBAL", "LOAD_NAME") and name in namespace:
                found.append(namespace[name])
                self._reach(namespace, name, found[-1])
            elif operation == "IMPORT_NAME":
                self._reach(None, f"import {name}", _source_digest(name))
        self._reach_into_modules(
            found, [name for op, name in instructions if op in _ATTRIBUTE_LOADS]
        )
        return self._text(code)

    def _reach_into_modules(self, found: list[Any], attributes: list[str]) -> None:
        for item in found:
            if type(item) is ModuleType and _is_users_file(vars(item).get("__file__")):
                for name in filter(vars(item).__contains__, attributes):
                    if (id(vars(item)), name) not in self._reached:
                        found.append(vars(item)[name])
                        self._reach(vars(item), name, found[-1])

    def _class(self, kind: type) -> str:
        for base in filter(self._is_users_class, kind.__mro__):
            for name, member in vars(base).items():
                member = _function_in(member)
                if type(member) is FunctionType or not name.startswith("__"):
                    self._reach(base, name, member)
        return kind.__qualname__

    def _instance(self, item: Any) -> str:
        kind = type(item)
        if issubclass(kind, Problem):
            return f"{self._class(kind)} {item._identity()}"
        attributes: Mapping[str, Any] = vars(item) if kind.__dictoffset__ else {}
        if "__wrapped__" in attributes:  # as under numba.njit and functools.cache
            return self._text(attributes["__wrapped__"])
        if self._is_users_class(kind) or kind in (SimpleNamespace, argparse.Namespace):
            for name, attribute in [*attributes.items()]:
                self._reach(item, name, attribute)
        return self._class(kind) + (item.__name__ if kind in (np.ufunc, type(len)) else "")

    def _is_users(self, function: FunctionType) -> bool:
        package = str(function.__globals__.get("__name__")).partition(".")[0]
        return package == self._package or _is_users_file(function.__code__.co_filename)

    def _is_users_class(self, kind: type) -> bool:
        if kind.__module__.partition(".")[0] in ("__main__", self._package):
            return True
        module = sys.modules.get(kind.__module__)
        return module is None or _is_users_file(vars(module).get("__file__"))


def _is_users_file(path: str | None) -> bool:
    return bool(path and not path.startswith(_LIBRARIES) and "-packages" not in path)


def _source_digest(module: str) -> str | None:
    """The digest of a user's module that a function imports, and that may not be loaded yet."""
    try:
        spec = importlib.util.find_spec(module.partition(".")[0])
    except (ImportError, ValueError):
        return None
    return file_digest(Path(spec.origin or "")) if spec and _is_users_file(spec.origin) else None


def _function_in(member: Any) -> Any:
    if type(member) in (staticmethod, classmethod):
        return member.__func__
    if type(member) is functools.cached_property:
        return member.func
    return member.fget if type(member) is property else member


@functools.lru_cache(1024)
def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """Each instruction's name and operand."""
    return [(each.opname, each.argval) for each in dis.get_instructions(code)]


def _nested_instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    for operation, operand in _instructions(code):
        yield from (
            _nested_instructions(operand) if type(operand) is CodeType else [(operation, operand)]
        )
