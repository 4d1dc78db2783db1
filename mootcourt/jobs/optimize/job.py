"""`moot optimize`: search for better rules, then prove on sealed rows whether they are better."""

import asyncio
from dataclasses import asdict

from mootcourt.agents.role import Asker
from mootcourt.agents.tuning.calls import TuningCalls
from mootcourt.agents.tuning.tuner import Tuner
from mootcourt.errors import Stopped
from mootcourt.graphs.adversarial import search
from mootcourt.jobs.optimize.plan import plan_optimizing, verdict_calls, with_history
from mootcourt.jobs.optimize.sealed_test import sealed_test
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.build import in_both_orders, method_judge, retriever
from mootcourt.records import Case, Judge, PromptVersion
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.base import Source
from mootcourt.specs.optimize import OptimizeSpec
from mootcourt.storage.history import BEST, note_accuracy, resolve_version, set_alias


async def perform(workspace: Workspace, data: Source, spec: OptimizeSpec) -> Report:
    plan = await asyncio.to_thread(plan_optimizing, workspace, data, spec)
    workspace.connect_all(plan)  # a wrong setting must not leave a version behind
    plan = await asyncio.to_thread(with_history, workspace.store, plan)
    async with workspace.start(plan) as run:
        await execute(run)
    summary, rounds = run.summary, run.summary["trajectory"]
    # The run counts as done, because resuming it would keep its failures, and a new one makes those calls again.
    if summary.get("ended") == "failures":
        raise Stopped(f"The judge failed on every validation row. {next(iter(summary['errors']))}")
    if not run.stopped:
        await asyncio.to_thread(_publish, run)
    return Report(summary, list(rounds[0]) if rounds else (), lambda: rounds)


async def execute(run: Run) -> None:
    first, retrieve = run.plan.prompts["judge"], retriever(run)
    test: list[Case] = list(run.plan.inputs["test"])

    def judge_with(prompt: PromptVersion) -> Judge:
        return in_both_orders(method_judge(Asker(run, prompt), run.spec, retrieve))

    calls = TuningCalls(run, judge_with, verdict_calls(run.spec, test[0].is_pair), reserve=2 * len(test))
    tuner = Tuner(calls)
    splits = {name: len(run.plan.inputs[name]) for name in ("train", "validation", "test")}
    run.summary |= {"name": first.name, "first": first.ref, "splits": splits, "trajectory": tuner.log.rounds}
    run.summary["candidates"] = tuner.log.candidates
    with run.within_budget():
        await tuner.measure(first)
        await tuner.log.save_verdicts("validation", first, tuner.validation)
        found = await search(tuner)
        run.summary["ended"] = found["ended"]
        if found["ended"] != "failures":
            await _conclude(tuner, found["judge"], test)
    rounds = tuner.log.rounds
    run.summary |= {
        "rounds": max(0, len(rounds) - 1),
        **{outcome: sum(len(each[outcome]) for each in rounds) for outcome in ("accepted", "rejected", "refused")},
        "bank": len(tuner.log.bank),
        "spent": asdict(calls.spent),
        "errors": failures(calls.errors)["errors"],
    }


async def _conclude(tuner: Tuner, best: PromptVersion, test: list[Case]) -> None:
    run, first = tuner.run, tuner.run.plan.prompts["judge"]
    contested = await _yields_to_incumbent(tuner, best)
    verdicts = [await tuner.calls.verdicts("sealed test", version, test) for version in (first, best)]
    for version in {first.hash: first, best.hash: best}.values():
        await tuner.log.save_verdicts("test", version, test)
    proof = sealed_test(test, verdicts[0], verdicts[1], changed=best.hash != first.hash)
    incumbent = run.plan.prompts.get("incumbent", first)
    stays = contested or proof.get("test", {}).get("worse")
    outcome = {"best": best.ref, "judge": (incumbent if stays else best).ref, **proof}
    run.record("outcome", 0, {name: value for name, value in outcome.items() if name not in ("conclusion", "limits")})
    run.summary |= outcome | {"was": incumbent.ref}


async def _yields_to_incumbent(tuner: Tuner, best: PromptVersion) -> bool:
    """A run that did not start from the name's best version, or pass through it, must match it to replace it."""
    incumbent = tuner.run.plan.prompts.get("incumbent")
    if incumbent is None or incumbent.hash in tuner.log.accepted:
        return False
    if tuner.calls.room() < len(tuner.validation):
        return True
    figures = await tuner.measure(incumbent)
    await tuner.log.save_verdicts("validation", incumbent, tuner.validation)
    return figures.get("accuracy", 0) > (await tuner.measure(best))["accuracy"]


def _publish(run: Run) -> None:
    rounds = run.summary["trajectory"]
    note_accuracy(run.store, run.plan.prompts["judge"], rounds[0]["accuracy"])
    set_alias(run.store, resolve_version(run.store, run.summary["judge"]), BEST)
