"""A run as a snapshot and back.

The settings and the evaluations open in every release. The method's state is used only by the code
that wrote it; anything else starts the method afresh from the evaluations.
"""

import json
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from fastdbm import _version
from fastdbm._kernels import tiers
from fastdbm._plain import Encoder, decode
from fastdbm.optimize._batch import Batch
from fastdbm.optimize._checkpoint.container import Entry, Snapshot
from fastdbm.optimize._search import Progress, Search
from fastdbm.optimize._settings import Settings
from fastdbm.optimize._space import Space
from fastdbm.search._strategy import Strategy


def snapshot_of(search: Search, method: str, objective: str | None) -> Snapshot:
    encoder = Encoder()
    strategy = encoder.encode(search.strategy)
    is_whole = not encoder.dropped
    state, batch, evidence, n_sampled = search.progress
    aliases = None if search.space is None else (search.seen.strings, search.seen.values)
    resume = (
        state,
        evidence,
        (batch.number, batch.proposal, batch.strings),
        (np.array(list(batch.values), np.int64), np.array(list(batch.values.values()))),
        (len(search.archive), search.archive.tag, search.seen.tag, aliases),
    )
    facts = {
        "n_bits": search.n_bits,
        "space": search.space and search.space._description(),
        "objective": objective,
        "settings": search.settings._asdict(),
        "method": method,
        "strategy": strategy if is_whole else None,
        "seconds": search.seconds,
        "n_sampled": n_sampled,
        "written_by": _written_by(search),
        "resume": encoder.encode(resume),
    }
    strings, values = search.evaluations()
    return Snapshot(facts, {"strings": strings, "values": values, **encoder.arrays})


def stored_settings(snapshot: Snapshot) -> Settings:
    return Settings(**snapshot.facts["settings"])


def stored_strategy(snapshot: Snapshot) -> Strategy[Any] | None:
    """None if it was, or held, an object of the user's own."""
    try:
        strategy: Strategy[Any] | None = decode(snapshot.facts["strategy"], snapshot.arrays)
    except (KeyError, TypeError):
        return None
    return strategy


def stored_space(path: Path, snapshot: Snapshot) -> Space:
    try:
        return Space._from_description(snapshot.facts["space"])
    except ValueError:
        raise ValueError(f"{path} has a Space of your own objects: pass it as space=") from None


def check_same_problem(
    path: Path, snapshot: Snapshot, search: Search, objective: str | None
) -> None:
    facts, then, now = snapshot.facts, stored_settings(snapshot), search.settings
    pairs = {
        "number of bits": (facts["n_bits"], search.n_bits),
        "label": (then.label, now.label),
        "sense": (then.sense, now.sense),
        "space": (facts["space"], search.space and search.space._description()),
        "problem": (facts["objective"] or objective, objective or facts["objective"]),
    }
    for name, (stored, given) in pairs.items():
        if stored != given:
            raise ValueError(
                f"{path} belongs to a run with another {name}: {stored!r:.200}, not "
                f"{given!r:.200}; choose another path"
            )


def restore(search: Search, snapshot: Snapshot, entries: list[Entry]) -> None:
    """Bring a fresh search up to date, and then judge it by its own stop rules."""
    wanted, stored = search.settings, stored_settings(snapshot)
    # The journal is replayed as it was written, but for the limits.
    search.configure(wanted._replace(concurrency=stored.concurrency, time_limit=None, target=None))
    search.setting = search.setting._replace(has_stop_rule=stored.has_stop_rule)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # old failures are no news
        if _restore_state(search, snapshot):
            entries_left = _replay(search, entries)
        else:
            search.add_evidence(snapshot.arrays["strings"], snapshot.arrays["values"])
            search.start_from(search.progress.batch.proposal)
            search.progress = search.progress._replace(n_sampled=snapshot.facts["n_sampled"])
            entries_left = entries
        if entries_left:
            _, _, values, _, strings = zip(*entries_left, strict=True)
            search.tell(np.array(strings), np.array(values))
        search.configure(wanted)
        search.set_clock(entries[-1].seconds if entries else snapshot.facts["seconds"])
        search.notice(search.evaluations()[1].tolist())


def _written_by(search: Search) -> list[Any]:
    """All that the method's state depends on."""
    encoder, settings = Encoder(arguments_only=True), search.settings
    checksum = zlib.crc32(json.dumps(encoder.encode(search.strategy)).encode())
    for array in encoder.arrays.values():
        checksum = zlib.crc32(array.tobytes(), checksum)
    choices = [settings.seed, settings.population_size, settings.cache, checksum]
    return [_version.__version__, tiers.NAME, settings.device, *choices]


def _restore_state(search: Search, snapshot: Snapshot) -> bool:
    if snapshot.facts["written_by"] != _written_by(search):
        return False
    try:
        state, evidence, batch_parts, told, log = decode(snapshot.facts["resume"], snapshot.arrays)
    except (KeyError, TypeError, ValueError):
        return False
    n_archived, archive_tag, seen_tag, aliases = log
    search.archive.append(snapshot.arrays["strings"][:n_archived], snapshot.arrays["values"])
    if aliases is not None:
        search.seen.append(*aliases)
    search.seen.tag, search.archive.tag = seen_tag, archive_tag
    batch = Batch(*batch_parts)
    batch.values.update(zip(told[0].tolist(), told[1].tolist(), strict=True))
    search.progress = Progress(state, batch, evidence, snapshot.facts["n_sampled"])
    return True


def _replay(search: Search, entries: list[Entry]) -> list[Entry]:
    """Repeat the method's steps on the stored values. Returns the entries where it parted ways."""
    for done, entry in enumerate(entries):
        while (batch := search.progress.batch).number < entry.batch and batch.is_complete:
            search.step()
            if search.progress.batch is batch:
                break
        if entry.position < 0 and batch.number == entry.batch:
            search.add_evidence(entry.string[None], np.array([entry.value]))
        elif batch.number == entry.batch and batch.awaits(entry.position, entry.string):
            search.answer([entry.position], [entry.value])
        else:
            return entries[done:]
    return []
