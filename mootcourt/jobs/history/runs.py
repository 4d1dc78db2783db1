"""`court.runs`: stored runs, from Python."""

from typing import TYPE_CHECKING, Any

from mootcourt.storage.inputs import run_parts
from mootcourt.storage.runs import (
    delete_run,
    describe_run,
    find_run,
    list_runs,
    read_transcript,
    total_paid,
)
from mootcourt.storage.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame


class RunHistory:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self) -> "DataFrame":
        """Newest first."""
        from pandas import DataFrame

        return DataFrame(list_runs(self._store))

    def show(self, run: str) -> dict[str, Any]:
        found = find_run(self._store, run)
        stored = run_parts(self._store, found.id)
        parts = {name: {"rows": rows.size, "source": rows.source} for name, rows in stored.items()}
        paid = total_paid(self._store, found.id)
        return {**describe_run(found), "settings": found.settings, "parts": parts, "paid": paid}

    def transcript(self, run: str, row: int, part: str = "data") -> dict[str, Any]:
        """The case, exemplars, verdict and calls of one row. Rows count from 1."""
        return read_transcript(self._store, find_run(self._store, run).id, part, row - 1)

    def delete(self, run: str) -> str:
        """Returns its id. Prompt versions and reviews stay, as do the calls that another run uses."""
        delete_run(self._store, run_id := find_run(self._store, run).id)
        return run_id
