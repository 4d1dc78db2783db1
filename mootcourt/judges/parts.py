"""Putting one of a run's sets of rows through a judge."""

from collections.abc import Callable

from mootcourt.records import Case, Judge, Verdict
from mootcourt.runtime.run import Run

Judged = list[tuple[Case, Verdict]]


async def judge_part(
    run: Run, part: str, judge: Judge, collect: Callable[[int, Case, Verdict], None], *, spread: bool = False
) -> None:
    """Judge and save each of a part's cases; with `spread`, on the run's cluster. `collect` gets each as it ends."""

    async def judge_row(position: int, case: Case) -> Verdict:
        verdict = await judge(case)
        run.save(part, position, case, verdict)
        return verdict

    def count_and_collect(position: int, case: Case, verdict: Verdict) -> None:
        _count_stage(run, verdict)
        collect(position, case, verdict)

    rows = run.plan.inputs.get(part) or run.parts[part]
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
