"""A user's function as a judge: it takes a Case, without its gold."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field
from inspect import getdoc, getsource

from mootcourt.agents.own import own_ruling, without_gold
from mootcourt.records import Case, Judge, PromptVersion, Verdict, content_hash
from mootcourt.runtime.run import Run
from mootcourt.scales import scale_of


@dataclass(frozen=True, slots=True)
class FunctionVersion(PromptVersion):
    """The database keeps its name, docstring and a hash of its source. A field with an underscore is not stored."""

    _function: object = field(default=None, compare=False)


def version_of(function: object) -> FunctionVersion:
    inner = getattr(function, "version", None)  # of a judge from `court.judge`
    name, source = getattr(function, "__name__", type(function).__name__), ""
    with suppress(OSError, TypeError):  # typed at a prompt, or no plain function
        source = getsource(function)  # type: ignore[arg-type]
    task, rubric, needs = getdoc(function) or "", None, tuple[str, ...]()
    if isinstance(inner, PromptVersion):
        name, source, task, rubric, needs = inner.name, inner.hash, inner.task, inner.rubric, inner.needs
    plain = re.sub(r"[^\w.-]", "", name)[:60]
    digest = content_hash(source)
    return FunctionVersion(
        f"{plain}.function", task, "", needs=needs, rubric=rubric, kind="function", artifact=digest, _function=function
    )


def function_judge(run: Run, prompt: PromptVersion) -> Judge:
    """In a replay the prompt has no function, and the journal has what it returned."""
    function = prompt._function if isinstance(prompt, FunctionVersion) else None
    use = next(use for use, each in run.plan.prompts.items() if each is prompt)
    places = asyncio.Semaphore(run.plan.calling.concurrency)

    async def judge(case: Case) -> Verdict:
        async with places:
            return await own_ruling(run, "judge", function, without_gold(case), scale_of(prompt, case.is_pair), use)

    return judge
