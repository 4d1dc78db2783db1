"""What a run recorded besides verdicts: rounds, candidates, ranked groups and figures."""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import isclose

from pydantic import JsonValue
from sqlalchemy import select

from mootcourt.jobs.replay.groups import check_groups
from mootcourt.jobs.replay.lineage import intact_version
from mootcourt.jobs.replay.replies import Replies, objects_in
from mootcourt.jobs.replay.results import Tally
from mootcourt.jobs.replay.stored import Json, StoredRun, require, texts_in
from mootcourt.storage.seals import is_intact
from mootcourt.storage.store import Store, pages
from mootcourt.storage.tables import entries, versions

# Where the summary of a run of the first release repeats its entries: as a list, or for None among its own keys.
REPEATED_IN = {"round": "trajectory", "method": "methods"} | dict.fromkeys(
    ("outcome", "evaluation", "audit", "comparison")
)


def check_seals(store: Store, run: StoredRun) -> Counter[str]:
    """Returns how many entries there are of each kind."""
    counts = Counter[str]()
    for (kind,) in store.read(select(entries.c.kind).where(entries.c.run_id == run.id).distinct()):
        for page in pages(
            store, select(entries).where(entries.c.run_id == run.id, entries.c.kind == kind), entries.c.step
        ):
            for row in page:
                intact = is_intact(entries, row._asdict())
                require(intact, f"{kind.capitalize()} {row.step} was altered after it was stored.")
            counts[kind] += len(page)
    return counts


def cross_check(store: Store, run: StoredRun, replies: Replies, tallies: Mapping[str, Tally]) -> None:
    """For a run of the first release: its entries against its summary, results, history and replies."""
    bodies = {kind: list(_bodies(store, run, kind)) for kind in (*REPEATED_IN, "candidate")}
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
    if run.kind == "optimize":
        _check_origins(store, run, replies, bodies)
    check_groups(store, run, replies)


def _bodies(store: Store, run: StoredRun, kind: str) -> Iterator[Json]:
    of_kind = select(entries).where(entries.c.run_id == run.id, entries.c.kind == kind)
    return (row.body for page in pages(store, of_kind, entries.c.step) for row in page if isinstance(row.body, dict))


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


def _check_origins(store: Store, run: StoredRun, replies: Replies, bodies: Mapping[str, list[Json]]) -> None:
    """Each rule that the run added is a model's words, and each version has the recorded parent."""
    written = {
        _words(text)
        for role, key, reply in replies.of_first_release()
        if key not in replies.quoted
        for found in objects_in(reply["text"])
        for text in texts_in(found)
    }
    for row in store.read(select(versions).where(versions.c.run_id == run.id)):
        ref, recorded = f"{row.name}@{row.number}", [each for each in bodies["candidate"] if each["hash"] == row.hash]
        lineage = (row.parent and intact_version(store, row.parent)[0], row.accepted)
        as_recorded = any((each["parent"], each["accepted"]) == lineage for each in recorded)
        require(as_recorded or not run.finished, f"{ref} has another parent or outcome than the run recorded.")
        if rule := (row.origin.get("edit") or {}).get("new"):
            require(rule in row.body["rules"], f"{ref} lacks the rule that its edit added.")
            require(any(_words(rule) in text for text in written), f"No stored reply proposes the new rule of {ref}.")


def _words(text: str) -> str:
    return " ".join(text.split())
