"""`court.runs`: stored runs, from Python."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from mootcourt.errors import InputError
from mootcourt.storage.browse import judged_parts
from mootcourt.storage.descriptions import Candidates, PartDescription, RankedGroup, RunDetails, Transcript
from mootcourt.storage.entries import EntryFilter, page_of_entries, read_entry
from mootcourt.storage.groups import GROUP, group_places, read_groups, texts_of
from mootcourt.storage.inputs import run_parts
from mootcourt.storage.ownership import claim
from mootcourt.storage.paid import total_paid
from mootcourt.storage.runs import (
    delete_run,
    describe_run,
    find_run,
    list_runs,
    read_transcript,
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

    def show(self, run: str) -> RunDetails:
        found = find_run(self._store, run)
        stored = run_parts(self._store, found.id)
        parts = {name: PartDescription(rows=rows.size, source=rows.source) for name, rows in stored.items()}
        paid = total_paid(self._store, found.id)
        return {**describe_run(self._store, found), "settings": found.settings, "parts": parts, "paid": paid}

    def transcript(self, run: str, row: int, part: str | None = None) -> Transcript | RankedGroup | Candidates:
        """The case, exemplars, verdict and calls of one row, or else a group's texts and ranking. Rows count from 1."""
        run_id = find_run(self._store, run).id
        given = run_parts(self._store, run_id).get("data")
        for kind in (GROUP, "candidates") if part is None else ():
            if entry := read_entry(self._store, run_id, kind, row - 1):
                body = entry if isinstance(entry, dict) else {"candidates": entry}
                return cast("RankedGroup | Candidates", {**body, "texts": texts_of(body, row - 1, given)})
        if part is None and (places := group_places(self._store, run_id)):
            raise InputError(f"Run {run_id} has groups {places[0] + 1} to {places[-1] + 1}, and no group {row}.")
        judged = judged_parts(self._store, run_id)
        part = part or next(iter(judged), "data")
        return {**read_transcript(self._store, run_id, part, row - 1), "part": part, "parts": list(judged)}

    def step(self, run: str, step: int) -> Sequence[RankedGroup]:
        """The groups of one of a trainer's steps."""
        run_id = find_run(self._store, run).id
        if not (found := page_of_entries(self._store, run_id, GROUP, EntryFilter(step=step), None, 0, None)):
            raise InputError(f"Run {run_id} has no group of a step {step}.")
        return [entry | {"texts": texts_of(entry, position, None)} for position, entry in found]

    def rewards(self, run: str) -> "DataFrame":
        """Each response that a ranking, a trainer or a service had judged, with its step, group and reward."""
        from pandas import DataFrame

        from mootcourt.ranking.group import Ranking

        rows = []
        for at, entry in read_groups(self._store, find_run(self._store, run).id):
            texts = entry["texts"]
            of_group = {"step": entry.get("step"), "row": at + 1, "prompt": texts and texts.prompt}
            responses = Ranking(**entry["ranking"]).rows(texts.responses if texts else entry["names"])
            rows += [of_group | response for response in responses]
        return DataFrame(rows)

    def delete(self, run: str) -> str:
        """Returns its id. Prompt versions and reviews stay, as do the calls that another run uses."""
        run_id = find_run(self._store, run).id
        if (owned := claim(self._store, run_id)) is None:  # held to the end, so that nobody resumes it meanwhile
            raise InputError(f"Run {run_id} is still running. Stop it, or wait for it to end, before you delete it.")
        try:
            delete_run(self._store, run_id)
        finally:
            owned.release()
        return run_id
