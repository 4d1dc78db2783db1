"""A plan being executed. Replies come from its journal or its source, and results go to its sink."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, Protocol

from typing_extensions import TypeVar

from mootcourt.errors import BudgetSpent
from mootcourt.prompts.templates import Templates
from mootcourt.records import Answer, Case, Notify, PromptVersion, Request, Rows, Verdict, content_hash
from mootcourt.runtime.calls import Calls
from mootcourt.runtime.plan import MAIN_MODEL, PinnedModel, Plan, SpecT
from mootcourt.runtime.sinks import Sink
from mootcourt.runtime.sources import Recorded, Source, Unanswered
from mootcourt.runtime.summary import Summary
from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.journal import Journal

ROWS_WITHOUT_A_MODEL = 256  # at once, for a judge that batches them itself

T = TypeVar("T")
Row = TypeVar("Row")
SummaryT = TypeVar("SummaryT", bound=Summary, default=Summary, covariant=True)
Work = Callable[[int, Row], Awaitable[T]]  # on a row, after its position
Collect = Callable[[int, Row, T], None]


class Spread(Protocol):
    """Does what `Run.gather` does, on other machines."""

    async def __call__(
        self, run: "Run", stage: str, rows: Rows, work: Work[Row, T], collect: Collect[Row, T], /
    ) -> None: ...


@dataclass(slots=True)
class Progress:
    stage: str = ""
    total: int = 0
    done: int = 0
    failed: int = 0  # of this stage's rows
    unit: str = "row"


class Run(Generic[SpecT, SummaryT]):
    def __init__(
        self,
        plan: Plan[SpecT],
        summary: SummaryT,
        journal: Journal,
        source: Source,
        sink: Sink,
        pinned: Mapping[str, PinnedModel],
        parts: Mapping[str, StoredRows],
        notify: Notify = lambda notice: None,
    ) -> None:
        self.id, self.store, self.journal, self.source, self.sink = journal.run_id, journal.store, journal, source, sink
        self.plan, self.spec, self.pinned, self.parts, self.notify = plan, plan.spec, pinned, dict(parts), notify
        self.summary = summary  # the job fills it
        self.calls = Calls(journal, source, plan.retries_failures, notify, fresh=plan.calling.fresh)
        self.usage, self.progress = self.calls.usage, Progress()
        self.replaying = isinstance(source, Recorded)
        self.cluster: Spread | None = None
        self.stopped: str | None = None
        self.interrupted = False  # set by a job that ends its step first, so that nothing waits for long
        self._role_models = plan.calling.role_model
        self._templates: dict[frozenset[tuple[str, str]], Templates] = {}

    def templates(self, prompt: PromptVersion) -> Templates:
        overrides = frozenset(prompt.templates.items())
        if overrides not in self._templates:
            self._templates[overrides] = Templates({**self.plan.templates, **prompt.templates})
        return self._templates[overrides]

    async def ask(self, role: str, request: Request, model_name: str | None = None) -> Answer:
        """One parsed answer, or its `error`. The model is the role's own unless one is named."""
        model = self.pinned[self._role_models.get(role, MAIN_MODEL) if model_name is None else model_name]
        return await self.calls.ask(role, request, model)

    async def remember(self, role: str, about: object, compute: Callable[[], Awaitable[T]]) -> T:
        """Journal other work that a replay must not repeat, such as an embedding. Its result must be JSON."""
        return await self.calls.remember(role, content_hash([role, about]), compute)

    async def each(self, stage: str, rows: Rows, work: Work[Row, object]) -> None:
        """Await `work(position, row)` for every row, with enough at once to keep the models busy."""
        self.progress, finished = Progress(stage, len(rows)), bytearray(len(rows))
        while unanswered := await self._pass_over(rows, work, finished):
            await self.calls.ended()
            await self.source.catch_up(f"Row {finished.index(False) + 1} of {stage}", unanswered)

    async def gather(self, stage: str, rows: Rows, work: Work[Row, T], collect: Collect[Row, T]) -> None:
        """Like `each`, and then `collect(position, row, result)` for each row."""

        async def work_and_collect(position: int, row: Row) -> None:
            collect(position, row, await work(position, row))

        await self.each(stage, rows, work_and_collect)

    async def spread(self, stage: str, rows: Rows, work: Work[Row, T], collect: Collect[Row, T]) -> None:
        """Like `gather`, but `work` may run on another machine."""
        await (self.cluster or Run.gather)(self, stage, rows, work, collect)

    @contextmanager
    def within_budget(self) -> Iterator[None]:
        """Leave the block quietly when the budget runs out, so that the job can report what it has."""
        try:
            yield
        except BudgetSpent as spent:
            self.stopped = str(spent)

    async def add_part(self, name: str, rows: Rows, judge: PromptVersion | None = None) -> None:
        """Name more rows to `save` results under: new ones, or one of `parts` again for another judge."""
        if (stored := await self.sink.add_part(name, rows, judge)) is not None:
            self.parts[name] = stored

    def save(self, part: str, position: int, case: Case, verdict: Verdict) -> None:
        self.progress.failed += verdict.decision is None
        self.sink.save(part, position, case, verdict)

    def record(self, kind: str, step: int, body: object) -> None:
        """Keep a JSON value. A replay checks it, so it holds no wording of ours, clock or count of reuses."""
        self.sink.record(kind, step, body)

    def rows_at_once(self) -> int:
        width = max((model.concurrency for model in self.pinned.values()), default=ROWS_WITHOUT_A_MODEL)
        if max_calls := self.plan.calling.max_calls:  # a small budget should finish rows, not begin them all
            return max(1, min(width, max_calls // 16))
        return width

    async def _pass_over(self, rows: Rows, work: Work[Row, object], finished: bytearray) -> Unanswered | None:
        """Work on the rows that are not finished. If any has to be set aside, this returns the first one's reason."""
        await self.source.begin_pass()
        progress, queue, errors = self.progress, enumerate(rows), dict[int, Exception]()
        set_aside: tuple[int, Unanswered] | None = None

        async def take_rows() -> None:
            nonlocal set_aside
            for position, row in queue:
                try:
                    if not finished[position]:
                        await work(position, row)
                        finished[position] = True
                        progress.done += 1
                except Unanswered as unanswered:
                    if set_aside is None or position < set_aside[0]:
                        set_aside = position, unanswered
                except Exception as error:
                    errors[position] = error
                if errors:
                    return

        await asyncio.gather(*(take_rows() for _ in range(min(self.rows_at_once(), len(rows)))))
        if errors:
            raise errors[min(errors)]
        return set_aside[1] if set_aside else None
