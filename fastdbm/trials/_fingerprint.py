"""What a run stores of its objective, so that a later run can tell whether that has changed."""

from collections.abc import Mapping
from typing import NamedTuple


class Fingerprint(NamedTuple):
    parts: dict[str, str | None]  # a digest for each; None for one that has proved to be state
    timeout: float | None = None  # of an evaluation. It changes which fail, but no value

    def differs_from(self, other: "Fingerprint") -> bool:
        """Whether a part that both have differs. A new part shows in the part that reaches it."""
        pairs = ((digest, other.parts.get(name)) for name, digest in self.parts.items())
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def drop_state(self, now: Mapping[str, str | None]) -> bool:
        """Forget the parts that have changed during the run. Returns whether there were any."""
        changed = [name for name, old in self.parts.items() if old and now.get(name) != old]
        self.parts.update(dict.fromkeys(changed))
        return bool(changed)
