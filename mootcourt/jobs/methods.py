"""`moot methods`: the same labelled rows judged in each way, with what each way costs."""

import asyncio
from collections import Counter
from dataclasses import replace
from itertools import takewhile

from mootcourt.data.cases import load_cases
from mootcourt.errors import InputError
from mootcourt.jobs.estimate import EstimateSummary, estimate_on_a_sample
from mootcourt.jobs.judging.fair_gold import fair_cases, fair_reviews, left_out_findings, no_gold
from mootcourt.jobs.judging.leak_check import LeakCheck
from mootcourt.jobs.judging.plan import NamedCases, plan_judging, resolve_judge
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.build import build_judge
from mootcourt.judges.parts import judge_part
from mootcourt.readouts.summaries import MethodFigures, MethodsSummary
from mootcourt.records import Case, Verdict
from mootcourt.runtime.budget import Spending
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import MethodsSpec
from mootcourt.specs.judging import SPEAKERS
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.paired import SIGNIFICANT, compare_outcomes
from mootcourt.stats.scorecard import Scorecard
from mootcourt.storage.store import Store

COLUMNS = ("name", "accuracy", "accuracy_of_all", "gain", "p_value", "calls", "tokens", "cost", "failed")

MethodsRun = Run[MethodsSpec, MethodsSummary]
# For each gold mark that got an answer, by position and criterion: the row's cluster, and whether the answer was right.
Outcomes = dict[tuple[int, str], tuple[int, bool]]


async def perform(
    workspace: Workspace, data: Source, spec: MethodsSpec
) -> Report[MethodsSummary] | Report[EstimateSummary]:
    plan, left_out = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    if spec.dry_run:
        return Report(await estimate_on_a_sample(workspace, plan, execute, "data", "gold"))
    async with workspace.start(plan, MethodsSummary()) as run:
        await execute(run)
        run.summary["findings"] += left_out_findings(left_out)
    rows = [{column: method.get(column) for column in COLUMNS} for method in run.summary["methods"]]
    return Report(run.summary, COLUMNS, lambda: rows)


async def execute(run: MethodsRun) -> None:
    methods: list[MethodFigures] = []
    reference, errors = Outcomes(), Counter[str]()
    with run.within_budget():
        for name, spec in _variants(run.spec, "exemplars" in run.parts, "gold" in run.parts).items():
            figures, outcomes = await _try_method(run, name, spec, errors)
            if not methods:
                reference = outcomes
            elif reference and outcomes:
                figures.update(_against(reference, outcomes))
            methods.append(figures)
            run.record("method", len(methods), figures)
    rows = len(run.plan.inputs["data"])
    run.summary.update({"judge": run.plan.prompts["judge"].ref, "rows": rows, "methods": methods, **failures(errors)})
    run.summary["baselines"] = methods[0].get("baselines", {}) if methods else {}
    run.summary["findings"] = _findings(methods, rows)


def _prepare(store: Store, data: Source, spec: MethodsSpec) -> tuple[Plan[MethodsSpec], int]:
    """Also returns how many reviews may not measure the judge."""
    prompt = resolve_judge(store, spec)
    if prompt.kind == "reward":
        raise InputError(f"{prompt.ref} is a trained model, and has only one way to judge. Use `moot eval`.")
    if len(set(spec.juror)) == 1:
        raise InputError("A jury needs at least two different models. Give --juror NAME once for each.")
    needs = prompt.needs if spec.reviews else (*prompt.needs, "label")
    file = load_cases(data, spec, needs=needs, scale=scale_of(prompt))
    rows, left_out = fair_cases(file)
    if spec.reviews:
        reviewed = fair_reviews(store, rows, file.name, prompt.name, spec.reviews_of)
        rows, left_out = list(reviewed), max(left_out, reviewed.left_out)
    if not (cases := NamedCases(file.name, filter(scale_of(prompt, file.is_pair).has_gold, rows))):
        raise no_gold(file.name, left_out)
    cascading = spec.gold is not None and "cascade" not in spec.skip
    most_demanding = spec.model_copy(update={"method": "cascade" if cascading else spec.method})
    return replace(plan_judging("methods", most_demanding, prompt, {"data": cases}, store), spec=spec), left_out


def _variants(spec: MethodsSpec, has_exemplars: bool, has_gold: bool) -> dict[str, MethodsSpec]:
    """The settings of each one. The reference comes first."""
    offered = {
        "single": True,
        "auto": True,
        "vote": True,
        "jury": bool(spec.juror),
        "debate": True,
        "cascade": has_gold,
    }
    names = [spec.method, *(name for name, possible in offered.items() if possible and name not in spec.skip)]
    variants = {name: spec.model_copy(update={"method": name}) for name in names}
    if "debate" in variants and "ablations" not in spec.skip:
        for agent in ("retrieve", *SPEAKERS) if has_exemplars else SPEAKERS:
            without = [*spec.without, agent]
            if agent not in spec.without and not {"judge", "reflect"} <= set(without):
                variants[f"debate without {agent}"] = variants["debate"].model_copy(update={"without": without})
    return variants


async def _try_method(
    run: MethodsRun, name: str, spec: MethodsSpec, errors: Counter[str]
) -> tuple[MethodFigures, Outcomes]:
    prompt, gold_part = run.plan.prompts["judge"], f"gold for {name}"
    are_pairs = next(iter(run.plan.inputs["data"])).is_pair
    scale, spending, outcomes, own_errors = scale_of(prompt, are_pairs), Spending(), Outcomes(), Counter[str]()
    scorecard, leaks = Scorecard(scale), await asyncio.to_thread(LeakCheck.of, run, scale)
    # The gain is in the accuracy that is shown beside it: that of the verdict as a whole, if it has gold.
    has_labels = "" in scale.measured and any(case.label for case in run.plan.inputs["data"])
    compared = {"": scale.measured[""]} if has_labels else scale.measured

    def collect(position: int, case: Case, verdict: Verdict) -> None:
        scorecard.add(case, verdict)
        leaks.add(case, verdict)
        spending.add_verdict(verdict)
        own_errors.update(filter(None, [verdict.error]))
        for criterion, question in compared.items():
            if (gold := question.gold(case)) and (given := question.given(verdict)):
                outcomes[position, criterion] = cluster_of(case), question.cell(gold) == question.cell(given)

    if "gold" in run.parts and (spec.traits.bounded or not are_pairs):
        await run.add_part(gold_part, run.parts["gold"], prompt)
    await run.add_part(name, run.parts["data"], prompt)
    try:
        await judge_part(run, name, await build_judge(run, spec=spec, gold_part=gold_part), collect)
    finally:
        errors.update(own_errors)
    figures = MethodFigures(name=name, failed=own_errors.total(), **scorecard.summary())
    # The judge left what it fitted in the run's summary, and that belongs to this method alone.
    if "calibration" in run.summary:
        figures["calibration"] = fitted = run.summary.pop("calibration")
        spending.merge(Spending(fitted["calls"], fitted["tokens"], fitted["cost"]))
    if "cascade" in run.summary:
        figures["cascade"] = run.summary.pop("cascade")
        spending.merge(Spending(**figures["cascade"]["calibration"]))
    if found := leaks.summary():  # which rows leak is the same for every method
        run.summary["leaks"] = found["leaks"]
        run.summary.setdefault("without_leaks", {})[name] = found.get("without_leaks", {})
    figures.update({"calls": spending.calls, "tokens": spending.tokens, "cost": spending.cost})
    return figures, outcomes


def _against(reference: Outcomes, outcomes: Outcomes) -> MethodFigures:
    """A row on which the method failed counts as wrong. One on which the reference failed is left out."""
    places = sorted(reference)
    clusters, before = zip(*(reference[place] for place in places), strict=True)
    paired = compare_outcomes(before, [place in outcomes and outcomes[place][1] for place in places], clusters)
    gain, interval = paired.difference.stored
    return MethodFigures(gain=gain, gain_interval=interval, p_value=paired.p_value)


def _findings(methods: list[MethodFigures], rows: int) -> list[str]:
    tested = sorted((method for method in methods if "p_value" in method), key=lambda method: method["p_value"])
    # Holm's correction: among this many comparisons, one would often look significant by luck.
    clear = takewhile(lambda test: test[1]["p_value"] * (len(tested) - test[0]) < SIGNIFICANT, enumerate(tested))
    said = []
    if better := [method["name"] for _, method in clear if method["gain"] > 0]:
        said.append(f"Clearly more accurate than {methods[0]['name']}: {', '.join(better)}.")
    elif tested:
        said.append(f"No method is clearly more accurate than {methods[0]['name']} on these rows.")
    if failing := [f"{method['name']} on {method['failed'] / rows:.0%}" for method in methods if method["failed"]]:
        said.append(f"Failed rows count against a method: {', '.join(failing)} of the rows.")
    # A method's baselines cover only the rows that it answered, so they come from one that answered all.
    if complete := [method for method in methods if "accuracy" in method and not method["failed"]]:
        best = max(method["accuracy_of_all"] for method in methods if "accuracy" in method)
        said += [
            f"No method beats the {name} baseline: at best {best:.1%} against {share:.1%}."
            for name, share in complete[0]["baselines"].items()
            if share is not None and best <= share
        ]
    return said
