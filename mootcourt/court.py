"""The Python entry point. Each method takes its command's options as keywords."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future, wait
from functools import wraps
from pathlib import Path
from threading import Thread, current_thread
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar, Unpack, cast

from mootcourt.errors import InputError, MootError
from mootcourt.jobs.history.reviews import Reviews
from mootcourt.jobs.history.runs import RunHistory
from mootcourt.jobs.registry import every_spec, job_module, job_spec
from mootcourt.jobs.report import Report
from mootcourt.runtime.loops import new_loop
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.base import no_such_option
from mootcourt.specs.columns import FileSpec
from mootcourt.specs.config import configured_db, read_config
from mootcourt.specs.options import (
    AuditOptions,
    CompareOptions,
    CourtOptions,
    Data,
    DraftOptions,
    EndpointOptions,
    EvaluateOptions,
    JudgeChoice,
    LabelOptions,
    MethodsOptions,
    OptimizeOptions,
    PairsOptions,
    RankOptions,
    VerdictOptions,
)
from mootcourt.specs.text_files import reading_for_job
from mootcourt.storage.store import Store
from mootcourt.storage.threads import LastingThreads

if TYPE_CHECKING:
    from pandas import DataFrame

    from mootcourt.jobs.check import CheckSummary
    from mootcourt.jobs.history.prompts import PromptHistory
    from mootcourt.jobs.replay.job import ReplaySummary
    from mootcourt.jobs.serving.judge import LiveJudge, OpenRun
    from mootcourt.readouts.summaries import AuditSummary, CompareSummary, EvaluateSummary, MethodsSummary
    from mootcourt.runtime.connections import Named
    from mootcourt.storage.optimization import FirstDraft, Optimization

P = ParamSpec("P")
T = TypeVar("T")


class OptimizeReport(Report):
    @property
    def result(self) -> Optimization:
        """The summary as a typed record, such as `result.test.gain`."""
        from mootcourt.storage.optimization import read_optimization

        return _finished(read_optimization(self.summary) if "run" in self.summary else None)


class DraftReport(Report):
    @property
    def result(self) -> FirstDraft:
        """The summary as a typed record, such as `result.rules`."""
        from mootcourt.storage.optimization import read_first_draft

        return _finished(read_first_draft(self.summary))


def _finished(result: T | None) -> T:
    if result is None:
        raise MootError("There is no result, since this was a dry run or it stopped too early. See its `summary`.")
    return result


class AsyncCourt:
    """Owns a database and the models.

    `models` names endpoints (as dicts of settings) or LangChain chat models. `defaults`, such as `model`, `base_url`
    and `judge`, apply to every job that has such an option, and take precedence over moot.toml.
    """

    def __init__(
        self,
        db: str | Path | None = None,
        *,
        models: Named | None = None,
        quiet: bool = False,
        **defaults: Unpack[CourtOptions],
    ) -> None:
        config = read_config()
        default_db, named = configured_db(config), {**cast("Named", config.pop("models", {})), **(models or {})}
        _refuse_unknown(config, "moot.toml")
        _refuse_unknown(defaults, "Court")
        self.workspace = Workspace(Store(db or default_db), named, {**config, **defaults}, quiet=quiet)
        self.runs = RunHistory(self.workspace.store)
        self.reviews = Reviews(self.workspace.store, self.workspace.defaults)
        self._judging: list[OpenRun] = []

    @property
    def prompts(self) -> PromptHistory:
        from mootcourt.jobs.history.prompts import PromptHistory

        return PromptHistory(self.workspace.store)

    async def perform(self, job: str, data: object = None, /, **options: object) -> Report:
        """Any job by its name. The report makes its rows on demand, which suits a file too large for a DataFrame."""
        spec = self.workspace.spec(job_spec(job), options)
        with reading_for_job(spec.encoding if isinstance(spec, FileSpec) else None, self.workspace.notify):
            return await job_module(job).perform(self.workspace, data, spec)

    async def label(self, data: Data, **options: Unpack[LabelOptions]) -> DataFrame:
        """The rows with their verdicts. `attrs` holds the summary."""
        return (await self.perform("label", data, **options)).frame()

    async def rank(self, data: Data | None = None, **options: Unpack[RankOptions]) -> DataFrame:
        """Each response's reward and advantage within its group. `attrs` holds the summary."""
        return (await self.perform("rank", data, **options)).frame()

    async def pairs(self, data: Data, **options: Unpack[PairsOptions]) -> DataFrame:
        """Training rows made from judged candidates. `attrs` holds the summary."""
        return (await self.perform("pairs", data, **options)).frame()

    async def draft(self, data: Data, **options: Unpack[DraftOptions]) -> DraftReport:
        """Find the ways in which unlabelled rows fail, and store a first judge."""
        return DraftReport(**vars(await self.perform("draft", data, **options)))

    async def optimize(self, data: Data, **options: Unpack[OptimizeOptions]) -> OptimizeReport:
        """Write a better judge from labelled rows, attack it, and test it."""
        return OptimizeReport(**vars(await self.perform("optimize", data, **options)))

    async def evaluate(self, data: Data, **options: Unpack[EvaluateOptions]) -> Report[EvaluateSummary]:
        """A judge, or a column of predictions, against gold labels."""
        return cast("Report[EvaluateSummary]", await self.perform("evaluate", data, **options))

    async def methods(self, data: Data, **options: Unpack[MethodsOptions]) -> Report[MethodsSummary]:
        """Accuracy against cost for single, vote, jury, debate and its ablations."""
        return cast("Report[MethodsSummary]", await self.perform("methods", data, **options))

    async def audit(self, data: Data, **options: Unpack[AuditOptions]) -> Report[AuditSummary]:
        """A judge's biases and blind spots. It needs no labels."""
        return cast("Report[AuditSummary]", await self.perform("audit", data, **options))

    async def compare(self, first: Data, second: Data, **options: Unpack[CompareOptions]) -> Report[CompareSummary]:
        """Two runs, judges or systems on the same rows."""
        return cast("Report[CompareSummary]", await self.perform("compare", (first, second), **options))

    async def check(self, **options: Unpack[EndpointOptions]) -> Report[CheckSummary]:
        """What an endpoint supports."""
        return cast("Report[CheckSummary]", await self.perform("check", **options))

    async def replay(self, run: str) -> Report[ReplaySummary]:
        """Check a run against its journal. `difference` is None when all is as it was."""
        from mootcourt.jobs.replay.job import replay

        return await replay(self.workspace, run)

    async def judge(self, ref: JudgeChoice | None = None, /, **options: Unpack[VerdictOptions]) -> LiveJudge:
        """A judge to call with one row at a time. Its verdicts are one run, which ends with the court."""
        from mootcourt.jobs.serving.judge import LiveJudge, OpenRun
        from mootcourt.specs.lasting import VerdictSpec

        spec = self.workspace.spec(VerdictSpec, {**options, **({} if ref is None else {"judge": ref})})
        with reading_for_job(spec.encoding, self.workspace.notify):
            opened = await OpenRun.start(self.workspace, spec)
        self._judging = [*(each for each in self._judging if not each.closed), opened]
        return LiveJudge(opened)

    async def close(self) -> None:
        try:
            for each in self._judging:
                await each.aclose()
        finally:
            await self.workspace.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _blocking(
    method: Callable[Concatenate[AsyncCourt, P], Coroutine[object, None, T]],
) -> Callable[Concatenate[Court, P], T]:
    @wraps(method)
    def call(self: Court, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self.wait_for(method(self.aio, *arguments, **options))

    return call


class Court:
    """AsyncCourt without `await`. It has an event loop on a thread of its own, so it works inside a notebook."""

    def __init__(
        self,
        db: str | Path | None = None,
        *,
        models: Named | None = None,
        quiet: bool = False,
        **defaults: Unpack[CourtOptions],
    ) -> None:
        self.aio = AsyncCourt(db, models=models, quiet=quiet, **defaults)
        self.runs, self.reviews = self.aio.runs, self.aio.reviews
        self._loop = new_loop()
        self._loop.set_default_executor(LastingThreads())
        thread = Thread(target=_serve, args=(self._loop, self.aio), name="moot-court", daemon=True)
        thread.start()
        self.close = weakref.finalize(self, _shut_down, self._loop, thread)

    @property
    def prompts(self) -> PromptHistory:
        return self.aio.prompts

    perform = _blocking(AsyncCourt.perform)
    label = _blocking(AsyncCourt.label)
    rank = _blocking(AsyncCourt.rank)
    pairs = _blocking(AsyncCourt.pairs)
    draft = _blocking(AsyncCourt.draft)
    optimize = _blocking(AsyncCourt.optimize)
    evaluate = _blocking(AsyncCourt.evaluate)
    methods = _blocking(AsyncCourt.methods)
    audit = _blocking(AsyncCourt.audit)
    compare = _blocking(AsyncCourt.compare)
    check = _blocking(AsyncCourt.check)
    replay = _blocking(AsyncCourt.replay)

    def judge(self, ref: JudgeChoice | None = None, /, **options: Unpack[VerdictOptions]) -> LiveJudge:
        """A judge to call with one row at a time. Its verdicts are one run, which ends with the court."""
        judge = self.wait_for(self.aio.judge(ref, **options))
        judge.court = self
        return judge

    def wait_for(self, work: Coroutine[object, None, T]) -> T:
        """Run a coroutine on the court's loop. An interrupt waits until its calls in flight are stored."""
        if not self.close.alive:
            work.close()
            raise MootError("This Court is closed. Open another.")
        ended = Future[None]()

        async def watched() -> T:
            try:
                return await work
            finally:
                ended.set_result(None)

        result = asyncio.run_coroutine_threadsafe(watched(), self._loop)
        try:
            return result.result()
        except KeyboardInterrupt:
            result.cancel()
            wait([ended])
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _serve(loop: asyncio.AbstractEventLoop, court: AsyncCourt) -> None:
    loop.run_forever()
    loop.run_until_complete(court.close())
    loop.close()


def _shut_down(loop: asyncio.AbstractEventLoop, thread: Thread) -> None:
    loop.call_soon_threadsafe(loop.stop)
    if thread is not current_thread():  # the garbage collector may run on any thread
        thread.join()


def _refuse_unknown(settings: Mapping[str, object], where: str) -> None:
    """A misspelt default would otherwise do nothing, silently."""
    unknown, known, specs = set(settings), set[str](), every_spec()
    while unknown and (spec := next(specs, None)):
        known |= set(spec.model_fields)
        unknown -= known
    if unknown:
        raise InputError(f"{where}: {no_such_option(min(unknown), known)}")
