"""`--dry-run`: walk through a job with placeholders for replies, and add up what it would have asked."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from math import ceil
from typing import NotRequired, TypedDict, TypeVar, cast

from mootcourt.records import Message, Reply, Rows
from mootcourt.runtime.dry import Dry, Unstored, UnstoredRows
from mootcourt.runtime.plan import PinnedModel, Plan
from mootcourt.runtime.run import Row, Run, SummaryT
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.base import Spec
from mootcourt.specs.judging import CascadeSpec, JudgeSpec
from mootcourt.specs.label import LabelSpec
from mootcourt.storage.journal import Journal
from mootcourt.storage.paid import Cost, Habits, cost_of, habits_of

SAMPLE_ROWS = 200

S = TypeVar("S", bound=Spec)
Walk = Callable[[Run[S, SummaryT]], Awaitable[object]]


class Totals(Cost):
    calls: int
    input_tokens: int
    output_tokens: int
    reasoning_tokens: int  # of the output tokens


class Caveats(TypedDict):
    list_prices: bool
    reasoning_unknown: list[str]  # models with no stored call to learn from, whose reasoning is left out
    unpriced: list[str]


class Estimate(Totals, Caveats):
    """The most that the job takes if no reply is stored, and none has to be asked for again."""

    fewest: NotRequired[Totals]  # if no row is debated, for a method that debates only some
    with_student: NotRequired[bool]  # a student may save any share of the calls, so there is no `fewest`


class RolePrompt(TypedDict):
    role: str
    messages: list[Message]


class EstimateSummary(TypedDict):
    rows: int
    prompts: list[RolePrompt]  # each role's first
    estimate: Estimate


async def estimate_calls(
    workspace: Workspace, plan: Plan[S], walk: Walk[S, SummaryT], *, rows: int | None = None
) -> EstimateSummary:
    """`walk(run)` asks what the job would ask. It can be the job's own `execute`."""
    pinned, _ = workspace.connect_all(plan)
    models = {model.identity: model.name for model in pinned.values()}
    habits = {key: await asyncio.to_thread(habits_of, workspace.store, name, key) for key, name in models.items()}
    most, *fewest = [await _walk_through(workspace, each, walk, pinned, habits) for each in _extremes(plan)]
    estimate: Estimate = {**_totals(most), **caveats(most.totals, habits)}
    if isinstance(plan.spec, LabelSpec) and plan.spec.agreement is not None:
        estimate["with_student"] = True
    elif fewest:
        estimate["fewest"] = _totals(fewest[0])
    prompts: list[RolePrompt] = [{"role": role, "messages": messages} for role, messages in most.prompts.items()]
    return {
        "rows": len(plan.inputs.get("data", ())) if rows is None else rows,
        "prompts": prompts,
        "estimate": estimate,
    }


async def estimate_on_a_sample(
    workspace: Workspace, plan: Plan[S], execute: Walk[S, SummaryT], *judged: str
) -> EstimateSummary:
    """For a job whose calls grow in step with the rows of the parts that are `judged`."""
    parts = {part: plan.inputs[part] for part in judged if part in plan.inputs}
    rows = max(map(len, parts.values()), default=0)
    share = SAMPLE_ROWS / max(rows, SAMPLE_ROWS)
    samples: dict[str, Rows] = {
        part: list(sample_of(whole, ceil(share * len(whole))).values()) for part, whole in parts.items()
    }

    async def walk(run: Run[S, SummaryT]) -> None:
        with counting(run, times=1 / share):
            await execute(run)

    return await estimate_calls(workspace, replace(plan, inputs={**plan.inputs, **samples}), walk, rows=rows)


def caveats(models: Iterable[PinnedModel], habits: Mapping[str, Habits | None]) -> Caveats:
    """An embedded model sends no bill and hides no reasoning, so it needs none."""
    served = [model for model in models if not model.name.startswith("local:")]
    return {
        "list_prices": any(model.list_priced for model in served),
        "reasoning_unknown": sorted({model.name for model in served if not habits[model.identity]}),
        "unpriced": sorted({model.name for model in served if model.cost(Reply("")) is None}),
    }


@contextmanager
def counting(run: Run, *, times: float) -> Iterator[None]:
    """Within a dry run's walk: each request in this block stands for so many."""
    source = cast(Dry, run.source)
    before, source.weight = source.weight, source.weight * times
    try:
        yield
    finally:
        source.weight = before


def sample_of(rows: Rows, size: int = SAMPLE_ROWS) -> dict[int, Row]:
    """By position. The first row is among them, so that it is the one whose prompts are shown."""
    chosen = {0, *random.Random(0).sample(range(1, len(rows)), max(0, min(size, len(rows)) - 1))}
    return {position: row for position, row in enumerate(rows) if position in chosen}


def _extremes(plan: Plan[S]) -> list[Plan[S]]:
    """The plan in which every row is debated; and, if a first ruling can settle a row, the one in which all are."""

    def changed(**settings: object) -> Plan[S]:
        return replace(plan, spec=plan.spec.model_copy(update=settings))

    spec = plan.spec
    if not isinstance(spec, JudgeSpec):
        return [plan]
    plan = changed(embeddings=None)  # they cost money too, so words stand in for them
    if not spec.traits.staged:
        return [plan]
    if not (spec.traits.bounded and isinstance(spec, CascadeSpec)):
        return [changed(method="debate"), changed(method="single")]
    first_model = {"judge": spec.first_model} if spec.first_model else {}
    prompts = {**plan.prompts, "judge": plan.prompts.get("first", plan.prompts["judge"])}
    return [plan, replace(changed(method="single", role_model=spec.role_model | first_model), prompts=prompts)]


async def _walk_through(
    workspace: Workspace,
    plan: Plan[S],
    walk: Walk[S, SummaryT],
    pinned: Mapping[str, PinnedModel],
    habits: Mapping[str, Habits | None],
) -> Dry:
    store, source = workspace.store, Dry(habits)
    parts = {name: UnstoredRows.of(store, rows) for name, rows in plan.inputs.items()}
    run = Run(plan, cast(SummaryT, {}), Journal(store, ""), source, Unstored(store), pinned, parts)
    try:
        await walk(run)
    finally:
        run.journal.close()
    return source


def _totals(source: Dry) -> Totals:
    def total(name: str) -> int:
        return round(sum(used[name] for used in source.totals.values()))

    costs = [
        model.cost(Reply("", input_tokens=used["input_tokens"], output_tokens=used["output_tokens"]))
        for model, used in source.totals.items()
    ]
    return {
        "calls": total("calls"),
        "input_tokens": total("input_tokens"),
        "output_tokens": total("output_tokens"),
        "reasoning_tokens": total("reasoning_tokens"),
        **cost_of(len(costs), sum(filter(None, costs)), costs.count(None)),
    }
