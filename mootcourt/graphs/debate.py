"""The debate: retrieve -> positive and negative, at the same time -> judge -> reflect."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from typing import Any, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from mootcourt.agents.role import Asker
from mootcourt.agents.verdicts import decision_of, verdict_from
from mootcourt.graphs.invoke import invoke
from mootcourt.prompts.shapes import decision_shape, points_shape
from mootcourt.records import Answer, Case, Verdict
from mootcourt.specs.judging import SPEAKERS

Retrieve = Callable[[Case], Awaitable[dict[int, Case]]]
STAGES = (("retrieve",), ("positive", "negative"), ("judge",), ("reflect",))


@dataclass(frozen=True, slots=True)
class DebateContext:
    asker: Asker
    case: Case
    retrieve: Retrieve | None


class Debate(TypedDict, total=False):
    exemplars: dict[int, Case]
    positive: Answer
    negative: Answer
    judge: Answer
    reflect: Answer


async def retrieve(state: Debate, runtime: Runtime[DebateContext]) -> Debate:
    assert runtime.context.retrieve
    return {"exemplars": await runtime.context.retrieve(runtime.context.case)}


async def positive(state: Debate, runtime: Runtime[DebateContext]) -> Debate:
    return {"positive": await _argue("positive", state, runtime.context)}


async def negative(state: Debate, runtime: Runtime[DebateContext]) -> Debate:
    return {"negative": await _argue("negative", state, runtime.context)}


async def judge(state: Debate, runtime: Runtime[DebateContext]) -> Debate:
    return {} if _failed(state) else {"judge": await _decide("judge", state, runtime.context)}


async def reflect(state: Debate, runtime: Runtime[DebateContext]) -> Debate:
    return {} if _failed(state) else {"reflect": await _decide("reflect", state, runtime.context)}


AGENTS = {agent.__name__: agent for agent in (retrieve, positive, negative, judge, reflect)}


@cache
def debate_graph(agents: frozenset[str]) -> Any:
    """The graph of those agents that are switched on."""
    graph = StateGraph(Debate, context_schema=DebateContext)
    for name in sorted(agents):
        graph.add_node(name, AGENTS[name])
    stages = [present for stage in STAGES if (present := [name for name in stage if name in agents])]
    for before, after in pairwise([[START], *stages, [END]]):
        for source, target in product(before, after):
            graph.add_edge(source, target)
    return graph.compile(checkpointer=False)


async def debate(context: DebateContext, agents: frozenset[str]) -> Verdict:
    state: Debate = await invoke(debate_graph(agents), {}, context, steps=len(STAGES) + 1)
    details: dict[str, Any] = {"exemplars": list(state["exemplars"])} if "exemplars" in state else {}
    if "judge" in state and "reflect" in state and not _failed(state):
        details["overridden"] = decision_of(state["judge"]) != decision_of(state["reflect"])
    return verdict_from(_answers(state), **details)


async def _argue(side: Literal["positive", "negative"], state: Debate, context: DebateContext) -> Answer:
    return await context.asker.ask(side, points_shape(side, context.case.is_pair), **_heard(state, context))


async def _decide(role: str, state: Debate, context: DebateContext) -> Answer:
    shape = decision_shape(context.asker.prompt, context.case.is_pair)
    return await context.asker.ask(role, shape, **_heard(state, context))


def _heard(state: Debate, context: DebateContext) -> dict[str, Any]:
    """What a role's template is given. An agent that has not spoken is None."""
    return {
        "case": context.case,
        "exemplars": list(state.get("exemplars", {}).values()),
        "positive": state["positive"].fields["points"] if "positive" in state else None,
        "negative": state["negative"].fields["points"] if "negative" in state else None,
        "ruling": state["judge"].fields if "judge" in state else None,
    }


def _answers(state: Any) -> list[Answer]:
    return [state[role] for role in SPEAKERS if role in state]


def _failed(state: Debate) -> bool:
    return any(answer.error for answer in _answers(state))
