"""Executing a plan: here, or with --ray on a cluster."""

from collections.abc import Awaitable, Callable
from functools import partial

from mootcourt.errors import require_extra
from mootcourt.runtime.run import Plan, Run
from mootcourt.runtime.workspace import Workspace

Execute = Callable[[Run], Awaitable[None]]


async def execute_plan(workspace: Workspace, plan: Plan, execute: Execute) -> Run:
    """`execute` must put its main rows through `run.spread`."""
    if plan.spec.ray is None:
        async with workspace.start(plan) as run:
            await execute(run)
        return run
    require_extra("ray", "ray")
    from mootcourt.jobs.cluster.driver import DriverRun, joined_cluster

    async with (
        joined_cluster(workspace, plan, execute) as assignments,
        workspace.start(plan, partial(DriverRun, assignments=assignments)) as run,
    ):
        await execute(run)
    return run
