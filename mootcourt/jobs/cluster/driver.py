"""The driver: deals rows to the workers, and gathers their results and news."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import ray
from ray.exceptions import RayActorError

from mootcourt.errors import InputError, Stopped
from mootcourt.jobs.cluster.assignment import Assignment, assign
from mootcourt.jobs.cluster.shared_budget import BudgetKeeper
from mootcourt.jobs.cluster.worker import Worker
from mootcourt.records import Case, Group, Rows, content_hash
from mootcourt.runtime.run import Collect, Plan, Progress, Run, Work
from mootcourt.runtime.workspace import Workspace

CHUNKS_IN_FLIGHT = 4  # for each worker, so that it never waits for rows
SMALLEST_CHUNK = 32
RESTARTS = 10  # of one worker
NEWS_SECONDS = 0.25


@asynccontextmanager
async def joined_cluster(
    workspace: Workspace, plan: Plan, execute: Callable[[Run], Awaitable[None]]
) -> AsyncIterator[list[Assignment]]:
    spec, ours = plan.spec, not ray.is_initialized()
    if getattr(spec, "batch", None):
        raise InputError("--batch leaves the work to the provider, so it has no use for --ray.")
    if spec.ray == "local":
        raise InputError("--ray joins a running cluster. Start one with `ray start --head`, and pass --ray auto.")
    try:
        if ours:
            try:
                await asyncio.to_thread(ray.init, spec.ray, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError) as error:
                raise InputError(f"Cannot join a Ray cluster at {spec.ray}: {error}") from None
        if workspace.store.path and len({node["NodeManagerHostname"] for node in ray.nodes() if node["Alive"]}) > 1:
            raise InputError("Workers on several machines cannot share a SQLite file. Pass --db postgresql://...")
        workers = spec.workers or max(1, int(ray.available_resources().get("CPU", 1)))
        yield assign(workspace, plan, execute, workers)
    finally:
        if ours:
            ray.shutdown()


class DriverRun(Run):
    def __init__(self, *arguments: Any, assignments: list[Assignment]) -> None:
        super().__init__(*arguments)
        self._assignments = assignments

    async def spread(self, stage: str, rows: Rows, work: Work, collect: Collect) -> None:
        await self.journal.flush()  # the workers repeat the steps before this from the journal
        self.progress = Progress(stage, len(rows))
        limited = self.spec.max_calls is not None or self.spec.max_cost is not None
        keeper = ray.remote(BudgetKeeper).options(num_cpus=0).remote(self.budget) if limited else None
        # A worker mostly waits for its server, and reserving no CPU lets it start on a cluster that is busy.
        durable = {"max_restarts": RESTARTS, "max_task_retries": RESTARTS}
        actor = ray.remote(Worker).options(num_cpus=0, scheduling_strategy="SPREAD", **durable)
        workers = [actor.remote(each, self.id, dict(self.plan.prompts), keeper) for each in self._assignments]
        dealt = asyncio.Event()
        following = asyncio.create_task(self._follow(workers, dealt))
        try:
            await self._deal(workers, rows, collect)
        except RayActorError:
            raise Stopped("A Ray worker keeps dying or cannot start. Is mootcourt installed on every node?") from None
        finally:
            await asyncio.gather(*(worker.drain.remote() for worker in workers), return_exceptions=True)
            dealt.set()
            await following
            for each in filter(None, [*workers, keeper]):
                ray.kill(each)

    async def _deal(self, workers: list[Any], rows: Rows, collect: Collect) -> None:
        size = max(SMALLEST_CHUNK, self.rows_at_once() // len(workers))
        chunks: list[dict[int, Any]] = [{} for _ in workers]
        room = [asyncio.Semaphore(CHUNKS_IN_FLIGHT) for _ in workers]
        errors: list[Exception] = []

        async def work_on(slot: int, chunk: dict[int, Any]) -> None:
            try:
                results, error = await workers[slot].work.remote(list(chunk.items()))
                for position, result in results.items():
                    collect(position, chunk[position], result)
                self.progress.done += len(results)
                errors.extend([error] if error else [])
            except Exception as error:
                errors.append(error)
            finally:
                room[slot].release()

        async with asyncio.TaskGroup() as sending:

            async def send(slot: int) -> None:
                await room[slot].acquire()
                if chunks[slot] and not errors:
                    sending.create_task(work_on(slot, chunks[slot]))
                    chunks[slot] = {}

            for position, row in enumerate(rows):
                chunks[slot := _slot_of(row, len(workers))][position] = row
                if len(chunks[slot]) >= size:
                    await send(slot)
                if errors:
                    break
            await asyncio.gather(*map(send, range(len(workers))))
        if errors:
            raise errors[0]

    async def _follow(self, workers: list[Any], dealt: asyncio.Event) -> None:
        """Add up the workers' news, and pass on to all a pause that any one's server asked for."""
        pauses: dict[str, float] = {}
        while True:
            last = dealt.is_set()
            heard = await asyncio.gather(*(worker.news.remote(pauses) for worker in workers), return_exceptions=True)
            pauses = {}
            for news in (each for each in heard if not isinstance(each, BaseException)):
                self.usage.merge(news.usage)
                self.progress.failed += news.failed
                for notice in news.notices:
                    self.notify(notice)
                for identity, seconds in news.pauses.items():
                    pauses[identity] = max(pauses.get(identity, 0), seconds - NEWS_SECONDS)
            if last:
                return
            await asyncio.sleep(NEWS_SECONDS)


def _slot_of(row: Any, workers: int) -> int:
    """Rows that can make the same request go to the same worker, which then pays for it once."""
    if isinstance(row, Case):
        row = [row.prompt, sorted([row.response, row.rival or ""])]
    return int(content_hash(row.prompt if isinstance(row, Group) else row), 16) % workers
