"""Questions about prompt versions: which exist, where each came from, and what put each rule there."""

from collections import defaultdict
from dataclasses import asdict
from itertools import pairwise
from typing import Any

from sqlalchemy import Row, func, select

from mootcourt.errors import InputError
from mootcourt.records import PromptVersion
from mootcourt.storage.history import BEST, resolve_version
from mootcourt.storage.optimization import Attack, read_attacks
from mootcourt.storage.runs import read_entries
from mootcourt.storage.store import Store
from mootcourt.storage.tables import aliases, parts, runs, versions

MEASURED = ("reason", "round", "accuracy", "calls", "evidence")  # of a candidate, by an optimisation


def list_names(store: Store) -> list[dict[str, Any]]:
    """Judges before generators, and the most recently changed first. `best` is the version that the bare name means."""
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


def version_log(store: Store, name: str, run_id: str | None = None) -> list[dict[str, Any]]:
    """Oldest first, rejected candidates included; as one run measured them, or else the run with the most rows."""
    name = resolve_version(store, name).name
    named, measured = _aliases(store, name), _measurements(store, name, run_id)
    found = store.read(select(versions).where(versions.c.name == name).order_by(versions.c.number))
    rules = {_ref(row): row.body["rules"] for row in found}
    return [_logged(row, named, measured, run_id) | _changed_rules(row, rules.get(row.parent)) for row in found]


def describe_version(store: Store, ref: str) -> dict[str, Any]:
    version = resolve_version(store, ref)
    row = _row(store, version.ref)
    content = {name: row.body[name] for name in ("kind", "task", "question", "rules", "needs", "templates", "rubric")}
    logged = _logged(row, _aliases(store, version.name), _measurements(store, version.name))
    return {**logged, **content, **_cause(row)}


def blame(store: Store, ref: str, run_id: str | None = None) -> list[dict[str, Any]]:
    """For each rule, the version that gave it its present wording; measured as in `version_log`."""
    line = ancestry(store, resolve_version(store, ref))
    measured, blamed = _measurements(store, line[0].name, run_id), []
    for number, rule in enumerate(line[0].body["rules"], 1):
        source = next((row for row, parent in pairwise(line) if rule not in parent.body["rules"]), line[-1])
        logged = _logged(source, {}, measured, run_id)
        facts = {name: logged[name] for name in ("ref", "round", "run", "reason", "evidence")}
        blamed.append({"number": number, "rule": rule, **facts, **_cause(source, rule)})
    return blamed


def ancestry(store: Store, version: PromptVersion) -> list[Row[Any]]:
    """The version's row, its parent's, and so on, across names."""
    rows: dict[str, Row[Any]] = {}
    line: dict[str, Row[Any]] = {}
    ref: str | None = version.ref
    while ref and ref not in line:
        if ref not in rows:
            of_name = select(versions).where(versions.c.name == ref.rpartition("@")[0])
            rows |= {_ref(row): row for row in store.read(of_name)}
        line[ref] = rows[ref]
        ref = rows[ref].parent
    return list(line.values())


def optimize_runs(store: Store, name: str) -> list[str]:
    """Oldest first."""
    started_from = select(parts.c.run_id, parts.c.judge).join(runs, runs.c.id == parts.c.run_id)
    found = store.read(started_from.where(runs.c.kind == "optimize", parts.c.name == "train").order_by(runs.c.started))
    return [row.run_id for row in found if row.judge.rpartition("@")[0] == name]


def trajectory(store: Store, name: str) -> list[dict[str, Any]]:
    """The rounds of the name's latest optimisation."""
    name = resolve_version(store, name).name
    for run_id in reversed(optimize_runs(store, name)):
        if rounds := [body for _, body in read_entries(store, run_id, "round")]:
            return rounds
    raise InputError(f"No stored run has optimised '{name}', so it has no trajectory.")


def banked_attacks(store: Store, run_ids: list[str]) -> list[Attack]:
    """The confirmed attacks of these runs, once each."""
    found = (attack for run_id in run_ids for attack in read_attacks(store, run_id) if attack.confirmed)
    return list({attack.case.identity(): attack for attack in found}.values())


def banked_negatives(store: Store, run_ids: list[str]) -> list[dict[str, Any]]:
    return [asdict(attack) for attack in banked_attacks(store, run_ids)]


def _ref(row: Row[Any]) -> str:
    return f"{row.name}@{row.number}"


def _row(store: Store, ref: str) -> Row[Any]:
    name, _, number = ref.rpartition("@")
    return store.read(select(versions).where(versions.c.name == name, versions.c.number == int(number)))[0]


def _aliases(store: Store, name: str) -> dict[int, list[str]]:
    named: dict[int, list[str]] = defaultdict(list)
    for row in store.read(select(aliases).where(aliases.c.name == name).order_by(aliases.c.alias)):
        named[row.number].append(row.alias)
    return named


def _measurements(store: Store, name: str, run_id: str | None = None) -> dict[str, list[dict[str, Any]]]:
    """What each optimisation found of each version, those with the most validation rows first."""
    found = store.read(
        select(runs.c.id, runs.c.summary).where(runs.c.id.in_([run_id] if run_id else optimize_runs(store, name)))
    )
    measured = defaultdict[str, list[dict[str, Any]]](list)
    for run in sorted(
        (run for run in found if run.summary.get("trajectory")), key=lambda run: -run.summary["splits"]["validation"]
    ):
        rows, start = run.summary["splits"]["validation"], run.summary["trajectory"][0]
        measured[start["version"]].append({"accuracy": start["accuracy"], "validation_rows": start.get("rows") or rows})
        for ref, candidate in run.summary.get("candidates", {}).items():
            measured[ref].append({"validation_rows": rows, **candidate, "run": run.id})
    return measured


def _logged(
    row: Row[Any], named: dict[int, list[str]], measured: dict[str, list[dict[str, Any]]], run_id: str | None = None
) -> dict[str, Any]:
    stored = {
        "ref": _ref(row),
        "number": row.number,
        "hash": row.hash,
        "parent": row.parent,
        "accepted": row.accepted,
        "aliases": named.get(row.number, []),
        "run": row.run_id,
        "created": row.created,
        "rules": len(row.body["rules"]),
        "validation_rows": row.origin.get("validation_rows"),
        **{name: row.origin.get(name) for name in (*MEASURED, "edit")},
    }
    for found in measured.get(_ref(row), ()):
        # As a start, a version is measured on other rows than the edit that made it, so its own figures stay.
        same_edit = (found.get("parent"), found.get("accepted")) == (row.parent, row.accepted)
        if run_id or same_edit or ("parent" not in found and not row.run_id):
            return stored | found
    return stored


def _changed_rules(row: Row[Any], parents: list[str] | None) -> dict[str, list[str]]:
    own = row.body["rules"]
    parents = own if parents is None else parents
    return {
        "added": [rule for rule in own if rule not in parents],
        "dropped": [rule for rule in parents if rule not in own],
    }


def _cause(row: Row[Any], rule: str | None = None) -> dict[str, Any]:
    """A draft cites rows for each rule. A version of the first release changed one rule, for its `mistakes`."""
    rows = row.origin.get("cited", {}).get(rule) or row.origin.get("mistakes", [])
    return {"diagnosis": row.origin.get("diagnosis"), "mistakes": rows}
