"""`moot methods`: the same labelled rows judged in each way, with what each way costs."""

import asyncio
from collections import Counter
from dataclasses import asdict, replace
from itertools import takewhile
from typing import Any

from mootcourt.data.cases import load_cases
from mootcourt.errors import InputError
from mootcourt.jobs.judging.leak_check import LeakCheck
from mootcourt.jobs.judging.plan import NamedCases, plan_judging, resolve_judge
from mootcourt.jobs.report import Report, failures
from mootcourt.judges.build import build_judge, judge_part
from mootcourt.records import Case, Verdict
from mootcourt.runtime.budget import Spending
from mootcourt.runtime.run import Plan, Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.specs.base import Source
from mootcourt.specs.evaluate import MethodsSpec
from mootcourt.specs.judging import SPEAKERS
from mootcourt.stats.intervals import cluster_of
from mootcourt.stats.paired import SIGNIFICANT, compare_outcomes
from mootcourt.stats.scorecard import Scorecard
from mootcourt.storage.reviews import require_reviews
from mootcourt.storage.store import Store

COLUMNS = ("name", "accuracy", "gain", "p_value", "calls", "tokens", "cost", "failed")

Outcomes = dict[int, tuple[int, bool]]  # by position: the row's cluster, and whether the verdict was right


async def perform(workspace: Workspace, data: Source, spec: MethodsSpec) -> Report:
    plan = await asyncio.to_thread(_prepare, workspace.store, data, spec)
    async with workspace.start(plan) as run:
        await execute(run)
    rows = [{column: method.get(column) for column in COLUMNS} for method in run.summary["methods"]]
    return Report(run.summary, COLUMNS, lambda: rows)


async def execute(run: Run) -> None:
    methods: list[dict[str, Any]] = []
    reference, errors = Outcomes(), Counter[str]()
    with run.within_budget():
        for name, changes in _variants(run.spec, "exemplars" in run.parts, "gold" in run.parts).items():
            figures, outcomes = await _try_method(run, name, run.spec.model_copy(update=changes), errors)
            if not methods:
                reference = outcomes
            elif shared := sorted(reference.keys() & outcomes.keys()):
                clusters, before = zip(*(reference[at] for at in shared), strict=True)
                paired = compare_outcomes(before, [outcomes[at][1] for at in shared], clusters)
                figures |= {**paired.difference.named("gain"), "p_value": paired.p_value}
            methods.append(figures)
            run.record("method", len(methods), figures)
    run.summary |= {
        "judge": run.plan.prompts["judge"].ref,
        "rows": len(run.plan.inputs["data"]),
        "methods": methods,
        "baselines": methods[0].get("baselines", {}) if methods else {},
        **failures(errors),
        "findings": _findings([method for method in methods if "accuracy" in method], run.spec.method),
    }


def _prepare(store: Store, data: Source, spec: MethodsSpec) -> Plan:
    prompt = resolve_judge(store, spec)
    if prompt.kind == "reward":
        raise InputError(f"{prompt.ref} is a trained model, and has only one way to judge. Use `moot eval`.")
    if len(set(spec.juror)) == 1:
        raise InputError("A jury needs at least two different models. Give --juror NAME once for each.")
    file = load_cases(data, spec, needs=prompt.needs if spec.reviews else (*prompt.needs, "label"))
    rows = require_reviews(store, file, file.name) if spec.reviews else file
    cases = NamedCases(file.name, (case for case in rows if case.label))
    cascading = spec.gold is not None and "cascade" not in spec.skip
    most_demanding = spec.model_copy(update={"method": "cascade"}) if cascading else spec
    return replace(plan_judging("methods", most_demanding, prompt, {"data": cases}, store), spec=spec)


def _variants(spec: MethodsSpec, has_exemplars: bool, has_gold: bool) -> dict[str, dict[str, Any]]:
    """How each one's settings differ from the run's. The reference comes first."""
    offered = {"single": True, "vote": True, "jury": bool(spec.juror), "debate": True, "cascade": has_gold}
    names = [spec.method, *(name for name, possible in offered.items() if possible and name not in spec.skip)]
    variants: dict[str, dict[str, Any]] = {name: {"method": name} for name in names}
    if "debate" in variants and "ablations" not in spec.skip:
        for agent in ("retrieve", *SPEAKERS) if has_exemplars else SPEAKERS:
            without = [*spec.without, agent]
            if agent not in spec.without and not {"judge", "reflect"} <= set(without):
                variants[f"debate without {agent}"] = {"method": "debate", "without": without}
    return variants


async def _try_method(run: Run, name: str, spec: Any, errors: Counter[str]) -> tuple[dict[str, Any], Outcomes]:
    prompt, gold_part = run.plan.prompts["judge"], f"gold for {name}"
    scale = scale_of(run.plan.prompts["judge"], next(iter(run.plan.inputs["data"])).is_pair)
    scorecard, spending, outcomes = Scorecard(scale), Spending(), Outcomes()
    leaks = await asyncio.to_thread(LeakCheck.of, run, scale)

    def collect(position: int, case: Case, verdict: Verdict) -> None:
        scorecard.add(case, verdict)
        leaks.add(case, verdict)
        spending.add_verdict(verdict)
        if verdict.error:
            errors[verdict.error] += 1
        else:
            outcomes[position] = (cluster_of(case), verdict.decision == case.label)

    if "gold" in run.parts and (spec.method == "cascade" or not _are_pairs(run)):
        await run.add_part(gold_part, run.parts["gold"], prompt)
    await run.add_part(name, run.parts["data"], prompt)
    await judge_part(run, name, await build_judge(run, spec=spec, gold_part=gold_part), collect)
    fitted: dict[str, Any] = {key: run.summary.pop(key) for key in ("calibration", "cascade") if key in run.summary}
    if spent := fitted.get("calibration") or fitted.get("cascade", {}).get("calibration"):
        spending.merge(Spending(spent["calls"], spent["tokens"], spent["cost"]))
    if found := leaks.summary():  # which rows leak is the same for every method
        run.summary["leaks"] = found["leaks"]
        run.summary.setdefault("without_leaks", {})[name] = found.get("without_leaks", {})
    failed = len(run.parts["data"]) - len(outcomes)
    return {"name": name, **scorecard.summary(), **asdict(spending), "failed": failed, **fitted}, outcomes


def _are_pairs(run: Run) -> bool:
    return next(iter(run.plan.inputs["data"])).is_pair


def _findings(methods: list[dict[str, Any]], reference: str) -> list[str]:
    if not methods:
        return []
    tested = sorted((method for method in methods if "p_value" in method), key=lambda method: method["p_value"])
    # Holm's correction: among this many comparisons, one would often look significant by luck.
    clear = takewhile(lambda test: test[1]["p_value"] * (len(tested) - test[0]) < SIGNIFICANT, enumerate(tested))
    better = [method["name"] for _, method in clear if method["gain"] > 0]
    said = [f"Clearly more accurate than {reference}: {', '.join(better)}."] if better else []
    if tested and not better:
        said.append(f"No method is clearly more accurate than {reference} on these rows.")
    best = max(methods, key=lambda method: method["accuracy"])
    return said + [
        f"No method beats the {name} baseline: at best {best['accuracy']:.1%} against {share:.1%}."
        for name, share in best["baselines"].items()
        if best["accuracy"] <= share
    ]
