"""Verdicts on demand. One run holds them, with their rows, so that people can review them later."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Self, cast

from mootcourt.data.needs import lacking
from mootcourt.errors import InputError
from mootcourt.jobs.judging.plan import plan_judging, resolve_judge
from mootcourt.jobs.report import failures
from mootcourt.jobs.serving.inputs import InputReader
from mootcourt.jobs.serving.pruning import Pruning
from mootcourt.judges.build import build_judge
from mootcourt.readouts.summaries import Judging, LabelSummary
from mootcourt.records import Case, Judge, Verdict, content_hash
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.specs.judging import JudgeSpec
from mootcourt.specs.lasting import LastingSpec, VerdictSpec
from mootcourt.storage import tables
from mootcourt.storage.inputs import StoredRows, input_row

MOST_COUNTED = 100  # kinds of verdict, and of error


class LiveVerdicts:
    """Use it on the event loop that started the run."""

    def __init__(self, run: Run[LastingSpec, LabelSummary], judge: Judge) -> None:
        self.run, self.judge, self.version = run, judge, run.plan.prompts["judge"]
        spec = run.spec
        self._reader = InputReader(spec, self.version, run.notify)
        self._stored, self._decisions, self._errors = Counter[str](), Counter[str](), Counter[str]()
        self._pruning = Pruning(run, spec.keep_calls or None)
        run.calls.journaled = spec.keep_calls != 0

    @classmethod
    async def on(cls, run: Run[LastingSpec, LabelSummary], spec: JudgeSpec | None = None) -> Self:
        """`spec` stands in for the run's own."""
        return cls(run, await build_judge(run, spec=spec))

    def read(self, row: Case | Mapping[str, object]) -> Case:
        """As a file's row is read. Any thread may call this."""
        return self._checked(row if isinstance(row, Case) else self._reader.case_of(row))

    def read_state(self, state: Mapping[str, object]) -> Case:
        """An app's state may hold any other keys besides."""
        return self._checked(self._reader.case_in_state(state))

    async def verdict(self, case: Case) -> Verdict:
        return await self.keep(case, await self.judge(case))

    async def keep(self, case: Case, verdict: Verdict) -> Verdict:
        self._count(verdict)
        if (most := self.run.spec.keep_calls) != 0:
            self._store(case, verdict, most)
            await self._pruning.after(max(self.run.usage.calls, self.run.progress.done))
        return verdict

    def _checked(self, case: Case) -> Case:
        if missing := lacking(case, self.version.needs):
            raise InputError(f"The judge {self.version.ref} needs a `{missing[0]}`.")
        if case.is_pair and self.run.spec.traits.bounded:
            raise InputError("This cascade was calibrated on single responses, so it cannot judge a pair.")
        return case

    def _count(self, verdict: Verdict) -> None:
        run = self.run
        counts, kind = (self._errors, verdict.error) if verdict.error else (self._decisions, verdict.decision)
        counts[str(kind) if kind in counts or len(counts) < MOST_COUNTED else "others"] += 1
        run.progress.done += 1
        run.summary["rows"] = run.summary.get("rows", 0) + 1
        run.summary["verdicts"] = dict(self._decisions)
        if verdict.error or "failed" not in run.summary:
            run.summary.update({**failures(self._errors)})

    def _store(self, case: Case, verdict: Verdict, most: int | None) -> None:
        """Under a bound, a new row takes the oldest one's place."""
        run, part = self.run, "pairs" if case.is_pair else "data"
        count = self._stored[part] = self._stored[part] + 1
        position, size = ((count - 1) % most, min(count, most)) if most else (count - 1, count)
        rows = StoredRows(run.store, content_hash([run.id, part])[:16], "Case", size)
        run.journal.add(tables.inputs, input_row(rows.dataset, position, case))
        if count == size:
            run.journal.add(tables.parts, rows.as_part(run.id, part, self.version.ref))
        run.save(part, position, case, verdict)


@asynccontextmanager
async def live_verdicts(workspace: Workspace, spec: VerdictSpec) -> AsyncIterator[LiveVerdicts]:
    """Start a run of their own for the verdicts."""
    async with workspace.start(await asyncio.to_thread(_plan, workspace, spec), LabelSummary()) as run:
        run.summary.update({"judge": run.plan.prompts["judge"].ref, "method": run.spec.method})
        yield await LiveVerdicts.on(run)


async def verdicts_beside(run: Run[LastingSpec, Judging]) -> LiveVerdicts:
    """In a run that gives rewards. Those default to one call each, and a verdict to what `moot label` would do."""
    is_open = "method" not in run.spec.model_fields_set and "gold" not in run.parts
    spec = run.spec.model_copy(update={"method": "auto"}) if is_open else None
    return await LiveVerdicts.on(cast(Run[LastingSpec, LabelSummary], run), spec)


def _plan(workspace: Workspace, spec: VerdictSpec) -> Plan[VerdictSpec]:
    plan = plan_judging("judge", spec, resolve_judge(workspace.store, spec), {}, workspace.store)
    return replace(plan, retries_failures="always", outage_fails_calls=True)
