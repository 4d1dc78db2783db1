"""`moot replay`. Every run is verified; one that this very logic made is also executed again."""

import asyncio
from typing import Literal, TypedDict

from sqlalchemy import select

from mootcourt.errors import InputError, ReplayDiverged
from mootcourt.jobs.registry import JOBS, job_module
from mootcourt.jobs.replay.execution import execute_again
from mootcourt.jobs.replay.first_release.check import cross_check
from mootcourt.jobs.replay.lineage import check_lineage
from mootcourt.jobs.replay.replies import Replies
from mootcourt.jobs.replay.results import check_entries, check_inputs, check_results
from mootcourt.jobs.replay.stored import StoredRun, require
from mootcourt.jobs.report import Report
from mootcourt.records import PromptVersion
from mootcourt.runtime.workspace import Workspace
from mootcourt.storage.runs import find_run
from mootcourt.storage.seals import logic_version, stored_logic
from mootcourt.storage.store import Store
from mootcourt.storage.tables import run_logic

REREADINGS_LISTED = 10


class ReplaySummary(TypedDict):
    run: str
    kind: str
    status: Literal["done", "differs"]
    difference: str | None
    finished: bool
    mode: Literal["executed", "verified"]
    calls: int
    results: int
    entries: int
    read_differently: int  # replies in which today's parser does not find the answer that the run found
    read_differently_at: list[str]
    unconfirmed_calls: int  # of the first release, of whose answers it kept no copy


async def replay(workspace: Workspace, ref: str) -> Report[ReplaySummary]:
    store = workspace.store
    row = await asyncio.to_thread(find_run, store, ref)
    if row.kind not in JOBS or not hasattr(job_module(row.kind), "execute"):
        raise InputError(f"Run {row.id} is of `moot {row.kind}`, and runs that train or serve cannot be replayed.")
    finished, same_logic = row.status in ("done", "failures"), stored_logic(store, row.id) == logic_version()
    has_rubric = bool(row.prompts.get("judge", {}).get("rubric"))
    own_templates = any(prompt["templates"] for prompt in row.prompts.values())
    run = StoredRun(row.id, row.kind, finished, row.settings, row.summary, row.progress, has_rubric, own_templates)
    summary = ReplaySummary(
        run=run.id,
        kind=run.kind,
        status="done",
        difference=None,
        finished=finished,
        mode="executed" if same_logic else "verified",
        calls=0,
        results=0,
        entries=0,
        read_differently=0,
        read_differently_at=[],
        unconfirmed_calls=0,
    )
    try:
        used = {use: PromptVersion.from_json(body) for use, body in row.prompts.items()}
        await asyncio.to_thread(check_lineage, store, run, used)
        if same_logic:
            await execute_again(store, row, finished=finished)
        await asyncio.to_thread(_verify, store, run, summary)
    except ReplayDiverged as diverged:
        summary["status"], summary["difference"] = "differs", str(diverged)
    return Report(summary)


def _verify(store: Store, run: StoredRun, summary: ReplaySummary) -> None:
    replies = Replies(store, run)
    check_inputs(store, run)
    replies.check_calls()
    tallies = check_results(store, run, replies)
    summary["results"] = sum(tally.decisions.total() for tally in tallies.values())
    summary["entries"] = check_entries(store, run)
    if recorded := store.read(select(run_logic).where(run_logic.c.run_id == run.id)):
        for name in ("results", "entries"):
            written = getattr(recorded[0], name) or 0
            require(summary[name] >= written, f"The run wrote {written:,} {name}, and {summary[name]:,} are stored.")
    else:
        summary["unconfirmed_calls"] = cross_check(store, run, replies, tallies)
    summary["calls"], summary["read_differently"] = replies.count, len(replies.read_differently)
    summary["read_differently_at"] = list(dict.fromkeys(replies.read_differently.values()))[:REREADINGS_LISTED]
