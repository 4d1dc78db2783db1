"""A Ray worker. It executes the job from the top, out of the journal, up to `run.spread`; there it takes rows."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import NoReturn

from ray.actor import ActorHandle

from mootcourt.errors import MootError
from mootcourt.jobs.cluster.assignment import Assignment
from mootcourt.jobs.cluster.shared_budget import SharedBudget
from mootcourt.models.http import HttpModel
from mootcourt.records import PromptVersion, Rows
from mootcourt.runtime.budget import Budget, Usage
from mootcourt.runtime.run import Progress, Run, Work
from mootcourt.runtime.sinks import Sink, StoredResults
from mootcourt.runtime.sources import Live
from mootcourt.runtime.summary import Summary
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


class Worker:
    """A Ray actor. After a crash Ray makes it anew and sends its rows again; the journal has their calls."""

    def __init__(
        self, assignment: Assignment, run_id: str, prompts: dict[str, PromptVersion], keeper: ActorHandle | None
    ) -> None:
        os.environ.update(assignment.environment)
        self._assignment, self._run_id, self._prompts, self._keeper = assignment, run_id, prompts, keeper
        self._starting: asyncio.Task[Run] | None = None
        self._run: Run | None = None
        self._notices: list[str] = []
        self._servers: list[HttpModel] = []

    async def work(self, rows: list[tuple[int, object]]) -> tuple[dict[int, object], MootError | None]:
        """The results, all of them stored, by position; and the error that cut them short, if one did."""
        results: dict[int, object] = {}
        errors: list[MootError] = []

        async def work_on(position: int, row: object) -> None:
            async with self._places:
                try:
                    if not errors:
                        results[position] = await self._work(position, row)
                except MootError as error:
                    errors.append(error)

        try:
            self._starting = self._starting or asyncio.create_task(self._start())
            run = await self._starting
            await asyncio.gather(*(work_on(*numbered) for numbered in rows))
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
        news = News(run.usage.take(), run.progress.failed, self._notices.copy(), own)
        run.progress = Progress()
        self._notices.clear()
        return news

    async def drain(self) -> None:
        if self._run:
            await self._run.calls.drain()
            await self._run.journal.flush()

    async def _start(self) -> Run:
        assignment, store = self._assignment, Store(self._assignment.database, in_use=True)
        workspace = Workspace(store, assignment.named_models, {}, quiet=False, show=self._notices.append)
        parts = await asyncio.to_thread(run_parts, store, self._run_id)
        # On the way to the rows, a call that failed for the driver must fail here too, or the judges would differ.
        plan = replace(assignment.plan, inputs=parts, prompts=self._prompts, retries_failures="never")
        pinned, models = workspace.connect_all(plan)
        budget = Budget(None, None)
        if self._keeper:
            await self._keeper.rejoin.remote(assignment.slot)
            budget = SharedBudget(self._keeper, assignment.slot)
        journal, source = Journal(store, self._run_id), Live(models.values(), budget)
        # The driver has saved all that comes before the rows, so until then the sink keeps nothing.
        run = Run(plan, Summary(), journal, source, Sink(), pinned, parts, workspace.notify)
        run.cluster = self._stop_at_rows
        with suppress(_ReachedRows):
            await assignment.execute(run)
        run.sink, run.calls.retries, run.progress = StoredResults(journal), assignment.plan.retries_failures, Progress()
        run.usage.take()
        self._servers = [model for model in models.values() if isinstance(model, HttpModel)]
        self._places, self._run = asyncio.Semaphore(run.rows_at_once()), run
        return run

    async def _stop_at_rows(self, run: Run, stage: str, rows: Rows, work: Work, collect: object) -> NoReturn:
        self._work = work
        raise _ReachedRows
