"""`moot check`: ask an endpoint one easy question, as a job would, and report what it supports."""

import time
from dataclasses import replace
from typing import Literal, TypedDict

from mootcourt.errors import CallFailed, InputError, MootError, Stopped
from mootcourt.jobs.report import Report
from mootcourt.models.failures import one_line
from mootcourt.models.http import HttpModel
from mootcourt.models.negotiation import Negotiator
from mootcourt.models.parse import Unparsable, after_reasoning, parse_reply
from mootcourt.records import Field, Model, Reply, Request, Shape
from mootcourt.runtime.plan import PinnedModel
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales.binary import binary_scale
from mootcourt.specs.endpoint import Endpoint

LISTING_SECONDS = 10
ROOM_TO_REASON = 16_384  # tokens, for a second try

_VERDICT = binary_scale("Is the response correct?").parts[0].field()
PROBE = Request(
    [
        {"role": "system", "content": "Judge whether a response answers its question correctly."},
        {"role": "user", "content": "Question: What colour is fresh snow?\nResponse: White."},
    ],
    Shape("decision", (Field("reason", "text", "Give the reason in one sentence."), _VERDICT)),
    max_tokens=4096,
)


class CheckSummary(TypedDict, total=False):
    status: Literal["done", "failed"]
    model: str
    problem: str | None
    server: str
    models: list[str]  # the server's, where it did not answer
    # Where it answered:
    verdict: str | None
    seconds: float
    bare_json: bool
    reasoning_in_reply: bool
    probabilities: dict[str, float] | None
    tokens: dict[str, int]
    cost: float | None
    format: str | None
    temperature: bool
    token_cap: str | None
    system_role: bool


async def perform(workspace: Workspace, data: None, spec: Endpoint) -> Report:
    if not spec.model and spec.urls():
        spec = spec.model_copy(update={"model": await _only_model(spec, workspace)})
    pinned, model = workspace.connect(spec)
    negotiator: Negotiator | None = getattr(model, "negotiator", None)
    summary: CheckSummary = {"status": "done", "model": model.name, "problem": None}
    if negotiator:
        negotiator.start_afresh()
    try:
        summary.update(await _probe(model, pinned))
    except (CallFailed, Stopped) as error:
        summary["problem"] = str(error)
    if summary["problem"]:
        summary["status"] = "failed"
    elif negotiator:
        negotiator.conclude()
    if isinstance(model, HttpModel):
        summary["server"] = model.where
        if "seconds" in summary:
            dialect = model.negotiator.dialect
            summary["format"], summary["token_cap"] = dialect.format, dialect.cap
            summary["temperature"], summary["system_role"] = dialect.temperature, dialect.system_role
        else:
            summary["models"] = await _served_models(model)
    return Report(summary)


async def _probe(model: Model, pinned: PinnedModel) -> CheckSummary:
    replies: list[Reply] = []
    for cap in (PROBE.max_tokens, ROOM_TO_REASON):
        started = time.monotonic()
        replies.append(reply := await model.complete(replace(PROBE, max_tokens=cap)))
        if not reply.problem:
            break
    verdict, problem, answer = None, reply.problem, reply.text
    if not problem:
        try:
            verdict = str(parse_reply(reply.text, PROBE.shape, PROBE.messages)["verdict"])
            answer = after_reasoning(reply.text)
        except Unparsable as unparsable:
            problem = f"The reply could not be read: {unparsable}. It began: {one_line(reply.text)[:200]}"
    text, costs = reply.text.strip(), [pinned.cost(each) if each.counted else None for each in replies]
    return {
        "problem": problem,
        "verdict": verdict,
        "seconds": time.monotonic() - started,
        "bare_json": text.startswith("{") and text.endswith("}"),
        "reasoning_in_reply": "</think>" in text or answer != reply.text,
        "probabilities": reply.probabilities.get("verdict"),
        "tokens": {
            "input": sum(each.input_tokens for each in replies),
            "output": sum(each.output_tokens for each in replies),
            "reasoning": sum(each.reasoning_tokens for each in replies),
        },
        "cost": None if None in costs else sum(cost or 0 for cost in costs),
    }


async def _only_model(spec: Endpoint, workspace: Workspace) -> str:
    model = HttpModel(spec, workspace.notify)
    try:
        names = await model.served_models(LISTING_SECONDS)
    except TimeoutError:
        raise Stopped(f"{model.where} did not list its models in {LISTING_SECONDS} s.") from None
    finally:
        await model.close()
    if len(names) != 1:
        raise InputError(f"Pass --model NAME. {model.where} lists: {', '.join(names[:50]) or 'none'}.")
    return names[0]


async def _served_models(model: HttpModel) -> list[str]:
    try:
        return await model.served_models(LISTING_SECONDS)
    except (MootError, TimeoutError):
        return []
