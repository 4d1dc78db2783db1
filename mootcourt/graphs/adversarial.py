"""The adversarial loop.

    clerk -> coach -> generator -> checker -> detector -> reflector -> editor <-> referee
      ^                                                                              |
      +------------------------------------------------------------------------------+

The coach edits the generator's rules, and the editor the detector's. The clerk records each round and ends the search.
"""

from functools import cache
from itertools import pairwise
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from mootcourt.agents.tuning.lessons import MOST_DIAGNOSES, MOST_SCANNED, Lesson, Mistake, reflect
from mootcourt.agents.tuning.negatives import Negative, attack, check
from mootcourt.agents.tuning.workshop import MOST_MISSES, Proposal, Workshop
from mootcourt.graphs.invoke import invoke
from mootcourt.records import Case, PromptVersion

LEAST_SCAN = 4  # rows; with less room than this a round could find nothing


class Search(TypedDict, total=False):
    judge: PromptVersion
    generator: PromptVersion
    negatives: list[Negative]
    mistakes: list[Mistake]
    contrasts: list[Case]
    lessons: list[Lesson]
    proposal: Proposal | None  # the coach's, and later in the round the editor's
    attacking: bool
    ended: str | None


async def clerk(state: Search, runtime: Runtime[Workshop]) -> Search:
    shop, spec = runtime.context, runtime.context.spec
    figures = await shop.measure(state["judge"])
    entry = shop.ledger.close_round(state["judge"], state["generator"], figures, state["negatives"])
    recent = shop.ledger.rounds[1:][-spec.patience :]
    if not figures:
        return {"ended": "failures"}
    if len(recent) == spec.patience and not any(each["accepted"] for each in recent):
        return {"ended": "patience"}
    if entry["round"] == spec.rounds:
        return {"ended": "rounds"}
    if shop.spare_room() < LEAST_SCAN + 1 or ("reflector" in spec.ablate and not shop.can_attack()):
        return {"ended": "budget"}
    return {"ended": None, "attacking": shop.can_attack()}


async def coach(state: Search, runtime: Runtime[Workshop]) -> Search:
    last = state["negatives"] if state["attacking"] else []
    return {"proposal": await runtime.context.coach(state["judge"], state["generator"], last), "negatives": []}


async def generator(state: Search, runtime: Runtime[Workshop]) -> Search:
    if not state["attacking"]:
        return {}
    return {"negatives": await runtime.context.spoil(state["judge"], state["generator"], state["proposal"])}


async def checker(state: Search, runtime: Runtime[Workshop]) -> Search:
    return {"negatives": await check(runtime.context.docket, state["judge"], state["negatives"])}


async def detector(state: Search, runtime: Runtime[Workshop]) -> Search:
    shop = runtime.context
    negatives = await attack(shop.docket, state["judge"], state["negatives"])
    shop.ledger.deposit(negatives)
    scanned = 0 if "reflector" in shop.spec.ablate else int(min(MOST_SCANNED, shop.spare_room() - 1))
    mistakes, contrasts = await shop.casebook.review(state["judge"], scanned)
    writer = await shop.settle_generator(state["proposal"], negatives) if state["proposal"] else state["generator"]
    return {"negatives": negatives, "mistakes": mistakes, "contrasts": contrasts, "generator": writer}


async def reflector(state: Search, runtime: Runtime[Workshop]) -> Search:
    shop, judge, mistakes = runtime.context, state["judge"], state["mistakes"]
    diagnosed = await reflect(shop.sitting(judge), shop.docket, mistakes, state["contrasts"]) if mistakes else []
    return {"lessons": diagnosed + shop.lessons_from(judge, state["negatives"])}


async def editor(state: Search, runtime: Runtime[Workshop]) -> Search:
    affordable = [lesson for lesson in state["lessons"] if runtime.context.spare_room(lesson) >= 0]
    proposal = await runtime.context.edit(state["judge"], affordable[0]) if affordable else None
    return {"proposal": proposal, "lessons": affordable[1:]}


async def referee(state: Search, runtime: Runtime[Workshop]) -> Search:
    return {"judge": await runtime.context.try_out(state["proposal"], state["generator"])} if state["proposal"] else {}


ROUND = (coach, generator, checker, detector, reflector, editor, referee)


@cache
def adversarial_graph() -> Any:
    graph = StateGraph(Search, context_schema=Workshop)
    for agent in (clerk, *ROUND):
        graph.add_node(agent.__name__, agent)
    graph.add_edge(START, "clerk")
    graph.add_conditional_edges("clerk", _go_on, ["coach", END])
    for before, after in pairwise(ROUND):
        graph.add_edge(before.__name__, after.__name__)
    graph.add_conditional_edges("referee", _next_lesson, ["editor", "clerk"])
    return graph.compile(checkpointer=False)


async def search(shop: Workshop) -> Search:
    prompts = shop.run.plan.prompts
    start: Search = {"judge": prompts["judge"], "generator": prompts["generator"], "negatives": []}
    steps_a_round = len(ROUND) + 2 * (MOST_DIAGNOSES + MOST_MISSES)
    return await invoke(adversarial_graph(), start, shop, steps=(shop.spec.rounds + 1) * steps_a_round)


async def _go_on(state: Search) -> str:
    return END if state["ended"] else "coach"


async def _next_lesson(state: Search) -> str:
    return "editor" if state["lessons"] else "clerk"
