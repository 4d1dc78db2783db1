"""The only path to a model: look in the journal, else ask the source, repair what it gives, and record it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count, takewhile
from typing import TypeVar, cast

from mootcourt.errors import CallFailed, Stopped
from mootcourt.models.dispatch import waiting
from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.records import Answer, Message, Notify, Reply, Request
from mootcourt.runtime.budget import Usage
from mootcourt.runtime.plan import PinnedModel, Retries
from mootcourt.runtime.sources import Source
from mootcourt.storage import tables
from mootcourt.storage.journal import FAILED, RETRIED, USABLE, Journal, StoredCall

ATTEMPTS = 3
CAP_GROWTH = 4  # for a reply that was cut off
DRAIN_LOOK_SECONDS, DRAIN_LOOKS_IN_SILENCE = 0.05, 10

T = TypeVar("T")


class Calls:
    def __init__(self, journal: Journal, source: Source, retries: Retries, *, fresh: bool) -> None:
        self.retries, self.usage = retries, Usage()
        self._journal, self._source, self._takes_from_others = journal, source, source.pays and not fresh
        self._working: dict[str, asyncio.Task[object]] = {}
        self._failures: dict[str, Answer] = {}
        self._answered: set[str] = set()
        self._draining = False

    async def ask(self, role: str, request: Request, model: PinnedModel) -> Answer:
        key = request.key(model.identity)
        if request.shape and self._source.pays:
            self._journal.note_shape(role, request.shape)
        if key in self._failures:  # equal requests in one run share one fate, or it could not be replayed
            return self._failures[key]
        self.usage.reused += key in self._working
        return await self._once(key, lambda: self._answer(role, request, model, key))

    async def remember(self, role: str, key: str, work: Callable[[], Awaitable[T]]) -> T:
        async def recall() -> T:
            if stored := self._choose(await self._journal.look_up(key)):
                return cast(T, stored.reply)
            started, result = time.time(), await self._source.compute(role, work)
            self._log(key, role, "", USABLE, started, reply=result)
            return result

        return await self._once(key, recall)

    async def ended(self) -> None:
        """Wait for the calls that have begun, also those whose rows have been set aside."""
        while self._working:
            await asyncio.wait(self._working.values())

    async def drain(self, notify: Notify) -> None:
        """Begin no call, and wait for those in flight: they are paid for, even if nobody wants their answers now."""
        self._draining = True
        for look in count():
            if not (tasks := [task for task in self._working.values() if not task.done()]):
                return
            if look == DRAIN_LOOKS_IN_SILENCE:
                notify(f"Waiting for {len(tasks)} calls in flight. Ctrl-C abandons them.")
            for task in tasks:
                if task in waiting:  # in line for its turn, so not yet paid for
                    task.cancel()
            await asyncio.wait(tasks, timeout=DRAIN_LOOK_SECONDS)

    async def _once(self, key: str, work: Callable[[], Awaitable[T]]) -> T:
        """Equal requests share one task, and it outlives a caller that is cancelled."""
        if key not in self._working:
            self._working[key] = asyncio.create_task(self._outcome(key, work))
        outcome = await asyncio.shield(self._working[key])
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    async def _outcome(self, key: str, work: Callable[[], Awaitable[object]]) -> object:
        try:
            return await work()
        except Exception as error:  # as a value: asyncio prints a traceback for each error whose caller has left
            return error
        finally:
            del self._working[key]

    async def _answer(self, role: str, request: Request, model: PinnedModel, key: str) -> Answer:
        found = await self._journal.look_up(key)
        if not (stored := self._choose(found)):
            answer = await self._pay(role, request, model, key, _unfinished_repair(found))
        elif stored.error:
            return Answer(role, key, {}, error=stored.error)
        else:
            self.usage.reused += key not in self._answered  # going over an earlier stage again saves the user nothing
            answer = _read_answer(role, key, request, Reply(**stored.reply), model)
        if answer.error and self.retries != "always":
            self._failures[key] = answer
        elif self._source.revisits_rows:
            self._answered.add(key)
        return answer

    def _choose(self, found: list[StoredCall]) -> StoredCall | None:
        """What this run has used before, or else the oldest usable reply."""
        usable, failed = ([call for call in found if call.outcome == outcome] for outcome in (USABLE, FAILED))
        for call in usable + (failed[::-1] if self.retries == "never" else []):
            if call.own:
                return call
        if not (usable and self._takes_from_others):
            return None
        self._journal.add(tables.reuses, {"call_id": usable[0].id, "run_id": self._journal.run_id})
        return usable[0]

    async def _pay(self, role: str, request: Request, model: PinnedModel, key: str, earlier: list[Reply]) -> Answer:
        sent, attempt = request, 1
        while True:
            if earlier:
                answer = _read_answer(role, key, request, reply := earlier.pop(0), model)
            else:
                if self._draining:
                    raise Stopped("The run has ended.")
                started = time.time()
                try:
                    reply = await self._source.reply(role, sent, model)
                except CallFailed as failure:
                    self._log(key, role, model.name, FAILED, started, messages=sent.messages, error=str(failure))
                    return Answer(role, key, {}, error=str(failure))
                answer = _read_answer(role, key, request, reply, model)
                outcome = USABLE if not answer.error else FAILED if attempt >= ATTEMPTS or reply.final else RETRIED
                paid = {"reply": vars(reply), "tokens": answer.tokens, "cost": answer.cost}
                self._log(key, role, model.name, outcome, started, messages=sent.messages, error=answer.error, **paid)
                self.usage.add(reply, answer.cost)
                if outcome != RETRIED:
                    return answer if outcome == USABLE else Answer(role, key, {}, error=answer.error)
            sent, attempt = _repaired(request, sent, reply, answer, attempt), attempt + 1

    def _log(self, key: str, role: str, model: str, outcome: str, started: float, **known: object) -> None:
        if self._source.pays:
            call = {"key": key, "role": role, "model": model, "outcome": outcome, "created": started}
            unknown = {"messages": None, "reply": None, "error": None, "tokens": 0, "cost": None}
            self._journal.add_call({**call, "seconds": time.time() - started, **unknown, **known})


def _read_answer(role: str, key: str, request: Request, reply: Reply, model: PinnedModel) -> Answer:
    fields, error = {}, reply.problem
    if error is None:
        try:
            fields = parse_reply(reply.text, request.shape, request.messages)
        except Unparsable as unparsable:
            error = f"The reply could not be read: {unparsable}"
    tokens = reply.input_tokens + reply.output_tokens
    return Answer(role, key, fields, reply.probabilities, error, tokens, model.cost(reply))


def _unfinished_repair(found: list[StoredCall]) -> list[Reply]:
    """The attempts that this run had paid for when it was interrupted."""
    own_newest_first = (call for call in reversed(found) if call.own)
    return [Reply(**call.reply) for call in takewhile(lambda call: call.outcome == RETRIED, own_newest_first)][::-1]


def _repaired(request: Request, sent: Request, reply: Reply, answer: Answer, attempt: int) -> Request:
    """The next attempt: more room for a reply that was cut off, or a word on what was wrong with it."""
    again = replace(sent, draw=f"{request.draw}/attempt {attempt}")
    if reply.cut_off:
        return replace(again, max_tokens=CAP_GROWTH * max(sent.max_tokens or 0, reply.output_tokens, 256))
    if reply.problem:
        return again
    correction: list[Message] = [
        {"role": "assistant", "content": reply.text.strip() or "(nothing)"},
        {"role": "user", "content": f"{answer.error}\nAnswer again, in the format that was asked for."},
    ]
    return replace(again, messages=[*request.messages, *correction])
