"""A model on an OpenAI-compatible server, or on several replicas of one."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from mootcourt.errors import CallFailed
from mootcourt.models.completion import read_completion
from mootcourt.models.dialect import Dialect
from mootcourt.models.dispatch import Dispatcher
from mootcourt.models.failures import RateLimited, Refused, TooLong, Transient, Unreachable
from mootcourt.records import Notify, Reply, Request, content_hash
from mootcourt.specs.endpoint import OPENAI_URL, Endpoint, public_url

if TYPE_CHECKING:
    from mootcourt.models.transport import Server

REST = 5.0  # seconds for which a failing replica is passed over


class HttpModel:
    def __init__(self, endpoint: Endpoint, notify: Notify) -> None:
        self.endpoint = endpoint
        self._urls = endpoint.urls() or [OPENAI_URL]
        self.name = str(endpoint.model)
        # Replicas serve one model, so the first names them all, and adding one keeps the stored replies.
        self.where = public_url(self._urls[0])
        self.identity = f"{self.name} at {self.where}"
        if endpoint.extra_body or endpoint.max_reply_tokens:
            self.identity += f" with {content_hash([endpoint.extra_body, endpoint.max_reply_tokens])[:12]}"
        self.dialect = Dialect.first_guess(self._urls[0])
        self.dispatcher = Dispatcher(endpoint, notify)
        self._notify = notify
        self._adapting = asyncio.Lock()
        self._accepted: set[tuple[str, ...]] = set()  # sets of parameters that have got an answer
        self._incurable: set[str] = set()  # refusals that no dialect got past

    @cached_property
    def servers(self) -> list["Server"]:
        from mootcourt.models.transport import Server  # a run that finds every reply stored never loads the SDK

        return [Server(url, self.endpoint.api_key_env) for url in self._urls]

    async def complete(self, request: Request) -> Reply:
        while True:
            dialect = self.dialect
            try:
                return await self._send(request, dialect)
            except Refused as refusal:
                async with self._adapting:
                    if self.dialect is dialect:
                        return await self._adapt(request, str(refusal))

    def adopt(self, dialect: Dialect) -> None:
        changes, self.dialect = dialect.changes_from(self.dialect), dialect
        self._notify(f"The server refused a request to {self.name}. Now {'; '.join(changes)}.")

    async def served_models(self) -> list[str]:
        listing = await self.servers[0].json("/models")
        entries = listing.get("data") if isinstance(listing, dict) else listing
        return sorted(str(entry.get("id")) for entry in entries or [] if isinstance(entry, dict))

    async def close(self) -> None:
        for server in vars(self).pop("servers", []):
            await server.close()

    async def _send(self, request: Request, dialect: Dialect) -> Reply:
        body = dialect.body(request, self.endpoint)
        try:
            reply = await self.dispatcher.send(request, partial(self._post, self.servers, request, body))
        except TooLong:
            if dialect.cap not in body or dialect.cap in self.endpoint.extra_body:
                raise
            # vLLM counts the cap against the context. Without one, the reply gets whatever room is left.
            with suppress(Refused):
                return await self._send(request, replace(dialect, cap=None))
            raise
        self._accepted.add(tuple(body))
        return reply

    async def _adapt(self, request: Request, refusal: str) -> Reply:
        """Find the least change that gets an answer, and keep it. Refused requests are not charged for."""
        old = self.dialect
        body = old.body(request, self.endpoint)
        blames = [old.blamed(refusal)]
        if refusal in self._incurable or (tuple(body) in self._accepted and not blames[0]):
            raise CallFailed(refusal)
        for dialect in old.fallbacks(body):
            if any(blame and dialect.has(blame) for blame in blames):
                continue
            try:
                reply = await self._send(request, dialect)
            except Refused as again:
                refusal = str(again)  # the first may have been cured, and the row have a fault of its own
                blames.append(dialect.blamed(refusal))
            else:
                self.adopt(dialect)
                return reply
        self._incurable.add(refusal)
        raise CallFailed(refusal)

    async def _post(self, servers: list["Server"], request: Request, body: dict[str, Any]) -> Reply:
        if len(servers) > 1:
            now = monotonic()
            servers = sorted(servers, key=lambda server: (max(now, server.avoid_until), server.in_flight))
        for server in servers:
            try:
                return read_completion(await server.json("/chat/completions", body), request, server.where)
            except RateLimited:
                raise
            except (Transient, asyncio.CancelledError) as error:  # a timeout arrives as a cancellation
                server.avoid_until = monotonic() + REST
                if server is servers[-1] or not isinstance(error, Unreachable):
                    raise
                self._notify(f"{server.where} is down; its requests go to the other replicas until it is back.")
        raise AssertionError("the last server returns or raises")
