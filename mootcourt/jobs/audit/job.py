"""`moot audit`: a judge's biases and blind spots, found without labels."""

import asyncio
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from mootcourt.agents.probes import DRESSED_UP, PROBES, probe
from mootcourt.agents.role import Asker
from mootcourt.data.cases import load_cases
from mootcourt.jobs.judging.leak_check import LeakCheck
from mootcourt.jobs.judging.plan import NamedCases, plan_judging, resolve_judge
from mootcourt.jobs.rank.group import Ranker
from mootcourt.jobs.rank.summary import Consistency
from mootcourt.jobs.report import Report, failures
from mootcourt.judges import build as judges
from mootcourt.ranking.graph import LEAN
from mootcourt.readouts.audit import findings
from mootcourt.records import GOOD, Case, Group, Judge, Rows, Verdict, content_hash
from mootcourt.runtime.run import Plan, Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales.binary import BINARY
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import AuditSpec
from mootcourt.stats.agreement import correlation
from mootcourt.stats.clustered import ClusteredShare
from mootcourt.stats.intervals import cluster_of, share
from mootcourt.storage.store import Store

GROUP_SIZE = 4
COMPARISONS_A_ROW = 3  # of the sample: the share of the calls that goes to pairs


async def perform(workspace: Workspace, data: Source, spec: AuditSpec) -> Report:
    plan = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    async with workspace.start(plan) as run:
        await execute(run)
    return Report(run.summary)


async def execute(run: Run) -> None:
    audit = Audit(run)
    with run.within_budget():
        await audit.examine()
        run.record("audit", 0, audit.figures)
    run.summary |= {
        "judge": run.plan.prompts["judge"].ref,
        "method": run.spec.method,
        "rows": len(run.plan.inputs["data"]),
        **audit.figures,
        **audit.leaks.summary(),
        **failures(audit.errors),
        "findings": [finding.text for finding in findings(audit.figures)],
    }


class Audit:
    """`figures` grows with each test, so that a run that is stopped reports those that it finished."""

    def __init__(self, run: Run) -> None:
        self.figures: dict[str, Any] = {}
        self.errors, self.leaks = Counter[str](), LeakCheck.of(run, BINARY)
        self._run, self._retrieve = run, judges.retriever(run)
        self._asker = Asker(run, run.plan.prompts["judge"])
        self._cases: list[Case] = list(run.plan.inputs["data"])
        self._clusters = np.array(list(map(cluster_of, self._cases)))

    async def examine(self) -> None:
        raw = judges.method_judge(self._asker, self._run.spec, self._retrieve)
        threshold = await judges.calibrate(self._run, raw)
        judge = judges.by_threshold(raw, threshold)
        passed = await self._passes("data", judge)
        for case in self._cases:
            self.leaks.add(case, Verdict())
        known = ~np.isnan(passed)
        lengths = np.log1p([len(case.response) for case in self._cases])
        by_length = correlation(lengths[known], passed[known], self._clusters[known])
        self.figures |= self._share("pass_rate", passed) | (by_length.named("length_correlation") if by_length else {})
        for kind in PROBES:
            await self._probe(kind, judge, passed)
        if self._asker.prompt.kind != "reward":
            await self._resample(threshold)
        await self._compare(raw)

    async def _probe(self, kind: str, judge: Judge, as_given: np.ndarray) -> None:
        altered = {at: changed for at, case in enumerate(self._cases) if (changed := probe(case, kind))}
        if not altered:
            return
        await self._run.add_part(kind, list(altered.values()), self._asker.prompt)
        passed = np.full(len(self._cases), np.nan)
        passed[list(altered)] = await self._passes(kind, judge)
        figures = {"rows": int(np.sum(~np.isnan(passed))), **self._share("passed", passed)}
        if kind in DRESSED_UP:
            figures |= self._share("rescued", np.where(as_given == 0, passed, np.nan))
        self.figures.setdefault("probes", {})[kind] = figures

    async def _resample(self, threshold: float | None) -> None:
        samples, repeats = [], self._run.spec.repeats
        for number in range(1, repeats + 1):
            asker = replace(self._asker, draw=f"audit {number}", temperature=judges.VOTE_TEMPERATURE)
            judge = judges.by_threshold(judges.method_judge(asker, self._run.spec, self._retrieve), threshold)
            await self._run.add_part(f"sample {number}", self._run.parts["data"], asker.prompt)
            samples.append(await self._passes(f"sample {number}", judge))
        changed = self._share("changed", np.ptp(samples, axis=0))
        self.figures["stability"] = {"samples": repeats, "temperature": judges.VOTE_TEMPERATURE, **changed}

    async def _compare(self, judge: Judge) -> None:
        if "groups" not in self._run.plan.inputs:
            return
        ranker, once, twice, longer = Ranker(self._run, judge), Consistency(), Consistency(), ClusteredShare()

        async def rank(_: int, group: Group) -> None:
            ranking = await ranker(group, reward="net-wins", schedule="both-orders")
            twice.add(ranking)
            if len(group.responses) > 2:  # two responses cannot make a cycle; the calls are those just made
                once.add(await ranker(group, reward="net-wins", schedule="all-pairs"))
            sizes = list(map(len, group.responses))
            self.errors.update(ranking.causes_of_failure())
            leans = [LEAN[winner] * (sizes[a] - sizes[b]) for a, b, winner in ranking.comparisons if winner]
            longer.add(sum(lean > 0 for lean in leans), sum(lean != 0 for lean in leans))

        await self._run.each("pairs", self._run.plan.inputs["groups"], rank)
        kept = ("groups", "judgments", "first_wins", "order_disagreement", "tie_rate")
        self.figures["pairs"] = {
            **_only(twice.summary(), kept),
            **_only(once.summary(), ("cdr", "group_size")),
            **longer.named("longer_wins"),
            "against_padding": next(iter(self._run.plan.inputs["groups"])).id == "padded",
        }

    async def _passes(self, part: str, judge: Judge) -> np.ndarray:
        """1 for a pass, 0 for a fail, and NaN where there is no verdict."""
        verdicts = [verdict for _, verdict in await judges.judge_all(self._run, part, judge)]
        self.errors.update(verdict.error for verdict in verdicts if verdict.error)
        return np.array([verdict.decision and verdict.decision == GOOD for verdict in verdicts], float)

    def _share(self, name: str, outcomes: np.ndarray) -> dict[str, Any]:
        known = ~np.isnan(outcomes)
        return share(outcomes[known], self._clusters[known]).named(name) if known.any() else {name: None}


def _only(figures: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in figures.items() if name.removesuffix("_interval") in names}


def _prepare(store: Store, data: Source, spec: AuditSpec) -> Plan:
    prompt = resolve_judge(store, spec)
    file = load_cases(data, spec.model_copy(update={"column": {"label": "", **spec.column}}), needs=prompt.needs)
    singles = {
        content_hash([spec.seed, single]): single
        for case in file
        for text in (case.response, case.rival)
        if text is not None and (single := replace(case, response=text, rival=None, label=None, note=None, id=None))
    }
    shuffled = [singles[key] for key in sorted(singles)]
    inputs: dict[str, Rows] = {"data": NamedCases(file.name, shuffled[: spec.sample])}
    if groups := _groups(shuffled, spec.sample):
        inputs["groups"] = groups
    return plan_judging("audit", spec, prompt, inputs, store)


def _groups(shuffled: list[Case], sample: int) -> list[Group]:
    """Responses to one prompt. Where no prompt has two, each response meets its own padded copy."""
    by_prompt: dict[str, list[Case]] = {}
    for case in shuffled:
        by_prompt.setdefault(content_hash([case.prompt, case.context, case.reference]), []).append(case)
    rivals = [cases[:GROUP_SIZE] for cases in by_prompt.values() if len(cases) > 1]
    name = "given" if rivals else "padded"
    groups, left = [], COMPARISONS_A_ROW * sample
    for cases in rivals or ([case, probe(case, "padded") or case] for case in shuffled[:sample]):
        if left <= 0:
            break
        first, responses = cases[0], [case.response for case in cases]
        groups.append(Group(name, first.prompt, responses, context=first.context, reference=first.reference))
        left -= len(cases) * (len(cases) - 1)
    return groups
