"""`--method cascade`: a cheap stage answers what gold rows show it can be trusted on, and the debate takes the rest."""

from dataclasses import asdict, replace
from statistics import fmean
from typing import Any

import numpy as np

from mootcourt.agents.role import Asker
from mootcourt.judges import build as judges
from mootcourt.judges.build import Judged, by_threshold, in_both_orders, judge_all, redecided
from mootcourt.records import GOOD, LEAN, A, Case, Judge, Verdict
from mootcourt.runtime.budget import Spending
from mootcourt.runtime.run import Run
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.selective import CONFIDENCE, Gate, fewest_rows

FIRST, DEBATE = "first", "debate"
FEWEST_FOR_THRESHOLD = 20  # fitted on fewer escalated rows, a threshold is more noise than correction


async def build_cascade(run: Run, spec: Any, gold_part: str) -> Judge:
    """Its verdicts' details name their `stage`, and say `unsure` where even the debate is outside the bound."""
    judges.note_gold_left_out(run)
    retrieve, calibration = judges.retriever(run), Spending()
    first = in_both_orders(judges.first_stage(run, spec, retrieve))
    debate = in_both_orders(judges.method_judge(Asker(run, run.plan.prompts["judge"]), spec, retrieve))

    screened = await judge_all(run, gold_part, first)
    first_gate = fit_gate(screened, spec.max_error)
    escalated = [case for case, verdict in screened if sure_verdict(first_gate, case, verdict) is None]
    debated: Judged = []
    if escalated:
        await run.add_part(f"{gold_part}-escalated", escalated, run.plan.prompts["judge"])
        debated = await judge_all(run, f"{gold_part}-escalated", debate)
    last_gate = fit_gate(debated, spec.max_error)
    pair = screened[0][0].is_pair
    threshold = judges.threshold_for(debated) if len(debated) >= FEWEST_FOR_THRESHOLD and not pair else None
    debate = by_threshold(debate, threshold)
    for _, verdict in screened + debated:
        calibration.add_verdict(verdict)
    if first_gate.shut:
        run.notify(_why_shut(screened, spec.max_error))

    run.summary["cascade"] = {
        "max_error": spec.max_error,
        "confidence": CONFIDENCE,
        "stages": {FIRST: _on_gold(first_gate, screened), DEBATE: _on_gold(last_gate, debated)},
        "threshold": threshold,
        "answered": {FIRST: 0, DEBATE: 0, "unsure": 0},  # counted as rows are judged
        "calibration": asdict(calibration),
    }

    async def cascade(case: Case) -> Verdict:
        glance = Verdict(error="Not asked.") if first_gate.shut else await first(case)
        if sure := sure_verdict(first_gate, case, glance):
            return replace(sure, details={**sure.details, "stage": FIRST})
        verdict = await debate(case)
        details = {**verdict.details, "stage": DEBATE}
        if "swapped_from" in details:
            details["swapped_from"] += len(glance.answers)
        sure = sure_verdict(last_gate, case, verdict)
        if verdict.decision:
            details["unsure"] = sure is None
        return replace(sure or verdict, answers=glance.answers + verdict.answers, details=details)

    return cascade


def fit_gate(judged: Judged, max_error: float) -> Gate:
    usable = [(case, verdict) for case, verdict in judged if verdict.decision]
    if not usable:
        return Gate()
    scores = np.array([_strength(verdict) for _, verdict in usable])
    labels, clusters = [case.label or "" for case, _ in usable], np.array([cluster_of(case) for case, _ in usable])
    return Gate.fit(scores, labels, clusters, max_error, pair=usable[0][0].is_pair)


def sure_verdict(gate: Gate, case: Case, verdict: Verdict) -> Verdict | None:
    decision = verdict.decision and gate.decide(_strength(verdict), pair=case.is_pair)
    return redecided(verdict, decision, gate.high if decision in (GOOD, A) else gate.low) if decision else None


def _strength(verdict: Verdict) -> float:
    """The score. Without one there is only the decision, and whether both orders gave it."""
    if verdict.score is not None:
        return verdict.score
    return fmean((1 + LEAN[decision]) / 2 for decision in verdict.details.get("orders", [verdict.decision]))


def _on_gold(gate: Gate, judged: Judged) -> dict[str, Any]:
    sure = [(case, sure_verdict(gate, case, verdict)) for case, verdict in judged]
    wrong = [verdict.decision != case.label for case, verdict in sure if verdict]
    return {**asdict(gate), "gold_rows": len(judged), "gold_sure": len(wrong), "gold_wrong": sum(wrong)}


def _why_shut(screened: Judged, max_error: float) -> str:
    return (
        f"The cascade's first stage answers nothing: {len(screened):,} gold rows do not show that it can stay within "
        f"--max-error {max_error:g}. That takes at least {fewest_rows(max_error):,} rows with different prompts "
        "that it is sure of and gets right."
    )
