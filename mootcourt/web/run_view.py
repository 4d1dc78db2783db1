"""What the pages know of one run. Each part is read when a template first asks for it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from mootcourt.errors import InputError
from mootcourt.records import PromptVersion, Verdict
from mootcourt.specs.judging import JudgeSpec
from mootcourt.storage.browse import JudgedRow, JudgedRows, entry_counts, judged_parts
from mootcourt.storage.descriptions import Transcript
from mootcourt.storage.inputs import StoredRows, run_parts
from mootcourt.storage.optimization import read_optimization
from mootcourt.storage.paid import Paid, total_paid
from mootcourt.storage.review_queues import QueueName
from mootcourt.storage.runs import describe_run, find_run, read_entries, read_transcript
from mootcourt.storage.store import Store
from mootcourt.web.group_views import GroupViews
from mootcourt.web.optimization_view import OptimizationView


class RunView:
    def __init__(self, store: Store, ref: str) -> None:
        row = find_run(store, ref)
        self.store, self.id, self.kind, self.summary, self.settings = store, row.id, row.kind, row.summary, row.settings
        self._judge = row.prompts.get("judge")
        self.about = describe_run(store, row)
        self.live = self.about["status"] == "running"

    @cached_property
    def paid(self) -> Paid:
        return total_paid(self.store, self.id)

    @cached_property
    def parts(self) -> dict[str, StoredRows]:
        return run_parts(self.store, self.id)

    @cached_property
    def judged(self) -> dict[str, JudgedRows]:
        """The parts that hold verdicts, the main one first. A sealed test stays sealed."""
        fitted = {"data": self.summary, **{method["name"]: method for method in self.summary.get("methods", ())}}
        thresholds = {name: each["calibration"]["threshold"] for name, each in fitted.items() if "calibration" in each}
        if self._judge and self._judge.get("threshold") is not None:
            kept = JudgeSpec.model_construct(None, **self.settings).kept_threshold(PromptVersion.from_json(self._judge))
            thresholds.setdefault("data", 0.5 if kept is None else kept)
        return {
            name: JudgedRows(self.id, name, self.parts[name], judge, thresholds.get(name, 0.5))
            for name, judge in judged_parts(self.store, self.id).items()
            if name in self.parts
        }

    @cached_property
    def recorded(self) -> dict[str, int]:
        """How many entries of each kind it has."""
        return entry_counts(self.store, self.id)

    def entries(self, kind: str) -> list[object]:
        return [body for _, body in read_entries(self.store, self.id, kind)]

    def steps(self) -> list[tuple[int, Mapping[str, float]]]:
        return list(read_entries(self.store, self.id, "step"))

    @cached_property
    def groups(self) -> GroupViews:
        return GroupViews(self.store, self.id, self.settings, self.parts.get("data"))

    @cached_property
    def tuning(self) -> OptimizationView | None:
        found = read_optimization(self.summary) if self.kind == "optimize" else None
        return OptimizationView(self.store, self.id, found) if found else None

    def rows(self, part: str | None) -> JudgedRows:
        if self.kind == "review" and part in (None, "data"):  # a file that was opened with no model
            return JudgedRows(self.id, "data", self.parts["data"], self.about["judge"])
        if part is None and self.judged:
            return next(iter(self.judged.values()))
        if part not in self.judged:
            raise InputError(f"Run {self.id} has no judged rows{f' in {part!r}' if part else ''}.")
        return self.judged[part]

    @property
    def queues(self) -> tuple[QueueName, ...]:
        """Other jobs keep only some of a file's rows, so a draw from theirs is no random sample of it."""
        if self.kind == "review":
            return "random", "second"
        return ("unsure", "random", "second") if self.kind in ("label", "judge", "serve") else ("unsure", "second")

    def sides(self) -> Iterator[tuple[str, "RunView"]]:
        """The runs that a comparison is of, where its sides are runs and they are still stored."""
        for side in ("first", "second") if self.kind == "compare" else ():
            if re.fullmatch("[0-9a-f]{8}", ref := str(self.summary.get(side)).partition(":")[0]):
                with suppress(InputError):
                    yield side, RunView(self.store, ref)

    def facing(self, rows: JudgedRows, shown: Sequence[JudgedRow]) -> dict[int, Verdict]:
        """In a comparison, the other side's verdict on each of these rows that it shares, by position on this side."""
        other = self.judged.get({"first": "second", "second": "first"}.get(rows.part, ""))
        return other.verdicts_on(shown) if other and self.kind == "compare" else {}

    def row_number(self, part: str, position: int) -> int:
        """As its file counts it. An evaluation keeps only the rows that have gold labels."""
        return 1 + (self._positions_in_file[position] if part == "data" and "sheet" in self.parts else position)

    @cached_property
    def _positions_in_file(self) -> list[int]:
        return next(iter(self.parts["sheet"]))["rows"]

    def transcript(self, part: str, position: int) -> Transcript:
        return read_transcript(self.store, self.id, part, position)
