"""Questions about prompt versions: which exist, where each came from, and what put each rule there."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

from sqlalchemy import Row, func, select

from mootcourt.errors import InputError
from mootcourt.records import PromptVersion
from mootcourt.storage.history import BEST, resolve_version
from mootcourt.storage.runs import read_entries
from mootcourt.storage.store import Store
from mootcourt.storage.tables import aliases, parts, runs, versions


def list_names(store: Store) -> list[dict[str, Any]]:
    """Most recently changed first. `best` is the version that the bare name means."""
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
        for row in store.read(totals.group_by(versions.c.name).order_by(updated.desc()))
    ]


def version_log(store: Store, name: str) -> list[dict[str, Any]]:
    """Oldest first, rejected candidates included. `accuracy` is on the validation rows of the run that measured it."""
    name = resolve_version(store, name).name
    named = _aliases(store, name)
    found = store.read(select(versions).where(versions.c.name == name).order_by(versions.c.number))
    return [_logged(row, named) for row in found]


def describe_version(store: Store, ref: str) -> dict[str, Any]:
    version = resolve_version(store, ref)
    row = _row(store, version.ref)
    content = {name: row.body[name] for name in ("kind", "task", "question", "rules", "needs", "templates", "rubric")}
    return {**_logged(row, _aliases(store, version.name)), **content, **_cause(row)}


def blame(store: Store, ref: str) -> list[dict[str, Any]]:
    """For each rule, the version that gave it its present wording."""
    line = ancestry(store, resolve_version(store, ref))
    blamed = []
    for number, rule in enumerate(line[0].body["rules"], 1):
        source = next((row for row, parent in pairwise(line) if rule not in parent.body["rules"]), line[-1])
        facts = {"ref": _ref(source), "round": source.origin.get("round"), "run": source.run_id}
        blamed.append({"number": number, "rule": rule, **facts, "reason": source.origin["reason"], **_cause(source)})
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


def banked_negatives(store: Store, run_ids: list[str]) -> list[dict[str, Any]]:
    """The checked negatives of these runs, once each."""
    found = (body for run_id in run_ids for _, body in read_entries(store, run_id, "negative"))
    return list({repr(negative["case"]): negative for negative in found}.values())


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


def _logged(row: Row[Any], named: dict[int, list[str]]) -> dict[str, Any]:
    return {
        "ref": _ref(row),
        "number": row.number,
        "hash": row.hash,
        "parent": row.parent,
        "accepted": row.accepted,
        "aliases": named[row.number],
        "run": row.run_id,
        "created": row.created,
        "rules": len(row.body["rules"]),
        **{name: row.origin.get(name) for name in ("reason", "round", "accuracy", "calls", "edit", "evidence")},
    }


def _cause(row: Row[Any]) -> dict[str, Any]:
    return {"diagnosis": row.origin.get("diagnosis"), "mistakes": row.origin.get("mistakes", [])}
