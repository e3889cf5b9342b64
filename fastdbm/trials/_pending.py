"""The trials that have been proposed and are not in the table yet. Ids count up from 0."""

import enum
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from fastdbm._kernels import bits
from fastdbm._utils.types import Packed
from fastdbm.trials._outcomes import Outcome, Outcomes


class PendingState(enum.IntEnum):
    """Of an unfinished trial, as a checkpoint stores it."""

    WAITING = 0
    HANDED_OUT = 1
    SUGGESTED = 2


class Work(NamedTuple):
    """Some trials to evaluate."""

    ids: Sequence[int]
    strings: Packed

    def part(self, start: int, stop: int) -> "Work":
        return Work(self.ids[start:stop], self.strings[start:stop])


class Claim(NamedTuple):
    """The number that a trial took when it started out of turn, and who is evaluating it."""

    number: int
    writer: str = ""  # the run that has it, if a checkpoint is shared
    n_deaths: int = 0  # of runs that had it


class Pending:
    """A trial waits, is out, or has lapsed: it was out, and whoever had it may never answer.

    A finished trial is held until those before it have finished too, if the order is kept.
    Trials that are evaluated straight from the queue, in order, get no Python object of their own.
    """

    def __init__(self, n_bits: int, next_id: int = 0) -> None:
        self._queue = self._nothing = bits.zeros(0, n_bits)  # the latest trials, all waiting
        self.next_id = next_id
        self.queue_origin = ""
        self._open: OrderedDict[int, bytes] = OrderedDict()  # all the earlier ones
        self._ids_of: defaultdict[bytes, list[int]] = defaultdict(list)  # unless they are held
        self._waiting: OrderedDict[int, None] = OrderedDict()
        self._lapsed: OrderedDict[int, None] = OrderedDict()
        self._origins: dict[int, str] = {}
        self.started: dict[int, float] = {}  # when each was handed to the user
        self.curves: dict[int, dict[str, list[float]]] = {}  # what the user has reported
        self.claims: dict[int, Claim] = {}
        self.foreign: set[int] = set()  # those of which the strategy's state does not know
        self.out: set[int] = set()
        self.suggested: set[int] = set()  # these are still someone's job after a reopening
        self.held: dict[int, Outcome] = {}

    @property
    def is_empty(self) -> bool:
        return not (self._open or self._queue.size)

    @property
    def n_waiting(self) -> int:
        return len(self._waiting) + len(self._queue)

    @property
    def n_lapsed(self) -> int:
        return len(self._lapsed)

    def add(self, strings: Packed, origin: str) -> None:
        if origin != self.queue_origin:
            self._list_queue(len(self._queue))
            self.queue_origin = origin
        queue = np.concatenate([self._queue, strings]) if len(self._queue) else strings
        self._queue, self.next_id = queue, self.next_id + len(strings)

    def restore(self, trial: int, string: Packed, origin: str, state: int, so_far: Outcome) -> None:
        """Enter a trial of a checkpoint, under its old id. One that was out has lapsed."""
        self._enter(trial, string.tobytes(), origin)
        (self._waiting if state == PendingState.WAITING else self._lapsed)[trial] = None
        if state == PendingState.SUGGESTED:
            self.suggested.add(trial)
        if so_far.started == so_far.started:
            self.started[trial] = so_far.started
        if so_far.detail and so_far.detail.curves:
            self.curves[trial] = {name: [*each] for name, each in so_far.detail.curves.items()}

    def claim(self, trial: int, claim: Claim) -> None:
        """Record a claim. With a writer it hands the trial out; one that is given up goes first."""
        self._list_up_to([trial])
        if claim.writer:
            self.hand_out([trial])
        elif trial in self.claims and self.claims[trial].writer:
            self.out.discard(trial)
            self._waiting[trial] = None
            self._waiting.move_to_end(trial, last=False)
        self.claims[trial] = claim

    def free_claims(self) -> None:
        """Offer again the trials of other runs, for when those runs cannot be heard from."""
        for trial, claim in reversed([*self.claims.items()]):
            self.claim(trial, claim._replace(writer=""))

    def unclaimed(self) -> Work:
        """The waiting trials that nobody has ever had."""
        self._list_queue(len(self._queue))
        return self.work([trial for trial in self._waiting if trial not in self.claims])

    def places(self, ids: Sequence[int], start: int) -> Sequence[int]:
        """Those trials' places among all that are not in the table yet, counted from `start`."""
        first = self.next_id - len(self._open) - len(self._queue)
        if first != next(iter(self._open), first):  # some have been dropped
            self._list_up_to(ids)
            return [start + [*self._open].index(trial) for trial in ids]
        if type(ids) is range:
            return range(ids.start - first + start, ids.stop - first + start)
        return [trial - first + start for trial in ids]

    def origins(self, ids: Sequence[int]) -> list[str]:
        return [self._origins.get(trial, self.queue_origin) for trial in ids]

    def upcoming(self, most: int, with_lapsed: bool = True) -> Work:
        """The trials that are next to be handed out."""
        if not self._waiting and not (with_lapsed and self._lapsed):
            first, strings = self.next_id - len(self._queue), self._queue[:most]
            return Work(range(first, first + len(strings)), strings)
        ids = list(islice(self._lapsed, most if with_lapsed else 0))
        self._list_queue(most - len(ids) - len(self._waiting))
        return self.work([*ids, *islice(self._waiting, most - len(ids))])

    def hand_out(self, ids: Sequence[int], is_suggestion: bool = False) -> None:
        self._list_up_to(ids)
        for trial in ids:
            self._waiting.pop(trial, None)
            self._lapsed.pop(trial, None)
        self.out.update(ids)
        self.suggested.update(ids if is_suggestion else ())

    def let_lapse(self, ids: Sequence[int]) -> None:
        self.out.difference_update(ids)
        self._lapsed.update(dict.fromkeys(ids))

    def is_next_in_order(self, ids: Sequence[int]) -> bool:
        """Whether these are the head of the queue, with no trial before them."""
        return (
            not self._open and type(ids) is range and ids.start == self.next_id - len(self._queue)
        )

    def drop_head(self, n: int) -> None:
        self._queue = self._queue[n:] if n < len(self._queue) else self._nothing

    def hold(self, ids: Sequence[int], outcomes: Outcomes) -> None:
        self.hand_out(ids)
        self.held.update(zip(ids, outcomes.each(), strict=True))
        self._close(ids)

    def withdraw(self, ids: Sequence[int]) -> None:
        self.hand_out(ids)
        self._close(ids)
        self.release(ids)

    def _close(self, ids: Sequence[int]) -> None:
        self.out.difference_update(ids)
        self.suggested.difference_update(ids)
        self.foreign.difference_update(ids)
        for trial in ids:
            self.curves.pop(trial, None)
            (twins := self._ids_of[self._open[trial]]).remove(trial)
            if not twins:
                del self._ids_of[self._open[trial]]

    def releasable(self, keeps_order: bool) -> list[int]:
        """The held trials that may enter the table."""
        if not keeps_order:
            return list(self.held)
        ids = []
        for trial in self._open:
            if trial not in self.held:
                break
            ids.append(trial)
        return ids

    def release(self, ids: Iterable[int]) -> None:
        for trial in ids:
            del self._open[trial], self._origins[trial]
            for known in self.held, self.started, self.claims:
                known.pop(trial, None)

    def find(self, strings: Packed) -> list[int]:
        """For each string a different unfinished trial of it, or −1."""
        self._list_queue(len(self._queue))
        taken: defaultdict[bytes, int] = defaultdict(int)
        found = []
        for row in range(len(strings)):
            key = strings[row].tobytes()
            twins = self._ids_of.get(key, ())
            found.append(twins[taken[key]] if taken[key] < len(twins) else -1)
            taken[key] += 1
        return found

    def awaits(self, trial: int, string: Packed) -> bool:
        self._list_queue(len(self._queue))
        return trial in self._ids_of.get(string.tobytes(), ())

    def unfinished(self) -> Work:
        if self.is_empty:
            return Work([], self._nothing)
        listed = self.work([trial for trial in self._open if trial not in self.held])
        queued = range(self.next_id - len(self._queue), self.next_id)
        return Work([*listed.ids, *queued], np.concatenate([listed.strings, self._queue]))

    def handed_out(self) -> Work:
        """The trials that someone has had, and may yet answer."""
        return self.work(sorted([*self.out, *self._lapsed]))

    def state_of(self, trial: int) -> PendingState:
        if trial in self._waiting or trial not in self._open:
            return PendingState.WAITING
        return PendingState.SUGGESTED if trial in self.suggested else PendingState.HANDED_OUT

    def work(self, ids: Sequence[int]) -> Work:
        """The trials of those ids with their strings. None of them may still be in the queue."""
        words = np.frombuffer(bytearray().join(map(self._open.__getitem__, ids)), np.uint64)
        return Work(ids, words.reshape(-1, self._nothing.shape[1]))

    def _list_up_to(self, ids: Sequence[int]) -> None:
        self._list_queue(max(ids, default=-1) + 1 - (self.next_id - len(self._queue)))

    def _list_queue(self, n: int) -> None:
        """Give the first n of the queue an entry each."""
        if n > 0:
            first = self.next_id - len(self._queue)
            for row in range(min(n, len(self._queue))):  # an array's own iterator is slow to end
                self._enter(first + row, self._queue[row].tobytes(), self.queue_origin)
                self._waiting[first + row] = None
            self.drop_head(n)

    def _enter(self, trial: int, key: bytes, origin: str) -> None:
        self._open[trial], self._origins[trial] = key, origin
        self._ids_of[key].append(trial)
