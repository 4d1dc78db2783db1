"""`--gold`: deciding by the threshold on the score that gets most gold rows right."""

from dataclasses import dataclass, replace
from itertools import islice

from mootcourt.errors import Stopped
from mootcourt.judges.parts import Judged, judge_all
from mootcourt.records import Case, Judge, Verdict, content_hash
from mootcourt.runtime.budget import Spending
from mootcourt.runtime.run import Run
from mootcourt.scales.binary import BINARY
from mootcourt.specs.judging import JudgeSpec, MethodOptions

TRIES_FOR_A_SCORE = 3  # gold rows
MOST_FAILED = 0.2  # of the gold rows


@dataclass(frozen=True, slots=True)
class Calibrated:
    judge: Judge
    threshold: float

    async def __call__(self, case: Case) -> Verdict:
        return at_threshold(case, await self.judge(case), self.threshold)


def by_threshold(judge: Judge, threshold: float | None) -> Judge:
    return judge if threshold is None else Calibrated(judge, threshold)


def at_threshold(case: Case, verdict: Verdict, threshold: float | None) -> Verdict:
    if threshold is None or verdict.score is None or case.is_pair:
        return verdict
    return redecided(verdict, BINARY.decision_at(verdict.score, threshold) or "", threshold)


def redecided(verdict: Verdict, decision: str, threshold: float | None) -> Verdict:
    if decision == verdict.decision:
        return verdict
    reason = f"Calibrated to {decision} (threshold {threshold:.3g}); the model said {verdict.decision}: "
    return replace(verdict, decision=decision, reason=reason + verdict.reason)


async def calibrate(
    run: Run[JudgeSpec], judge: Judge, gold_part: str = "gold", options: MethodOptions | None = None
) -> float | None:
    """The threshold that does best on the run's gold rows. Without any, the one that the judge was measured with."""
    note_gold_left_out(run)
    if gold_part not in run.parts:
        version = run.plan.prompts["judge"]
        if (kept := (options or run.spec).kept_threshold(version)) is not None:
            run.notify(f"{version.ref} was calibrated, so it passes from a score of {kept:.3g}.")
        return kept
    tried = await _try_for_scores(run, gold_part, judge)
    if len(tried) == TRIES_FOR_A_SCORE and all(each.decision and each.score is None for each in tried.values()):
        run.notify(
            "Not calibrated: the model gives no probabilities or confidence, so the other gold rows are skipped."
        )
        return None

    async def judge_once(case: Case) -> Verdict:
        return tried.get(content_hash(case)) or await judge(case)

    judged, spending = await judge_all(run, gold_part, judge_once), Spending()
    require_answers(judged)
    for _, verdict in judged:
        spending.add_verdict(verdict)
    threshold = threshold_for(judged)
    if threshold is None:
        run.notify("Not calibrated: that needs good and bad gold rows that have a score.")
    else:
        scored = sum(verdict.score is not None for _, verdict in judged)
        run.summary["calibration"] = {"threshold": threshold, "rows": scored, **spending.summary()}
    return threshold


def require_answers(judged: Judged) -> None:
    """A threshold from the few rows that were answered would decide every verdict, so the job stops instead."""
    errors = [verdict.error for _, verdict in judged if verdict.error]
    if len(errors) > MOST_FAILED * len(judged):
        raise Stopped(f"{len(errors):,} of {len(judged):,} gold rows failed, too many to calibrate on. {errors[0]}")


def note_gold_left_out(run: Run) -> None:
    if left_out := run.plan.inputs.get("gold-left-out"):
        run.summary["gold_left_out"] = len(left_out)
        rest = "" if "gold" in run.plan.inputs else " None is left, so the judge is not calibrated."
        run.notify(f"Left out {len(left_out):,} gold rows that are also in the data or the training data.{rest}")


def threshold_for(judged: Judged) -> float | None:
    from mootcourt.stats.threshold import fit_threshold

    scored = [(case, verdict) for case, verdict in judged if verdict.score is not None and case.label]
    good = [bool(BINARY.passes(case.label)) for case, _ in scored]
    return fit_threshold([verdict.score or 0 for _, verdict in scored], good) if len(set(good)) == 2 else None


async def _try_for_scores(run: Run, gold_part: str, judge: Judge) -> dict[str, Verdict]:
    """Judge the first few rows, to see if the model gives scores. Under --batch that would cost another wait."""
    rows = () if run.plan.batch else islice(run.parts[gold_part], TRIES_FOR_A_SCORE)
    tried: dict[str, Verdict] = {}

    async def judge_row(position: int, case: Case) -> None:
        tried[content_hash(case)] = await judge(case)

    await run.each(gold_part, list(rows), judge_row)
    return tried
