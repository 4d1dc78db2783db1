"""A labelling run, or the rows that a judge has served, in place of a file."""

from pathlib import Path

from mootcourt.data.cases import case_row
from mootcourt.data.sources import Reading
from mootcourt.data.table import Row, Table
from mootcourt.errors import InputError
from mootcourt.records import Case, Verdict
from mootcourt.specs.base import Source
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.runs import describe_run, find_run, read_verdicts
from mootcourt.storage.store import Store


def rows_of_run(store: Store, data: Source) -> Table | None:
    """The cases and verdicts of the run that `data` names. None if it names a file, or is a table."""
    if not isinstance(data, str) or not data.isalnum() or Path(data).exists():
        return None
    try:
        run = describe_run(store, find_run(store, data, "label"))
    except InputError as error:
        raise InputError(f"There is no file '{data}'. {error}") from None
    parts = run_parts(store, run["run"])
    part = "data" if "data" in parts else "pairs"
    if run["kind"] not in ("label", "judge", "serve") or part not in parts:
        raise InputError(f"Run {run['run']} is of `moot {run['kind']}`. Give one of `moot label`, or a file.")
    cases = parts[part]

    def as_row(case: Case, verdict: Verdict | None) -> Row:
        judged = {"moot_verdict": verdict and verdict.decision, "moot_score": verdict and verdict.score}
        marks = {f"moot_{name}": mark for name, mark in verdict.marks.items()} if verdict else {}
        return case_row(case) | marks | judged | {"moot_judge": run["judge"]}

    rows = map(as_row, cases, read_verdicts(store, run["run"], part, len(cases)))
    return Table(Reading(f"run {run['run']}", "row", enumerate(rows, 1)))
