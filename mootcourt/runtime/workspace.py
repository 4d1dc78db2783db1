"""What jobs share: the database, the models and the default settings. It starts and ends each Run."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, replace
from typing import Generic, TypeVar, cast

from mootcourt.errors import MootError, Stopped
from mootcourt.formats import counted
from mootcourt.models.embedded.model import EmbeddedModel
from mootcourt.records import Notify, content_hash
from mootcourt.runtime.batches import Batches
from mootcourt.runtime.budget import Budget
from mootcourt.runtime.connections import Connections, Named
from mootcourt.runtime.plan import PinnedModel, Plan
from mootcourt.runtime.progress import ProgressBar, show_notice
from mootcourt.runtime.run import Run, SummaryT
from mootcourt.runtime.sinks import StoredResults
from mootcourt.runtime.sources import Live, Source
from mootcourt.runtime.summary import Status
from mootcourt.specs.base import Spec
from mootcourt.storage import tables
from mootcourt.storage.history import add_given
from mootcourt.storage.inputs import StoredRows, store_rows
from mootcourt.storage.journal import Journal
from mootcourt.storage.ownership import Claim, claim, unfinished_runs
from mootcourt.storage.paid import total_paid
from mootcourt.storage.store import Store

HEARTBEAT_SECONDS = 0.5
WHOLE_JOB_STAGES = ("data", "training")  # the count of any other stage does not say how far the job is

S = TypeVar("S", bound=Spec)


@dataclass(frozen=True, slots=True)
class _Begun(Generic[S]):
    """A run that is in the database, and that this process owns."""

    id: str
    claim: Claim
    resumed: bool
    plan: Plan[S]  # its prompts now have their numbers
    parts: dict[str, StoredRows]
    row: dict[str, object]


class Workspace:
    def __init__(
        self, store: Store, named: Named, defaults: Mapping[str, object], *, quiet: bool, show: Notify = show_notice
    ) -> None:
        self.store, self.quiet, self._show = store, quiet, show
        self._said: set[str] = set()
        self._connections = models = Connections(named, self.notify, store.folder_for("servers"))
        self.named, self.connect, self.connect_all = models.named, models.connect, models.connect_all
        self.defaults = models.name_chat_models(defaults)

    def notify(self, message: str) -> None:
        if not self.quiet and message not in self._said:
            self._said.add(message)
            self._show(message)

    def spec(self, kind: type[S], options: Mapping[str, object]) -> S:
        return kind.build(self._connections.name_chat_models(options), self.defaults)

    @asynccontextmanager
    async def start(self, plan: Plan[S], summary: SummaryT | None = None) -> AsyncIterator[Run[S, SummaryT]]:
        """Begin the run, or resume it if the same job was left unfinished. However it ends, its work is stored.

        `summary` is the job's own record, usually empty, which it fills as `run.summary`.
        """
        pinned, models = self.connect_all(plan)
        for model in models.values():
            if isinstance(model, EmbeddedModel):
                model.expect(len(plan.inputs.get("data", ())))
        async with self._connections.using(models.values()):
            begun = await asyncio.to_thread(self._begin, plan, pinned)
            try:
                plan, journal, summary = begun.plan, Journal(self.store, begun.id), summary or cast(SummaryT, {})
                budget = Budget(plan.calling.max_calls, plan.calling.max_cost)
                live = Live(models.values(), budget, outage_fails_calls=plan.outage_fails_calls)
                source: Source = live
                if plan.batch or begun.resumed:
                    batches = Batches(live, journal, summary, self.notify, plan.batch)
                    source = batches if plan.batch or batches.files.open else source
                    if plan.batch and batches.files.open:  # or rows that always fail would keep batches coming for ever
                        plan = replace(plan, retries_failures="never")
                run = Run(plan, summary, journal, source, StoredResults(journal), pinned, begun.parts, self.notify)
                async with self._executing(run, begun):
                    yield run
            finally:
                begun.claim.release()
        run.summary["usage"] = run.usage.summary()
        if begun.resumed:
            run.summary["usage"]["whole_run"] = await asyncio.to_thread(total_paid, self.store, run.id)

    async def close(self) -> None:
        await self._connections.close()
        self.store.close()

    @asynccontextmanager
    async def _executing(self, run: Run[S, SummaryT], begun: _Begun[S]) -> AsyncIterator[None]:
        heartbeat = asyncio.create_task(self._report_progress(run, begun))
        try:
            with run.within_budget():
                yield
        except BaseException as error:
            run.stopped = str(error) if isinstance(error, MootError) else _unforeseen(error)
            if (progress := run.progress).done and progress.stage in WHOLE_JOB_STAGES:
                done = f"{progress.done:,} of {counted(progress.total, progress.unit)}"
                self.notify(f"Run {run.id} has stored {done}. The same command goes on from there.")
            raise
        finally:
            try:
                await run.calls.drain()
                if not run.stopped:
                    await run.source.finish()
            finally:
                heartbeat.cancel()
                status: Status = "stopped" if run.stopped else "failures" if run.summary.get("failed") else "done"
                run.summary = cast(SummaryT, {"run": run.id, "status": status, "message": run.stopped, **run.summary})
                _save_state(run, begun.row, status)
                run.journal.close()
            await asyncio.wait([heartbeat])

    def _begin(self, plan: Plan[S], pinned: dict[str, PinnedModel]) -> _Begun[S]:
        prompts = {
            use: prompt if prompt.number else add_given(self.store, prompt, f"first used by {plan.kind}")
            for use, prompt in plan.prompts.items()
        }
        parts = {name: store_rows(self.store, rows, getattr(rows, "name", None)) for name, rows in plan.inputs.items()}
        datasets = {name: rows.dataset for name, rows in parts.items()}
        identities = {name: model.identity for name, model in pinned.items()}
        steering = plan.spec.steering() | ({"instance": secrets.token_hex()} if plan.runs_own_code else {})
        fingerprint, if_fresh = (
            content_hash([plan.kind, settings, datasets, prompts, identities, plan.templates])
            for settings in (steering, steering | {"fresh": True})
        )
        run_id, owned, resumed = self._take_run(fingerprint, if_fresh)
        row: dict[str, object] = {
            "id": run_id,
            "kind": plan.kind,
            "fingerprint": fingerprint,
            "started": time.time(),
            "settings": plan.spec.stored(),
            "models": pinned,
            "prompts": prompts,
            "templates": plan.templates,
        }
        judge = prompts["judge"].ref if "judge" in prompts else None
        state: dict[str, object] = {
            "status": "running",
            "message": None,
            "updated": time.time(),
            "progress": {},
            "summary": {},
        }
        part_rows = [rows.as_part(run_id, name, judge) for name, rows in parts.items()]
        try:
            self.store.upsert({tables.runs: [row | state], tables.parts: part_rows})
        except BaseException:
            owned.release()
            raise
        return _Begun(run_id, owned, resumed, replace(plan, prompts=prompts), parts, row)

    def _take_run(self, fingerprint: str, if_fresh: str) -> tuple[str, Claim, bool]:
        """An unfinished run of this job that nobody is executing, or else a new one; and whether it is resumed."""
        for run_id in unfinished_runs(self.store, fingerprint, since=if_fresh):
            if (owned := claim(self.store, run_id)) is None:
                self.notify(f"Run {run_id} is doing the same job right now. This is another run, which may pay again.")
            elif run_id in unfinished_runs(self.store, fingerprint, since=if_fresh):  # it may just have ended
                self.notify(f"Resuming run {run_id}.")
                return run_id, owned, True
            else:
                owned.release()
        if (owned := claim(self.store, run_id := secrets.token_hex(4))) is None:
            raise Stopped(f"Cannot lock a new run in {self.store.name}. Is it on a disk that supports locks?")
        return run_id, owned, False

    async def _report_progress(self, run: Run, begun: _Begun[S]) -> None:
        bar = ProgressBar()
        saved: object = None
        try:
            while True:
                await asyncio.sleep(HEARTBEAT_SECONDS)
                # A judge in an idle program writes nothing. A job with inputs of its own is never idle.
                if saved != (saved := (run.usage.summary(), run.stopped, dict(run.summary))) or run.plan.inputs:
                    _save_state(run, begun.row, "running")
                if not self.quiet:
                    bar.update(run)
                await asyncio.to_thread(begun.claim.renew)
        finally:
            bar.close()


def _save_state(run: Run, row: dict[str, object], status: str) -> None:
    progress = {**asdict(run.progress), **run.usage.summary()}
    state = {"status": status, "message": run.stopped, "updated": time.time(), "progress": progress}
    run.journal.add(tables.runs, {**row, **state, "summary": dict(run.summary)})


def _unforeseen(error: BaseException) -> str:
    """Only the type is kept: another library's message could hold a key."""
    return f"Ended by {type(error).__name__}." if isinstance(error, Exception) else "Interrupted."
