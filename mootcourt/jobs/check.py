"""`moot check`: ask an endpoint one easy question, and report what it supports. Nothing is stored."""

import asyncio
import time
from dataclasses import replace
from typing import Any

from mootcourt.errors import CallFailed, InputError, MootError, Stopped
from mootcourt.jobs.report import Report
from mootcourt.models.failures import one_line
from mootcourt.models.http import HttpModel
from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.records import BAD, GOOD, Field, Model, Request, Shape
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.endpoint import Endpoint

LISTING_SECONDS = 10

_VERDICT = Field("verdict", "choice", "Is the response correct?", (GOOD, BAD), ("yes", "no"))
PROBE = Request(
    [{"role": "user", "content": "Judge this response.\n\nQuestion: What colour is fresh snow?\nResponse: White."}],
    Shape("decision", (Field("reason", "text", "Give the reason in one sentence."), _VERDICT)),
    max_tokens=1024,
)


async def perform(workspace: Workspace, data: None, spec: Endpoint) -> Report:
    if not spec.model and spec.urls():
        spec = spec.model_copy(update={"model": await _only_model(spec, workspace)})
    pinned, model = workspace.connect(spec)
    summary: dict[str, Any] = {"status": "done", "model": model.name, "problem": None}
    try:
        summary |= await _probe(model, pinned.cost)
    except (CallFailed, Stopped) as error:
        summary["problem"] = str(error)
    if isinstance(model, HttpModel):
        summary["server"] = model.where
        if "seconds" in summary:
            dialect = model.dialect
            summary |= {"format": dialect.format, "temperature": dialect.temperature, "token_cap": dialect.cap}
        else:
            summary["models"] = await _served_models(model)
    return Report(summary | {"status": "failed" if summary["problem"] else "done"})


async def _probe(model: Model, cost_of: Any) -> dict[str, Any]:
    started = time.monotonic()
    reply = await model.complete(PROBE)
    if reply.cut_off:  # a reasoning model spent the cap on thought
        started = time.monotonic()
        reply = await model.complete(replace(PROBE, max_tokens=16_384))
    verdict, problem = None, reply.problem
    if not problem:
        try:
            verdict = parse_reply(reply.text, PROBE.shape, PROBE.messages)["verdict"]
        except Unparsable as unparsable:
            problem = f"The reply could not be read: {unparsable}. It began: {one_line(reply.text)[:200]}"
    text = reply.text.strip()
    return {
        "problem": problem,
        "verdict": verdict,
        "seconds": time.monotonic() - started,
        "bare_json": text.startswith("{") and text.endswith("}"),
        "reasoning_in_reply": "</think>" in text,
        "probabilities": reply.probabilities.get("verdict"),
        "tokens": {"input": reply.input_tokens, "output": reply.output_tokens},
        "cost": cost_of(reply),
    }


async def _only_model(spec: Endpoint, workspace: Workspace) -> str:
    model = HttpModel(spec, workspace.notify)
    try:
        names = await asyncio.wait_for(model.served_models(), LISTING_SECONDS)
    except TimeoutError:
        raise Stopped(f"{model.where} did not list its models in {LISTING_SECONDS} s.") from None
    finally:
        await model.close()
    if len(names) != 1:
        raise InputError(f"Pass --model NAME. {model.where} lists: {', '.join(names[:50]) or 'none'}.")
    return names[0]


async def _served_models(model: HttpModel) -> list[str]:
    try:
        return await asyncio.wait_for(model.served_models(), LISTING_SECONDS)
    except (MootError, TimeoutError):
        return []
