"""Send one model's requests: so many at once, at the provider's pace, and again while another try can help."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from time import monotonic

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_random_exponential

from mootcourt.errors import CallFailed, Stopped
from mootcourt.models.failures import RateLimited, TimedOut, Transient, Unreachable
from mootcourt.models.pace import Pace
from mootcourt.records import Notify, Reply, Request
from mootcourt.specs.endpoint import Endpoint

TRIES = {RateLimited: 60, Transient: 7, TimedOut: 3, Unreachable: 8}  # for one request
TRIES_TO_FIRST_CONNECT = 3
PATIENCE = 180.0  # seconds of 429s, with no answer to any request, that stop the job
LONGEST_PAUSE = 900.0
HOPELESS = 8  # requests given up on, with no answer to any request meanwhile, that stop the job
BACKOFF = wait_random_exponential(multiplier=0.25, max=10)


def estimate_tokens(request: Request) -> int:
    return sum(len(turn["content"].encode()) for turn in request.messages) // 4 + (request.max_tokens or 200)


class Dispatcher:
    def __init__(self, endpoint: Endpoint, notify: Notify) -> None:
        self.pace = Pace(endpoint.rpm, endpoint.tpm)
        self._counts_tokens = endpoint.tpm is not None
        self._timeout = endpoint.timeout
        self._notify = notify
        self._slots = asyncio.Semaphore(endpoint.concurrency)
        self._queue = asyncio.Lock()  # only the first in line watches the clock
        self._answers = 0
        self._given_up = 0

    async def send(self, request: Request, call: Callable[[], Awaitable[Reply]]) -> Reply:
        tokens = estimate_tokens(request) if self._counts_tokens else 0
        answers_before = self._answers
        try:
            return await self._once(call, tokens)  # most requests end here, and skip the cost of setting up retries
        except Transient as error:
            earlier = [error]
        tries: Counter[type] = Counter()

        async def attempt() -> Reply:
            if earlier:
                raise earlier.pop()
            return await self._once(call, tokens)

        def give_up(state: RetryCallState) -> bool:
            kind = type(state.outcome and state.outcome.exception())
            tries[kind] += 1
            if kind is RateLimited and self._answers == answers_before:
                return tries[kind] >= 3 and (state.seconds_since_start or 0) > PATIENCE
            return tries[kind] >= (TRIES_TO_FIRST_CONNECT if kind is Unreachable and not self._answers else TRIES[kind])

        retrying = AsyncRetrying(retry=retry_if_exception_type(Transient), stop=give_up, wait=BACKOFF, reraise=True)
        try:
            return await retrying(attempt)
        except Transient as error:
            raise self._final(error, tries.total(), silent=self._answers == answers_before) from None

    async def _once(self, call: Callable[[], Awaitable[Reply]], tokens: int) -> Reply:
        async with self._slots:
            async with self._queue:
                while wait := self.pace.admit(sent_at := monotonic(), tokens):
                    await asyncio.sleep(max(wait, 0.001))
            try:
                async with asyncio.timeout(self._timeout):
                    reply = await call()
            except TimeoutError:
                raise TimedOut(f"No answer came in {self._timeout:g} s; --timeout allows longer") from None
            except Transient as error:
                self._slow_down(error, sent_at, tokens)
                raise
        self._answers += 1
        self._given_up = 0
        if tokens and reply.input_tokens:
            self.pace.correct(reply.input_tokens + reply.output_tokens - tokens)
        return reply

    def _slow_down(self, error: Transient, sent_at: float, tokens: int) -> None:
        if isinstance(error, RateLimited):
            self.pace.limited(monotonic(), sent_at)
            self.pace.correct(-tokens)
            self._notify("The server is limiting requests (429). Going on at the pace that it allows.")
        if not error.retry_after:
            return
        if error.retry_after > LONGEST_PAUSE:
            raise Stopped(f"{error}. It asks for a wait of {error.retry_after / 60:.0f} minutes.") from None
        if error.retry_after >= 10:
            self._notify("The server asks for long waits between requests; the job pauses and goes on by itself.")
        self.pace.pause(monotonic(), error.retry_after)

    def _final(self, error: Transient, tries: int, silent: bool) -> CallFailed | Stopped:
        if isinstance(error, Unreachable):
            return Stopped(f"{error}. Check that the server is running, and --base-url.")
        self._given_up += silent
        if self._given_up >= HOPELESS or (silent and isinstance(error, RateLimited)):
            return Stopped(f"{error}. No request is being answered.")
        return CallFailed(f"{error} (tried {tries} times)")
