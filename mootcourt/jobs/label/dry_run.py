"""`--dry-run`: walk rows through the real judge, but write down each request instead of sending it."""

import random
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from mootcourt.agents.role import Asker
from mootcourt.jobs.judging.judges import first_stage, in_both_orders, method_judge, retriever
from mootcourt.models.reply_format import estimate_input_tokens, final_messages
from mootcourt.records import Answer, Field, Reply, Request
from mootcourt.run import MAIN_MODEL, Plan, Run
from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.journal import Journal
from mootcourt.workspace import Workspace

SAMPLE_ROWS = 200
GUESSED_TOKENS = {"text": 50, "list": 120, "choice": 5}

T = TypeVar("T")


class DryRun(Run):
    asked: list[tuple[str, str, Request]]

    async def ask(self, role: str, request: Request, model_name: str | None = None) -> Answer:
        self.asked.append((role, model_name or self.spec.role_model.get(role, MAIN_MODEL), request))
        fields = request.shape.fields if request.shape else ()
        return Answer(role, "", {field.name: _placeholder(role, field) for field in fields})

    async def remember(self, role: str, about: object, compute: Callable[[], Awaitable[T]]) -> T:
        return await compute()


async def estimate(workspace: Workspace, plan: Plan) -> dict[str, Any]:
    """The first row's prompts, and totals scaled up from a sample. Stored replies are not counted off."""
    pinned, _ = workspace.connect_all(plan)
    unstored = {name: StoredRows(workspace.store, "", "", 0) for name in plan.inputs}
    run = DryRun(plan, Journal(workspace.store, ""), pinned, {}, unstored, workspace.notify)
    run.spec = plan.spec.model_copy(update={"embeddings": None})  # they cost money too; words stand in for them
    retrieve = retriever(run)
    stages = [method_judge(Asker(run, plan.prompts["judge"]), run.spec, retrieve)]
    if run.spec.method == "cascade":  # at worst, every row goes through both
        stages.insert(0, first_stage(run, run.spec, retrieve))
    totals, costs = dict.fromkeys(("calls", "input_tokens", "output_tokens"), 0.0), []
    prompts: list[dict[str, Any]] = []
    for rows in (plan.inputs[part] for part in ("data", "gold") if part in plan.inputs):
        sample = {0, *random.Random(0).sample(range(len(rows)), min(SAMPLE_ROWS, len(rows)))}
        weight = len(rows) / len(sample)
        for case in (case for position, case in enumerate(rows) if position in sample):
            run.asked = []
            for stage in stages:
                await in_both_orders(stage)(case)
            prompts = prompts or [{"role": role, "messages": final_messages(sent)} for role, _, sent in run.asked]
            for _, model, request in run.asked:
                guess = _guess_reply(request)
                totals["calls"] += weight
                totals["input_tokens"] += weight * guess.input_tokens
                totals["output_tokens"] += weight * guess.output_tokens
                costs.append(None if (cost := pinned[model].cost(guess)) is None else weight * cost)
    total_cost = None if None in costs else sum(filter(None, costs))
    figures = {name: round(total) for name, total in totals.items()}
    return {"rows": len(plan.inputs["data"]), "prompts": prompts, "estimate": {**figures, "cost": total_cost}}


def _placeholder(role: str, field: Field) -> Any:
    if field.kind == "choice":
        return field.choices[0]
    text = f"<the {role} agent's {field.name}>"
    return [text] if field.kind == "list" else text


def _guess_reply(request: Request) -> Reply:
    text = "".join(message["content"] for message in final_messages(request))
    # A placeholder is far shorter than what the agent would have written.
    unwritten = text.count(" agent's points>") * GUESSED_TOKENS["list"]
    output = sum(GUESSED_TOKENS[field.kind] for field in request.shape.fields) if request.shape else 0
    return Reply("", input_tokens=estimate_input_tokens(request) + unwritten, output_tokens=output)
