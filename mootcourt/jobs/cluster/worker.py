"""A Ray worker. It executes the job from the top, out of the journal, up to `run.spread`; there it takes rows."""

import asyncio
import os
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from mootcourt.errors import MootError
from mootcourt.jobs.cluster.assignment import Assignment
from mootcourt.jobs.cluster.shared_budget import SharedBudget
from mootcourt.models.http import HttpModel
from mootcourt.records import Case, PromptVersion, Rows, Verdict
from mootcourt.runtime.budget import Usage
from mootcourt.runtime.run import Collect, Progress, Run, Work
from mootcourt.runtime.workspace import Workspace
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.journal import Journal
from mootcourt.storage.store import Store


@dataclass(frozen=True, slots=True)
class News:
    """What has happened on a worker since it was last asked."""

    usage: Usage
    failed: int
    notices: list[str]
    pauses: dict[str, float]  # by model: seconds for which its server still wants no request


class _ReachedRows(Exception):
    """Ends a worker's `execute` at the point where the rows begin."""


class WorkerRun(Run):
    work: Work | None = None

    async def spread(self, stage: str, rows: Rows, work: Work, collect: Collect) -> None:
        self.work = work
        raise _ReachedRows

    def save(self, part: str, position: int, case: Case, verdict: Verdict) -> None:
        if self.work:  # the driver has saved all that comes before
            super().save(part, position, case, verdict)


class Worker:
    """A Ray actor. After a crash Ray makes it anew and sends its rows again; the journal has their calls."""

    def __init__(self, assignment: Assignment, run_id: str, prompts: dict[str, PromptVersion], keeper: Any) -> None:
        os.environ.update(assignment.environment)
        self._assignment, self._run_id, self._prompts, self._keeper = assignment, run_id, prompts, keeper
        self._starting: asyncio.Task[WorkerRun] | None = None
        self._run: WorkerRun | None = None
        self._notices: list[str] = []
        self._servers: list[HttpModel] = []

    async def work(self, rows: list[tuple[int, Any]]) -> tuple[dict[int, Any], MootError | None]:
        """The results, all of them stored, by position; and the error that cut them short, if one did."""
        results: dict[int, Any] = {}
        errors: list[MootError] = []

        async def work_on(run: WorkerRun, position: int, row: Any) -> None:
            assert run.work
            async with self._places:
                try:
                    if not errors:
                        results[position] = await run.work(position, row)
                except MootError as error:
                    errors.append(error)

        try:
            self._starting = self._starting or asyncio.create_task(self._start())
            run = await self._starting
            await asyncio.gather(*(work_on(run, *numbered) for numbered in rows))
            await run.journal.flush()
        except MootError as error:
            return {}, error
        return results, errors[0] if errors else None

    async def news(self, pauses: dict[str, float]) -> News:
        """`pauses` are those that any worker's server has asked for."""
        if (run := self._run) is None:
            return News(Usage(), 0, [], {})
        now, paces = monotonic(), {server.identity: server.dispatcher.pace for server in self._servers}
        own = {identity: pace.paused_for(now) for identity, pace in paces.items()}
        for identity, seconds in pauses.items():
            if seconds and not own[identity]:
                paces[identity].pause(now, seconds)
        news = News(run.usage, run.progress.failed, self._notices.copy(), own)
        run.usage, run.progress = Usage(), Progress()
        self._notices.clear()
        return news

    async def drain(self) -> None:
        if self._run:
            await self._run.drain()
            await self._run.journal.flush()

    async def _start(self) -> WorkerRun:
        assignment, store = self._assignment, Store(self._assignment.database, in_use=True)
        workspace = Workspace(store, assignment.named_models, {}, quiet=False, show=self._notices.append)
        parts = await asyncio.to_thread(run_parts, store, self._run_id)
        # On the way to the rows, a call that failed for the driver must fail here too, or the judges would differ.
        plan = replace(assignment.plan, inputs=parts, prompts=self._prompts, retries_failures="never")
        pinned, models = workspace.connect_all(plan)
        run = WorkerRun(plan, Journal(store, self._run_id), pinned, models, parts, workspace.notify)
        if self._keeper:
            await self._keeper.rejoin.remote(assignment.slot)
            run.budget = SharedBudget(self._keeper, assignment.slot)
        try:
            await assignment.execute(run)
        except _ReachedRows:
            run.plan = replace(plan, retries_failures=assignment.plan.retries_failures)
        run.usage, run.progress = Usage(), Progress()
        self._servers = [model for model in models.values() if isinstance(model, HttpModel)]
        self._places, self._run = asyncio.Semaphore(run.rows_at_once()), run
        return run
