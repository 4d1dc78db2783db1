"""The debate: retrieve -> judge -> positive and negative, at the same time -> reflect.

The judge gives a first ruling. If that settles the case, the graph ends there. Otherwise the advocates answer it, and
the reflect agent gives the verdict. A pair is argued in both orders, so each agent's work is a list, one for each view.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, product
from typing import Required, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from mootcourt.agents.advocates import argue
from mootcourt.agents.judge import Heard, rule
from mootcourt.agents.role import Asker
from mootcourt.records import Answer, Case, Verdict
from mootcourt.runtime.branches import together
from mootcourt.scales import Scale, scale_of
from mootcourt.scales.scale import Side

Retrieve = Callable[[Case], Awaitable[dict[int, Case]]]  # exemplars, by their position
ADVOCATES: tuple[Side, Side] = ("positive", "negative")


@dataclass(frozen=True, slots=True)
class Courtroom:
    """The settings of a debate, apart from its state."""

    asker: Asker
    retrieve: Retrieve | None = None
    both_orders: bool = True
    settles: Callable[[Case, Verdict], bool] = lambda case, ruling: False  # a first ruling that needs no debate
    last_role: str = "reflect"  # without the reflect agent, the judge hears the advocates

    def scale(self, case: Case) -> Scale:
        return scale_of(self.asker.prompt, case.is_pair)


class Debate(TypedDict, total=False):
    case: Required[Case]
    exemplars: dict[int, Case]
    rulings: list[Verdict]
    positive: list[Answer]
    negative: list[Answer]
    verdict: Verdict


async def retrieve(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, dict[int, Case]]:
    assert runtime.context.retrieve
    return {"exemplars": await runtime.context.retrieve(state["case"])}


async def judge(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, list[Verdict] | Verdict]:
    room = runtime.context
    scale = room.scale(state["case"])
    rulings = await together(*(rule(room.asker, scale.of_a_view, heard) for heard in _heard(state, room)))
    return {"rulings": rulings, "verdict": scale.join(rulings)}


def is_settled(state: Debate, runtime: Runtime[Courtroom]) -> bool:
    """A ruling that failed ends the debate too: the row has failed, and further calls would be wasted."""
    return state["verdict"].decision is None or runtime.context.settles(state["case"], state["verdict"])


async def positive(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, list[Answer]]:
    return {"positive": await _argue("positive", state, runtime.context)}


async def negative(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, list[Answer]]:
    return {"negative": await _argue("negative", state, runtime.context)}


async def reflect(state: Debate, runtime: Runtime[Courtroom]) -> dict[str, Verdict]:
    room = runtime.context
    scale = room.scale(state["case"])
    again = (_rule_again(state, room, view, heard) for view, heard in enumerate(_heard(state, room)))
    verdict = scale.join(await together(*again))
    if verdict.decision and "rulings" in state:
        first = state["verdict"]
        verdict = verdict.noting(overridden=(verdict.decision, verdict.marks) != (first.decision, first.marks))
    if best := _strongest(state.get("positive")):
        verdict = verdict.noting(case_for=best)
    if best := _strongest(state.get("negative")):
        verdict = verdict.noting(case_against=best)
    return {"verdict": verdict}


NODES = {node.__name__: node for node in (retrieve, judge, positive, negative, reflect)}
STAGES = (("retrieve",), ("judge",), ADVOCATES, ("reflect",))


@cache
def debate_graph(nodes: frozenset[str]) -> CompiledStateGraph[Debate, Courtroom, Debate, Debate]:
    """The graph of those nodes that are switched on."""
    graph = StateGraph(Debate, context_schema=Courtroom)
    for name in sorted(nodes):
        graph.add_node(name, NODES[name])  # type: ignore[call-overload]
    stages = [present for stage in STAGES if (present := [name for name in stage if name in nodes])]
    for before, after in pairwise([[START], *stages, [END]]):
        if before == ["judge"] and after != [END]:
            graph.add_conditional_edges("judge", _unless_settled(after), [*after, END])
        else:
            for source, target in product(before, after):
                graph.add_edge(source, target)
    return graph.compile(checkpointer=False)


def _unless_settled(onward: list[str]) -> Callable[[Debate, Runtime[Courtroom]], Awaitable[list[str]]]:
    async def unless_settled(state: Debate, runtime: Runtime[Courtroom]) -> list[str]:
        return [END] if is_settled(state, runtime) else onward

    return unless_settled


async def _argue(side: Side, state: Debate, room: Courtroom) -> list[Answer]:
    scale = room.scale(state["case"]).of_a_view
    return await together(*(argue(room.asker, scale, heard, side) for heard in _heard(state, room)))


async def _rule_again(state: Debate, room: Courtroom, view: int, heard: Heard) -> Verdict:
    """Its answers are all that was said about this view."""
    arguments = {side: state[side][view] for side in ADVOCATES if side in state}
    said = (*(heard.ruling.answers if heard.ruling else ()), *arguments.values())
    for answer in arguments.values():
        if answer.error:
            return Verdict(error=f"{answer.role}: {answer.error}", answers=said)
    points = {side: answer.texts("points") for side, answer in arguments.items()}
    heard = replace(heard, positive=points.get("positive"), negative=points.get("negative"))
    verdict = await rule(room.asker, room.scale(state["case"]).of_a_view, heard, room.last_role)
    return replace(verdict, answers=said + verdict.answers)


def _heard(state: Debate, room: Courtroom) -> list[Heard]:
    views = room.scale(state["case"]).views(state["case"], room.both_orders)
    exemplars, rulings = list(state.get("exemplars", {}).values()), state.get("rulings")
    return [Heard(view, exemplars, rulings[at] if rulings else None) for at, view in enumerate(views)]


def _strongest(arguments: list[Answer] | None) -> str | None:
    """Of the case as it was given. Advocates put their strongest point first."""
    return next(iter(arguments[0].texts("points")), None) if arguments and not arguments[0].error else None
