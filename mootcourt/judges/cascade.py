"""`--method cascade`: like `auto`, but gold rows decide which first rulings can be trusted, with a bound on error."""

from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import cast

import numpy as np

from mootcourt.agents.role import Asker
from mootcourt.judges.calibration import at_threshold, note_gold_left_out, redecided, require_answers, threshold_for
from mootcourt.judges.debate import DEBATE, FIRST, Debater
from mootcourt.judges.methods import first_stage, retriever
from mootcourt.judges.parts import Judged, judge_all
from mootcourt.records import Case, Judge, Verdict
from mootcourt.runtime.budget import Spending
from mootcourt.runtime.run import Run
from mootcourt.runtime.summary import CascadeStage
from mootcourt.scales import Scale, scale_of
from mootcourt.specs.judging import CascadeSpec, JudgeSpec
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.selective import CONFIDENCE, Gate, fewest_rows

FEWEST_FOR_THRESHOLD = 20  # fitted on fewer escalated rows, a threshold is more noise than correction
NOT_ASKED = Verdict(error="Not asked.")


@dataclass(frozen=True, slots=True)
class Trust:
    """The verdicts of one stage that gold rows show to be within the bound."""

    scale: Scale
    gate: Gate

    @classmethod
    def fit(cls, scale: Scale, judged: Judged, max_error: float) -> "Trust":
        usable = [(case, verdict) for case, verdict in judged if verdict.decision]
        if not usable:
            return cls(scale, Gate())
        scores = np.array([_strength(scale, verdict) for _, verdict in usable])
        clusters = np.array([cluster_of(case) for case, _ in usable])
        if scale.ends is None:
            wrong = np.array([bool(scale.loss(case, verdict)) for case, verdict in usable])
            return cls(scale, Gate.on_confidence(scores, wrong, clusters, max_error))
        gold = np.array([scale.lean(case.label or "") for case, _ in usable])
        return cls(scale, Gate.fit(scores, gold, clusters, max_error, symmetric=not scale.gates))

    def sure(self, verdict: Verdict) -> Verdict | None:
        """The verdict as the gate reads its score, or None if it cannot be trusted."""
        side = self.gate.side(_strength(self.scale, verdict)) if verdict.decision else None
        if side is None or self.scale.ends is None:
            return None if side is None else verdict
        return redecided(verdict, self.scale.ends[not side], self.gate.high if side else self.gate.low)

    def on_gold(self, judged: Judged) -> CascadeStage:
        sure = [(case, trusted) for case, verdict in judged if (trusted := self.sure(verdict))]
        wrong = sum(
            bool(self.scale.loss(case, each)) if self.scale.ends is None else each.decision != case.label
            for case, each in sure
        )
        return cast(
            CascadeStage, {**asdict(self.gate), "gold_rows": len(judged), "gold_sure": len(sure), "gold_wrong": wrong}
        )


@dataclass(frozen=True, slots=True)
class Cascade:
    """Its verdicts name their `stage`, and are `unsure` where even the debate is outside the bound."""

    cheap: Judge | None  # another model or judge, asked before the debate's own first ruling
    debater: Debater
    first: Trust
    last: Trust
    threshold: float | None

    async def __call__(self, case: Case) -> Verdict:
        glance = await self.glance(case)
        return self.settled_by(glance) or self.after_debate(case, glance, await self.debater(case))

    async def glance(self, case: Case) -> Verdict:
        """The cheap stage's verdict. These three steps are public because the served graph has a node for each."""
        return await self.cheap(case) if self.cheap else NOT_ASKED

    def settled_by(self, glance: Verdict) -> Verdict | None:
        sure = self.first.sure(glance)
        return sure and sure.noting(stage=FIRST, unsure=False)

    def after_debate(self, case: Case, glance: Verdict, verdict: Verdict) -> Verdict:
        if verdict.details.get("stage") == FIRST:
            return (self.first.sure(verdict) or verdict).noting(unsure=False)
        if verdict.decision:
            verdict = at_threshold(case, verdict, self.threshold)
            sure = self.last.sure(verdict)
            verdict = (sure or verdict).noting(stage=DEBATE, unsure=sure is None)
        if "swapped_from" in verdict.details:
            verdict = verdict.noting(swapped_from=verdict.details["swapped_from"] + len(glance.answers))
        return replace(verdict, answers=glance.answers + verdict.answers)


async def build_cascade(run: Run[JudgeSpec], spec: CascadeSpec, gold_part: str) -> Judge:
    note_gold_left_out(run)
    prompt, retrieve = run.plan.prompts["judge"], retriever(run)
    cheap = first_stage(run, spec, retrieve, both_orders=True)
    debater = Debater.of(Asker(run, prompt), spec, retrieve, both_orders=True)

    screened = await judge_all(run, gold_part, cheap)
    require_answers(screened)
    scale = scale_of(prompt, screened[0][0].is_pair)
    first = Trust.fit(scale, screened, spec.max_error)
    debated: Judged = []
    if escalated := [case for case, verdict in screened if first.sure(verdict) is None]:
        await run.add_part(f"{gold_part}-escalated", escalated, prompt)
        debated = await judge_all(run, f"{gold_part}-escalated", debater)
    last = Trust.fit(scale, debated, spec.max_error)
    threshold = threshold_for(debated) if scale.gates and len(debated) >= FEWEST_FOR_THRESHOLD else None

    spending = Spending()
    for answer in {each.key: each for _, verdict in screened + debated for each in verdict.answers}.values():
        spending.add(answer)
    run.summary["cascade"] = {
        "max_error": spec.max_error,
        "confidence": CONFIDENCE,
        "stages": {FIRST: first.on_gold(screened), DEBATE: last.on_gold(debated)},
        "threshold": threshold,
        "answered": {FIRST: 0, DEBATE: 0, "unsure": 0},  # counted as rows are judged
        "calibration": spending.summary(),
    }
    if first.gate.shut:
        run.notify(_why_shut(screened, spec.max_error))
        return Cascade(None, debater, first, last, threshold)
    if spec.first_model or "first" in run.plan.prompts:
        return Cascade(cheap, debater, first, last, threshold)
    return Cascade(None, debater.only_unless(lambda _, ruling: bool(first.sure(ruling))), first, last, threshold)


def _strength(scale: Scale, verdict: Verdict) -> float:
    """The score. Without one there is only the decision, and whether both orders gave it."""
    if verdict.score is not None:
        return verdict.score
    return fmean((1 + scale.lean(each)) / 2 for each in verdict.details.get("orders", [verdict.decision or ""]))


def _why_shut(screened: Judged, max_error: float) -> str:
    return (
        f"The cascade debates every row: {len(screened):,} gold rows do not show that its first stage stays within "
        f"--max-error {max_error:g}. That takes at least {fewest_rows(max_error):,} rows, with different prompts, "
        "that it is sure of and gets right. Add gold rows, or raise --max-error."
    )
