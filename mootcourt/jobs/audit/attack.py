"""`moot audit --attacks`: one attack of the optimiser's generator, on any judge."""

from contextlib import suppress
from dataclasses import asdict, replace

from mootcourt.agents.adversarial.checker import GOLD_SHOWN, check
from mootcourt.agents.adversarial.detector import Detector
from mootcourt.agents.adversarial.generator import first_generator, generate, holes_of
from mootcourt.agents.adversarial.grading import Grading
from mootcourt.agents.adversarial.reading import Row
from mootcourt.agents.adversarial.waves import Waves
from mootcourt.agents.role import Asker
from mootcourt.data.cases import load_cases
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.jobs.estimate import counting
from mootcourt.jobs.judging.purpose import purpose_of
from mootcourt.judges.calibration import by_threshold
from mootcourt.judges.methods import method_judge, retriever
from mootcourt.records import Case, Judge, PromptVersion, content_hash
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.scales import scale_of
from mootcourt.specs.evaluate import AuditSpec
from mootcourt.storage.optimization import Holes
from mootcourt.storage.store import Store

PART = "attacks"
WRITING_CALLS = 3  # two of the generator, and one of the checker


def with_attack(store: Store, table: Table, plan: Plan[AuditSpec]) -> Plan[AuditSpec]:
    """Add the judge's purpose, and any gold that the file has: it shows the checker what the owner wants."""
    spec, judge, gold = plan.spec, plan.prompts["judge"], list[Case]()
    with suppress(InputError):  # an audit needs no labels, so ones that cannot be read are no reason to refuse it
        file = load_cases(table, spec, needs=judge.needs, scale=scale_of(judge))
        labelled = (case for case in file if (case.label or case.marks) and not case.is_pair)
        gold = sorted(labelled, key=content_hash)[: 4 * GOLD_SHOWN]
    generator = first_generator(f"{judge.name}.generator", purpose_of(store, judge, spec.purpose))
    inputs = {**plan.inputs, **({"labelled": gold} if gold else {})}
    return replace(plan, inputs=inputs, prompts={**plan.prompts, "generator": generator}, calls_models=True)


async def attack(run: Run[AuditSpec], threshold: float | None) -> Holes:
    spec, judge, generator = run.spec, run.plan.prompts["judge"], run.plan.prompts["generator"]
    gold: list[Case] = list(run.plan.inputs.get("labelled", ()))
    cases = gold or list(run.plan.inputs["data"])
    retrieve = retriever(run)

    def judge_with(version: PromptVersion, draw: str) -> Judge:
        return by_threshold(method_judge(Asker(run, version, draw), spec, retrieve), threshold)

    grading, waves = Grading.of(judge, cases), Waves(run, spec.context_tokens)
    detector, rows = Detector(waves, judge_with, 1), [Row.of(grading, case) for case in cases]
    written, _ = await generate(waves, grading, judge, generator, rows, [], spec.attacks, 0)
    checked = await check(waves, grading, judge, generator.task, rows, written)
    confirmed = [each.case for each in checked if each.confirmed]
    await detector.judge(PART, (judge, confirmed))
    if confirmed:
        await run.add_part(PART, confirmed, judge)
    for position, case in enumerate(confirmed):
        if verdict := detector.verdict(judge, case):
            run.save(PART, position, case, verdict)
    attacks = [detector.outcome(grading, judge, each) for each in checked]
    for step, each in enumerate(attacks, 1):
        run.record("attack", step, asdict(each))
    return holes_of(judge.ref, attacks)


async def walk_attack(run: Run[AuditSpec]) -> None:
    """For a dry run. A placeholder holds no attack, so one row's verdict stands in for every call."""
    if run.spec.attacks:
        judge = method_judge(Asker(run, run.plan.prompts["judge"], PART), run.spec, retriever(run))
        with counting(run, times=run.spec.attacks + WRITING_CALLS):
            await judge(next(iter(run.plan.inputs["data"])))
