"""`moot rank`: a reward and an advantage for every response, from a judge or from recorded verdicts."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypedDict

from mootcourt.data.groups import load_groups, plain_worth
from mootcourt.data.recorded import RecordedGroup, RecordedGroups
from mootcourt.errors import InputError
from mootcourt.jobs.estimate import EstimateSummary
from mootcourt.jobs.execution import execute_plan
from mootcourt.jobs.judging.dry_run import estimate
from mootcourt.jobs.judging.plan import plan_judging, resolve_judge
from mootcourt.jobs.output import check_outputs, write_output
from mootcourt.jobs.rank.group import Ranker, check_group, rank_off_the_loop
from mootcourt.jobs.rank.output import rewarded_rows
from mootcourt.jobs.rank.summary import Consistency, GoldAgreement
from mootcourt.jobs.report import Report
from mootcourt.ranking.gold import Gold, gold_from_scores
from mootcourt.ranking.graph import Graph
from mootcourt.ranking.group import Ranking
from mootcourt.ranking.rewards import GRAPH_REWARDS
from mootcourt.readouts.summaries import RankSummary
from mootcourt.records import Group, Judge
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import Question, scale_of
from mootcourt.scales.gold import criteria_of, reads
from mootcourt.specs.base import Source
from mootcourt.specs.rank import LONE_REWARDS, RankSpec
from mootcourt.storage.groups import GROUP

GROUPS_PER_WRITE = 500

RankRun = Run[RankSpec, RankSummary]


class RankedGroup(TypedDict):
    group: str | int
    judge: str | int | None
    names: Sequence[str | int] | None
    ranking: Ranking


async def perform(workspace: Workspace, data: Source, spec: RankSpec) -> Report[RankSummary] | Report[EstimateSummary]:
    plan = await asyncio.to_thread(_prepare, workspace, data, spec)
    if spec.dry_run and spec.verdicts is None:
        return Report(await estimate(workspace, plan, _rank))
    run = await execute_plan(workspace, plan, execute)
    report = rewarded_rows(run, plan.inputs[_main_part(plan)])
    await write_output(run, report, spec.out)
    return report


async def execute(run: RankRun) -> None:
    part, totals = _main_part(run.plan), Totals()
    with run.within_budget():
        work = GroupWork(run, await Ranker.of(run) if part == "data" else None)
        await run.spread(part, run.plan.inputs[part], work, lambda _, __, entry: totals.add(entry))
    run.summary["reward"] = run.spec.reward
    if part == "data":
        run.summary["judge"] = run.plan.prompts["judge"].ref
        run.summary["schedule"] = run.spec.schedule if run.spec.reward in GRAPH_REWARDS else None
    run.summary |= {"rows": len(run.plan.inputs[part]), **totals.summary()}
    if part == "verdicts":  # a blank in the file is a failure only where it left a response without a reward
        run.summary |= {"missing": run.summary["failed"], "failed": run.summary["unranked_responses"]}


class GroupWork:
    """Ranks one row of the run's main part, a Group or a RecordedGroup, and stores the result."""

    def __init__(self, run: RankRun, ranker: Ranker | None) -> None:
        self.run, self._ranker = run, ranker
        self._preferences = {str(row["group"]): row for row in run.plan.inputs.get("preferences", ())}

    async def __call__(self, position: int, row: Group | RecordedGroup) -> RankedGroup:
        run, gold = self.run, self._gold(row)
        entry: RankedGroup
        if isinstance(row, Group):
            assert self._ranker
            ranking = await self._ranker(row, gold=gold)
            entry = {"group": row.id, "judge": None, "names": row.names, "ranking": ranking}
        else:
            size, seed = len(row["names"]), f"{run.spec.seed}/{row['group']}"
            ranking = await rank_off_the_loop(size, row["comparisons"], run.spec.reward, seed, range(size), gold)
            entry = {"group": row["group"], "judge": row["judge"], "names": row["names"], "ranking": ranking}
        run.progress.failed += ranking.error is not None
        run.record(GROUP, position, entry)
        if position % GROUPS_PER_WRITE == GROUPS_PER_WRITE - 1:  # with no model to wait for, we outrun the disk
            await run.journal.flush()
        return entry

    def _gold(self, row: Group | RecordedGroup) -> Gold | None:
        if self._preferences:
            return _preferred_in(row, self._preferences)
        return gold_from_scores(row.scores) if isinstance(row, Group) and row.scores else None


class Totals:
    """The summary of all groups, and of each judge's where the verdicts are several judges'."""

    def __init__(self) -> None:
        self._all = (Consistency(), GoldAgreement())
        self._by_judge: dict[str, tuple[Consistency, GoldAgreement]] = defaultdict(
            lambda: (Consistency(), GoldAgreement())
        )

    def add(self, entry: RankedGroup) -> None:
        for tally in self._all if entry["judge"] is None else (*self._all, *self._by_judge[str(entry["judge"])]):
            tally.add(entry["ranking"])

    def summary(self) -> RankSummary:
        judges = {name: rates.summary() | gold.summary() for name, (rates, gold) in sorted(self._by_judge.items())}
        summary: RankSummary = {**self._all[0].summary(), **self._all[1].summary()}
        if judges:
            summary["judges"] = judges
        return summary


async def _rank(run: RankRun, judge: Judge, position: int, group: Group) -> None:
    await Ranker(run, judge)(group)


def _preferred_in(row: Group | RecordedGroup, preferences: dict[str, RecordedGroup]) -> Gold:
    """Gold names a response as its group does, or by its text."""
    group, names = (row.id, row.names or row.responses) if isinstance(row, Group) else (row["group"], row["names"])
    if (given := preferences.get(str(group))) is None:
        return set()
    places = {str(name).strip(): at for at, name in enumerate(names)}
    known = {number: places[str(name)] for number, name in enumerate(given["names"]) if str(name) in places}
    edges = Graph.of(len(given["names"]), given["comparisons"]).edges()
    return {(known[better], known[worse]) for better, worse in edges if better in known and worse in known}


def _main_part(plan: Plan) -> str:
    return "verdicts" if "verdicts" in plan.inputs else "data"


def _prepare(workspace: Workspace, data: Source, spec: RankSpec) -> Plan[RankSpec]:
    if (data is None) == (spec.verdicts is None):
        raise InputError("Give either groups to judge or --verdicts, and not both.")
    check_outputs(workspace.store, spec, data)
    if spec.verdicts is None:
        prompt = resolve_judge(workspace.store, spec)
        groups = load_groups(data, spec, needs=prompt.needs, worth=partial(_gold_worth, criteria_of(scale_of(prompt))))
        for group in groups:
            check_group(group, spec.reward, prompt)
        if spec.reward not in LONE_REWARDS and all(len(group.responses) < 2 for group in groups):
            workspace.notify(
                "No prompt has two responses to compare, so every reward is the same. "
                "To score each response alone, add --reward pointwise."
            )
        plan = plan_judging("rank", spec, prompt, {"data": groups}, workspace.store)
    elif spec.reward in GRAPH_REWARDS:
        plan = Plan("rank", spec, {"verdicts": RecordedGroups(spec.verdicts, spec)}, calls_models=False)
    else:
        raise InputError(f"--reward {spec.reward} needs a judge. From verdicts, use {', '.join(GRAPH_REWARDS)}.")
    if spec.preferences is not None:
        plan = _with_preferences(plan, RecordedGroups(spec.preferences, spec.for_other_files(), by_judge=False))
    return plan


def _gold_worth(criteria: list[Question], gold: object) -> float | None:
    """The label column may hold the classes of a judge's only criterion. Those that pass are worth more."""
    match criteria:
        case [only] if only.passing and only.height(only.choices[0]) is None and reads(only, [gold]):
            return float(only.read(gold) in only.passing)
    return plain_worth(gold)


def _with_preferences(plan: Plan[RankSpec], preferences: RecordedGroups) -> Plan[RankSpec]:
    by_group = {str(row["group"]): row for row in preferences}
    if not any(_preferred_in(row, by_group) for row in plan.inputs[_main_part(plan)]):
        raise InputError(
            f"{preferences.name} prefers no response here to another. Its group must be a group's id, "
            "and its first and second must be responses' names, or their texts where they have none."
        )
    return replace(plan, inputs={**plan.inputs, "preferences": preferences})
