"""`--dry-run` for a job that puts rows through one judge."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from mootcourt.agents.role import Asker
from mootcourt.jobs.estimate import EstimateSummary, counting, estimate_calls, sample_of
from mootcourt.judges.methods import first_stage, in_both_orders, method_judge, retriever
from mootcourt.records import Case, Judge, Verdict
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Row, Run, SummaryT, Work
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.judging import CascadeSpec, JudgeSpec

S = TypeVar("S", bound=JudgeSpec)


async def estimate(
    workspace: Workspace,
    plan: Plan[S],
    work: Callable[[Run[S, SummaryT], Judge, int, Row], Awaitable[object]] | None = None,
) -> EstimateSummary:
    """`work(run, judge, position, row)` is for rows that are not cases."""

    async def walk(run: Run[S, SummaryT]) -> None:
        judge = every_stage(run)
        await walk_part(run, "data", (lambda at, row: work(run, judge, at, row)) if work else _judging(judge))
        await judge_gold(run)

    return await estimate_calls(workspace, plan, walk)


async def judge_gold(run: Run[JudgeSpec]) -> None:
    await walk_part(run, "gold", _judging(every_stage(run)))


async def walk_part(run: Run, part: str, work: Work[Row, object]) -> None:
    """A sample of its rows stands for them all."""
    if rows := run.plan.inputs.get(part):
        sample: dict[int, Row] = sample_of(rows)
        with counting(run, times=len(rows) / len(sample)):
            for position, row in sample.items():
                await work(position, row)


def every_stage(run: Run[JudgeSpec]) -> Judge:
    """In a cascade, a row goes through both stages. Where the first is the debate's own ruling, it counts once."""
    retrieve, spec = retriever(run), run.spec
    last = method_judge(Asker(run, run.plan.prompts["judge"]), spec, retrieve)
    if not (isinstance(spec, CascadeSpec) and spec.traits.bounded):
        return last
    first = first_stage(run, spec, retrieve)

    async def both(case: Case) -> Verdict:
        await first(case)
        return await last(case)

    return both


def _judging(judge: Judge) -> Callable[..., Awaitable[Verdict]]:
    return lambda _, case: (in_both_orders(judge) if case.is_pair else judge)(case)
