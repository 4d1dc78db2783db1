"""A user's own code in the place of an agent or a judge. Whatever it raises fails the row, and nothing else."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import isawaitable, iscoroutinefunction
from numbers import Real
from typing import NotRequired, TypedDict

from mootcourt.records import Answer, Case, Fields, Verdict
from mootcourt.runtime.dry import Dry
from mootcourt.runtime.run import Run
from mootcourt.scales import NotOnScale, Scale

NO_CALL = ""  # the key of an answer that no model gave


class Outcome(TypedDict):
    fields: Fields
    score: NotRequired[float | None]
    error: NotRequired[str]


def without_gold(case: Case) -> Case:
    return replace(case, label=None, note=None, marks={}, labellers={})


async def own_points(run: Run, role: str, function: object, given: object) -> Answer:
    outcome = await _outcome(run, role, function, given, _as_points, [])
    return Answer(role, NO_CALL, outcome["fields"], error=outcome.get("error"), cost=0, calls=0)


async def own_ruling(run: Run, role: str, function: object, given: object, scale: Scale, use: str = "") -> Verdict:
    """`use` tells apart the functions that have one role in a run."""
    marks = {part.name: part.choices[0] for part in scale.parts}
    outcome = await _outcome(run, role, function, given, lambda said: _as_ruling(said, scale), marks, use)
    verdict = scale.decode(Answer(role, NO_CALL, outcome["fields"], error=outcome.get("error"), cost=0, calls=0))
    return replace(verdict, score=outcome.get("score"))


async def _outcome(
    run: Run,
    role: str,
    function: object,
    given: object,
    read: Callable[[object], Outcome],
    placeholder: object,
    use: str = "",
) -> Outcome:
    async def call() -> Outcome:
        try:
            return read(await _called(function, given))
        except Exception as error:
            return {"fields": {}, "error": f"{type(error).__name__}: {error}"}

    if isinstance(run.source, Dry):  # the function may cost money too
        return read(placeholder)
    if run.plan.retries_failures == "always":
        return await call()
    # Nobody can tell whether the code has changed since another run, so only this run's replay finds the outcome.
    return await run.remember(role, [run.id, use, given], call)


async def _called(function: object, given: object) -> object:
    call = getattr(function, "acall", function)  # as a judge from `court.judge` has
    assert callable(call)
    said = call(given) if iscoroutinefunction(call) else await asyncio.to_thread(call, given)
    return await said if isawaitable(said) else said


def _as_points(said: object) -> Outcome:
    points = [said] if isinstance(said, str) else said
    if not isinstance(points, list | tuple) or not all(isinstance(point, str) for point in points):
        raise TypeError(f"an advocate returns its points as text, not {said!r:.80}")
    return {"fields": {"points": [point for point in points if point]}}


def _as_ruling(said: object, scale: Scale) -> Outcome:
    """From a Verdict, a mapping with its keys or with marks, a decision, True or False, or a probability."""
    if isinstance(said, Verdict):
        said = {
            "decision": said.decision,
            "score": said.score,
            "reason": said.reason,
            "error": said.error,
            **said.marks,
        }
    elif not isinstance(said, Mapping):
        is_number = isinstance(said, Real) and not isinstance(said, int)
        said = {"score" if is_number and scale.ends else "decision": said}
    if said.get("error"):
        return {"fields": {}, "error": str(said["error"])}
    given, decision = said.get("score"), said.get("decision", said.get("verdict"))
    score = None if given is None else float(str(given))
    if score is not None and not 0 <= score <= 1:
        raise ValueError(f"a score is a probability from 0 to 1, not {score}")
    if decision is None and score is not None:
        decision = scale.decision_at(score, 0.5)
    fields: Fields = {"reason": str(said.get("reason") or "")}
    for part in scale.parts:
        if (mark := said.get(part.name, decision if len(scale.parts) == 1 else None)) is None:
            raise NotOnScale(f"it gave no {part.name}. Return one of {', '.join(part.choices)}")
        fields[part.name] = part.read(mark)
    return {"fields": fields, "score": score}
