"""For callers whose record of trials is kept elsewhere, as in a spreadsheet or an Optuna study."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastdbm.optimize._optimizer import Optimizer
from fastdbm.optimize._points import read_points


def mark_pending(optimizer: Optimizer, points: Sequence[Mapping[Any, Any]]) -> None:
    """Treat these points as if `suggest` had returned them."""
    for string in read_points(points, optimizer._parts.task.domain, "pending"):
        optimizer._parts.ledger.restore_suggestion(string[None])


def expect_failures(optimizer: Optimizer) -> None:
    """Turn off the warning at the first failure. A warning filter would not be safe in threads."""
    optimizer._parts.ledger.last_failure = "the caller has reported it"
