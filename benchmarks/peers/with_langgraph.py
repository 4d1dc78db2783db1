"""LangGraph as its tutorials have it: ChatOpenAI with structured output, and AsyncSqliteSaver."""

import asyncio
from typing import Literal, TypedDict

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from benchmarks.peers.driver import INSTRUCTIONS, URL, label_all

chat = ChatOpenAI(model="gpt-4o-mini", base_url=URL, api_key="none")


class Points(BaseModel):
    points: list[str]


class Decision(BaseModel):
    reason: str
    verdict: Literal["good", "bad"]


class State(TypedDict, total=False):
    prompt: str
    response: str
    positive: dict
    negative: dict
    judge: dict
    reflect: dict


def agent(role, shape):
    model = chat.with_structured_output(shape)

    async def node(state):
        heard = "\n".join(f"{name}: {value}" for name, value in state.items())
        return {role: (await model.ainvoke([("system", f"{role}: {INSTRUCTIONS}"), ("user", heard)])).model_dump()}

    return node


async def main():
    graph = StateGraph(State)
    for role, shape in {"positive": Points, "negative": Points, "judge": Decision, "reflect": Decision}.items():
        graph.add_node(role, agent(role, shape))
    for side in ("positive", "negative"):
        graph.add_edge(START, side).add_edge(side, "judge")
    graph.add_edge("judge", "reflect").add_edge("reflect", END)
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver:
        compiled = graph.compile(checkpointer=saver)

        async def debate(position, prompt, response):
            thread = {"configurable": {"thread_id": str(position)}}
            return (await compiled.ainvoke({"prompt": prompt, "response": response}, thread))["reflect"]["verdict"]

        await label_all(debate)


asyncio.run(main())
