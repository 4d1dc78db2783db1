"""The debate: retrieve -> judge -> positive and negative, at the same time -> reflect.

The judge gives a first ruling. If that settles the case, the graph ends there. Otherwise the advocates answer it, and
the reflect agent gives the verdict. A pair is argued in both orders, so each agent's work is a list, one for each view.
"""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from operator import or_
from typing import Annotated, Required, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from mootcourt.agents.advocates import argue
from mootcourt.agents.judge import Heard, Retrieve, rule
from mootcourt.agents.own import own_points, own_ruling, without_gold
from mootcourt.agents.role import Asker
from mootcourt.records import Answer, Case, Verdict
from mootcourt.runtime.branches import together
from mootcourt.scales import Scale, scale_of
from mootcourt.scales.scale import Side

ADVOCATES: tuple[Side, Side] = ("positive", "negative")


@dataclass(frozen=True, slots=True)
class Courtroom:
    """The settings of a debate, apart from its state."""

    asker: Asker
    retrieve: Retrieve | None = None
    both_orders: bool = True
    settles: Callable[[Case, Verdict], bool] = lambda case, ruling: False  # a first ruling that needs no debate
    last_role: str = "reflect"  # without the reflect agent, the judge hears the advocates
    agents: Mapping[str, object] = field(default_factory=dict)  # the user's own: a function, or an advocate's brief

    def scale(self, case: Case) -> Scale:
        return scale_of(self.asker.prompt, case.is_pair)

    def ends_with(self, case: Case, ruling: Verdict) -> bool:
        """A first ruling that failed ends the debate too: the row has failed, and further calls would be wasted."""
        return ruling.decision is None or self.settles(case, ruling)


class Ruled(TypedDict):
    rulings: list[Verdict]
    verdict: Verdict


class Debate(TypedDict, total=False):
    case: Required[Case]
    exemplars: dict[int, Case]
    rulings: list[Verdict]
    positive: list[Answer]
    negative: list[Answer]
    others: Annotated[dict[str, list[Answer]], or_]  # of the advocates that the user added, by name
    verdict: Verdict


async def retrieve(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, dict[int, Case]]:
    assert runtime.context.retrieve
    return {"exemplars": await runtime.context.retrieve(state["case"])}


async def judge(state: Debate, runtime: Runtime[Courtroom]) -> Ruled:
    room = runtime.context
    scale = room.scale(state["case"])
    rulings = await together(*(_rule("judge", room, heard) for heard in _heard(state, room)))
    return {"rulings": rulings, "verdict": scale.join(rulings)}


async def positive(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, list[Answer]]:
    return {"positive": await _argue("positive", state, runtime.context)}


async def negative(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, list[Answer]]:
    return {"negative": await _argue("negative", state, runtime.context)}


async def _added(name: str, state: Debate, runtime: Runtime[Courtroom]) -> dict[str, dict[str, list[Answer]]]:
    return {"others": {name: await _argue(name, state, runtime.context)}}


async def reflect(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, Verdict]:
    room = runtime.context
    scale = room.scale(state["case"])
    again = (_rule_again(state, room, view, heard) for view, heard in enumerate(_heard(state, room)))
    verdict = scale.join(await together(*again))
    if verdict.decision and state.get("rulings"):
        first = state["verdict"]
        verdict = verdict.noting(overridden=(verdict.decision, verdict.marks) != (first.decision, first.marks))
    if best := _strongest(state.get("positive")):
        verdict = verdict.noting(case_for=best)
    if best := _strongest(state.get("negative")):
        verdict = verdict.noting(case_against=best)
    return {"verdict": verdict}


NODES = {node.__name__: node for node in (retrieve, judge, positive, negative, reflect)}


def node_for(name: str) -> Callable[..., Awaitable[Mapping[str, object]]]:
    return NODES.get(name) or partial(_added, name)


def successors(nodes: Collection[str], start: str, end: str) -> dict[str, list[str]]:
    """The nodes that follow `start` and each of `nodes`. A stage with no node is passed over."""
    stages = (["retrieve"], ["judge"], [*ADVOCATES, *sorted({*nodes} - NODES.keys())], ["reflect"])
    present = [names for stage in stages if (names := [name for name in stage if name in nodes])]
    return {name: after for before, after in pairwise([[start], *present, [end]]) for name in before}


@cache
def debate_graph(nodes: frozenset[str]) -> CompiledStateGraph[Debate, Courtroom, Debate, Debate]:
    """The graph of those nodes that are switched on."""
    graph = StateGraph(Debate, context_schema=Courtroom)
    for name, following in successors(nodes, START, END).items():
        if name == "judge":
            graph.add_node(name, partial(_judge_and_route, following), destinations=(*following, END))
            continue
        if name != START:
            graph.add_node(name, node_for(name))
        for target in following:
            graph.add_edge(name, target)
    return graph.compile(checkpointer=False)


async def _judge_and_route(following: list[str], state: Debate, runtime: Runtime[Courtroom]) -> Command[str]:
    """A conditional edge would do the same, at the cost of one more step for LangGraph to run."""
    ruled = await judge(state, runtime)
    return Command(update=ruled, goto=END if runtime.context.ends_with(state["case"], ruled["verdict"]) else following)


async def _argue(role: str, state: Debate, room: Courtroom) -> list[Answer]:
    scale, own, views = room.scale(state["case"]).of_a_view, room.agents.get(role), _heard(state, room)
    if own is None or isinstance(own, str):
        return await together(*(argue(room.asker, scale, heard, role, own) for heard in views))
    return await together(*(own_points(room.asker.run, role, own, _for_own_code(heard)) for heard in views))


async def _rule(role: str, room: Courtroom, heard: Heard) -> Verdict:
    scale = room.scale(heard.case).of_a_view
    if own := room.agents.get(role):
        return await own_ruling(room.asker.run, role, own, _for_own_code(heard), scale)
    return await rule(room.asker, scale, heard, role)


def _for_own_code(heard: Heard) -> Heard:
    return replace(heard, case=without_gold(heard.case))


async def _rule_again(state: Debate, room: Courtroom, view: int, heard: Heard) -> Verdict:
    """Its answers are all that was said about this view."""
    arguments: dict[str, Answer] = {side: state[side][view] for side in ADVOCATES if side in state}
    added = {name: answers[view] for name, answers in sorted(state.get("others", {}).items())}
    arguments |= added
    said = (*(() if heard.ruling is None else heard.ruling.answers), *arguments.values())
    for answer in arguments.values():
        if answer.error:
            return Verdict(error=f"{answer.role}: {answer.error}", answers=said)
    points = {side: answer.texts("points") for side, answer in arguments.items()}
    heard = replace(heard, positive=points.get("positive"), negative=points.get("negative"))
    verdict = await _rule(room.last_role, room, replace(heard, others={name: points[name] for name in added}))
    return replace(verdict, answers=said + verdict.answers)


def _heard(state: Debate, room: Courtroom) -> list[Heard]:
    views = room.scale(state["case"]).views(state["case"], room.both_orders)
    exemplars, rulings = list(state.get("exemplars", {}).values()), state.get("rulings")
    return [Heard(view, exemplars, rulings[at] if rulings else None) for at, view in enumerate(views)]


def _strongest(arguments: list[Answer] | None) -> str | None:
    """Of the case as it was given. Advocates put their strongest point first."""
    return next(iter(arguments[0].texts("points")), None) if arguments and not arguments[0].error else None
