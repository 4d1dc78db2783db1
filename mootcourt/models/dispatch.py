"""Send one model's requests: so many at once, at the provider's pace, and again while another try can help."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_random_exponential

from mootcourt.errors import CallFailed, Outage, Stopped
from mootcourt.models.completion import Completion
from mootcourt.models.failures import GaveUp, RateLimited, Refused, TimedOut, Transient, Unreachable, settings_named_in
from mootcourt.models.pace import Pace
from mootcourt.models.reply_format import estimate_input_tokens
from mootcourt.records import Notify, Request
from mootcourt.specs.endpoint import Endpoint

TRIES: dict[type, int] = {RateLimited: 60, Transient: 7, TimedOut: 3, Unreachable: 8}  # for one request
TRIES_TO_FIRST_CONNECT = 3
PATIENCE = 180.0  # seconds of 429s, with no answer to any request, that stop the job
LONGEST_PAUSE = 900.0
HOPELESS = 8  # requests given up on, with no answer to any request meanwhile, that stop the job
USUAL_REPLY_TOKENS = 200
BACKOFF = wait_random_exponential(multiplier=0.25, max=10)

Call = Callable[[], Awaitable[Completion]]

# Tasks that wait for a turn or a retry. They have nothing under way, so to cancel them loses nothing that is paid for.
waiting: set[asyncio.Task[object] | None] = set()


class Dispatcher:
    def __init__(self, endpoint: Endpoint, notify: Notify) -> None:
        self.pace = Pace(endpoint.rpm, endpoint.tpm)
        self._counts_tokens = endpoint.tpm is not None
        self._timeout = endpoint.timeout
        self._notify = notify
        self._slots = asyncio.Semaphore(endpoint.concurrency)
        self._queue = asyncio.Lock()  # only the first in line watches the clock
        self._answers = self._given_up = 0
        self._stop, self._stopped_at = Stopped(), -math.inf

    async def send(self, request: Request, call: Call) -> Completion:
        tokens = (
            estimate_input_tokens(request) + (request.max_tokens or USUAL_REPLY_TOKENS) if self._counts_tokens else 0
        )
        attempt, answers_before = partial(self._attempt, call, tokens, monotonic()), self._answers
        waiting.add(task := asyncio.current_task())
        try:
            try:
                return await attempt()  # most requests end here, and skip the cost of setting up retries
            except Transient as error:
                return await self._retry(attempt, error, answers_before)
        except Stopped as stop:
            self._stop, self._stopped_at = stop, monotonic()
            raise
        finally:
            waiting.discard(task)

    async def _attempt(self, call: Call, tokens: int, asked_at: float) -> Completion:
        async with self._slots:
            sent_at = await self._turn(tokens, asked_at)
            waiting.discard(task := asyncio.current_task())
            try:
                async with asyncio.timeout(self._timeout):
                    completion = await call()
            except TimeoutError:
                raise TimedOut(f"No answer came in {self._timeout:g} s; --timeout allows longer") from None
            except Transient as error:
                self._slow_down(error, sent_at, tokens)
                raise
            finally:
                waiting.add(task)
        self._answers += 1
        self._given_up = 0
        if tokens and completion.tokens.read:
            self.pace.correct(completion.tokens.read + completion.tokens.written - tokens)
        return completion

    async def _turn(self, tokens: int, asked_at: float) -> float:
        async with self._queue:
            # Those already in line share a stop. A later request is tried, since a service outlives the cause.
            while self._stopped_at <= asked_at:
                if not (wait := self.pace.admit(now := monotonic(), tokens)):
                    return now
                await asyncio.sleep(min(max(wait, 0.001), 1))
        raise type(self._stop)(*self._stop.args)

    async def _retry(self, attempt: Call, first: Transient, answers_before: int) -> Completion:
        tries: Counter[type] = Counter()

        async def next_attempt() -> Completion:
            if not tries:
                raise first
            return await attempt()

        def give_up(state: RetryCallState) -> bool:
            kind: type = type(state.outcome and state.outcome.exception())
            tries[kind] += 1
            if kind is RateLimited and self._answers == answers_before:
                return tries[kind] >= 3 and (state.seconds_since_start or 0) > PATIENCE
            return tries[kind] >= (TRIES_TO_FIRST_CONNECT if kind is Unreachable and not self._answers else TRIES[kind])

        retrying = AsyncRetrying(retry=retry_if_exception_type(Transient), stop=give_up, wait=BACKOFF, reraise=True)
        try:
            return await retrying(next_attempt)
        except Transient as error:
            raise self._final(error, tries.total(), silent=self._answers == answers_before) from None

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
            return Outage(f"{error}. Check that the server is running, and --base-url.")
        if type(error) is Transient and settings_named_in(str(error)):  # some servers crash on a setting that they lack
            return Refused(str(error))
        self._given_up += silent
        if self._given_up >= HOPELESS or (silent and isinstance(error, RateLimited)):
            return Outage(f"{error}. No request is being answered.")
        return GaveUp(f"{error} (tried {tries} times)")
