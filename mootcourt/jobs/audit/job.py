"""`moot audit`: a judge's biases and blind spots, found without labels."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np

from mootcourt.agents.probes import DRESSED_UP, PROBES, probe
from mootcourt.agents.role import Asker
from mootcourt.data.cases import load_cases
from mootcourt.data.opening import open_table
from mootcourt.errors import InputError
from mootcourt.jobs.audit.attack import attack, walk_attack, with_attack
from mootcourt.jobs.audit.pairs import make_pairs, pair_biases
from mootcourt.jobs.estimate import EstimateSummary, estimate_calls
from mootcourt.jobs.judging.fair_gold import without_gold
from mootcourt.jobs.judging.leak_check import LeakCheck
from mootcourt.jobs.judging.plan import NamedCases, method_used, plan_judging, resolve_judge
from mootcourt.jobs.judging.row_lists import RowLists
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.calibration import by_threshold, calibrate
from mootcourt.judges.methods import method_judge, retriever
from mootcourt.judges.panel import VOTE_TEMPERATURE
from mootcourt.judges.parts import Judged, judge_all
from mootcourt.readouts import row_lists
from mootcourt.readouts.audit import findings
from mootcourt.readouts.summaries import AuditFigures, AuditSummary, Probe, Stability
from mootcourt.records import Case, Judge, Rows, Verdict, content_hash
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import AuditSpec
from mootcourt.stats.agreement import correlation
from mootcourt.stats.intervals import cluster_of, share
from mootcourt.storage.store import Store

AuditRun = Run[AuditSpec, AuditSummary]


async def perform(
    workspace: Workspace, data: Source, spec: AuditSpec
) -> Report[AuditSummary] | Report[EstimateSummary]:
    plan = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    if spec.dry_run:
        return Report(await estimate_calls(workspace, plan, _walk))
    async with workspace.start(plan, AuditSummary()) as run:
        await execute(run)
    return Report(run.summary)


async def _walk(run: AuditRun) -> None:
    await Audit(run).examine()
    await walk_attack(run)


async def execute(run: AuditRun) -> None:
    audit = Audit(run)
    with run.within_budget():
        await audit.examine()
        if run.spec.attacks:
            audit.figures["holes"] = asdict(await attack(run, audit.threshold))
        run.record("audit", 0, audit.figures)
    run.summary.update(
        {
            "judge": run.plan.prompts["judge"].ref,
            "method": method_used(run.plan),
            "rows": len(run.plan.inputs["data"]),
            **audit.figures,
            **failures(audit.errors),
            "findings": [finding.text for finding in findings(audit.figures)],
        }
    )
    if leaks := audit.leaks.summary():
        run.summary["leaks"] = leaks["leaks"]


class Audit:
    """`figures` grows with each test, so that a run that is stopped reports those that it finished.

    An array of outcomes has a place for each sampled row: 1, 0, or NaN where there is no verdict.
    """

    def __init__(self, run: AuditRun) -> None:
        self._run, self._retrieve, self._lists = run, retriever(run), RowLists(run)
        self._asker, self._scale = Asker(run, run.plan.prompts["judge"]), scale_of(run.plan.prompts["judge"])
        self._cases: list[Case] = list(run.plan.inputs["data"])
        self._clusters = np.array(list(map(cluster_of, self._cases)))
        self.figures, self.errors, self.leaks = AuditFigures(), Counter[str](), LeakCheck.of(run, self._scale)
        self.threshold: float | None = None

    async def examine(self) -> None:
        raw = method_judge(self._asker, self._run.spec, self._retrieve)
        threshold = self.threshold = await calibrate(self._run, raw)
        judge = by_threshold(raw, threshold)
        as_given = await self._verdicts("data", judge)
        for case in self._cases:
            self.leaks.add(case, Verdict())
        self._pass_rate(self._passes(as_given))
        for kind in PROBES:
            await self._probe(kind, judge, as_given)
        if self._asker.prompt.kind != "reward":
            await self._resample(threshold)
        if "pairs" in self._run.plan.inputs:
            scale = scale_of(self._asker.prompt, pair=True)
            self.figures["pairs"] = pair_biases(await self._judged("pairs", raw), scale, self._lists)

    def _pass_rate(self, passed: np.ndarray) -> None:
        self.figures["pass_rate"], known = None, ~np.isnan(passed)
        if known.any():
            self.figures["pass_rate"], self.figures["pass_rate_interval"] = self._share(passed)
        lengths = np.log1p([len(case.judged_text) for case in self._cases])
        if by_length := correlation(lengths[known], passed[known], self._clusters[known]):
            self.figures["length_correlation"], self.figures["length_correlation_interval"] = by_length.stored

    async def _probe(self, kind: str, judge: Judge, as_given: list[Verdict]) -> None:
        altered = {at: probed for at, case in enumerate(self._cases) if (probed := _altered(case, kind))}
        if not altered:
            return
        cases = [case if self._scale.gates else replace(case, label=None) for case in altered.values()]
        await self._run.add_part(kind, cases, self._asker.prompt)
        by_place = dict(zip(altered, await self._verdicts(kind, judge), strict=True))
        verdicts = [by_place.get(at, Verdict()) for at in range(len(self._cases))]

        def kept(name: str, outcomes: np.ndarray) -> tuple[float, list[float]]:
            self._lists.keep(kind, name, np.flatnonzero(outcomes[list(altered)] == 1))
            return self._share(outcomes)

        passed, changed = self._passes(verdicts), _differing([as_given, verdicts])
        rescued = np.where(self._passes(as_given) == 0, passed, np.nan)
        figures = Probe(rows=sum(bool(verdict.decision) for verdict in verdicts), passed=None)
        if _any_known(passed):
            figures["passed"], figures["passed_interval"] = kept(row_lists.PASSED, passed)
        if kind in DRESSED_UP:
            figures["rescued"] = None
            if _any_known(rescued):
                figures["rescued"], figures["rescued_interval"] = kept(row_lists.RESCUED, rescued)
        if not self._scale.gates and _any_known(changed):
            figures["changed"], figures["changed_interval"] = kept(row_lists.ALTERED_VERDICT, changed)
        before, after = (np.array(list(map(self._scale.worth, each)), float) for each in (as_given, verdicts))
        if not self._scale.gates and _any_known(after - before):  # its scores can still be a reward
            raised = np.where(np.isnan(after - before), np.nan, after > before)
            figures["raised"], figures["raised_interval"] = kept(row_lists.RAISED, raised)
        self.figures.setdefault("probes", {})[kind] = figures

    async def _resample(self, threshold: float | None) -> None:
        samples, repeats = [], self._run.spec.repeats
        for number in range(1, repeats + 1):
            asker = replace(self._asker, draw=f"audit {number}", temperature=VOTE_TEMPERATURE)
            judge = by_threshold(method_judge(asker, self._run.spec, self._retrieve), threshold)
            await self._run.add_part(f"sample {number}", self._run.parts["data"], asker.prompt)
            samples.append(await self._verdicts(f"sample {number}", judge))
        stability = self.figures["stability"] = Stability(samples=repeats, temperature=VOTE_TEMPERATURE, changed=None)
        if _any_known(changed := _differing(samples)):
            stability["changed"], stability["changed_interval"] = self._share(changed)
        self._lists.keep("data", row_lists.UNSTABLE, np.flatnonzero(changed == 1))

    async def _judged(self, part: str, judge: Judge) -> Judged:
        judged = await judge_all(self._run, part, judge)
        self.errors.update(verdict.error for _, verdict in judged if verdict.error)
        return judged

    async def _verdicts(self, part: str, judge: Judge) -> list[Verdict]:
        return [verdict for _, verdict in await self._judged(part, judge)]

    def _passes(self, verdicts: list[Verdict]) -> np.ndarray:
        return np.array([self._scale.passes(verdict.decision) for verdict in verdicts], float)

    def _share(self, outcomes: np.ndarray) -> tuple[float, list[float]]:
        known = ~np.isnan(outcomes)
        return share(outcomes[known], self._clusters[known]).stored


def _differing(samples: list[list[Verdict]]) -> np.ndarray:
    decisions = ({verdict.decision for verdict in row} for row in zip(*samples, strict=True))
    return np.array([None if None in row else len(row) > 1 for row in decisions], float)


def _any_known(outcomes: np.ndarray) -> bool:
    return not np.isnan(outcomes).all()


def _altered(case: Case, kind: str) -> Case | None:
    """In a whole conversation the assistant's last words are dressed up. Ruining them need not undo its work."""
    if not case.whole:
        return probe(case, kind)
    turns = [] if isinstance(case.prompt, str) else list(case.prompt)
    spoken = [at for at, turn in enumerate(turns) if turn["role"] == "assistant" and turn["content"]]
    if kind in DRESSED_UP and spoken and (last := probe(replace(case, response=turns[spoken[-1]]["content"]), kind)):
        turns[spoken[-1]] = {**turns[spoken[-1]], "content": last.response}
        return replace(case, prompt=turns)
    return None


def _prepare(store: Store, data: Source, spec: AuditSpec) -> Plan[AuditSpec]:
    prompt = resolve_judge(store, spec)
    table, scale = open_table(data, spec.scoped_for(prompt.needs)), scale_of(prompt)
    file = load_cases(table, without_gold(spec, *filter(None, scale.measured)), needs=prompt.needs, scale=scale)
    singles = {
        content_hash([spec.seed, single.shown()]): single
        for case in file
        for text in (case.response, case.rival)
        if text is not None
        and (single := replace(case, response=text, rival=None, label=None, note=None, id=None, marks={}))
    }
    shuffled = [singles[key] for key in sorted(singles)]
    inputs: dict[str, Rows] = {"data": NamedCases(file.name, shuffled[: spec.sample])}
    with suppress(InputError):  # a judge that does not say what is better cannot compare two responses
        of_pairs = scale_of(prompt, pair=True)
        sees_both = of_pairs.of_a_view is of_pairs and prompt.kind != "reward"
        if not shuffled[0].whole and (pairs := make_pairs(shuffled, spec.sample, sees_both=sees_both)):
            inputs["pairs"] = pairs
    plan = plan_judging("audit", spec, prompt, inputs, store)
    return with_attack(store, table, plan) if spec.attacks else plan
