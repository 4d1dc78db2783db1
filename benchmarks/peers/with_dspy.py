"""DSPy: async, with its default adapter (cheaper than its JSON one), its disk cache and a pool of 1,000 connections."""

import asyncio
from functools import partial
from typing import Literal

import dspy
from dspy.clients import execution

from benchmarks.peers.driver import INSTRUCTIONS, URL, label_all

execution.RouterConfig = partial(execution.RouterConfig, max_connections=1000)  # dspy.LM has no setting for it
dspy.configure_cache(enable_disk_cache=True, disk_cache_dir="cache")
dspy.configure(lm=dspy.LM("openai/gpt-4o-mini", model_type="chat", api_base=URL, api_key="none"))


def agent(signature, role):
    return dspy.Predict(dspy.Signature(signature, f"{role} {INSTRUCTIONS}", custom_types={"Literal": Literal}))


DECISION = "reason: str, verdict: Literal['good', 'bad']"
positive = agent("prompt, response -> points: list[str]", "Argue for.")
negative = agent("prompt, response -> points: list[str]", "Argue against.")
judge = agent(f"prompt, response, pros: list[str], cons: list[str] -> {DECISION}", "Judge.")
reflect = agent(f"prompt, response, pros: list[str], cons: list[str], ruling -> {DECISION}", "Review.")


async def debate(position, prompt, response):
    case = {"prompt": prompt, "response": response}
    pros, cons = await asyncio.gather(positive.acall(**case), negative.acall(**case))
    argued = {**case, "pros": pros.points, "cons": cons.points}
    ruling = await judge.acall(**argued)
    return (await reflect.acall(**argued, ruling=f"{ruling.verdict}: {ruling.reason}")).verdict


asyncio.run(label_all(debate))
