"""Executing a run again from its journal alone, and checking that it arrives at the same results."""

from collections.abc import Collection
from math import isclose

import orjson
from sqlalchemy import Column, ColumnElement, Row, select

from mootcourt.errors import ReplayDiverged
from mootcourt.jobs.registry import job_module, job_spec
from mootcourt.records import Case, PromptVersion, Rows, Verdict
from mootcourt.runtime.plan import PinnedModel, Plan
from mootcourt.runtime.run import Run
from mootcourt.runtime.sinks import Sink
from mootcourt.runtime.sources import Recorded, Unrecorded
from mootcourt.runtime.summary import Summary
from mootcourt.storage import tables
from mootcourt.storage.inputs import PAGE, run_parts
from mootcourt.storage.journal import Journal
from mootcourt.storage.store import Store


class CheckedResults(Sink):
    """Writes nothing: what a job would store is compared with what it did store."""

    def __init__(self, store: Store, run_id: str, parts: Collection[str], *, finished: bool) -> None:
        self.store, self.id, self.parts, self.finished = store, run_id, parts, finished
        self._seen: dict[tuple[str, str], set[int]] = {}
        self._unchecked: dict[tuple[str, str], dict[int, object]] = {}

    async def add_part(self, name: str, rows: Rows, judge: PromptVersion | None) -> None:
        if name not in self.parts:
            raise Unrecorded(f"the run has no part '{name}'.")

    def save(self, part: str, position: int, case: Case, verdict: Verdict) -> None:
        self._expect("results", part, position, verdict)

    def record(self, kind: str, step: int, body: object) -> None:
        self._expect("entries", kind, step, body)

    def check(self) -> None:
        """Compare what is still unchecked, then look for stored results that the replay never arrived at."""
        for table, name in list(self._unchecked):
            self._compare(table, name)
        for table in ("results", "entries"):
            names, places, _, of_run = self._columns(table)
            for name, place in self.store.read(select(names, places).where(of_run).order_by(names, places)):
                if self.finished and place not in self._seen.get((table, name), ()):
                    raise ReplayDiverged(f"{_place(table, name, place)} is stored, but the replay did not produce it.")

    def _expect(self, table: str, name: str, place: int, value: object) -> None:
        self._seen.setdefault((table, name), set()).add(place)
        waiting = self._unchecked.setdefault((table, name), {})
        waiting[place] = orjson.loads(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY))
        if len(waiting) >= PAGE:
            self._compare(table, name)

    def _compare(self, table: str, name: str) -> None:
        replayed = self._unchecked.pop((table, name))
        names, places, bodies, of_run = self._columns(table)
        found = self.store.read(select(places, bodies).where(of_run, names == name, places.in_(replayed)))
        stored = {row[0]: row[1] for row in found}
        for place in sorted(replayed):
            if place not in stored and not self.finished:
                continue
            if difference := _first_difference(stored.get(place), replayed[place]):
                raise ReplayDiverged(f"{_place(table, name, place)} differs{difference}")

    def _columns(self, table: str) -> tuple[Column[str], Column[int], Column[object], ColumnElement[bool]]:
        if table == "results":
            results = tables.results.c
            return results.part, results.position, results.verdict, results.run_id == self.id
        entries = tables.entries.c
        return entries.kind, entries.step, entries.body, entries.run_id == self.id


async def execute_again(store: Store, stored: Row, *, finished: bool) -> None:
    prompts = {use: PromptVersion.from_json(body) for use, body in stored.prompts.items()}
    spec, parts = job_spec(stored.kind).model_construct(**stored.settings), run_parts(store, stored.id)
    plan = Plan(stored.kind, spec, parts, prompts, stored.templates, retries_failures="never")
    pinned = {name: PinnedModel(**model) for name, model in stored.models.items()}
    results = CheckedResults(store, stored.id, parts, finished=finished)
    run = Run(plan, Summary(), Journal(store, stored.id), Recorded(finished=finished), results, pinned, parts)
    try:
        with run.within_budget():
            await job_module(stored.kind).execute(run)
    except Unrecorded:
        if finished:
            raise
    finally:
        run.journal.close()
    results.check()


def _place(table: str, name: str, place: int) -> str:
    return f"Row {place + 1} of {name}" if table == "results" else f"{name.capitalize()} {place}"


def _first_difference(stored: object, replayed: object, path: str = "") -> str | None:
    if stored == replayed:
        return None
    if isinstance(stored, list) and isinstance(replayed, list) and len(stored) == len(replayed):
        stored, replayed = dict(enumerate(stored)), dict(enumerate(replayed))
    if isinstance(stored, dict) and isinstance(replayed, dict):
        inner = (_first_difference(stored.get(key), replayed.get(key), f"{path}.{key}") for key in stored | replayed)
        return next(filter(None, inner), None)
    if isinstance(stored, float) and isinstance(replayed, float) and isclose(stored, replayed, abs_tol=1e-12):
        return None  # another processor may round the last digit another way
    return f"{path and ' in ' + path[1:]}: stored {stored!r:.200}, replayed {replayed!r:.200}."
