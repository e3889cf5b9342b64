"""Runs one function on many arguments side by side, for runs and for studies."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

Key = TypeVar("Key")

ADVICE = (
    "Build it in the worker: pass a function that makes the objective on its first call, keeps it "
    "in a global, and calls it."
)
_SECONDS_PER_WAIT = 0.05  # time limits and Ctrl-C are noticed between waits


class CallFailed(Exception):
    """Ends the run. Its cause is what the objective or the executor raised."""


class Pool(ABC, Generic[Key]):
    """A call's outcome is what the function returned, or a `Raised` or a `Lost`."""

    def __init__(self) -> None:
        self.keys: dict[Future[Any], Key] = {}  # of the calls that are out
        # Unlike `concurrent.futures.wait`, a callback also hears of a cancelled call.
        self._ended: SimpleQueue[Future[Any]] = SimpleQueue()

    @property
    @abstractmethod
    def width(self) -> int:
        """How many calls it can run at once."""

    def submit(self, key: Key, *arguments: Any) -> None:
        self._watch(self._start(arguments), key)

    def outcomes(self, waits: bool = True) -> Iterator[tuple[Key, Any]]:
        """The key and the outcome of each call that has ended, after a short wait for one.

        A failure of the pool itself is raised last, so that no finished call is lost with it.
        """
        failure = None
        with contextlib.suppress(Empty):
            future = self._ended.get(waits, _SECONDS_PER_WAIT)
            while True:
                if future in self.keys:
                    try:
                        yield from self._outcome(future, self.keys.pop(future))
                    except CallFailed as error:
                        failure = failure or error
                future = self._ended.get_nowait()
        if failure is not None:
            raise failure

    @abstractmethod
    def close(self) -> list[Key]:
        """Abandon the calls that are out. Returns those of them that had begun."""

    def _watch(self, future: Future[Any], key: Key) -> None:
        self.keys[future] = key
        future.add_done_callback(self._ended.put)

    @abstractmethod
    def _start(self, arguments: tuple[Any, ...]) -> Future[Any]: ...

    @abstractmethod
    def _outcome(self, future: Future[Any], key: Key) -> Iterator[tuple[Key, Any]]:
        """The call's key and outcome; or nothing, if it has been started again."""


def pickled(function: Callable[..., Any]) -> bytes:
    import cloudpickle

    try:
        payload: bytes = cloudpickle.dumps(function)
    except Exception as error:
        raise TypeError(f"the objective cannot be pickled ({error}). {ADVICE}") from error
    return payload
