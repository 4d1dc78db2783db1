"""Find a way of asking that a server accepts, without giving up a setting for the sake of one bad row.

A refused request is first sent again as it was, and then with the least change that gets an answer. That change serves
this request alone. Only when request after request needs it does it become the job's, and is remembered for later
jobs. Servers do not charge for what they refuse.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from mootcourt.errors import CallFailed, Stopped
from mootcourt.models.completion import ends_in_padding
from mootcourt.models.dialect import Dialect, Setting, Value
from mootcourt.models.dialect_memory import DialectMemory
from mootcourt.models.failures import GaveUp, Refused, TooLong
from mootcourt.records import Notify, Reply, Request, content_hash
from mootcourt.specs.endpoint import Endpoint

CONVINCING = 5  # requests that need a change before it is the job's: more than one row's debate makes
CONVINCING_AGAINST_PAST = 50  # the same, in a row, for a setting that has worked
STREAK = 8  # requests refused in a row, after which a trivial one shows whether any can succeed

Send = Callable[[Request, Dialect], Awaitable[Reply]]


class Negotiator:
    def __init__(self, endpoint: Endpoint, first_guess: Dialect, send: Send, notify: Notify, memory: DialectMemory):
        self._endpoint, self._first_guess, self._send_once, self._notify = endpoint, first_guess, send, notify
        self._memory, self._remembered = memory, memory.recall()
        self.dialect = self._remembered or first_guess
        self._worked: set[Setting] = set()
        self._needed = defaultdict[Setting, dict[str, Value]](dict)  # by refused setting: what each request had instead
        self._retry_in: dict[str, Dialect] = {}  # by question, for its next attempt
        self._cures: dict[tuple[Dialect, str], Dialect | None] = {}  # for refusals that name no setting
        self._explorers = asyncio.Semaphore(CONVINCING)  # just enough of them to have a change adopted
        self._blind_search = asyncio.Lock()
        self._streak, self._longest_streak = 0, STREAK
        self._told: set[str] = set()

    async def complete(self, request: Request) -> Reply:
        try:
            return await self._ask(request)
        except GaveUp:
            raise  # the dispatcher stops a job whose server is failing
        except CallFailed as refusal:
            self._streak += 1
            if self._streak < self._longest_streak:
                raise
            return await self._test_server(request, refusal)

    def dialect_for(self, request: Request) -> Dialect:
        """The way to send its next attempt."""
        if self._remembered == self.dialect:
            changes = "; ".join(self.dialect.changes_from(self._first_guess))
            self._tell(f"As learnt earlier of {self._endpoint.model}: {changes}. `moot check` asks the server again.")
        return self._retry_in.pop(_question(request), self.dialect) if self._retry_in else self.dialect

    def learn(self, request: Request, sent: Dialect, reply: Reply) -> None:
        """Note that a request was answered, and adopt a change that enough requests have needed."""
        self._streak = 0
        settings = sent.settings_for(request, self._endpoint)
        if reply.problem:
            # Held to a schema, some models put the answer where their reasoning goes, or get stuck on blank space.
            blank = not reply.text.strip() or ends_in_padding(reply.text)
            if "format" in settings and blank and not reply.cut_off and not reply.final:
                self._retry_in[_question(request)] = replace(sent, format=None)
            return
        self._worked.update(settings.items())
        if self._needed:
            for setting in settings.items():
                self._needed.pop(setting, None)
        if sent == self.dialect:
            return
        for setting in self.dialect.settings_for(request, self._endpoint).items() - settings.items():
            name, needed = setting[0], self._needed[setting]
            needed[_question(request)] = getattr(sent, name)
            if len(needed) >= (CONVINCING_AGAINST_PAST if setting in self._worked else CONVINCING):
                self._adopt(self.dialect.having({name: getattr(sent, name)}))

    def learn_from_batch(self, request: Request, sent: Dialect, refusal: str, *, all_refused: bool) -> bool:
        """Whether there is another way to send the request. A try costs a whole batch, so nothing is guessed."""
        blame = sent.blamed(refusal)
        cures = [each for each in sent.fallbacks(request, self._endpoint) if not each.has(blame)]
        if sent.cap != self._first_guess.cap:  # the cap has two names, and the first has been tried
            cures = [each for each in cures if each.cap != self._first_guess.cap]
        cure = self.dialect if self.dialect in cures else next(iter(cures), None)
        if cure and all_refused and sent == self.dialect:
            self._adopt(cure)
        if cure:
            self._tell_of(cure)
            self._retry_in[_question(request)] = cure
        return cure is not None

    def start_afresh(self) -> None:
        self.dialect, self._remembered = self._first_guess, None
        self._worked.clear()
        self._needed.clear()
        self._cures.clear()

    def conclude(self) -> None:
        """Keep every change that was needed. For requests that are known to have no fault of their own."""
        self._adopt(self.dialect.having({name: [*used.values()][-1] for (name, _), used in self._needed.items()}))

    async def _ask(self, request: Request) -> Reply:
        while True:
            usual, dialect = self.dialect, self.dialect_for(request)
            try:
                reply = await self._send(request, dialect)
            except Refused:
                if self._has_worked(request, dialect):
                    return await self._explore(request, dialect)
                async with self._explorers:  # the rest wait, and then need only one more try
                    if self.dialect == usual:
                        return await self._explore(request, dialect)
            else:
                if dialect != usual and not reply.problem:
                    self._tell_of(dialect)
                return reply

    async def _send(self, request: Request, dialect: Dialect) -> Reply:
        try:
            reply = await self._send_once(request, dialect)
        except TooLong as too_long:
            if "cap" not in dialect.settings_for(request, self._endpoint) or dialect.cap in self._endpoint.extra_body:
                raise
            # vLLM counts the cap against the context. Without one, the reply gets whatever room is left.
            try:
                reply = await self._send_once(request, replace(dialect, cap=None))
            except Refused:
                raise too_long from None
        self.learn(request, dialect, reply)
        return reply

    async def _explore(self, request: Request, refused: Dialect) -> Reply:
        """Get an answer to a request that has been refused once."""
        try:
            return await self._send(request, refused)  # some refusals come by chance
        except Refused as again:
            refusal = str(again)
        if refused.blamed(refusal):
            return (await self._search(request, refused, refusal))[1]
        if self._has_worked(request, refused):
            raise CallFailed(refusal)
        # With no setting named, a search takes dozens of requests. So its result serves every refusal of that kind.
        kind = (refused, _wording(refusal))
        async with self._blind_search:
            if kind not in self._cures:
                try:
                    self._cures[kind], reply = await self._search(request, refused, refusal)
                except CallFailed as last:
                    if _wording(str(last)) == _wording(refusal):
                        self._cures[kind] = None
                    raise
                return reply
        if cure := self._cures.get(kind):
            with suppress(Refused):
                return await self._send(request, cure)
            return (await self._search(request, cure, refusal))[1]
        raise CallFailed(refusal)

    async def _search(self, request: Request, refused: Dialect, refusal: str) -> tuple[Dialect, Reply]:
        """Try each other dialect in turn, except those with a setting that a refusal has named."""
        blames = [refused.blamed(refusal)]
        for dialect in refused.fallbacks(request, self._endpoint):
            if any(blame and dialect.has(blame) for blame in blames):
                continue
            try:
                reply = await self._send(request, dialect)
            except Refused as again:
                refusal = str(again)  # the first may have been cured, and the row have a fault of its own
                blames.append(dialect.blamed(refusal))
            else:
                self._tell_of(dialect)
                return dialect, reply
        raise CallFailed(refusal)

    async def _test_server(self, request: Request, refusal: CallFailed) -> Reply:
        """Stop the job if even a trivial row is refused. If it is answered, the failed row bears its cost."""
        self._streak = 0
        self._cures.clear()
        instructions = [turn for turn in request.messages[:1] if turn["role"] == "system"]
        trivial = replace(request, messages=[*instructions, {"role": "user", "content": "A test. Answer in brief."}])
        try:
            reply = await self._ask(trivial)
        except CallFailed as also:
            self._streak = self._longest_streak
            raise Stopped(f"{str(also).rstrip('.')}. Every request is being refused, even a trivial one.") from None
        self._longest_streak *= 4
        return replace(reply, text="", probabilities={}, problem=str(refusal), cut_off=False, final=True)

    def _has_worked(self, request: Request, dialect: Dialect) -> bool:
        return bool(self._worked) and dialect.settings_for(request, self._endpoint).items() <= self._worked

    def _tell_of(self, dialect: Dialect) -> None:
        if changes := dialect.changes_from(self._remembered or self._first_guess):
            self._tell(f"The server refused a request to {self._endpoint.model}. Now {'; '.join(changes)}.")

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._notify(message)

    def _adopt(self, dialect: Dialect) -> None:
        self.dialect = dialect
        if dialect == self._first_guess:
            self._memory.forget()
        else:
            self._memory.keep(dialect)


def _wording(refusal: str) -> str:
    """Without the ids and amounts that differ from one refusal to the next."""
    return re.sub(r"\S*\d\S*", "", refusal)


def _question(request: Request) -> str:
    """The same for every attempt at a request, whatever turns a repair adds."""
    turns = [turn["content"] for turn in request.messages if turn["role"] != "assistant"]
    asked = turns[: 2 if request.messages[0]["role"] == "system" else 1]
    return content_hash([asked, request.draw.partition("/attempt")[0]])
