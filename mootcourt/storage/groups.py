"""A run's ranked groups. A job's texts are among its inputs; a trainer's or a service's are in each entry."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import cast

from sqlalchemy import ColumnElement, delete, func, select

from mootcourt.records import Group
from mootcourt.storage.descriptions import RankedGroup
from mootcourt.storage.entries import read_entry
from mootcourt.storage.inputs import StoredRows, run_parts
from mootcourt.storage.runs import read_entries
from mootcourt.storage.store import Store
from mootcourt.storage.tables import entries

GROUP = "group"  # the kind of entry


def texts_of(entry: Mapping[str, object], position: int, given: StoredRows | None) -> Group | None:
    """`given` is the run's part `data`. None where the run was given only verdicts."""
    if isinstance(texts := entry.get("texts"), dict):
        return Group(**texts)
    return given.between(position, position + 1)[0] if given and given.record == "Group" else None


def read_groups(store: Store, run_id: str) -> Iterator[tuple[int, RankedGroup]]:
    given = run_parts(store, run_id).get("data")
    return ((at, entry | {"texts": texts_of(entry, at, given)}) for at, entry in read_entries(store, run_id, GROUP))


def group_places(store: Store, run_id: str) -> range:
    """From the first stored group to the last. A live run's have no gaps."""
    span = store.read(select(func.min(entries.c.step), func.max(entries.c.step)).where(*_of_run(run_id)))
    return next((range(first, last + 1) for first, last in span if first is not None), range(0))


def groups_before(store: Store, run_id: str, field: str, value: float) -> range:
    """Those of a live run whose `time`, or whose trainer's `step`, is below the value. Both only rise."""
    places = group_places(store, run_id)

    def value_at(place: int) -> float:
        return cast(dict[str, float | None], read_entry(store, run_id, GROUP, place))[field] or 0

    return places[: bisect_left(places, value, key=value_at)]


def delete_groups(store: Store, run_id: str, places: range) -> None:
    if places:
        with store.write() as connection:
            connection.execute(delete(entries).where(*_of_run(run_id), entries.c.step.between(places[0], places[-1])))


def _of_run(run_id: str) -> tuple[ColumnElement[bool], ...]:
    return entries.c.run_id == run_id, entries.c.kind == GROUP
