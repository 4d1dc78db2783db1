"""Building a Judge from a run's settings, and putting rows through it."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from mootcourt.agents.role import Asker
from mootcourt.agents.verdicts import across_orders, majority
from mootcourt.graphs.debate import DebateContext, Retrieve, debate
from mootcourt.records import BAD, GOOD, Case, Judge, Verdict, content_hash
from mootcourt.runtime.budget import Spending
from mootcourt.runtime.run import Run
from mootcourt.specs.judging import SPEAKERS

VOTE_TEMPERATURE = 0.7
TRIES_FOR_A_SCORE = 3  # gold rows

Judged = list[tuple[Case, Verdict]]


async def build_judge(run: Run, *, both_orders: bool = True, spec: Any = None, gold_part: str = "gold") -> Judge:
    """The judge that the run's settings, or `spec`, describe: calibrated, if the run has gold rows."""
    spec = spec or run.spec
    if spec.method == "cascade":
        from mootcourt.judges.cascade import build_cascade

        return await build_cascade(run, spec, gold_part)
    judge = method_judge(Asker(run, run.plan.prompts["judge"]), spec, retriever(run))
    if both_orders:
        judge = in_both_orders(judge)
    return by_threshold(judge, await calibrate(run, judge, gold_part))


def retriever(run: Run) -> Retrieve | None:
    """Make one for a run, and share it: it holds the index."""
    if "exemplars" not in run.plan.inputs:
        return None
    from mootcourt.agents.exemplars import Retriever

    return Retriever(run)


def method_judge(asker: Asker, spec: Any, retrieve: Retrieve | None) -> Judge:
    """A trained model, or the model's word by the spec's method. For a cascade, this is its last stage."""
    if asker.prompt.kind == "reward":
        from mootcourt.judges.trained import reward_judge

        return reward_judge(asker.run, asker.prompt)
    if rubric := asker.prompt.rubric:
        from mootcourt.agents.rubric import RubricAsker, with_marks

        judge = _graph_judge(RubricAsker.of(asker), spec, retrieve)
        return with_marks(judge, rubric, panel=spec.method in ("vote", "jury"))
    return _graph_judge(asker, spec, retrieve)


def first_stage(run: Run, spec: Any, retrieve: Retrieve | None) -> Judge:
    """A cascade's cheap judge: one call, or a trained model."""
    prompt = run.plan.prompts.get("first", run.plan.prompts["judge"])
    asker = Asker(run, prompt, model=spec.first_model)
    return method_judge(asker, spec.model_copy(update={"method": "single"}), retrieve)


def in_both_orders(judge: Judge) -> Judge:
    async def judge_twice(case: Case) -> Verdict:
        if case.rival is None:
            return await judge(case)
        swapped = replace(case, response=case.rival, rival=case.response, label=None)
        return across_orders(*await asyncio.gather(judge(case), judge(swapped)))

    return judge_twice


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
    """The same, for a part small enough to hold: its cases with their verdicts, in order."""
    judged: dict[int, tuple[Case, Verdict]] = {}
    await judge_part(run, part, judge, lambda position, case, verdict: judged.update({position: (case, verdict)}))
    return [judged[position] for position in sorted(judged)]


async def calibrate(run: Run, judge: Judge, gold_part: str = "gold") -> float | None:
    """The threshold on the judge's score that does best on the run's gold rows, if it has any."""
    note_gold_left_out(run)
    if gold_part not in run.parts:
        return None
    tried = await _try_for_scores(run, gold_part, judge)
    if len(tried) == TRIES_FOR_A_SCORE and all(each.decision and each.score is None for each in tried.values()):
        run.notify("Not calibrated: the model gives no probabilities, so the other gold rows are not judged.")
        return None

    async def judge_once(case: Case) -> Verdict:
        return tried.get(content_hash(case)) or await judge(case)

    judged, spending = await judge_all(run, gold_part, judge_once), Spending()
    for _, verdict in judged:
        spending.add_verdict(verdict)
    threshold = threshold_for(judged)
    if threshold is None:
        run.notify("Not calibrated: that needs good and bad gold rows, and a model that gives probabilities.")
    else:
        scored = sum(verdict.score is not None for _, verdict in judged)
        run.summary["calibration"] = {"threshold": threshold, "rows": scored, **asdict(spending)}
    return threshold


def note_gold_left_out(run: Run) -> None:
    if left_out := run.plan.inputs.get("gold-left-out"):
        run.summary["gold_left_out"] = len(left_out)
        rest = "" if "gold" in run.plan.inputs else " None is left, so the judge is not calibrated."
        run.notify(f"Left out {len(left_out):,} gold rows that are also in the data or the training data.{rest}")


def threshold_for(judged: Judged) -> float | None:
    from mootcourt.stats.threshold import fit_threshold

    scored = [(verdict.score, case.label == GOOD) for case, verdict in judged if verdict.score is not None]
    return fit_threshold(*zip(*scored, strict=True)) if len({good for _, good in scored}) == 2 else None


def by_threshold(judge: Judge, threshold: float | None) -> Judge:
    if threshold is None:
        return judge

    async def judge_by_threshold(case: Case) -> Verdict:
        verdict = await judge(case)
        if verdict.score is None or case.is_pair:
            return verdict
        return redecided(verdict, GOOD if verdict.score >= threshold else BAD, threshold)

    return judge_by_threshold


def redecided(verdict: Verdict, decision: str, threshold: float | None) -> Verdict:
    if decision == verdict.decision:
        return verdict
    reason = f"Calibrated to {decision} (threshold {threshold:.3g}); the model said {verdict.decision}: "
    return replace(verdict, decision=decision, reason=reason + verdict.reason)


async def _try_for_scores(run: Run, gold_part: str, judge: Judge) -> dict[str, Verdict]:
    """The first rows' verdicts, by the case's hash. In a batch they would cost a wait of their own."""
    rows = () if getattr(run.spec, "batch", None) else islice(run.parts[gold_part], TRIES_FOR_A_SCORE)
    tried: dict[str, Verdict] = {}
    await run.gather(
        gold_part,
        list(rows),
        lambda _, case: judge(case),
        lambda _, case, verdict: tried.update({content_hash(case): verdict}),
    )
    return tried


def _graph_judge(asker: Asker, spec: Any, retrieve: Retrieve | None) -> Judge:
    """Every method is the debate's graph: `single` has only its judge, and a vote or a jury runs that many times."""
    debating = spec.method in ("debate", "cascade")
    agents = frozenset(SPEAKERS).difference(spec.without) if debating else frozenset({"judge"})
    if retrieve and "retrieve" not in spec.without:
        agents |= {"retrieve"}
    if spec.method == "vote":
        draws = (f"{asker.draw}/vote {slot}" for slot in range(spec.votes))
        panel = [replace(asker, draw=draw, temperature=VOTE_TEMPERATURE) for draw in draws]
    elif spec.method == "jury":
        panel = [replace(asker, model=juror) for juror in dict.fromkeys(spec.juror)]
    else:
        return lambda case: debate(DebateContext(asker, case, retrieve), agents)

    async def vote(case: Case) -> Verdict:
        votes = await asyncio.gather(*(debate(DebateContext(voter, case, retrieve), agents) for voter in panel))
        return majority(votes, pair=case.is_pair)

    return vote


def _count_stage(run: Run, verdict: Verdict) -> None:
    if verdict.decision and "stage" in verdict.details:
        answered = run.summary["cascade"]["answered"]
        answered[verdict.details["stage"]] += 1
        answered["unsure"] += verdict.details.get("unsure", False)
