"""A run as one snapshot.

The settings and the trials open in every release. The strategy's state is used only by the code
that wrote it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastdbm._io.plain import Encoder
from fastdbm.optimize._checkpoint import records
from fastdbm.optimize._checkpoint.container import Snapshot
from fastdbm.optimize._checkpoint.written_by import written_by
from fastdbm.optimize._parts import Parts
from fastdbm.search._methods import METHODS
from fastdbm.space._bounds import ArraySchema
from fastdbm.space._description import description_of, stored_rules
from fastdbm.trials._outcomes import Detail, Outcomes
from fastdbm.trials._table import Table


def snapshot_of(parts: Parts) -> Snapshot:
    task, ledger, stepper, rules, clock = parts
    encoder, schema, pending = Encoder(), task.domain.schema, ledger.pending
    searcher = None if task.method in METHODS else encoder.encode(task.searcher)
    aliases = ledger.table.index.aliases
    constraints, candidates = stored_rules(schema) if schema else ([], {})
    facts: dict[str, Any] = {
        "n_bits": task.domain.n_bits,
        "space": schema and description_of(schema),
        "constraints": constraints,
        "is_array": isinstance(schema, ArraySchema),
        "has_allowed": task.domain.allowed is not None,
        "objective": task.objective,
        "fingerprint": ledger.table.fingerprint and ledger.table.fingerprint._asdict(),
        "settings": task.settings._asdict(),
        "method": task.method,
        "strategy": None if encoder.dropped else searcher,
        "seconds": clock.seconds,
        "n_sampled": stepper.progress.n_sampled,
        "stop_reason": rules.reason,
        "keeps_order": ledger.keeps_order,
        "next_id": pending.next_id,
        "claims": [[trial, *claim] for trial, claim in pending.claims.items()],
        "written_by": written_by(task),
        "resume": encoder.encode((stepper.progress, aliases and (aliases.strings, aliases.values))),
    }
    facts["priors"], arrays = [], encoder.arrays | candidates
    for place, (name, n_trials, table) in enumerate(ledger.table.priors):
        its_facts, its_arrays = records.encoded(table.records, table.n_trials, schema)
        facts["priors"].append({"name": name, "n_trials": n_trials, **its_facts})
        arrays |= {f"priors.{place}.{key}": each for key, each in its_arrays.items()}
    ids, strings = pending.unfinished()
    unfinished = Table(schema, task.domain.n_bits, ledger.table.ranking)
    unknown, started = [math.nan] * len(ids), [pending.started.get(i, math.nan) for i in ids]
    details = [Detail(curves=pending.curves.get(i, {})) for i in ids] if pending.curves else ()
    unfinished.append(strings, Outcomes(unknown, unknown, started, details), pending.origins(ids))
    states = [pending.state_of(trial) for trial in ids]
    held, held_ids = ledger.held(), sorted(pending.held)
    return assembled(facts, arrays, ledger.table, held, held_ids, unfinished, ids, states)


def assembled(
    facts: dict[str, Any],
    arrays: dict[str, Any],
    trials: Table,
    held: Table,
    held_ids: Sequence[int],
    pending: Table,
    pending_ids: Sequence[int],
    states: Sequence[int],
) -> Snapshot:
    """The facts and arrays, with the three tables of trials added."""
    facts, arrays = dict(facts), dict(arrays)
    for part, table in {"trials": trials, "held": held, "pending": pending}.items():
        facts[part], its_arrays = records.encoded(table.records, table.n_trials, table.schema)
        arrays |= {f"{part}.{name}": each for name, each in its_arrays.items()}
    arrays["trials.outside"] = trials.outside()
    arrays["held.ids"] = np.array(held_ids, np.int64)
    arrays["pending.ids"] = np.array(pending_ids, np.int64)
    arrays["pending.states"] = np.array(states, np.uint8)
    return Snapshot(facts, arrays)
