"""`--dry-run`: walk rows through the real judge, but write down each request instead of sending it."""

import random
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from mootcourt.agents.role import Asker
from mootcourt.judges.build import first_stage, in_both_orders, method_judge, retriever
from mootcourt.models.reply_format import estimate_input_tokens, final_messages
from mootcourt.records import Answer, Case, Field, Judge, Message, Reply, Request, Verdict
from mootcourt.runtime.run import MAIN_MODEL, Plan, Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.journal import Journal

SAMPLE_ROWS = 200
GUESSED_TOKENS = {"text": 50, "list": 120, "choice": 5, "response": 200}

T = TypeVar("T")


RowWork = Callable[[Run, Judge, int, Any], Awaitable[object]]


class DryRun(Run):
    asked: list[tuple[str, str, Request]]

    async def ask(self, role: str, request: Request, model_name: str | None = None) -> Answer:
        self.asked.append((role, model_name or self.spec.role_model.get(role, MAIN_MODEL), request))
        if request.shape is None:  # samples must differ, or they would be judged as one
            return Answer(role, "", {"text": f"<the {role} agent's response {len(self.asked)}>"})
        return Answer(role, "", {field.name: _placeholder(role, field) for field in request.shape.fields})

    async def remember(self, role: str, about: object, compute: Callable[[], Awaitable[T]]) -> T:
        return await compute()

    def record(self, kind: str, step: int, body: object) -> None:
        pass


async def judge_case(run: Run, judge: Judge, position: int, case: Case) -> None:
    await in_both_orders(judge)(case)


async def estimate(workspace: Workspace, plan: Plan, work: RowWork = judge_case) -> dict[str, Any]:
    """Each role's first prompt, and totals scaled up from a sample. Stored replies are not counted off."""
    pinned, _ = workspace.connect_all(plan)
    unstored = {name: StoredRows(workspace.store, "", "", 0) for name in plan.inputs}
    run = DryRun(plan, Journal(workspace.store, ""), pinned, {}, unstored, lambda notice: None)
    run.spec = plan.spec.model_copy(update={"embeddings": None})  # they cost money too; words stand in for them
    judge, prompts = _every_stage(run), dict[str, list[Message]]()
    totals, costs = dict.fromkeys(("calls", "input_tokens", "output_tokens"), 0.0), []
    for part, on_row in (("data", work), ("gold", judge_case)):
        rows = plan.inputs.get(part, ())
        sample = {0, *random.Random(0).sample(range(len(rows)), min(SAMPLE_ROWS, len(rows)))}
        weight = len(rows) / len(sample)
        for position, row in (numbered for numbered in enumerate(rows) if numbered[0] in sample):
            run.asked = []
            await on_row(run, judge, position, row)
            for role, model, request in run.asked:
                if role not in prompts:
                    prompts[role] = final_messages(request)
                guess = _guess_reply(request)
                totals["calls"] += weight
                totals["input_tokens"] += weight * guess.input_tokens
                totals["output_tokens"] += weight * guess.output_tokens
                costs.append(None if (cost := pinned[model].cost(guess)) is None else weight * cost)
    figures = {name: round(total) for name, total in totals.items()}
    return {
        "rows": len(plan.inputs["data"]),
        "prompts": [{"role": role, "messages": messages} for role, messages in prompts.items()],
        "estimate": {**figures, "cost": None if None in costs else sum(filter(None, costs))},
    }


def _every_stage(run: Run) -> Judge:
    """At worst, every row of a cascade goes through both of its stages."""
    retrieve = retriever(run)
    last = method_judge(Asker(run, run.plan.prompts["judge"]), run.spec, retrieve)
    if run.spec.method != "cascade":
        return last
    first = first_stage(run, run.spec, retrieve)

    async def both(case: Case) -> Verdict:
        await first(case)
        return await last(case)

    return both


def _placeholder(role: str, field: Field) -> Any:
    if field.kind == "choice":
        return field.choices[0]
    text = f"<the {role} agent's {field.name}>"
    return [text] if field.kind == "list" else text


def _guess_reply(request: Request) -> Reply:
    text = "".join(message["content"] for message in final_messages(request))
    # A placeholder is far shorter than what the agent would have written.
    unwritten = text.count(" agent's points>") * GUESSED_TOKENS["list"]
    unwritten += text.count(" agent's response ") * GUESSED_TOKENS["response"]
    output = sum(
        GUESSED_TOKENS[kind]
        for kind in ([each.kind for each in request.shape.fields] if request.shape else ["response"])
    )
    return Reply("", input_tokens=estimate_input_tokens(request) + unwritten, output_tokens=output)
