"""`moot draft`: from rows with no labels and a sentence of purpose to a first judge."""

import asyncio
import heapq
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import cast

from mootcourt.agents.adversarial.grading import Grading
from mootcourt.agents.adversarial.log import cited_rows, keep_version, with_learnt
from mootcourt.agents.adversarial.reading import Row, numbered
from mootcourt.agents.adversarial.reflector import Reflector
from mootcourt.agents.adversarial.survey import Survey, survey
from mootcourt.agents.adversarial.waves import Waves
from mootcourt.data.cases import load_cases
from mootcourt.data.needs import TEXTS, needs_to_read
from mootcourt.data.splits import is_sealed
from mootcourt.errors import InputError
from mootcourt.jobs.estimate import estimate_calls
from mootcourt.jobs.judging.plan import NamedCases
from mootcourt.jobs.judging.run_rows import rows_of_run
from mootcourt.jobs.report import Report
from mootcourt.records import Case, PromptVersion, content_hash
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.base import Source
from mootcourt.specs.optimize import DraftSpec
from mootcourt.storage.history import BEST, check_name, find_current, resolve_version, set_alias
from mootcourt.storage.optimization import FirstDraft
from mootcourt.storage.reviews import apply_reviews

POOL = 20  # times the sample: the rows from which a varied one is picked


async def perform(workspace: Workspace, data: Source, spec: DraftSpec) -> Report:
    plan = await asyncio.to_thread(_prepare, workspace, data, spec)
    if spec.dry_run:
        return Report(await estimate_calls(workspace, plan, _read_sample))
    async with workspace.start(plan) as run:
        current = await asyncio.to_thread(find_current, run.store, spec.name)
        found = await execute(run)
        # As with an import, a name that means something already goes on meaning it.
        meant = current or await asyncio.to_thread(resolve_version, run.store, found.judge)
        await asyncio.to_thread(set_alias, run.store, meant, BEST)
        cast(dict[str, object], run.summary).update(asdict(replace(found, best=meant.ref)))
    failures = cast(list[dict[str, object]], cast(dict[str, object], run.summary).get("failures", []))
    return Report(run.summary, list(failures[0]) if failures else (), lambda: failures)


async def execute(run: Run[DraftSpec]) -> FirstDraft:
    spec, sample, reviewed = run.spec, list(run.plan.inputs["data"]), list(run.plan.inputs.get("train", ()))
    found = await _read_sample(run)
    reason = f"drafted from {found.rows:,} rows, and not yet measured"
    origin = {"reason": reason, "purpose": spec.purpose, "cited": cited_rows(found.draft)}
    learnt = [case for case in (*sample, *reviewed) if case.label or case.note]
    judge = await keep_version(run, 1, with_learnt(found.draft.version, learnt), None, True, origin)
    return FirstDraft(
        name=spec.name,
        judge=judge.ref,
        rows=found.rows,
        reviewed=len(reviewed),
        failures=found.failures,
        task=judge.task,
        question=judge.question,
        rules=list(judge.rules),
    )


async def _read_sample(run: Run[DraftSpec]) -> Survey:
    spec, sample, reviewed = run.spec, list(run.plan.inputs["data"]), run.plan.inputs.get("train", ())
    shared = [text for text in TEXTS if all(getattr(case, text) is not None for case in sample)]
    blank = PromptVersion(spec.name, spec.purpose, "Does the response pass?", needs=(*shared, *needs_to_read(sample)))
    reflector = Reflector(Waves(run, spec.context_tokens), spec.max_words, spec.max_rules)
    grading = Grading.of(blank, sample)
    return await survey(reflector, blank, *([Row.of(grading, case) for case in cases] for cases in (sample, reviewed)))


def _prepare(workspace: Workspace, data: Source, spec: DraftSpec) -> Plan[DraftSpec]:
    current = find_current(workspace.store, check_name(spec.name))
    if current and current.kind != "judge":
        raise InputError(f"{current.ref} is a {current.kind}. Pass another --name.")
    file = load_cases(rows_of_run(workspace.store, data) or data, spec)
    if columns := file.layout.describe():
        workspace.notify(columns)
    reviews = apply_reviews(workspace.store, file, spec.name, spec.reviews_of)

    def cases() -> Iterable[Case]:
        """What people said of a sealed row stays unread, so that `moot optimize` can still test on it."""
        return (
            replace(case, label=None, note=None, marks={}, labellers={}) if is_sealed(case) else case
            for case in numbered(reviews)
        )

    reviewed = _first((case for case in cases() if case.label or case.note), spec.sample, spec.seed)
    splits = {"data": _varied(cases(), spec), "train": reviewed}
    inputs = {name: NamedCases(file.name, rows) for name, rows in splits.items() if rows}
    return Plan("draft", spec, inputs, retries_failures="never")


def _varied(cases: Iterable[Case], spec: DraftSpec) -> list[Case]:
    """Rows of every length, each as likely as any other to be drawn, so that shares can be estimated from them."""
    pool = sorted(_first(cases, POOL * spec.sample, spec.seed), key=lambda case: len(case.judged_text))
    size = min(spec.sample, len(pool))
    return _first((pool[(2 * at + 1) * len(pool) // (2 * size)] for at in range(size)), size, spec.seed)


def _first(cases: Iterable[Case], most: int, seed: int) -> list[Case]:
    """In an order that is as good as random, and without copies."""
    drawn = heapq.nsmallest(most, cases, key=lambda case: content_hash([seed, case.shown()]))
    return list({case.identity(): case for case in drawn}.values())
