"""`judge.graph`: read -> the judge's agents, each a node of its own -> verdict."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, TypeAlias, cast

from langchain_core.runnables import RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from pydantic import GetPydanticSchema
from pydantic_core import core_schema
from typing_extensions import TypedDict

from mootcourt.graphs.debate import Courtroom, Debate, node_for, successors
from mootcourt.judges.calibration import Calibrated, at_threshold
from mootcourt.judges.cascade import NOT_ASKED, Cascade
from mootcourt.judges.debate import Debater
from mootcourt.records import Answer, Verdict

if TYPE_CHECKING:
    from mootcourt.jobs.serving.judge import OpenRun

Update = Mapping[str, object]
Points = dict[str, list[str]]  # by advocate


def _gathered(so_far: Points, more: Points) -> Points:
    """An empty update clears them, as each row begins."""
    return so_far | more if more else {}


class Steps(Debate, total=False):
    moot_points: Annotated[Points, _gathered]
    glance: Verdict  # of a cascade's first stage, where that is another model or judge


class Output(TypedDict):
    """A subgraph streams only these keys."""

    verdict: Annotated[Verdict, GetPydanticSchema(lambda *_: core_schema.any_schema())]  # its fields nest without end
    moot_points: Annotated[Points, _gathered]


JudgeGraph: TypeAlias = CompiledStateGraph[Steps, None, dict[str, object], Output]  # type: ignore[type-var]


def judge_graph(run: "OpenRun", court: object, given: type) -> JudgeGraph:
    """Each node does its work on the run's own event loop, so the graph can be invoked from anywhere.

    Its steps stay out of an app's checkpoints: the journal has their calls.
    """
    verdicts = run.verdicts
    judge = verdicts.judge
    judge, threshold = (judge.judge, judge.threshold) if isinstance(judge, Calibrated) else (judge, None)
    cascade = judge if isinstance(judge, Cascade) else None
    debater = cascade.debater if cascade else judge if isinstance(judge, Debater) else None
    graph: StateGraph = StateGraph(Steps, input_schema=given, output_schema=Output)

    def add(name: str, work: Callable[[Steps], Awaitable[Update]], reads: type = Steps) -> None:
        def blocking(state: Steps, kept_open: object = court) -> Update:
            return run.wait_for(partial(work, state))

        async def awaiting(state: Steps) -> Update:
            return await run.awaiting(partial(work, state))

        graph.add_node(name, RunnableLambda(blocking, awaiting, name=name), input_schema=reads)

    async def read(state: Update) -> Update:
        # On a thread that is used again, as in LangGraph Studio, the state still holds the last row's debate.
        return {"case": verdicts.read_state(state), "rulings": [], "moot_points": {}}

    async def rule(state: Steps) -> Update:
        return {"verdict": await judge(state["case"])}

    async def glance(state: Steps) -> Update:
        return {"glance": await cast(Cascade, cascade).glance(state["case"])}

    async def conclude(state: Steps) -> Update:
        case, first = state["case"], state.get("glance", NOT_ASKED)
        if (verdict := cascade.settled_by(first) if cascade else None) is None:
            verdict = debater.verdict_in(state) if debater else state["verdict"]
            verdict = cascade.after_debate(case, first, verdict) if cascade else at_threshold(case, verdict, threshold)
        return {"verdict": await verdicts.keep(case, verdict)}

    add("read", read, given)
    add("verdict", conclude)
    graph.add_edge(START, "read").add_edge("verdict", END)
    if debater is None:
        add("judge", rule)
        graph.add_edge("read", "judge").add_edge("judge", "verdict")
        return graph.compile(checkpointer=False, name="judge")
    room, start = debater.room, "read"
    exits: dict[str, Callable[[Steps], bool]] = {"judge": lambda s: room.ends_with(s["case"], s["verdict"])}
    for name in debater.nodes:
        add(name, partial(_speak, name, Runtime(context=room)))
    if cascade and cascade.cheap:
        add(start := "glance", glance)
        graph.add_edge("read", start)
        exits[start] = lambda state: cascade.settled_by(state["glance"]) is not None
    for name, following in successors(debater.nodes, start, "verdict").items():
        if name in exits:
            graph.add_conditional_edges(name, partial(_route, exits[name], following), [*following, "verdict"])
        else:
            for target in following:
                graph.add_edge(name, target)
    return graph.compile(checkpointer=False, name="judge")


def _route(is_settled: Callable[[Steps], bool], following: list[str], state: Steps) -> list[str]:
    return ["verdict"] if is_settled(state) else following


async def _speak(name: str, room: Runtime[Courtroom], state: Steps) -> Update:
    update = await node_for(name)(state, room)
    if argued := cast(dict[str, list[Answer]], update.get("others", update)).get(name):
        return {**update, "moot_points": {name: [] if argued[0].error else argued[0].texts("points")}}
    return update
