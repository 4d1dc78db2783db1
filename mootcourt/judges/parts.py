"""Putting one of a run's sets of rows through a judge."""

import asyncio
from collections.abc import Callable, Sequence

from mootcourt.records import Case, Judge, Verdict
from mootcourt.runtime.run import Run

Judged = list[tuple[Case, Verdict]]


async def judge_part(
    run: Run,
    part: str,
    judge: Judge,
    collect: Callable[[int, Case, Verdict], None],
    *,
    spread: bool = False,
    positions: Sequence[int] | None = None,
) -> None:
    """Judge and save a part's cases, or only those at `positions`. `collect` gets each as it ends.

    With `spread`, they are judged on the run's cluster.
    """

    async def judge_row(number: int, case: Case) -> Verdict:
        verdict = await judge(case)
        run.save(part, positions[number] if positions else number, case, verdict)
        return verdict

    def count_and_collect(number: int, case: Case, verdict: Verdict) -> None:
        _count_stage(run, verdict)
        collect(positions[number] if positions else number, case, verdict)

    rows = run.plan.inputs.get(part) or run.parts[part]
    if positions is not None:
        rows = await asyncio.to_thread(lambda: [run.parts[part].between(at, at + 1)[0] for at in positions])
    await (run.spread if spread else run.gather)(part, rows, judge_row, count_and_collect)


async def judge_all(run: Run, part: str, judge: Judge) -> Judged:
    """Judge every case of a part, and return them all in order."""
    judged: dict[int, tuple[Case, Verdict]] = {}
    await judge_part(run, part, judge, lambda position, case, verdict: judged.update({position: (case, verdict)}))
    return [judged[position] for position in sorted(judged)]


def _count_stage(run: Run, verdict: Verdict) -> None:
    if verdict.decision and "stage" in verdict.details and "cascade" in run.summary:
        answered = run.summary["cascade"]["answered"]
        answered[verdict.details["stage"]] += 1
        answered["unsure"] += verdict.details.get("unsure", False)
