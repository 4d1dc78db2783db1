"""DSPy's debate: async, with its default adapter, which is cheaper than its JSON one.

Further arguments are `lean`, and `single` for one ruling and no debate.
"""

import asyncio
import sys

from benchmarks.peers.driver import INSTRUCTIONS, URL, label_all
from benchmarks.peers.dspy_setup import agents

agent = agents(URL, INSTRUCTIONS, lean="lean" in sys.argv[5:])
DECISION = "reason: str, verdict: {verdict}"
positive = agent("prompt, response -> points: {points}", "Argue for.")
negative = agent("prompt, response -> points: {points}", "Argue against.")
judge = agent("prompt, response -> " + DECISION, "Judge.")
reflect = agent("prompt, response, pros: {points}, cons: {points}, ruling -> " + DECISION, "Review.")


async def debate(position, prompt, response):
    case = {"prompt": prompt, "response": response}
    ruling = await judge.acall(**case)
    pros, cons = await asyncio.gather(positive.acall(**case), negative.acall(**case))
    argued = {**case, "pros": pros.points, "cons": cons.points}
    return (await reflect.acall(**argued, ruling=f"{ruling.verdict}: {ruling.reason}")).verdict


async def single(position, prompt, response):
    return (await judge.acall(prompt=prompt, response=response)).verdict


asyncio.run(label_all(single if "single" in sys.argv[5:] else debate))
