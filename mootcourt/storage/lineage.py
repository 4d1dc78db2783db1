"""Questions about prompt versions: which exist, where each came from, and what put each rule there."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple, TypedDict, cast

import orjson
from sqlalchemy import ColumnElement, func, select

from mootcourt.errors import InputError
from mootcourt.prompts.wording import descriptions
from mootcourt.records import PromptVersion
from mootcourt.storage.history import BEST, resolve_version
from mootcourt.storage.optimization import Attack, read_attacks
from mootcourt.storage.runs import read_entries
from mootcourt.storage.store import Store
from mootcourt.storage.tables import aliases, parts, runs, versions


class Edit(TypedDict):
    """The one rule that a version of the first release changed."""

    action: str
    old: str | None
    new: str | None


class QuotedRow(TypedDict):
    """An `Excerpt`, as JSON."""

    prompt: str
    response: str
    rival: str | None
    label: str | None
    decision: str | None
    generated: bool


class Measured(TypedDict, total=False):
    """Of a version, by an optimisation."""

    parent: str | None
    accepted: bool
    run: str | None
    reason: str
    round: int | None
    calls: int | None
    accuracy: float | None
    validation_rows: int | None
    evidence: dict[str, int] | None  # wins, losses and rows


class Origin(Measured, total=False):
    diagnosis: str | None
    cited: dict[str, list[QuotedRow]]  # by rule
    generator: str
    purpose: str | None
    by_default: bool  # a start that the user did not choose
    edit: Edit  # these two are of the first release
    mistakes: list[QuotedRow]


class StoredVersion(NamedTuple):
    name: str
    number: int
    hash: str
    parent: str | None
    accepted: bool
    run_id: str | None
    created: float
    version: PromptVersion
    origin: Origin

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.number}"


class Named(TypedDict):
    name: str
    kind: str | None
    versions: int
    accepted: int
    best: str  # the version that the bare name means
    aliases: dict[str, int]
    updated: float


class Logged(Measured):
    ref: str
    number: int
    hash: str
    aliases: list[str]
    created: float
    edit: Edit | None


class LogLine(Logged):
    rules: int
    added: list[str]
    dropped: list[str]
    redescribed: list[str]  # criteria, and classes as CRITERION=CLASS


class Cause(TypedDict):
    diagnosis: str | None
    mistakes: list[QuotedRow]  # the rows that a rule rests on, whether or not they were misjudged


class Described(Logged, Cause):
    kind: str
    task: str
    question: str
    rules: list[str]
    needs: list[str]
    templates: dict[str, str]
    rubric: Mapping[str, object] | None
    descriptions: dict[str, str]  # of its criteria and classes
    examples: int
    method: str | None
    threshold: float | None
    measured_with: str | None


class Blamed(Cause):
    number: int
    rule: str
    ref: str
    round: int | None
    run: str | None
    reason: str
    evidence: dict[str, int] | None


Measurements = Mapping[str, list[Measured]]  # by version


def list_names(store: Store) -> list[Named]:
    """Judges before generators, and the most recently changed first."""
    accepted, updated = versions.c.accepted, func.max(versions.c.created)
    totals = select(
        versions.c.name,
        func.count().label("versions"),
        func.count().filter(accepted).label("accepted"),
        func.max(versions.c.number).filter(accepted).label("latest"),
        updated.label("updated"),
    )
    firsts = select(versions.c.name, versions.c.body).where(versions.c.number == 1)
    kinds = {row.name: row.body["kind"] for row in store.read(firsts)}
    named: dict[str, dict[str, int]] = defaultdict(dict)
    for row in store.read(select(aliases).order_by(aliases.c.alias)):
        named[row.name][row.alias] = row.number
    newest_first = store.read(totals.group_by(versions.c.name).order_by(updated.desc()))
    return [
        {
            "name": row.name,
            "kind": kinds.get(row.name),
            "versions": row.versions,
            "accepted": row.accepted,
            "best": f"{row.name}@{named[row.name].get(BEST, row.latest)}",
            "aliases": named[row.name],
            "updated": row.updated,
        }
        for row in sorted(newest_first, key=lambda row: kinds.get(row.name) == "generator")
    ]


def version_log(store: Store, name: str, run_id: str | None = None) -> list[LogLine]:
    """Oldest first, rejected candidates included; as one run measured them, or else the run with the most rows."""
    name = resolve_version(store, name).name
    named, measured = _aliases(store, name), _measurements(store, name, run_id)
    found = {row.ref: row for row in _stored(store, versions.c.name == name)}

    def line(row: StoredVersion) -> LogLine:
        parent = found.get(row.parent or "", row).version
        own, parents, meant = row.version.rules, parent.rules, descriptions(parent)
        return {
            **_logged(row, named, measured, run_id),
            "rules": len(own),
            "added": [rule for rule in own if rule not in parents],
            "dropped": [rule for rule in parents if rule not in own],
            "redescribed": [name for name, text in descriptions(row.version).items() if meant.get(name) != text],
        }

    return list(map(line, found.values()))


def describe_version(store: Store, ref: str) -> Described:
    version = resolve_version(store, ref)
    (row,) = _stored(store, versions.c.name == version.name, versions.c.number == version.number)
    return {
        **_logged(row, _aliases(store, version.name), _measurements(store, version.name)),
        **_cause(row),
        "kind": version.kind,
        "task": version.task,
        "question": version.question,
        "rules": list(version.rules),
        "needs": list(version.needs),
        "templates": version.templates,
        "rubric": orjson.loads(orjson.dumps(version.rubric)),
        "descriptions": descriptions(version),
        "examples": len(version.examples),
        "method": version.method.method if version.method else None,
        "threshold": version.threshold,
        "measured_with": version.measured_with,
    }


def blame(store: Store, ref: str, run_id: str | None = None) -> list[Blamed]:
    """For each rule, the version that gave it its present wording; measured as in `version_log`."""
    line = ancestry(store, resolve_version(store, ref))
    measured, blamed = _measurements(store, line[0].name, run_id), list[Blamed]()
    for number, rule in enumerate(line[0].version.rules, 1):
        source = next((row for row, parent in pairwise(line) if rule not in parent.version.rules), line[-1])
        logged = _logged(source, {}, measured, run_id)
        blamed.append(
            {
                "number": number,
                "rule": rule,
                "ref": source.ref,
                "round": logged["round"],
                "run": logged["run"],
                "reason": logged["reason"],
                "evidence": logged["evidence"],
                **_cause(source, rule),
            }
        )
    return blamed


def ancestry(store: Store, version: PromptVersion) -> list[StoredVersion]:
    """The version, its parent, and so on, across names."""
    rows: dict[str, StoredVersion] = {}
    line: dict[str, StoredVersion] = {}
    ref: str | None = version.ref
    while ref and ref not in line:
        if ref not in rows:
            rows |= {row.ref: row for row in _stored(store, versions.c.name == ref.rpartition("@")[0])}
        line[ref] = rows[ref]
        ref = rows[ref].parent
    return list(line.values())


def optimize_runs(store: Store, name: str) -> list[str]:
    """Oldest first."""
    started_from = select(parts.c.run_id, parts.c.judge).join(runs, runs.c.id == parts.c.run_id)
    found = store.read(started_from.where(runs.c.kind == "optimize", parts.c.name == "train").order_by(runs.c.started))
    return [row.run_id for row in found if row.judge.rpartition("@")[0] == name]


def trajectory(store: Store, name: str) -> list[dict[str, object]]:
    """The rounds of the name's latest optimisation, each a `Round` as JSON."""
    name = resolve_version(store, name).name
    for run_id in reversed(optimize_runs(store, name)):
        if rounds := [body for _, body in read_entries(store, run_id, "round")]:
            return rounds
    raise InputError(f"No stored run has optimised '{name}', so it has no trajectory.")


def banked_attacks(store: Store, run_ids: list[str]) -> list[Attack]:
    """The confirmed attacks of these runs, once each."""
    found = (attack for run_id in run_ids for attack in read_attacks(store, run_id) if attack.confirmed)
    return list({attack.case.identity(): attack for attack in found}.values())


def _stored(store: Store, *which: ColumnElement[bool]) -> list[StoredVersion]:
    """Oldest first."""
    return [
        StoredVersion(
            *(row.name, row.number, row.hash, row.parent, row.accepted, row.run_id, row.created),
            version=PromptVersion.from_json(row.body),
            origin=row.origin,
        )
        for row in store.read(select(versions).where(*which).order_by(versions.c.number))
    ]


def _aliases(store: Store, name: str) -> dict[int, list[str]]:
    named: dict[int, list[str]] = defaultdict(list)
    for row in store.read(select(aliases).where(aliases.c.name == name).order_by(aliases.c.alias)):
        named[row.number].append(row.alias)
    return named


def _measurements(store: Store, name: str, run_id: str | None = None) -> Measurements:
    """What each optimisation found of each version, those with the most validation rows first."""
    run_ids = [run_id] if run_id else optimize_runs(store, name)
    found = store.read(select(runs.c.id, runs.c.summary).where(runs.c.id.in_(run_ids)))
    with_rounds = (run for run in found if run.summary.get("trajectory"))
    measured = defaultdict[str, list[Measured]](list)
    for run in sorted(with_rounds, key=lambda run: -run.summary["splits"]["validation"]):
        rows, start = run.summary["splits"]["validation"], run.summary["trajectory"][0]
        for ref, candidate in run.summary.get("candidates", {}).items():
            measured[ref].append(cast(Measured, {"validation_rows": rows, **candidate, "run": run.id}))
        measured[start["version"]].append({"accuracy": start["accuracy"], "validation_rows": start.get("rows") or rows})
    return measured


def _logged(
    row: StoredVersion, named: Mapping[int, list[str]], measured: Measurements, run_id: str | None = None
) -> Logged:
    origin = row.origin
    logged: Logged = {
        "ref": row.ref,
        "number": row.number,
        "hash": row.hash,
        "parent": row.parent,
        "accepted": row.accepted,
        "aliases": named.get(row.number, []),
        "run": row.run_id,
        "created": row.created,
        "reason": origin.get("reason", ""),
        "round": origin.get("round"),
        "calls": origin.get("calls"),
        "accuracy": origin.get("accuracy"),
        "validation_rows": origin.get("validation_rows"),
        "evidence": origin.get("evidence"),
        "edit": origin.get("edit"),
    }
    for found in measured.get(row.ref, ()):
        # As a later run's start, a candidate is measured on rows that it has learnt from, so its own figures stay.
        same_outcome = (found.get("parent"), found.get("accepted")) == (row.parent, row.accepted)
        if run_id or same_outcome or ("parent" not in found and "calls" not in origin):
            return cast(Logged, {**logged, **found})
    return logged


def _cause(row: StoredVersion, rule: str = "") -> Cause:
    rows = row.origin.get("cited", {}).get(rule) or row.origin.get("mistakes", [])
    return {"diagnosis": row.origin.get("diagnosis"), "mistakes": rows}
