"""The driver: deals rows to the workers, and gathers their results and news."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import ray
from ray.actor import ActorHandle
from ray.exceptions import RayActorError

from mootcourt.errors import InputError, Stopped
from mootcourt.jobs.cluster.assignment import Assignment, Execute, assign
from mootcourt.jobs.cluster.shared_budget import BudgetKeeper
from mootcourt.jobs.cluster.worker import Worker
from mootcourt.records import Case, Group, Rows, content_hash
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Collect, Progress, Row, Run, Spread, T, Work
from mootcourt.runtime.sources import Live
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.cluster import ClusterSpec

CHUNKS_IN_FLIGHT = 4  # for each worker, so that it never waits for rows
SMALLEST_CHUNK = 32
RESTARTS = 10  # of one worker
NEWS_SECONDS = 0.25


@asynccontextmanager
async def joined_cluster(workspace: Workspace, plan: Plan[ClusterSpec], execute: Execute) -> AsyncIterator[Spread]:
    spec, ours = plan.spec, not ray.is_initialized()
    if plan.batch:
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
        yield partial(_spread, assign(workspace, plan, execute, workers))
    finally:
        if ours:
            ray.shutdown()


async def _spread(
    assignments: list[Assignment], run: Run, stage: str, rows: Rows, work: Work[Row, T], collect: Collect[Row, T]
) -> None:
    await run.journal.flush()  # the workers repeat the steps before this from the journal
    run.progress = Progress(stage, len(rows))
    if not isinstance(run.source, Live):
        raise Stopped(f"Run {run.id} has a batch under way. Go on without --ray, which collects it.")
    limited = run.plan.calling.max_calls is not None or run.plan.calling.max_cost is not None
    keeper = ray.remote(BudgetKeeper).options(num_cpus=0).remote(run.source.budget) if limited else None
    # A worker mostly waits for its server, and reserving no CPU lets it start on a cluster that is busy.
    durable = {"max_restarts": RESTARTS, "max_task_retries": RESTARTS}
    actor = ray.remote(Worker).options(num_cpus=0, scheduling_strategy="SPREAD", **durable)
    workers = [actor.remote(each, run.id, dict(run.plan.prompts), keeper) for each in assignments]
    dealt = asyncio.Event()
    following = asyncio.create_task(_follow(run, workers, dealt))
    try:
        await _deal(run, workers, rows, collect)
    except RayActorError:
        raise Stopped("A Ray worker keeps dying or cannot start. Is mootcourt installed on every node?") from None
    finally:
        await asyncio.gather(*(worker.drain.remote() for worker in workers), return_exceptions=True)
        dealt.set()
        await following
        for each in filter(None, [*workers, keeper]):
            ray.kill(each)


async def _deal(run: Run, workers: list[ActorHandle], rows: Rows, collect: Collect[Row, T]) -> None:
    size = max(SMALLEST_CHUNK, run.rows_at_once() // len(workers))
    chunks: list[dict[int, Row]] = [{} for _ in workers]
    room = [asyncio.Semaphore(CHUNKS_IN_FLIGHT) for _ in workers]
    errors: list[Exception] = []

    async def work_on(slot: int, chunk: dict[int, Row]) -> None:
        try:
            results, error = await workers[slot].work.remote(list(chunk.items()))
            for position, result in results.items():
                collect(position, chunk[position], result)
            run.progress.done += len(results)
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


async def _follow(run: Run, workers: list[ActorHandle], dealt: asyncio.Event) -> None:
    """Add up the workers' news, and pass on to all a pause that any one's server asked for."""
    pauses: dict[str, float] = {}
    while True:
        last = dealt.is_set()
        heard = await asyncio.gather(*(worker.news.remote(pauses) for worker in workers), return_exceptions=True)
        pauses = {}
        for news in (each for each in heard if not isinstance(each, BaseException)):
            run.usage.merge(news.usage)
            run.progress.failed += news.failed
            for notice in news.notices:
                run.notify(notice)
            for identity, seconds in news.pauses.items():
                pauses[identity] = max(pauses.get(identity, 0), seconds - NEWS_SECONDS)
        if last:
            return
        await asyncio.sleep(NEWS_SECONDS)


def _slot_of(row: object, workers: int) -> int:
    """Rows that can make the same request go to the same worker, which then pays for it once."""
    if isinstance(row, Case):
        row = [row.prompt, sorted([row.response, row.rival or ""])]
    return int(content_hash(row.prompt if isinstance(row, Group) else row), 16) % workers
