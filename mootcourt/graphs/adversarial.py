"""The adversarial loop.

    clerk -> coach -> generator -> checker -> detector -> reflector -> editor <-> screener -> referee
      ^                                                       ^                      |           |
      |                                                       +----------------------+           |
      +------------------------------------------------------------------------------------------+

The coach edits the generator's rules, and the editor the detector's. The edits that pass the screener build on one
another, and the referee accepts them if together they beat the round's first version. The clerk records each round
and ends the search.
"""

from functools import cache
from itertools import pairwise
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from mootcourt.agents.tuning.bundle import Bundle, Proposal
from mootcourt.agents.tuning.lessons import MOST_DIAGNOSES, MOST_SCANNED, Lesson, reflect
from mootcourt.agents.tuning.negatives import Negative, attack, check
from mootcourt.agents.tuning.tuner import MOST_MISSES, Tuner
from mootcourt.graphs.invoke import invoke
from mootcourt.records import PromptVersion

LEAST_SCAN = 4  # rows; with less room than this a round could find nothing
MOST_REFLECTIONS = 3  # in a round


class Search(TypedDict, total=False):
    judge: PromptVersion
    generator: PromptVersion
    negatives: list[Negative]
    bundle: Bundle
    reflected_on: list[PromptVersion]  # the bundle's drafts
    lessons: list[Lesson]
    proposal: Proposal | None  # the coach's, and later in the round the editor's
    attacking: bool
    ended: str | None


async def clerk(state: Search, runtime: Runtime[Tuner]) -> Search:
    tuner, spec = runtime.context, runtime.context.spec
    figures = await tuner.measure(state["judge"])
    entry = tuner.log.close_round(state["judge"], state["generator"], figures, state["negatives"])
    recent = tuner.log.rounds[1:][-spec.patience :]
    if not figures:
        return {"ended": "failures"}
    if len(recent) == spec.patience and not any(each["accepted"] for each in recent):
        return {"ended": "patience"}
    if entry["round"] == spec.rounds:
        return {"ended": "rounds"}
    bundle = Bundle(tuner.calls, state["judge"], tuner.validation)
    can_attack = tuner.can_attack(bundle)
    if tuner.referee.spare_room(bundle) < LEAST_SCAN + 1 or ("reflector" in spec.ablate and not can_attack):
        return {"ended": "budget"}
    return {"ended": None, "bundle": bundle, "attacking": can_attack, "reflected_on": []}


async def coach(state: Search, runtime: Runtime[Tuner]) -> Search:
    last = state["negatives"] if state["attacking"] else []
    return {"proposal": await runtime.context.coach(state["judge"], state["generator"], last), "negatives": []}


async def generator(state: Search, runtime: Runtime[Tuner]) -> Search:
    if not state["attacking"]:
        return {}
    return {"negatives": await runtime.context.spoil(state["judge"], state["generator"], state["proposal"])}


async def checker(state: Search, runtime: Runtime[Tuner]) -> Search:
    return {"negatives": await check(runtime.context.calls, state["judge"], state["negatives"])}


async def detector(state: Search, runtime: Runtime[Tuner]) -> Search:
    tuner = runtime.context
    negatives = await attack(tuner.calls, state["judge"], state["negatives"])
    tuner.log.deposit(negatives)
    writer = await tuner.settle_generator(state["proposal"], negatives) if state["proposal"] else state["generator"]
    lessons = tuner.lessons_from(state["judge"], negatives)
    return {"negatives": negatives, "generator": writer, "lessons": lessons}


async def reflector(state: Search, runtime: Runtime[Tuner]) -> Search:
    tuner, bundle, draft = runtime.context, state["bundle"], state["bundle"].draft
    scanned = 0 if "reflector" in tuner.spec.ablate else int(min(MOST_SCANNED, tuner.referee.spare_room(bundle) - 1))
    mistakes, contrasts = await tuner.finder.review(draft, scanned, thorough=not bundle.trials)
    diagnosed = await reflect(tuner.asker(draft), tuner.calls, mistakes, contrasts) if mistakes else []
    return {"lessons": diagnosed + state["lessons"], "reflected_on": [*state["reflected_on"], draft]}


async def editor(state: Search, runtime: Runtime[Tuner]) -> Search:
    tuner, bundle = runtime.context, state["bundle"]
    affordable = [lesson for lesson in state["lessons"] if tuner.referee.spare_room(bundle, lesson) >= 0]
    proposal = await tuner.edit(bundle.draft, affordable[0]) if affordable else None
    return {"proposal": proposal, "lessons": affordable[1:]}


async def screener(state: Search, runtime: Runtime[Tuner]) -> None:
    if state["proposal"]:
        await runtime.context.referee.screen(state["bundle"], state["proposal"], state["generator"])
        runtime.context.finder.note(state["bundle"].draft)


async def referee(state: Search, runtime: Runtime[Tuner]) -> Search:
    return {"judge": await runtime.context.referee.settle(state["bundle"], state["generator"])}


ROUND = (coach, generator, checker, detector, reflector, editor, screener)


@cache
def adversarial_graph() -> Any:
    graph = StateGraph(Search, context_schema=Tuner)
    for agent in (clerk, *ROUND, referee):
        graph.add_node(agent.__name__, agent)
    graph.add_edge(START, "clerk")
    graph.add_conditional_edges("clerk", _go_on, ["coach", END])
    for before, after in pairwise(ROUND):
        graph.add_edge(before.__name__, after.__name__)
    graph.add_conditional_edges("screener", _after_screen, ["editor", "reflector", "referee"])
    graph.add_edge("referee", "clerk")
    return graph.compile(checkpointer=False)


async def search(tuner: Tuner) -> Search:
    prompts = tuner.run.plan.prompts
    start: Search = {"judge": prompts["judge"], "generator": prompts["generator"], "negatives": []}
    steps_a_round = len(ROUND) + MOST_REFLECTIONS * (1 + 2 * MOST_DIAGNOSES) + 2 * MOST_MISSES
    return await invoke(adversarial_graph(), start, tuner, steps=(tuner.spec.rounds + 1) * steps_a_round)


async def _go_on(state: Search) -> str:
    return END if state["ended"] else "coach"


async def _after_screen(state: Search) -> str:
    if state["lessons"]:
        return "editor"
    drafts = state["reflected_on"]
    return "reflector" if state["bundle"].draft != drafts[-1] and len(drafts) < MOST_REFLECTIONS else "referee"
