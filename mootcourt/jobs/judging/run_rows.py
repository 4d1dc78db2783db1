"""A run in place of a file: one that labelled, served or evaluated rows, or a tuning's sealed rows."""

import re
from collections.abc import Collection
from pathlib import Path

from mootcourt.data.cases import case_row
from mootcourt.data.names import quoted
from mootcourt.data.sources import Reading
from mootcourt.data.table import Column, Row, Table
from mootcourt.errors import InputError
from mootcourt.records import Case, Notify, Verdict
from mootcourt.specs.base import Source
from mootcourt.storage.descriptions import RunDescription
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.provenance import judge_of
from mootcourt.storage.runs import describe_run, find_run, read_verdicts
from mootcourt.storage.store import Store

_RUN = re.compile(r"([^\W_]+)(?::([\w@]+))?")  # RUN or RUN:PART


class RunTable(Table):
    """Its columns have our names, so a list of them would not help a user who asks for one of their own."""

    def require(self, name: str) -> Column:
        if column := self.find(name):
            return column
        raise InputError(
            f"There is no column {quoted(name)} in {self.name}: a run keeps only the columns that it read, under "
            "their roles' names. If it read this one, leave the option out. Otherwise use the run's --out file, as in "
            "`moot eval OUTPUT --predictions moot_verdict`, with the same options."
        )


def rows_of_run(store: Store, data: Source, notify: Notify | None = None, *, to_measure: bool = False) -> Table | None:
    """The cases and verdicts of the run that `data` names. None if it names a file, or is a table.

    Only a job that is there `to_measure`, and learns nothing, may have an evaluation's rows or a tuning's sealed rows.
    """
    if not isinstance(data, str) or not (named := _RUN.fullmatch(data)) or Path(data).exists():
        return None
    ref, part = named.groups()
    kinds = ("label",) if not to_measure else ("optimize",) if part else ("label", "optimize", "evaluate")
    try:
        run = _find(store, ref, kinds)
    except InputError as error:
        raise InputError(f"There is no file '{data}'. {error}") from None
    if notify and ref == "latest" and _has_newer_verdicts(newest := describe_run(store, find_run(store, ref)), run):
        notify(
            f"Here 'latest' is run {run['run']}, the latest of `moot {run['kind']}`. "
            f"For the newer run {newest['run']}, give that id."
        )
    parts = run_parts(store, run["run"])
    if to_measure and run["kind"] == "optimize":
        part = _part_of_tuning(run, part, parts)
        judge = (version := judge_of(store, run["run"], part)) and version.ref
    else:
        judge, part = run["judge"], part or ("data" if "data" in parts else "pairs")
        if run["kind"] not in ("judge", "serve", *kinds) or part not in {"data", "pairs"} & parts.keys():
            raise InputError(f"Run {data} is of `moot {run['kind']}`. Give a whole run of `moot label`, or a file.")
    cases = parts[part]

    def as_row(case: Case, verdict: Verdict | None) -> Row:
        judged = {"moot_verdict": verdict and verdict.decision, "moot_score": verdict and verdict.score}
        marks = {f"moot_{name}": mark for name, mark in verdict.marks.items()} if verdict else {}
        return case_row(case) | marks | judged | {"moot_judge": judge}

    rows = map(as_row, cases, read_verdicts(store, run["run"], part, len(cases)))
    return RunTable(Reading(f"run {run['run']}", "row", enumerate(rows, 1)))


def _find(store: Store, ref: str, kinds: tuple[str, ...]) -> RunDescription:
    """For `latest`, the kinds are tried in order."""
    errors = []
    for kind in kinds:
        try:
            return describe_run(store, find_run(store, ref, kind))
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _has_newer_verdicts(newest: RunDescription, taken: RunDescription) -> bool:
    judges = newest["kind"] in ("optimize", "evaluate") and not newest["summary"].get("predictions")
    return judges and newest["run"] != taken["run"]


def _part_of_tuning(run: RunDescription, asked: str | None, parts: Collection[str]) -> str:
    """The sealed rows are `before` as the first version judged them, and `after` as the best did."""
    if "best" not in run["summary"]:
        raise InputError(
            f"Run {run['run']} did not reach its sealed test. To finish it, repeat its `moot optimize` command."
        )
    of_best = f"test@{str(run['summary']['best']).rpartition('@')[2]}"
    sealed = {"before": "test", "after": of_best if of_best in parts else "test"}
    if (asked or "after") not in sealed:
        raise InputError(f"Give {run['run']}:before or {run['run']}:after, for the first or the best version.")
    return sealed[asked or "after"]
