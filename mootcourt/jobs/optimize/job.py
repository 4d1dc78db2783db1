"""`moot optimize`: search for a better judge, then prove on sealed rows whether it is better."""

import asyncio
from dataclasses import asdict, replace
from typing import cast

from mootcourt.agents.adversarial.log import measured
from mootcourt.agents.adversarial.sizes import Price
from mootcourt.agents.adversarial.tuning import Tuning
from mootcourt.agents.role import Asker
from mootcourt.errors import Stopped
from mootcourt.graphs.adversarial import Search, search
from mootcourt.jobs.optimize.estimate import estimate
from mootcourt.jobs.optimize.plan import LEAST_ROWS, plan_optimizing
from mootcourt.jobs.optimize.sealed_test import conclusion, limits, objection, sealed_test
from mootcourt.jobs.optimize.start import with_history
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.calibration import by_threshold
from mootcourt.judges.methods import method_judge, retriever
from mootcourt.records import Case, Judge, PromptVersion
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.base import Source
from mootcourt.specs.optimize import OptimizeSpec
from mootcourt.stats.scorecard import Scorecard
from mootcourt.storage.history import fill_in_measurement, move_best, resolve_version
from mootcourt.storage.optimization import Optimization

SPLITS = ("train", "validation", "test")


async def perform(workspace: Workspace, data: Source, spec: OptimizeSpec) -> Report:
    pinned, _ = workspace.connect_all(Plan("optimize", spec))  # the plan needs their prices
    plan = await asyncio.to_thread(plan_optimizing, workspace, data, spec, pinned)
    if spec.dry_run:
        return Report(await asyncio.to_thread(estimate, workspace.store, plan, pinned))
    plan = await asyncio.to_thread(with_history, workspace.store, plan)
    async with workspace.start(plan) as run:
        found = await execute(run)
        if found.conclusion:
            found = await run.journal.after_writes(_publish, run, found)
            _summarise(run, found)
    rounds = [asdict(each) for each in found.trajectory]
    return Report(run.summary, list(rounds[0]) if rounds else (), lambda: rounds)


async def execute(run: Run[OptimizeSpec]) -> Optimization:
    first, retrieve = run.plan.prompts["judge"], retriever(run)

    def judge_with(version: PromptVersion, draw: str) -> Judge:
        judge = method_judge(Asker(run, version, draw), run.spec, retrieve, both_orders=True)
        return by_threshold(judge, run.spec.kept_threshold(version))

    tuning, splits = Tuning(run, judge_with), {name: len(run.plan.inputs.get(name, ())) for name in SPLITS}
    found = Optimization(name=first.name, first=first.ref, splits=splits)
    _summarise(run, found)
    state = await search(tuning)
    found = replace(
        found,
        trajectory=state.rounds,
        candidates=state.candidates,
        doubtful=list(state.doubtful.values()),
        bank=len(state.bank),
    )
    _summarise(run, found)
    found = replace(await _conclude(tuning, state, found), waits=tuning.waves.waits)
    _summarise(run, found, spent=asdict(tuning.waves.spent), errors=failures(tuning.waves.errors)["errors"])
    return found


async def _conclude(tuning: Tuning, state: Search, found: Optimization) -> Optimization:
    run, best = tuning.run, state.judge
    first, was = run.plan.prompts["judge"], run.plan.prompts.get("incumbent", run.plan.prompts["judge"])
    versions = list({each.hash: each for each in (first, was, best)}.values())
    rows = _affordable_test(tuning, len(versions))
    await tuning.detector.judge("sealed test", *((version, rows) for version in versions))
    for version in versions:
        await tuning.log.save_verdicts(version)
    both = tuning.compare(first, best, rows)
    test = sealed_test(both, tuning.is_fair_sample)
    against_was = None if was is first else sealed_test(tuning.compare(was, best, rows), tuning.is_fair_sample)
    stays_because = objection(test, first.ref) or (objection(against_was, was.ref) if against_was else None)
    outcome = {"best": best.ref, "judge": (was if stays_because else best).ref, "test": asdict(test)}
    run.record("outcome", 0, outcome)
    if test.best.accuracy is not None:
        scorecard = Scorecard(tuning.grading.scale)
        for row in both.rows:
            scorecard.add(row.case, row.new)
        _summary(run).update(scorecard.summary())
    return replace(
        found,
        conclusion=conclusion(test, changed=best.hash != first.hash),
        ended=state.ended,
        test=test,
        incumbent_test=against_was,
        holes=state.holes if state.holes and state.holes.version == best.ref else None,
        limits=limits(test, both, len(rows), tuning.is_fair_sample),
        best=best.ref,
        was=was.ref,
        judge=(was if stays_because else best).ref,
        stays_because=stays_because if best.hash != was.hash else None,
    )


def _affordable_test(tuning: Tuning, versions: int) -> list[Case]:
    """All of it, unless calls have cost more than the budget allowed for."""
    rows: list[Case] = list(tuning.run.plan.inputs["test"])
    affordable = int(min(len(rows), tuning.spare_verdicts(Price(), testing=True) / versions))
    if affordable < LEAST_ROWS:
        spent = tuning.waves.spent
        needed = Price(spent.calls, dollars=spent.cost or 0) + tuning.sizes.verdict * versions * len(rows)
        money = f" and ${needed.dollars:.2g}" if tuning.spec.max_cost is not None else ""
        raise Stopped(
            f"The budget leaves too little for the sealed test, so nothing was concluded. Going this far takes "
            f"{needed.calls:,} calls{money}; the same command, with this budget, would only stop here again."
        )
    return rows[:affordable]


def _publish(run: Run[OptimizeSpec], found: Optimization) -> Optimization:
    """Move the name, unless somebody has moved it since the run began."""
    store, first = run.store, run.plan.prompts["judge"]
    was, chosen = run.plan.prompts.get("incumbent", first), resolve_version(store, found.judge or "")
    start = found.trajectory[0]
    fill_in_measurement(store, measured(run, first), start.accuracy if start.version == first.ref else None)
    fill_in_measurement(store, measured(run, chosen), None)
    now = move_best(store, was, chosen)
    if now.ref == chosen.ref:
        return found
    return replace(found, judge=now.ref, stays_because="it was promoted while this run was going on")


def _summarise(run: Run[OptimizeSpec], found: Optimization, **more: object) -> None:
    rounds = found.trajectory
    counts = {name: sum(len(getattr(each, name)) for each in rounds) for name in ("accepted", "rejected", "refused")}
    known = {name: value for name, value in asdict(found).items() if value is not None}
    _summary(run).update(known | counts | more, rounds=rounds[-1].round if rounds else 0)


def _summary(run: Run[OptimizeSpec]) -> dict[str, object]:
    """Its keys are declared by `Optimization`, through which it is read."""
    return cast(dict[str, object], run.summary)
