"""What the pages know of one run. Each part is read when a template first asks for it."""

from functools import cached_property
from typing import Any

from mootcourt.errors import InputError
from mootcourt.records import Group
from mootcourt.storage.browse import JudgedRows, ShowGroups, entry_counts, judged_parts, page_of_entries
from mootcourt.storage.groups import texts_of
from mootcourt.storage.inputs import StoredRows, run_parts
from mootcourt.storage.lineage import blame, version_log
from mootcourt.storage.runs import describe_run, find_run, read_entries, read_transcript, total_paid
from mootcourt.storage.store import Store


class RunView:
    def __init__(self, store: Store, ref: str) -> None:
        row = find_run(store, ref)
        self.store, self.id, self.kind, self.summary, self.settings = store, row.id, row.kind, row.summary, row.settings
        self.about = describe_run(row)
        self.live = self.about["status"] == "running"

    @cached_property
    def paid(self) -> dict[str, Any]:
        return total_paid(self.store, self.id)

    @cached_property
    def parts(self) -> dict[str, StoredRows]:
        return run_parts(self.store, self.id)

    @cached_property
    def judged(self) -> dict[str, JudgedRows]:
        """The parts that hold verdicts, the main one first. A sealed test stays sealed."""
        fitted = {"data": self.summary, **{method["name"]: method for method in self.summary.get("methods", ())}}
        thresholds = {name: each["calibration"]["threshold"] for name, each in fitted.items() if "calibration" in each}
        return {
            name: JudgedRows(self.id, name, self.parts[name], judge, thresholds.get(name, 0.5))
            for name, judge in judged_parts(self.store, self.id).items()
            if name in self.parts
        }

    @cached_property
    def recorded(self) -> dict[str, int]:
        """How many entries of each kind it has."""
        return entry_counts(self.store, self.id)

    def entries(self, kind: str) -> list[Any]:
        return [body for _, body in read_entries(self.store, self.id, kind)]

    def steps(self) -> list[tuple[int, Any]]:
        return list(read_entries(self.store, self.id, "step"))

    def groups(
        self, kind: str, show: ShowGroups, offset: int, limit: int, step: int | None = None
    ) -> list[tuple[int, Any, Group | None]]:
        """Entries of a kind that has one for each group: the position, the entry and the group's texts."""
        found = page_of_entries(self.store, self.id, kind, show, offset, limit, step)
        return [(position, entry, self.group_texts(position, entry)) for position, entry in found]

    def group_texts(self, position: int, entry: Any) -> Group | None:
        return texts_of(entry, position, self.parts.get("data"))

    def versions(self, rounds: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The judge's versions that these rounds met."""
        met = {ref for each in rounds for ref in (each["version"], *each["accepted"], *each["rejected"])}
        names = dict.fromkeys(each["version"].partition("@")[0] for each in rounds)
        return [
            version for name in names for version in version_log(self.store, name, self.id) if version["ref"] in met
        ]

    def origins(self, ref: str) -> list[dict[str, Any]]:
        return blame(self.store, ref, self.id)

    def rows(self, part: str | None) -> JudgedRows:
        if part is None and self.judged:
            return next(iter(self.judged.values()))
        if part not in self.judged:
            raise InputError(f"Run {self.id} has no judged rows{f' in {part!r}' if part else ''}.")
        return self.judged[part]

    def row_number(self, part: str, position: int) -> int:
        """As its file counts it. An evaluation keeps only the rows that have gold labels."""
        return 1 + (self._positions_in_file[position] if part == "data" and "sheet" in self.parts else position)

    @cached_property
    def _positions_in_file(self) -> list[int]:
        return next(iter(self.parts["sheet"]))["rows"]

    def transcript(self, part: str, position: int) -> dict[str, Any]:
        return read_transcript(self.store, self.id, part, position)
