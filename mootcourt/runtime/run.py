"""The only place that calls a model: look in the journal, else pay within the budget, and record the outcome."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import Any, Literal, TypeVar

from mootcourt.errors import BudgetSpent, CallFailed
from mootcourt.models.dispatch import waiting
from mootcourt.models.parse import Unparsable, parse_reply
from mootcourt.prompts.templates import Templates, builtin_templates
from mootcourt.records import (
    Answer,
    Case,
    Message,
    Model,
    Notify,
    PromptVersion,
    Reply,
    Request,
    Rows,
    Verdict,
    content_hash,
)
from mootcourt.runtime.budget import Budget, Usage
from mootcourt.storage import tables
from mootcourt.storage.inputs import StoredRows, store_rows
from mootcourt.storage.journal import FAILED, RETRIED, USABLE, Journal, StoredCall

ATTEMPTS = 3
CAP_GROWTH = 4  # for a reply that was cut off
ROWS_WITHOUT_A_MODEL = 256  # at once, for a judge that batches them itself
DRAIN_LOOK_SECONDS, DRAIN_LOOKS_IN_SILENCE = 0.05, 10
MAIN_MODEL = ""  # the name, among a run's models, of `--model`

T = TypeVar("T")
Work = Callable[[int, Any], Awaitable[Any]]  # on a row, after its position
Collect = Callable[[int, Any, Any], None]


@dataclass(frozen=True, slots=True)
class Plan:
    """A checked job, ready to start. It is stored with the run, and is all that a replay needs."""

    kind: str
    spec: Any
    inputs: Mapping[str, Rows] = field(default_factory=dict)  # by part: data, gold, exemplars, ...
    prompts: Mapping[str, PromptVersion] = field(default_factory=dict)  # `judge`, and any others
    templates: Mapping[str, str] = field(default_factory=builtin_templates)
    calls_models: bool = True
    # When a failed request is made again. An optimiser has acted on its failures; a service outlives their cause.
    retries_failures: Literal["on resume", "never", "always"] = "on resume"


@dataclass(frozen=True, slots=True)
class PinnedModel:
    """What a run keeps of a model. Prices are dollars per million tokens."""

    name: str
    identity: str
    concurrency: int
    input_price: float | None
    output_price: float | None
    cached_price: float | None

    def cost(self, reply: Reply) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        saving = 0 if self.cached_price is None else reply.cached_tokens * (self.input_price - self.cached_price)
        return (reply.input_tokens * self.input_price - saving + reply.output_tokens * self.output_price) / 1e6


@dataclass(slots=True)
class Progress:
    stage: str = ""
    total: int = 0
    done: int = 0
    failed: int = 0  # of this stage's rows
    unit: str = "row"


class Run:
    replaying = False

    def __init__(
        self,
        plan: Plan,
        journal: Journal,
        pinned: Mapping[str, PinnedModel],
        models: Mapping[str, Model],
        parts: Mapping[str, StoredRows],
        notify: Notify,
    ) -> None:
        self.id, self.store, self.journal = journal.run_id, journal.store, journal
        self.plan, self.spec, self.pinned, self.parts, self.notify = plan, plan.spec, pinned, dict(parts), notify
        self.budget = Budget(getattr(self.spec, "max_calls", None), getattr(self.spec, "max_cost", None))
        self.usage, self.progress = Usage(), Progress()
        self.summary: dict[str, Any] = {}  # the job fills it; a `failed` above 0 leaves the run open to resume
        self.stopped: str | None = None
        self.interrupted = False  # set by a job that ends its step first, so that nothing waits for long
        self._models = {model.identity: model for model in models.values()}
        self._templates: dict[frozenset[tuple[str, str]], Templates] = {}
        self._working: dict[str, asyncio.Task[Any]] = {}
        self._failures: dict[str, Answer] = {}

    def templates(self, prompt: PromptVersion) -> Templates:
        overrides = frozenset(prompt.templates.items())
        if overrides not in self._templates:
            self._templates[overrides] = Templates({**self.plan.templates, **prompt.templates})
        return self._templates[overrides]

    async def ask(self, role: str, request: Request, model_name: str | None = None) -> Answer:
        """One parsed answer, or its `error`. The model is the role's own unless one is named."""
        model = self.pinned[self.spec.role_model.get(role, MAIN_MODEL) if model_name is None else model_name]
        key = request.key(model.identity)
        if key in self._failures:  # equal requests in one run share one fate, or it could not be replayed
            return self._failures[key]
        if key in self._working:
            self.usage.reused += 1
        return await self._once(key, self._answer, role, request, model, key)

    async def remember(self, role: str, about: object, compute: Callable[[], Awaitable[T]]) -> T:
        """Journal other work that a replay must not repeat, such as an embedding. Its result must be JSON."""
        key = content_hash([role, about])
        return await self._once(key, self._recall, role, compute, key)

    async def each(self, stage: str, rows: Rows, work: Work) -> None:
        """Await `work(position, row)` for every row, with enough at once to keep the models busy."""
        progress = self.progress = Progress(stage, len(rows))
        queue, errors = enumerate(rows), dict[int, Exception]()

        async def take_rows() -> None:
            for position, row in queue:
                try:
                    await work(position, row)
                    progress.done += 1
                except Exception as error:
                    errors[position] = error
                if errors:
                    return

        await asyncio.gather(*(take_rows() for _ in range(min(self.rows_at_once(), len(rows)))))
        if errors:
            raise errors[min(errors)]

    async def gather(self, stage: str, rows: Rows, work: Work, collect: Collect) -> None:
        """Like `each`, and then `collect(position, row, result)` for each row."""

        async def work_and_collect(position: int, row: Any) -> None:
            collect(position, row, await work(position, row))

        await self.each(stage, rows, work_and_collect)

    async def spread(self, stage: str, rows: Rows, work: Work, collect: Collect) -> None:
        """Like `gather`, but `work` may run on another machine."""
        await self.gather(stage, rows, work, collect)

    @contextmanager
    def within_budget(self) -> Iterator[None]:
        """Leave the block quietly when the budget runs out, so that the job can report what it has."""
        try:
            yield
        except BudgetSpent as spent:
            self.stopped = str(spent)

    async def add_part(self, name: str, rows: Rows, judge: PromptVersion | None = None) -> None:
        """Name more rows to `save` results under: new ones, or one of `parts` again for another judge."""
        if not isinstance(rows, StoredRows):
            rows = await self.journal.after_writes(store_rows, self.store, rows)
        self.parts[name] = rows
        self.journal.add(tables.parts, rows.as_part(self.id, name, judge.ref if judge else None))

    def save(self, part: str, position: int, case: Case, verdict: Verdict) -> None:
        self.progress.failed += verdict.decision is None
        place = {"run_id": self.id, "part": part, "position": position}
        indexed = {"decision": verdict.decision, "score": verdict.score, "gold": case.label}
        flags = {"overridden": bool(verdict.details.get("overridden")), "contested": verdict.contested}
        self.journal.add(tables.results, {**place, **indexed, **flags, "verdict": verdict})

    def record(self, kind: str, step: int, body: object) -> None:
        """Keep a JSON value. A replay checks it, so it holds no wording of ours, clock or count of reuses."""
        self.journal.add(tables.entries, {"run_id": self.id, "kind": kind, "step": step, "body": body})

    async def drain(self) -> None:
        """Wait for the calls in flight: they are paid for, even if nobody wants their answers now."""
        self.budget = Budget(max_calls=0, max_cost=None)
        for look in count():
            if not (tasks := [task for task in self._working.values() if not task.done()]):
                return
            if look == DRAIN_LOOKS_IN_SILENCE:
                self.notify(f"Waiting for {len(tasks)} calls in flight. Ctrl-C abandons them.")
            for task in tasks:
                if task in waiting:  # in line for its turn, so not yet paid for
                    task.cancel()
            await asyncio.wait(tasks, timeout=DRAIN_LOOK_SECONDS)

    def rows_at_once(self) -> int:
        width = max((model.concurrency for model in self.pinned.values()), default=ROWS_WITHOUT_A_MODEL)
        if max_calls := getattr(self.spec, "max_calls", None):  # a small budget should finish rows, not begin them all
            return max(1, min(width, max_calls // 16))
        return width

    async def _once(self, key: str, work: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Equal requests share one task, and it outlives a caller that is cancelled."""
        if key not in self._working:
            self._working[key] = asyncio.create_task(self._outcome(key, work, arguments))
        outcome = await asyncio.shield(self._working[key])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _outcome(self, key: str, work: Callable[..., Awaitable[T]], arguments: Any) -> T | Exception:
        try:
            return await work(*arguments)
        except Exception as error:  # as a value: asyncio prints a traceback for each error whose caller has left
            return error
        finally:
            del self._working[key]

    async def _answer(self, role: str, request: Request, model: PinnedModel, key: str) -> Answer:
        found = await self.journal.look_up(key)
        stored = self._choose(found)
        if stored and stored.error:
            return Answer(role, key, {}, error=stored.error)
        if stored:
            self.usage.reused += 1
            return _read_answer(role, key, request, Reply(**stored.reply), model)
        answer = await self._pay(role, request, model, key, _unfinished_repair(found))
        if answer.error and self.plan.retries_failures != "always":
            self._failures[key] = answer
        return answer

    async def _recall(self, role: str, compute: Callable[[], Awaitable[T]], key: str) -> T:
        stored = self._choose(await self.journal.look_up(key))
        return stored.reply if stored else await self._compute(role, compute, key)

    def _choose(self, found: list[StoredCall]) -> StoredCall | None:
        """What this run has used before, or else the oldest usable reply."""
        usable, failed = ([call for call in found if call.outcome == outcome] for outcome in (USABLE, FAILED))
        for call in usable + (failed[::-1] if self.plan.retries_failures == "never" else []):
            if call.own:
                return call
        if not usable or self.spec.fresh or self.replaying:
            return None
        self.journal.add(tables.reuses, {"call_id": usable[0].id, "run_id": self.id})
        return usable[0]

    async def _compute(self, role: str, compute: Callable[[], Awaitable[T]], key: str) -> T:
        started, result = time.time(), await compute()
        self._log(key, role, "", USABLE, started, reply=result)
        return result

    async def _pay(self, role: str, request: Request, model: PinnedModel, key: str, earlier: list[Reply]) -> Answer:
        sent, attempt = request, 1
        while True:
            if earlier:
                answer = _read_answer(role, key, request, reply := earlier.pop(0), model)
            else:
                started = time.time()
                try:
                    reply = await self._complete(model, sent)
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

    async def _complete(self, model: PinnedModel, sent: Request) -> Reply:
        budget, cost = self.budget, None
        await budget.admit()
        try:
            reply = await self._models[model.identity].complete(sent)
            cost = model.cost(reply)
            return reply
        finally:
            budget.settle(cost)

    def _log(self, key: str, role: str, model: str, outcome: str, started: float, **known: Any) -> None:
        call = {"key": key, "role": role, "model": model, "outcome": outcome, "created": started}
        unknown = {"messages": None, "reply": None, "error": None, "tokens": 0, "cost": None}
        self.journal.add_call({**call, "seconds": time.time() - started, **unknown, **known})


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
