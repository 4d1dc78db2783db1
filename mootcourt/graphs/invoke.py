"""Running a graph without letting its state leave the machine."""

from typing import cast

from langgraph.graph.state import CompiledStateGraph
from langgraph.typing import ContextT, StateT
from langsmith import tracing_context


async def invoke(
    graph: CompiledStateGraph[StateT, ContextT, StateT, StateT], state: StateT, context: ContextT, steps: int
) -> StateT:
    # An inherited LANGSMITH_TRACING=true would upload every row.
    with tracing_context(enabled=False):
        ended = await graph.ainvoke(state, {"recursion_limit": steps, "callbacks": []}, context=context)
    # LangGraph returns a dict, whatever the class of the state.
    return cast(StateT, type(state)(**ended))
