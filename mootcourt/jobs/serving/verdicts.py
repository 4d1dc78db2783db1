"""Verdicts on demand. One run holds them, with their rows, so that people can review them later."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Self, cast

from mootcourt.data.cases import load_cases
from mootcourt.data.limits import RowProblem
from mootcourt.data.names import listing
from mootcourt.data.needs import lacking
from mootcourt.data.row_reader import RowReader
from mootcourt.data.sources import Reading
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.jobs.judging.plan import plan_judging, resolve_judge
from mootcourt.jobs.report import failures
from mootcourt.jobs.serving.pruning import Pruning
from mootcourt.judges.build import build_judge
from mootcourt.readouts.summaries import Judging, LabelSummary
from mootcourt.records import Case, Judge, Verdict, content_hash
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.workspace import Workspace
from mootcourt.scales import scale_of
from mootcourt.specs.columns import ColumnSpec, FileSpec
from mootcourt.specs.judging import JudgeSpec
from mootcourt.specs.lasting import LastingSpec, VerdictSpec
from mootcourt.storage import tables
from mootcourt.storage.inputs import StoredRows, input_row

PLAIN_COLUMNS = {"prompt", "response", "rival", "context", "reference"}
LONGEST_PLAIN = 100_000  # characters
MOST_COUNTED = 100  # kinds of verdict, and of error


class LiveVerdicts:
    """Use it on the event loop that started the run."""

    def __init__(self, run: Run[LastingSpec, LabelSummary], judge: Judge) -> None:
        self.run, self.judge, self.version = run, judge, run.plan.prompts["judge"]
        spec = run.spec
        self._columns = ColumnSpec(
            **{name: getattr(spec, name) for name in spec.model_fields_set & {*FileSpec.model_fields}}
        )
        self._stored, self._decisions, self._errors = Counter[str](), Counter[str](), Counter[str]()
        self._readers: dict[frozenset[str], RowReader] = {}  # for plain rows, by their columns
        self._pruning = Pruning(run, spec.keep_calls or None)
        run.calls.journaled = spec.keep_calls != 0

    @classmethod
    async def on(cls, run: Run[LastingSpec, LabelSummary], spec: JudgeSpec | None = None) -> Self:
        """`spec` stands in for the run's own."""
        return cls(run, await build_judge(run, spec=spec))

    def read(self, row: Case | Mapping[str, object]) -> Case:
        """As a file's row is read. Any thread may call this."""
        case = row if isinstance(row, Case) else self._read_columns(row)
        if missing := lacking(case, self.version.needs):
            raise InputError(f"The judge {self.version.ref} needs a {missing[0]}.")
        if case.is_pair and self.run.spec.traits.bounded:
            raise InputError("This cascade was calibrated on single responses, so it cannot judge a pair.")
        return case

    async def verdict(self, case: Case) -> Verdict:
        return await self.keep(case, await self.judge(case))

    async def keep(self, case: Case, verdict: Verdict) -> Verdict:
        self._count(verdict)
        if (most := self.run.spec.keep_calls) != 0:
            self._store(case, verdict, most)
            await self._pruning.after(max(self.run.usage.calls, self.run.progress.done))
        return verdict

    def _read_columns(self, row: Mapping[str, object]) -> Case:
        given = {name: value for name, value in row.items() if value is not None}
        plain = frozenset(given) if given.keys() <= PLAIN_COLUMNS and all(map(_is_plain, given.values())) else None
        if plain in self._readers:
            with suppress(RowProblem):  # the long way explains it
                return self._readers[plain](given).case()
        if (not given or (plain and plain <= {"prompt", "context", "reference"})) and not self._columns.column:
            raise InputError("Give the judge a `prompt` and a `response`, or a conversation as `messages`.")
        table = Table(Reading("The input", "row", [(1, given)]))
        cases = load_cases(table, self._columns, needs=self.version.needs, scale=scale_of(self.version), keep_rows=True)
        if unused := cases.layout.unused():  # a misspelt `context` would otherwise be left out without a word
            raise InputError(f"The judge would not see {listing(unused)}. To show it, name it in the option `show`.")
        if len(cases) != 1:
            raise InputError("Give one response, or a pair, at a time.")
        if plain:
            self._readers[plain] = RowReader(cases.layout, self.version.needs)
        return next(iter(cases))

    def _count(self, verdict: Verdict) -> None:
        run, (counts, kind) = (
            self.run,
            (self._errors, verdict.error) if verdict.error else (self._decisions, verdict.decision),
        )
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


def _is_plain(value: object) -> bool:
    """Text that spells no messages, so that its row has the layout of any other with these columns."""
    return isinstance(value, str) and len(value) <= LONGEST_PLAIN and not value.lstrip().startswith(("[", "{"))


def _plan(workspace: Workspace, spec: VerdictSpec) -> Plan[VerdictSpec]:
    plan = plan_judging("judge", spec, resolve_judge(workspace.store, spec), {}, workspace.store)
    return replace(plan, retries_failures="always", outage_fails_calls=True)
