"""Hands the strategy's state from one process to the next, so that they run one search.

It is a file beside the checkpoint, and nothing is lost with it: a process that cannot use it goes
on from its own state, and takes the others' trials as evidence.
"""

import base64
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fastdbm._io.plain import Encoder, decode
from fastdbm.optimize._checkpoint import company, container
from fastdbm.optimize._checkpoint.written_by import written_by
from fastdbm.optimize._parts import Parts
from fastdbm.trials._ledger import without


class SharedState:
    def __init__(self, path: Path, parts: Parts) -> None:
        self._path, self._parts, self._code = path, parts, written_by(parts.task)
        self._text = b""  # as it was last read or written here

    def forget(self) -> None:
        """Let `adopt` take the published state again, since the run has been read afresh."""
        self._text = b""

    def publish(self) -> None:
        """Write the strategy's state, with the points that it proposed and nobody has taken."""
        _, ledger, stepper, _, _ = self._parts
        waiting, encoder = ledger.pending.unclaimed(), Encoder()
        counts = ledger.table.n_trials, len(ledger.table)
        parts = stepper.progress, waiting.strings, ledger.pending.origins(waiting.ids), counts
        tree = encoder.encode(parts)
        arrays = {
            name: [each.dtype.str, each.shape, base64.b64encode(each.tobytes()).decode()]
            for name, each in encoder.arrays.items()
        }
        self._text = json.dumps([self._key(), tree, arrays]).encode()
        with suppress(OSError):
            company.state_file(self._path).write_bytes(self._text)

    def adopt(self) -> bool:
        """Take a state that another process has published. Returns whether there was one."""
        _, ledger, stepper, _, _ = self._parts
        table, pending = ledger.table, ledger.pending
        try:
            if (text := company.state_file(self._path).read_bytes()) == self._text:
                return False
            self._text, (key, tree, arrays) = text, json.loads(text)
            if key != self._key():
                return False
            state = decode(tree, {name: _array(*each) for name, each in arrays.items()})
            progress, waiting, origins, (n_trials, n_rows) = state
        except (OSError, KeyError, TypeError, ValueError):  # a kill may have cut it short
            return False
        if n_trials > table.n_trials or (table.outside() < n_trials).sum() != n_trials - n_rows:
            return False
        stepper.progress = progress
        pending.withdraw(pending.unclaimed().ids)
        pending.foreign.clear()
        taken = np.concatenate([pending.unfinished().strings, table.index.strings[n_rows:]])
        for origin in dict.fromkeys(origins):
            pending.add(without(waiting[np.array(origins) == origin], taken), origin)
        return True

    def _key(self) -> list[Any]:
        """What must match for a state to be used: the snapshot, the code and the settings."""
        return [container.stamp_of(self._path).header.hex(), *self._code]


def _array(dtype: str, shape: list[int], data: str) -> Any:
    return np.frombuffer(bytearray(base64.b64decode(data)), dtype).reshape(shape)
