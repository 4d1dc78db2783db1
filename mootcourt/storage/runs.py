"""Finding, reading and deleting stored runs."""

from collections.abc import Iterator
from itertools import chain
from typing import cast

from sqlalchemy import Row, delete, exists, select, true

from mootcourt.errors import InputError
from mootcourt.records import Verdict
from mootcourt.storage.descriptions import Call, RunDescription, Transcript
from mootcourt.storage.inputs import PAGE, run_parts
from mootcourt.storage.ownership import was_killed
from mootcourt.storage.store import Store, pages
from mootcourt.storage.tables import calls, entries, inputs, parts, results, reuses, run_logic, runs, shapes


def find_run(store: Store, ref: str, kind: str | None = None) -> Row:
    """A run by its id, the start of its id, or `latest`: the latest of the `kind`, if one is given."""
    newest_first = select(runs).order_by(runs.c.updated.desc())
    if ref == "latest":
        found = store.read(newest_first.where(runs.c.kind == kind if kind else true()).limit(1))
    else:
        found = store.read(newest_first.where(runs.c.id.startswith(ref, autoescape=True)).limit(2))
    if len(found) != 1:
        problem = "More than one run starts with" if found else f"There is no {f'{kind} ' if kind else ''}run"
        raise InputError(f"{problem} '{ref}' in {store.name}. `moot runs list` shows them all.")
    return found[0]


def describe_run(store: Store, run: Row) -> RunDescription:
    killed = run.status == "running" and was_killed(store, run.id)
    judge = run.prompts.get("judge")
    return {
        "run": run.id,
        "kind": run.kind,
        "status": "interrupted" if killed else run.status,
        "message": run.message,
        "started": run.started,
        "updated": run.updated,
        # An optimisation's figures are those of its best version.
        "judge": run.summary.get("best") or (judge and f"{judge['name']}@{judge['number']}"),
        "method": run.settings.get("method"),
        "reward": run.settings.get("reward"),
        "models": sorted({model["name"] for model in run.models.values()}),
        "progress": run.progress,
        "summary": run.summary,
    }


def list_runs(store: Store, limit: int | None = None, offset: int = 0) -> list[RunDescription]:
    listed = select(*(column for column in runs.c if column.name != "templates")).order_by(runs.c.started.desc())
    return [describe_run(store, run) for run in store.read(listed.limit(limit).offset(offset))]


def read_verdicts(store: Store, run_id: str, part: str, size: int) -> Iterator[Verdict | None]:
    """One for each of the part's rows, in order; None where the run did not reach the row."""
    of_part = select(results.c.position, results.c.verdict).where(results.c.run_id == run_id, results.c.part == part)
    for start in range(0, size, PAGE):
        page = {
            row.position: row.verdict
            for row in store.read(of_part.where(results.c.position.between(start, start + PAGE - 1)))
        }
        for position in range(start, min(start + PAGE, size)):
            yield Verdict.from_json(page[position]) if position in page else None


def read_entries(store: Store, run_id: str, kind: str) -> Iterator[Row]:
    """(step, body), in order of step."""
    of_kind = select(entries.c.step, entries.c.body).where(entries.c.run_id == run_id, entries.c.kind == kind)
    return chain.from_iterable(pages(store, of_kind, entries.c.step))


def read_transcript(store: Store, run_id: str, part: str, position: int) -> Transcript:
    """One row's case, exemplars and verdict, and every call behind it, unusable attempts included."""
    stored = run_parts(store, run_id)
    if part not in stored:
        raise InputError(f"Run {run_id} has no part '{part}'. It has: {', '.join(stored) or 'none'}.")
    if not 0 <= position < stored[part].size:
        raise InputError(f"Run {run_id} has rows 1 to {stored[part].size}, and no row {position + 1}.")
    of_row = (results.c.run_id == run_id, results.c.part == part, results.c.position == position)
    found = store.read(select(results.c.verdict).where(*of_row))
    verdict = Verdict.from_json(found[0].verdict) if found else None
    keys = [answer.key for answer in verdict.answers] if verdict else []
    reused = exists().where(reuses.c.call_id == calls.c.id, reuses.c.run_id == run_id)
    behind = store.read(select(calls, reused.label("reused")).where(calls.c.key.in_(keys)).order_by(calls.c.created))
    own = sorted((call for call in behind if call.reused or call.run_id == run_id), key=lambda c: keys.index(c.key))
    shown = verdict.details.get("exemplars", []) if verdict else []
    return {
        "case": stored[part].between(position, position + 1)[0],
        "exemplars": [stored["exemplars"].between(at, at + 1)[0] for at in shown],
        "verdict": verdict,
        "calls": [cast(Call, call._asdict()) for call in own],
    }


def delete_run(store: Store, run_id: str) -> None:
    """Prompt versions and reviews stay, as do the calls and inputs that another run uses."""
    with store.write() as connection:
        for table in (results, entries, parts, reuses, run_logic, shapes):
            connection.execute(delete(table).where(table.c.run_id == run_id))
        connection.execute(delete(runs).where(runs.c.id == run_id))
        unowned = calls.c.run_id.not_in(select(runs.c.id))
        connection.execute(delete(calls).where(unowned, ~exists().where(reuses.c.call_id == calls.c.id)))
        connection.execute(delete(inputs).where(inputs.c.dataset.not_in(select(parts.c.dataset))))
