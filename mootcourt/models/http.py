"""A model on an OpenAI-compatible server, or on several replicas of one."""

import asyncio
from functools import cached_property, partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from mootcourt.models.completion import Completion, read_completion
from mootcourt.models.dialect import Dialect, is_openais
from mootcourt.models.dialect_memory import DialectMemory
from mootcourt.models.dispatch import Dispatcher
from mootcourt.models.failures import RateLimited, Transient, Unreachable
from mootcourt.models.negotiation import Negotiator
from mootcourt.models.truncation import TruncationCheck
from mootcourt.models.wire import dig, items_of
from mootcourt.records import Notify, Reply, Request
from mootcourt.specs.endpoint import OPENAI_URL, Endpoint
from mootcourt.specs.secrets import public_url

if TYPE_CHECKING:
    from mootcourt.models.transport import Server

REST = 5.0  # seconds for which a failing replica is passed over


class HttpModel:
    def __init__(self, endpoint: Endpoint, notify: Notify, memory: Path | None = None) -> None:
        self.endpoint = endpoint
        self._urls = endpoint.urls() or [OPENAI_URL]
        self.name = str(endpoint.model)
        # Replicas serve one model, so the first names them all, and adding one keeps the stored replies.
        self.where = public_url(self._urls[0])
        self.identity = f"{self.name} at {self.where}{endpoint.distinction()}"
        self.dispatcher = Dispatcher(endpoint, notify)
        first_guess = Dialect.first_guess(self._urls[0])
        self.negotiator = Negotiator(endpoint, first_guess, self._send, notify, DialectMemory(memory, self.identity))
        self._truncation = TruncationCheck(endpoint.timeout, may_cut=not is_openais(self._urls[0]))
        self._notify = notify

    @cached_property
    def servers(self) -> list["Server"]:
        from mootcourt.models.transport import Server  # a run that finds every reply stored never loads the SDK

        return [Server(url, self.endpoint) for url in self._urls]

    async def complete(self, request: Request) -> Reply:
        return await self.negotiator.complete(request)

    async def served_models(self, seconds: float) -> list[str]:
        server = self.servers[0]  # this may load the SDK, which must not count against the server's time
        async with asyncio.timeout(seconds):
            listing = await server.json("/models")
        entries = items_of(dig(listing, "data") or listing)
        return sorted(str(name) for entry in entries if (name := dig(entry, "id")))

    async def close(self) -> None:
        for server in vars(self).pop("servers", []):
            await server.close()

    async def _send(self, request: Request, dialect: Dialect) -> Reply:
        post = partial(self._post, self.servers, dialect)
        completion = await self.dispatcher.send(request, partial(post, request))
        return await self._truncation.reply(request, completion, post)

    async def _post(self, servers: list["Server"], dialect: Dialect, request: Request) -> Completion:
        body = dialect.body(request, self.endpoint)
        if len(servers) > 1:
            now = monotonic()
            servers = sorted(servers, key=lambda server: (max(now, server.avoid_until), server.in_flight))
        for server in servers:
            try:
                return read_completion(await server.json("/chat/completions", body), server.where)
            except RateLimited:
                raise
            except (Transient, asyncio.CancelledError) as error:  # a timeout arrives as a cancellation
                server.avoid_until = monotonic() + REST
                if server is servers[-1] or not isinstance(error, Unreachable):
                    raise
                self._notify(f"{server.where} is down; its requests go to the other replicas until it is back.")
        raise AssertionError("the last server returns or raises")
