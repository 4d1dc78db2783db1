"""The only path to a model: look in the journal, else ask the source, repair what it gives, and record it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count, takewhile
from typing import Literal, TypeVar, cast

from mootcourt.errors import CallFailed, Stopped
from mootcourt.models.dispatch import waiting
from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.records import Answer, Message, Notify, Reply, Request
from mootcourt.runtime.budget import Usage
from mootcourt.runtime.plan import PinnedModel, Retries
from mootcourt.runtime.sources import Source
from mootcourt.runtime.streaks import LONGEST_STREAK, Streaks
from mootcourt.storage import tables
from mootcourt.storage.journal import FAILED, RETRIED, USABLE, Journal, StoredCall

ATTEMPTS = 3
CAP_GROWTH = 4  # for a reply that was cut off
DRAIN_LOOK_SECONDS, DRAIN_LOOKS_IN_SILENCE = 0.05, 10

T = TypeVar("T")


class Calls:
    def __init__(self, journal: Journal, source: Source, retries: Retries, notify: Notify, *, fresh: bool) -> None:
        self.retries, self.usage, self._notify = retries, Usage(), notify
        self._journal, self._source, self._takes_from_others = journal, source, source.pays and not fresh
        self._working: dict[str, asyncio.Task[object]] = {}
        self._troubled: dict[str, Answer] = {}  # those that failed, or took several attempts
        self._answered: set[str] = set()
        self.journaled = True  # otherwise no call is looked up or stored
        self._streaks = Streaks()
        self._served = defaultdict[tuple[str, str], set[str]](set)  # the names that servers gave, by model and age
        self._refusal: str | None = None  # why no further call may begin

    async def ask(self, role: str, request: Request, model: PinnedModel) -> Answer:
        key = request.key(model.identity)
        if request.shape and self._source.pays:
            self._journal.note_shape(role, request.shape)
        if answer := self._troubled.get(key):  # equal requests in one run share one fate, or it could not be replayed
            self.usage.reused += not answer.error and key not in self._answered
            return answer
        self.usage.reused += key in self._working
        return await self._once(key, lambda: self._answer(role, request, model, key))

    async def remember(self, role: str, key: str, work: Callable[[], Awaitable[T]]) -> T:
        async def recall() -> T:
            if stored := self._choose(await self._look_up(key)):
                return cast(T, stored.reply)
            started, result = time.time(), await self._source.compute(role, work)
            self._log(key, role, "", USABLE, started, reply=result)
            return result

        return await self._once(key, recall)

    async def ended(self) -> None:
        """Wait for the calls that have begun, also those whose rows have been set aside."""
        while self._working:
            await asyncio.wait(self._working.values())

    async def drain(self) -> None:
        """Begin no call, and wait for those in flight: they are paid for, even if nobody wants their answers now."""
        self._refusal = "The run has ended."
        for look in count():
            if not (tasks := [task for task in self._working.values() if not task.done()]):
                return
            if look == DRAIN_LOOKS_IN_SILENCE:
                self._notify(f"Waiting for {len(tasks)} calls in flight. Ctrl-C abandons them.")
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
        found = await self._look_up(key)
        if stored := self._choose(found):
            last = Answer(role, key, {}, error=stored.error, cost=0)
            if stored.reply:
                last = _read_answer(role, key, request, reply := stored.models_reply(), model)
                self._note_served(model, reply, "stored")
            answer = _after([call.models_reply() for call in _attempts_before(stored, found)], last, model)
            if stored.error:
                return replace(answer, fields={}, probabilities={}, error=stored.error)
            self.usage.reused += key not in self._answered  # going over an earlier stage again saves the user nothing
        else:
            answer = await self._pay(role, request, model, key, found)
        if (answer.error or answer.calls > 1) and self.retries != "always":
            self._troubled[key] = answer
        if self._source.revisits_rows:
            self._answered.add(key)
        return answer

    async def _look_up(self, key: str) -> list[StoredCall]:
        return await self._journal.look_up(key) if self.journaled else []

    def _choose(self, found: list[StoredCall]) -> StoredCall | None:
        """What this run has used before, or else the newest usable reply: `--fresh` may have replaced the others."""
        usable, failed = ([call for call in found if call.outcome == outcome] for outcome in (USABLE, FAILED))
        for call in usable + (failed[::-1] if self.retries == "never" else []):
            if call.own:
                return call
        if not (usable and self._takes_from_others):
            return None
        for call in (*_attempts_before(usable[-1], found), usable[-1]):
            self._journal.add(tables.reuses, {"call_id": call.id, "run_id": self._journal.run_id})
        return usable[-1]

    async def _pay(self, role: str, request: Request, model: PinnedModel, key: str, found: list[StoredCall]) -> Answer:
        # A request that has failed before says nothing new of the model. A batch is paid for by now.
        watched = self.retries != "always" and not self._source.revisits_rows
        place = watched and all(call.outcome != FAILED for call in found) and self._streaks.begin(role, model.identity)
        sent, earlier, replies = request, _unfinished_repair(found, self._journal.run_id), list[Reply]()
        while True:
            if earlier:
                answer = _read_answer(role, key, request, reply := earlier.pop(0).models_reply(), model)
            else:
                if self._refusal:
                    raise Stopped(self._refusal)
                started = time.time()
                try:
                    reply = await self._source.reply(role, sent, model)
                except CallFailed as failure:
                    self._log(key, role, model.name, FAILED, started, messages=sent.messages, error=str(failure))
                    return _after(replies, Answer(role, key, {}, error=str(failure), cost=0), model)
                answer = _read_answer(role, key, request, reply, model)
                last_attempt = len(replies) + 1 >= ATTEMPTS or reply.final
                outcome = USABLE if not answer.error else FAILED if last_attempt else RETRIED
                paid = {"reply": vars(reply), "tokens": answer.tokens, "cost": answer.cost}
                self._log(key, role, model.name, outcome, started, messages=sent.messages, error=answer.error, **paid)
                self.usage.add(reply, model)
                self._note_served(model, reply, "new")
                unusable = outcome == FAILED and not reply.final  # a filter's refusal is about its row alone
                if unusable and place and self._streaks.too_long_with(role, model.identity, place):
                    streak = f"{LONGEST_STREAK} {role} requests in a row got no usable reply from {model.name}"
                    self._refusal = f"{streak}, so the job stops. Try `moot check`. {answer.error}"
                if outcome != RETRIED:
                    return _after(replies, answer, model)
            replies.append(reply)
            sent = _repaired(request, sent, reply, answer, len(replies))

    def _note_served(self, model: PinnedModel, reply: Reply, age: Literal["stored", "new"]) -> None:
        if not reply.served_model or reply.served_model in self._served[model.identity, age]:
            return
        self._served[model.identity, age].add(reply.served_model)
        stored, new = self._served[model.identity, "stored"], self._served[model.identity, "new"]
        if new and stored - new:
            self._notify(
                f"The server now answers for {model.name} with {min(new)}, but stored replies from "
                f"{min(stored - new)} are being reused. Add --fresh to have every row judged by the new one."
            )

    def _log(self, key: str, role: str, model: str, outcome: str, started: float, **known: object) -> None:
        if self._source.pays and self.journaled:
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
    return Answer(role, key, fields, {} if error else reply.probabilities, error, tokens, model.cost(reply))


def _after(attempts: list[Reply], answer: Answer, model: PinnedModel) -> Answer:
    """The answer, with what the unusable attempts before it have cost."""
    if not attempts:
        return answer
    costs = [answer.cost, *map(model.cost, attempts)]
    tokens = answer.tokens + sum(reply.input_tokens + reply.output_tokens for reply in attempts)
    return replace(answer, calls=len(costs), tokens=tokens, cost=None if None in costs else sum(filter(None, costs)))


def _attempts_before(last: StoredCall, found: list[StoredCall]) -> list[StoredCall]:
    return _unfinished_repair(found[: found.index(last)], last.payer)


def _unfinished_repair(found: list[StoredCall], run_id: str) -> list[StoredCall]:
    """The attempts at the end of a run's calls that another was to follow."""
    newest_first = (call for call in reversed(found) if call.payer == run_id)
    return list(takewhile(lambda call: call.outcome == RETRIED, newest_first))[::-1]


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
