"""A run's rounds, candidates and figures, against its summary, its results and the history."""

from collections.abc import Mapping
from math import isclose

from pydantic import JsonValue
from sqlalchemy import select

from mootcourt.jobs.replay.lineage import intact_version
from mootcourt.jobs.replay.stored import Json, StoredRun, Tally, require
from mootcourt.storage.runs import read_entries
from mootcourt.storage.store import Store
from mootcourt.storage.tables import versions

# Where the summary repeats each kind of entry: under this key as a list, or for None among its own keys.
REPEATED_IN = {"round": "trajectory", "method": "methods"} | dict.fromkeys(
    ("outcome", "evaluation", "audit", "comparison")
)


def check_figures(store: Store, run: StoredRun, tallies: Mapping[str, Tally]) -> None:
    bodies = {kind: [body for _, body in read_entries(store, run.id, kind)] for kind in (*REPEATED_IN, "candidate")}
    if run.finished:
        _check_summary(run, bodies, tallies)
    for entry in bodies["round"]:
        _check_accuracy(f"Round {entry['round']}", entry, _tally_of(run, tallies, "validation", entry["version"]))
    for entry in bodies["outcome"]:
        if not any(tally.decisions[None] for part, tally in tallies.items() if part.startswith("test")):
            # Otherwise its accuracy is of those rows alone on which both versions gave a verdict.
            _check_accuracy("The sealed test", entry, _tally_of(run, tallies, "test", entry["best"]))
    for entry in bodies["method"]:
        _check_accuracy(f"The method {entry['name']}", entry, tallies.get(str(entry["name"])))
    for entry in bodies["candidate"]:
        intact = intact_version(store, str(entry["version"]))[0] == entry["hash"]
        require(intact, f"{entry['version']} is not the candidate that the run made.")
    if run.finished:
        _check_parents(store, run, bodies["candidate"])


def _check_summary(run: StoredRun, bodies: Mapping[str, list[Json]], tallies: Mapping[str, Tally]) -> None:
    for kind, key in REPEATED_IN.items():
        if key:
            require(bodies[kind] == run.summary.get(key, []), f"The stored {kind}s differ from the run's summary.")
        for entry in () if key else bodies[kind]:
            for name, value in entry.items():
                require(run.summary.get(name, value) == value, f"The {kind} differs in {name} from the run's summary.")
    if run.kind == "label":
        counted = {decision: count for decision, count in tallies["data"].decisions.items() if decision}
        require(counted == run.summary.get("verdicts"), "The verdicts differ from the counts in the run's summary.")
    if run.kind in ("label", "evaluate") and tallies.get("data"):
        _check_accuracy("The summary", run.summary, tallies["data"])


def _tally_of(run: StoredRun, tallies: Mapping[str, Tally], split: str, ref: JsonValue) -> Tally | None:
    """The version that a run starts from has its results under the split's own name."""
    own = tallies.get(f"{split}@{str(ref).rpartition('@')[2]}")
    return own or (tallies.get(split) if ref == run.summary.get("first") else None)


def _check_accuracy(what: str, figures: Json, tally: Tally | None) -> None:
    stated = figures.get("accuracy")
    if tally and tally.labelled and isinstance(stated, float):
        found = tally.right / tally.labelled
        require(isclose(stated, found), f"{what} has an accuracy of {stated:.1%}, and its verdicts give {found:.1%}.")


def _check_parents(store: Store, run: StoredRun, candidates: list[Json]) -> None:
    for row in store.read(select(versions).where(versions.c.run_id == run.id)):
        ref, recorded = f"{row.name}@{row.number}", [each for each in candidates if each["hash"] == row.hash]
        lineage = (row.parent and intact_version(store, row.parent)[0], row.accepted)
        as_recorded = any((each["parent"], each["accepted"]) == lineage for each in recorded)
        require(as_recorded, f"{ref} has another parent or outcome than the run recorded.")
