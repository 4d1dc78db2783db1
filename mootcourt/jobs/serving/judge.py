"""What `court.judge` returns."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack
from contextvars import Context
from functools import cached_property
from threading import get_ident
from typing import TYPE_CHECKING, Self, TypeVar

from mootcourt.errors import InputError
from mootcourt.jobs.serving.verdicts import LiveVerdicts, live_verdicts
from mootcourt.records import Case, Verdict
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.lasting import VerdictSpec

if TYPE_CHECKING:
    from mootcourt.jobs.serving.graph import JudgeGraph

T = TypeVar("T")


class OpenRun:
    """A run that other threads and event loops use. All its work is done on the loop that started it."""

    def __init__(self, verdicts: LiveVerdicts, exits: AsyncExitStack) -> None:
        self.verdicts, self._exits = verdicts, exits
        self._loop, self._thread = asyncio.get_running_loop(), get_ident()
        self._working: set[asyncio.Task[object]] = set()
        self.closed = False

    @classmethod
    async def start(cls, workspace: Workspace, spec: VerdictSpec) -> Self:
        exits = AsyncExitStack()
        return cls(await exits.enter_async_context(live_verdicts(workspace, spec)), exits)

    def wait_for(self, work: Callable[[], Awaitable[T]]) -> T:
        if get_ident() == self._thread:
            raise InputError("A blocking call would stop this judge's own event loop. Await `acall` or `ainvoke`.")
        return self._submit(work).result()

    async def awaiting(self, work: Callable[[], Awaitable[T]]) -> T:
        return await asyncio.wrap_future(self._submit(work))

    def close(self) -> None:
        if not self.closed:
            self.wait_for(self.aclose)

    async def aclose(self) -> None:
        """Verdicts that are under way are finished first."""
        self.closed = True
        if others := self._working - {asyncio.current_task()}:
            await asyncio.wait(others)
        await self._exits.aclose()

    def _submit(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        if self.closed:
            raise InputError("This judge, or its court, is closed.")
        # In the caller's context, a graph or a tracer of theirs would take our inner steps for its own.
        watched: Coroutine[object, None, T] = self._watched(work)
        return Context().run(asyncio.run_coroutine_threadsafe, watched, self._loop)

    async def _watched(self, work: Callable[[], Awaitable[T]]) -> T:
        task = asyncio.current_task()
        assert task
        self._working.add(task)
        try:
            return await work()
        finally:
            self._working.remove(task)


class LiveJudge:
    """A verdict for each call, from any thread or event loop. It ends with `close`, or with its court.

    Give it a Case, or a row's columns as keywords. Where the model fails, the verdict has an `error` and no decision.
    """

    def __init__(self, open_run: OpenRun) -> None:
        self._open = open_run
        self.court: object = None  # a Court that nothing refers to would close
        self.version, self.run = open_run.verdicts.version, open_run.verdicts.run.id

    def __call__(self, row: Case | Mapping[str, object] | None = None, /, **columns: object) -> Verdict:
        return self._open.wait_for(self._work_on(row, columns))

    async def acall(self, row: Case | Mapping[str, object] | None = None, /, **columns: object) -> Verdict:
        return await self._open.awaiting(self._work_on(row, columns))

    @cached_property
    def graph(self) -> JudgeGraph:
        """A compiled LangGraph that reads the same columns from its state, and writes `verdict`."""
        return self.graph_reading(dict)  # LangGraph then passes on every key, so a column is found by any of its names

    def graph_reading(self, state: type) -> JudgeGraph:
        """Like `graph`, but with the input keys of a TypedDict."""
        from mootcourt.jobs.serving.graph import judge_graph

        return judge_graph(self._open, self.court, state)

    def close(self) -> None:
        self._open.close()

    async def aclose(self) -> None:
        if not self._open.closed:
            await self._open.awaiting(self._open.aclose)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<judge {self.version.ref}, run {self.run}>"

    def _work_on(
        self, row: Case | Mapping[str, object] | None, columns: Mapping[str, object]
    ) -> Callable[[], Awaitable[Verdict]]:
        if not (row is None or isinstance(row, Mapping) or (isinstance(row, Case) and not columns)):
            raise InputError("Call a judge with keywords, as in judge(prompt=..., response=...), or with one Case.")
        verdicts = self._open.verdicts
        case = verdicts.read(row if isinstance(row, Case) else {**(row or {}), **columns})
        return lambda: verdicts.verdict(case)
