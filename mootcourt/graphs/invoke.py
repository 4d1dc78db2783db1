"""Running a graph without letting its state leave the machine."""

from typing import Any

from langsmith import tracing_context


async def invoke(graph: Any, state: Any, context: Any, steps: int) -> Any:
    # An inherited LANGSMITH_TRACING=true would upload every row.
    with tracing_context(enabled=False):
        return await graph.ainvoke(state, {"recursion_limit": steps, "callbacks": []}, context=context)
