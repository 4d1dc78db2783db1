"""Building a Judge from a run's settings, and putting rows through it."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mootcourt.agents.role import Sitting
from mootcourt.agents.verdicts import across_orders, majority
from mootcourt.graphs.debate import SPEAKERS, Hearing, Retrieve, debate
from mootcourt.records import BAD, GOOD, Case, Judge, Verdict
from mootcourt.run import Run

VOTE_TEMPERATURE = 0.7


async def build_judge(run: Run, *, both_orders: bool = True) -> Judge:
    """The judge that the run's settings describe, calibrated if it has gold rows."""
    judge = method_judge(Sitting(run, run.plan.prompts["judge"]), run.spec, retriever(run))
    if both_orders:
        judge = in_both_orders(judge)
    return await calibrated(run, judge) if "gold" in run.plan.inputs else judge


def retriever(run: Run) -> Retrieve | None:
    """Make one for a run, and share it: it holds the index."""
    if "exemplars" not in run.plan.inputs:
        return None
    from mootcourt.agents.exemplars import Retriever

    return Retriever(run)


def method_judge(sitting: Sitting, spec: Any, retrieve: Retrieve | None) -> Judge:
    """Every method is the debate's graph: `single` has only its judge, and a vote or a jury runs that many times."""
    agents = frozenset(SPEAKERS).difference(spec.without) if spec.method == "debate" else frozenset({"judge"})
    if retrieve and "retrieve" not in spec.without:
        agents |= {"retrieve"}
    if spec.method == "vote":
        draws = (f"{sitting.draw}/vote {slot}" for slot in range(spec.votes))
        panel = [replace(sitting, draw=draw, temperature=VOTE_TEMPERATURE) for draw in draws]
    elif spec.method == "jury":
        panel = [replace(sitting, model=juror) for juror in spec.juror]
    else:
        return lambda case: debate(Hearing(sitting, case, retrieve), agents)

    async def vote(case: Case) -> Verdict:
        votes = await asyncio.gather(*(debate(Hearing(voter, case, retrieve), agents) for voter in panel))
        return majority(votes, pair=case.is_pair)

    return vote


def in_both_orders(judge: Judge) -> Judge:
    async def judge_twice(case: Case) -> Verdict:
        if case.rival is None:
            return await judge(case)
        swapped = replace(case, response=case.rival, rival=case.response, label=None)
        return across_orders(*await asyncio.gather(judge(case), judge(swapped)))

    return judge_twice


async def judge_part(run: Run, part: str, judge: Judge, collect: Callable[[Case, Verdict], None]) -> None:
    """Judge and save each of a part's cases. `collect` gets them in the order in which they finish."""

    async def judge_row(position: int, case: Case) -> None:
        verdict = await judge(case)
        run.save(part, position, case, verdict)
        collect(case, verdict)

    await run.each(part, run.plan.inputs.get(part) or run.parts[part], judge_row)


async def calibrated(run: Run, judge: Judge) -> Judge:
    """Decide by the threshold on the score that does best on the gold rows."""
    from mootcourt.stats.threshold import fit_threshold

    scored: list[tuple[float, bool]] = []

    def collect(case: Case, verdict: Verdict) -> None:
        if verdict.score is not None and case.label in (GOOD, BAD):
            scored.append((verdict.score, case.label == GOOD))

    await judge_part(run, "gold", judge, collect)
    if len({good for _, good in scored}) < 2:
        run.notify("Not calibrated: that needs good and bad gold rows, and a model that gives probabilities.")
        return judge
    threshold = fit_threshold(*zip(*sorted(scored), strict=True))
    run.summary["calibration"] = {"threshold": threshold, "rows": len(scored)}

    async def judge_by_threshold(case: Case) -> Verdict:
        verdict = await judge(case)
        if verdict.score is None or (decision := GOOD if verdict.score >= threshold else BAD) == verdict.decision:
            return verdict
        reason = f"Calibrated to {decision} (threshold {threshold:.3g}); the model said {verdict.decision}: "
        return replace(verdict, decision=decision, reason=reason + verdict.reason)

    return judge_by_threshold
