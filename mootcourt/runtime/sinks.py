"""Where a run's results go."""

from mootcourt.records import Case, PromptVersion, Rows, Verdict
from mootcourt.storage import tables
from mootcourt.storage.inputs import StoredRows, store_rows
from mootcourt.storage.journal import Journal
from mootcourt.storage.tags import mark_tags


class Sink:
    """This one keeps nothing."""

    async def add_part(self, name: str, rows: Rows, judge: PromptVersion | None) -> StoredRows | None:
        """The rows as they are stored, if this stored them."""
        return None

    def save(self, part: str, position: int, case: Case, verdict: Verdict) -> None:
        pass

    def record(self, kind: str, step: int, body: object) -> None:
        pass


class StoredResults(Sink):
    def __init__(self, journal: Journal) -> None:
        self._journal, self._run_id = journal, journal.run_id

    async def add_part(self, name: str, rows: Rows, judge: PromptVersion | None) -> StoredRows:
        if not isinstance(rows, StoredRows):
            rows = await self._journal.after_writes(store_rows, self._journal.store, rows)
        self._journal.add(tables.parts, rows.as_part(self._run_id, name, judge.ref if judge else None))
        return rows

    def save(self, part: str, position: int, case: Case, verdict: Verdict) -> None:
        place = {"run_id": self._run_id, "part": part, "position": position}
        indexed = {"decision": verdict.decision, "score": verdict.score, "gold": case.label}
        indexed["tags"] = mark_tags(case, verdict)
        flags = {"overridden": bool(verdict.details.get("overridden")), "contested": verdict.contested}
        self._journal.add(tables.results, {**place, **indexed, **flags, "verdict": verdict})

    def record(self, kind: str, step: int, body: object) -> None:
        self._journal.add(tables.entries, {"run_id": self._run_id, "kind": kind, "step": step, "body": body})
