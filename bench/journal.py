"""Keeps each finished job of an experiment in bench/results, so that its command resumes."""

import json
from pathlib import Path

RESULTS = Path(__file__).with_name("results")


def results(name, function, jobs):
    """`function(*job)` for each job. Delete the experiment's file to measure afresh."""
    path = RESULTS / f"{name}.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    known = {tuple(job): result for job, result in map(json.loads, lines)}
    with path.open("a") as file:
        file.truncate(sum(len(line) + 1 for line in lines))  # drops a torn line
        for job in jobs:
            if job not in known:
                known[job] = function(*job)
                print(json.dumps([job, known[job]]), file=file, flush=True)
    return [known[job] for job in jobs]
