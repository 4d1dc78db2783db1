"""What jobs share: the database, the models and the default settings. It starts and ends each Run."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from typing import Any, TypeVar, cast

from mootcourt.errors import InputError, MootError
from mootcourt.formats import counted
from mootcourt.models.connect import open_model
from mootcourt.records import Model, Notify, content_hash
from mootcourt.runtime.batches import Batches
from mootcourt.runtime.budget import Budget
from mootcourt.runtime.plan import MAIN_MODEL, PinnedModel, Plan
from mootcourt.runtime.progress import ProgressBar, show_notice
from mootcourt.runtime.run import Run, SummaryT
from mootcourt.runtime.sinks import StoredResults
from mootcourt.runtime.sources import Live, Source
from mootcourt.runtime.summary import Status
from mootcourt.specs.base import Spec
from mootcourt.specs.endpoint import Endpoint
from mootcourt.storage import tables
from mootcourt.storage.history import add_given
from mootcourt.storage.inputs import StoredRows, store_rows
from mootcourt.storage.journal import Journal
from mootcourt.storage.runs import unfinished_run_id
from mootcourt.storage.store import Store

HEARTBEAT_SECONDS = 0.5

S = TypeVar("S", bound=Spec)


class Workspace:
    def __init__(
        self,
        store: Store,
        named: Mapping[str, Any],
        defaults: Mapping[str, Any],
        *,
        quiet: bool,
        show: Notify = show_notice,
    ) -> None:
        self.store, self.quiet, self._show = store, quiet, show
        self.named = dict(named)  # an Endpoint's settings, or a LangChain chat model
        self.defaults = self._name_chat_models(defaults)
        self._said: set[str] = set()
        self._models: dict[tuple[str, asyncio.AbstractEventLoop], Model] = {}

    def notify(self, message: str) -> None:
        if not self.quiet and message not in self._said:
            self._said.add(message)
            self._show(message)

    def spec(self, kind: type[S], options: Mapping[str, Any]) -> S:
        return kind.build(self._name_chat_models(options), self.defaults)

    def connect(self, spec: Endpoint, name: str = MAIN_MODEL) -> tuple[PinnedModel, Model]:
        """The model called `name`. It takes from `spec` what its own settings leave open."""
        main = Endpoint.build({field: getattr(spec, field) for field in Endpoint.model_fields})
        wanted = name or spec.model
        own = self.named.get(wanted or "", {})
        settings, chat_model = (own, None) if isinstance(own, Mapping) else ({}, own)
        endpoint = main.named({"model": wanted, **settings}, keep=wanted == spec.model)
        shared = (repr(dict(endpoint)), asyncio.get_running_loop())  # connections belong to the loop that made them
        if shared not in self._models:
            self._models[shared] = open_model(endpoint, self.notify, chat_model)
        model = self._models[shared]
        prices = (endpoint.input_price, endpoint.output_price, endpoint.cached_price)
        return PinnedModel(model.name, model.identity, endpoint.concurrency, *prices), model

    def connect_all(self, plan: Plan) -> tuple[dict[str, PinnedModel], dict[str, Model]]:
        if not plan.calls_models:
            return {}, {}
        spec = plan.calling
        if unknown := set(spec.role_model) - set(spec.roles()):
            raise InputError(f"--role-model: there is no role '{min(unknown)}'. Use {', '.join(spec.roles())}.")
        connected = {name: self.connect(spec, name) for name in sorted({MAIN_MODEL, *spec.model_names()})}
        pinned = {name: pair[0] for name, pair in connected.items()}
        unpriced = [model.name for model in pinned.values() if None in (model.input_price, model.output_price)]
        if spec.max_cost is not None and unpriced:
            raise InputError(f"--max-cost needs --input-price and --output-price for {unpriced[0]}.")
        return pinned, {name: pair[1] for name, pair in connected.items()}

    @asynccontextmanager
    async def start(self, plan: Plan[S], summary: SummaryT | None = None) -> AsyncIterator[Run[S, SummaryT]]:
        """Begin the run, or resume it if the same job was left unfinished. However it ends, its work is stored.

        `summary` is the job's own record, usually empty, which it fills as `run.summary`.
        """
        pinned, models = self.connect_all(plan)
        plan, parts, row = await asyncio.to_thread(self._store_plan, plan, pinned)
        journal, summary = Journal(self.store, row["id"]), summary or cast(SummaryT, {})
        live = Live(models.values(), Budget(plan.calling.max_calls, plan.calling.max_cost))
        source: Source = live
        if plan.batch:
            source = batches = Batches(live, journal, summary, self.notify, by_api=plan.batch == "api")
            if batches.files.open:  # rows that fail again and again would otherwise keep the batches coming for ever
                plan = replace(plan, retries_failures="never")
        run = Run(plan, summary, journal, source, StoredResults(journal), pinned, parts, self.notify)
        heartbeat = asyncio.create_task(self._report_progress(run, row))
        try:
            with run.within_budget():
                yield run
        except BaseException as error:
            run.stopped = str(error) if isinstance(error, MootError) else _unforeseen(error)
            if (progress := run.progress).done and progress.total:
                done = f"{progress.done:,} of {counted(progress.total, progress.unit)}"
                self.notify(f"Run {run.id} has stored {done}. The same command goes on from there.")
            raise
        finally:
            try:
                await run.calls.drain(self.notify)
                if not run.stopped:
                    await source.finish()
            finally:
                heartbeat.cancel()
                status: Status = "stopped" if run.stopped else "failures" if run.summary.get("failed") else "done"
                run.summary = cast(SummaryT, {"run": run.id, "status": status, "message": run.stopped, **run.summary})
                _save_state(run, row, status)
                run.journal.close()
            await asyncio.wait([heartbeat])
            run.summary["usage"] = run.usage.summary()

    async def close(self) -> None:
        for (_, loop), model in self._models.items():
            if loop is asyncio.get_running_loop():
                await model.close()
        self._models.clear()
        self.store.close()

    def _store_plan(self, plan: Plan[S], pinned: dict[str, PinnedModel]) -> tuple[Plan[S], dict[str, StoredRows], Any]:
        prompts = {
            use: prompt if prompt.number else add_given(self.store, prompt, f"first used by {plan.kind}")
            for use, prompt in plan.prompts.items()
        }
        parts = {name: store_rows(self.store, rows, getattr(rows, "name", None)) for name, rows in plan.inputs.items()}
        datasets = {name: rows.dataset for name, rows in parts.items()}
        identities = {name: model.identity for name, model in pinned.items()}
        fingerprint = content_hash([plan.kind, plan.spec.steering(), datasets, prompts, identities, plan.templates])
        if resumed := unfinished_run_id(self.store, fingerprint):
            self.notify(f"Resuming run {resumed}.")
        row = {
            "id": resumed or secrets.token_hex(4),
            "kind": plan.kind,
            "fingerprint": fingerprint,
            "started": time.time(),
            "settings": plan.spec.stored(),
            "models": pinned,
            "prompts": prompts,
            "templates": plan.templates,
        }
        judge = prompts["judge"].ref if "judge" in prompts else None
        state: dict[str, Any] = {
            "status": "running",
            "message": None,
            "updated": time.time(),
            "progress": {},
            "summary": {},
        }
        part_rows = [rows.as_part(str(row["id"]), name, judge) for name, rows in parts.items()]
        self.store.upsert({tables.runs: [{**row, **state}], tables.parts: part_rows})
        return replace(plan, prompts=prompts), parts, row

    async def _report_progress(self, run: Run, row: dict[str, Any]) -> None:
        bar = ProgressBar()
        try:
            while True:
                await asyncio.sleep(HEARTBEAT_SECONDS)
                _save_state(run, row, "running")
                if not self.quiet:
                    bar.update(run)
        finally:
            bar.close()

    def _name_chat_models(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Settings are stored, so a LangChain model given in place of a name is put among the named ones."""

        def name(model: Any) -> Any:
            if not hasattr(model, "ainvoke"):
                return model
            identity = open_model(Endpoint(), self.notify, model).identity
            self.named[key := f"{type(model).__name__}-{content_hash(identity)[:8]}"] = model
            return key

        def within(value: Any) -> Any:
            if isinstance(value, dict):
                return {role: name(model) for role, model in value.items()}
            return [name(model) for model in value] if isinstance(value, list) else name(value)

        return {key: within(value) if key.endswith(("model", "juror")) else value for key, value in options.items()}


def _save_state(run: Run, row: dict[str, Any], status: str) -> None:
    progress = {**asdict(run.progress), **asdict(run.usage)}
    state = {"status": status, "message": run.stopped, "updated": time.time(), "progress": progress}
    run.journal.add(tables.runs, {**row, **state, "summary": dict(run.summary)})


def _unforeseen(error: BaseException) -> str:
    """Only the type is kept: another library's message could hold a key."""
    return f"Ended by {type(error).__name__}." if isinstance(error, Exception) else "Interrupted."
