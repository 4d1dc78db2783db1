"""`--dry-run` for a policy: the calls of its judge and its grader. The policy itself is not loaded."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import cast

from mootcourt.jobs.estimate import SAMPLE_ROWS, EstimateSummary, counting, estimate_calls, sample_of
from mootcourt.jobs.judging.dry_run import every_stage, judge_gold
from mootcourt.jobs.rank.group import Ranker
from mootcourt.records import Case, Group
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.train import GrpoSpec, PolicySpec
from mootcourt.training.grading import grading_judge

CHARACTERS_A_TOKEN = 4


async def estimate_training(
    workspace: Workspace, plan: Plan[PolicySpec], rows: Sequence[Case | Group]
) -> EstimateSummary:
    """Every response is taken to reach `--max-tokens`."""

    def response(name: str) -> str:
        return f"<{name}>".ljust(CHARACTERS_A_TOKEN * plan.spec.max_tokens, ".")

    async def reward(run: Run[GrpoSpec]) -> None:
        spec, step = run.spec, run.spec.batch_size * run.spec.accumulate
        groups = step * (spec.steps or ceil(spec.epochs * (len(rows) // step)))
        ranker = Ranker(run, every_stage(run))
        responses = [response(f"the policy's response {number + 1}") for number in range(spec.samples)]
        sample: dict[int, Group] = sample_of(rows, SAMPLE_ROWS // spec.samples)
        with counting(run, times=groups / len(sample)):
            for group in sample.values():
                await ranker(replace(group, responses=responses))
        await judge_gold(run)

    async def walk(run: Run[PolicySpec]) -> None:
        if isinstance(run.spec, GrpoSpec):
            await reward(cast(Run[GrpoSpec], run))
        if run.spec.grade:
            grader, held_out = grading_judge(run), run.plan.inputs["held out"]
            sample: dict[int, Group] = sample_of(held_out)
            with counting(run, times=2 * len(held_out) / len(sample)):  # before training, and after
                for group in sample.values():
                    await grader(group.case(response("the policy's response")))

    return await estimate_calls(workspace, plan, walk, rows=len(rows))
