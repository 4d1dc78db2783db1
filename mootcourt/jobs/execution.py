"""Executing a plan: here, or with --ray on a cluster."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TypeVar

from mootcourt.errors import require_extra
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run, SummaryT
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.cluster import ClusterSpec

S = TypeVar("S", bound=ClusterSpec)


async def execute_plan(
    workspace: Workspace, plan: Plan[S], execute: Callable[[Run[S, SummaryT]], Awaitable[None]]
) -> Run[S, SummaryT]:
    """`execute` must put its main rows through `run.spread`."""
    async with AsyncExitStack() as stack:
        cluster = None
        if plan.spec.ray is not None:
            require_extra("ray", "ray")
            from mootcourt.jobs.cluster.driver import joined_cluster

            cluster = await stack.enter_async_context(joined_cluster(workspace, plan, execute))
        run: Run[S, SummaryT] = await stack.enter_async_context(workspace.start(plan))
        run.cluster = cluster
        await execute(run)
    return run
