"""The dispatcher of an asynchronous run whose checkpoint other processes may have open too."""

import numpy as np

from fastdbm.optimize._checkpoint.sharing import Checkpoint
from fastdbm.optimize._dispatch import Asynchronous
from fastdbm.optimize._parts import Parts
from fastdbm.trials._outcomes import Outcomes
from fastdbm.trials._pending import Work
from fastdbm.trials._records import RETRY


class Shared(Asynchronous):
    """A trial is claimed in the file before it is evaluated.

    Its id may change whenever the file is read again, so it is found by its point.
    """

    def __init__(self, parts: Parts, checkpoint: Checkpoint) -> None:
        super().__init__(parts.ledger, parts.stepper, parts.rules, parts.task.settings.stop_early)
        self._checkpoint = checkpoint
        self._claimed = parts.ledger.pending.work([]).strings  # and not yet given to the evaluator

    def upcoming(self, most: int) -> Work:
        """The next trials, claimed. There are none for now if other runs have all that are left."""
        if len(self._claimed) < most:
            with self._checkpoint.changing():
                self._claim(most - len(self._claimed))
                if not any(claim.writer for claim in self.ledger.pending.claims.values()):
                    self.rules.stop_for_lack_of_work()
        strings, self._claimed = self._claimed[:most], self._claimed[most:]
        ids = np.array(self.ledger.pending.find(strings), int)
        return Work(ids[ids >= 0].tolist(), strings[ids >= 0])

    def prepare(self) -> None:
        if not self.ledger.pending.n_waiting:
            with self._checkpoint.changing():
                super().prepare()

    def finish(self, work: Work, outcomes: Outcomes) -> None:
        """Record the outcomes, and claim a waiting point too, which spares a wait for the lock."""
        with self._checkpoint.changing():
            self.ledger.keep_order(False)
            pending = self.ledger.pending
            ids = pending.find(work.strings)
            if -1 in ids:  # another has told or cancelled it meanwhile
                pending.add(work.strings, RETRY)
                ids = pending.find(work.strings)
            super().finish(Work(ids, work.strings), outcomes)
            if pending.n_waiting:
                self._claim(1)

    def take_back(self, work: Work) -> None:
        """Do nothing: a claim lasts until this run finishes the trial or closes the checkpoint."""

    def _claim(self, most: int) -> None:
        self.advance()
        pending = self.ledger.pending
        pending.hand_out(sorted(pending.suggested - pending.out))  # they stay the user's
        work = super().upcoming(most)
        self.ledger.numbers(work, self._checkpoint.name)
        self._claimed = np.concatenate([self._claimed, work.strings])
