"""`--dry-run`: walk rows through the real judge, but write down each request instead of sending it."""

import random
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from mootcourt.agents.role import Asker
from mootcourt.judges.methods import first_stage, in_both_orders, method_judge, retriever
from mootcourt.records import Case, Judge, Verdict
from mootcourt.runtime.dry import Dry
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.sinks import Sink
from mootcourt.runtime.summary import Summary
from mootcourt.runtime.workspace import Workspace
from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.journal import Journal

SAMPLE_ROWS = 200

RowWork = Callable[[Run, Judge, int, Any], Awaitable[object]]


async def judge_case(run: Run, judge: Judge, position: int, case: Case) -> None:
    await in_both_orders(judge)(case)


async def estimate(workspace: Workspace, plan: Plan, work: RowWork = judge_case) -> dict[str, Any]:
    """Each role's first prompt, and totals scaled up from a sample. Stored replies are not counted off."""
    pinned, _ = workspace.connect_all(plan)
    unstored = {name: StoredRows(workspace.store, "", "", 0) for name in plan.inputs}
    # Embeddings cost money too, so words stand in for them.
    plan, source = replace(plan, spec=plan.spec.model_copy(update={"embeddings": None})), Dry()
    run = Run(plan, Summary(), Journal(workspace.store, ""), source, Sink(), pinned, unstored)
    judge, totals, costs = _every_stage(run), dict.fromkeys(("calls", "input_tokens", "output_tokens"), 0.0), []
    for part, on_row in (("data", work), ("gold", judge_case)):
        rows = plan.inputs.get(part, ())
        sample = {0, *random.Random(0).sample(range(len(rows)), min(SAMPLE_ROWS, len(rows)))}
        for position, row in (numbered for numbered in enumerate(rows) if numbered[0] in sample):
            await on_row(run, judge, position, row)
        used, weight = run.usage.take(), len(rows) / len(sample)
        totals = {name: total + weight * getattr(used, name) for name, total in totals.items()}
        costs += [None if used.cost is None else weight * used.cost] if used.calls else []
    run.journal.close()
    figures = {name: round(total) for name, total in totals.items()}
    return {
        "rows": len(plan.inputs["data"]),
        "prompts": [{"role": role, "messages": messages} for role, messages in source.prompts.items()],
        "estimate": {**figures, "cost": None if None in costs else sum(filter(None, costs))},
    }


def _every_stage(run: Run) -> Judge:
    """At worst, every row is debated, and in a cascade with a first stage of its own it goes through that too."""
    retrieve, spec = retriever(run), run.spec
    unstaged = spec.model_copy(update={"method": "debate"}) if spec.traits.staged else spec
    last = method_judge(Asker(run, run.plan.prompts["judge"]), unstaged, retrieve)
    if not (spec.traits.bounded and (spec.first_model or "first" in run.plan.prompts)):
        return last
    first = first_stage(run, spec, retrieve)

    async def both(case: Case) -> Verdict:
        await first(case)
        return await last(case)

    return both
