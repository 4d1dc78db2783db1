"""A scripted judge whose taste is known (it reads the number in each `reply N`), and a reward service to ask it."""

import asyncio
import re
from contextlib import asynccontextmanager

from mootcourt import AsyncCourt
from mootcourt.jobs.rank.live import live_rewards
from mootcourt.specs.serve import ServeSpec
from mootcourt.web.guard import http_server, listen
from mootcourt.web.service.app import reward_service
from tests.scripted_server import Fail, fields_of

UNJUDGEABLE = "reply 666"


def replies(*numbers):
    return [f"reply {number}" for number in numbers]


def prefers_higher(body):
    """But 1 beats 3, which makes a cycle with 2. Alone, 3 or more is good. It fails on UNJUDGEABLE."""
    shown = [int(number) for number in re.findall(r"reply (\d+)", body["messages"][-1]["content"])]
    if 666 in shown:
        return Fail(400, "This model's maximum context length is 8 tokens", "context_length_exceeded")
    if "winner" in fields_of(body):
        return {"winner": "A" if (shown[0] > shown[1]) != (set(shown) == {1, 3}) else "B"}
    if "verdict" in fields_of(body):
        return {"verdict": "good" if shown[0] >= 3 else "bad"}
    return {f"place_{chr(65 + at)}": str(1 + sum(other > own for other in shown)) for at, own in enumerate(shown)}


@asynccontextmanager
async def serving(token=None, **options):
    """The reward service, on a loopback port of its own. Yields its URL."""
    async with AsyncCourt(quiet=True) as court:
        spec = court.workspace.spec(ServeSpec, options)
        async with live_rewards(court.workspace, "serve", spec) as rewards:
            server, (listener, url) = http_server(await reward_service(rewards, token)), listen("127.0.0.1", 0)
            task = asyncio.create_task(server.serve([listener]))
            try:
                yield url
            finally:
                server.should_exit = True
                await task
