"""`court.reviews`: people's labels and notes, from Python."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mootcourt.data.cases import load_cases
from mootcourt.data.table import open_table
from mootcourt.data.write import Destination, check_output
from mootcourt.errors import InputError
from mootcourt.jobs.report import Report
from mootcourt.records import Case
from mootcourt.specs.base import Source
from mootcourt.specs.columns import ColumnSpec
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.reviews import apply_reviews, read_reviews, review_table, save_reviews
from mootcourt.storage.runs import find_run
from mootcourt.storage.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

TO_FILL_IN = {"label": "review", "note": "review_note"}  # the columns in which a file takes them


class Reviews:
    def __init__(self, store: Store, defaults: Mapping[str, Any]) -> None:
        self._store, self._defaults = store, defaults

    def list(self, run: str | None = None) -> "DataFrame":
        """All of them, or those of one run's rows."""
        return self._table(run).frame()

    def export(self, out: Destination, run: str | None = None) -> int:
        """Returns the number of rows."""
        check_output(out, self._store.path)
        if not (table := self._table(run))["rows"]:
            raise InputError(
                f"No row of {f'run {run}' if run else self._store.name} has a review. Give some in `moot ui`."
            )
        table.write(out)
        return table["rows"]

    def import_(self, data: Source, **options: Any) -> int:
        """Store what people have typed into a file's columns `review` and `review_note`. Returns how many."""
        spec = ColumnSpec.build(options, self._defaults)
        table = open_table(data, spec)
        table.require(TO_FILL_IN["label"])
        typed = {role: name if table.find(name) else "" for role, name in TO_FILL_IN.items()}
        cases = load_cases(table, spec.model_copy(update={"column": spec.column | typed}), needs=("label",))
        save_reviews(self._store, "", [case for case in cases if case.label])
        return cases.labelled

    def _table(self, run: str | None) -> Report:
        if run is None:
            found = read_reviews(self._store)
        else:
            stored = run_parts(self._store, find_run(self._store, run).id).values()
            cases = [case for rows in stored if rows.record == Case.__name__ for case in rows]
            reviews = map(apply_reviews(self._store, cases).review_of, cases)
            found = [*{id(review): review for review in reviews if review}.values()]
        columns, rows = review_table(found)
        return Report({"rows": len(rows)}, columns, lambda: rows)
