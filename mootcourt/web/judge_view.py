"""What the viewer and the report show of one judge."""

from itertools import takewhile
from typing import Any

from mootcourt.storage.history import resolve_version
from mootcourt.storage.lineage import ancestry, blame, describe_version, optimize_runs, version_log
from mootcourt.storage.store import Store
from mootcourt.web.run_view import RunView


def judge_view(store: Store, ref: str, run: str | None = None) -> dict[str, Any]:
    """The values of `judge.html`. Unless `run` names one, its optimisation is the last that led to this version."""
    best = describe_version(store, ref)
    name = best["ref"].rpartition("@")[0]
    log, tunings = version_log(store, name), optimize_runs(store, name)
    line = takewhile(lambda row: row.name == name, ancestry(store, resolve_version(store, ref)))
    numbers = {row.number for row in line}
    made = {version["run"] for version in log if version["number"] in numbers}
    improving = [RunView(store, run_id) for run_id in tunings if run_id in made]
    latest = RunView(store, run or tunings[-1]) if tunings else None
    tuning = improving[-1] if improving and latest and not (run or latest.live) else latest
    tested = {each.summary.get(side) for each in improving for side in ("first", "best")}
    runs = {"tunings": tunings, "improving": improving, "tuning": tuning, "tested": tested}
    return {"name": name, "log": log, "best": best, "rules": blame(store, best["ref"]), **runs}
