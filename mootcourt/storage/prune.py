"""Deleting the old calls of runs that have no end in sight: trainers and reward services."""

from collections.abc import Collection

from sqlalchemy import delete, exists, select

from mootcourt.storage.groups import delete_groups, group_places, groups_before
from mootcourt.storage.store import Store
from mootcourt.storage.tables import calls, reuses, runs

BATCH = 2000  # deleted in one transaction, so that a live run's writes never wait long


def runs_other_than(store: Store, kinds: Collection[str]) -> list[str]:
    return [run.id for run in store.read(select(runs.c.id).where(runs.c.kind.not_in(kinds)))]


def prunable_calls(store: Store, run_id: str, among: Collection[str], *, keep: int, before: float) -> list[str]:
    """The run's calls, less its newest `keep`, those made since `before`, and any used by a run not in `among`."""
    needed = exists().where(reuses.c.call_id == calls.c.id, reuses.c.run_id.not_in(among))
    older = select(calls.c.id, calls.c.created, needed.label("needed")).where(calls.c.run_id == run_id)
    found = store.read(older.order_by(calls.c.created.desc()).offset(keep))
    return [call.id for call in found if call.created < before and not call.needed]


def delete_calls(store: Store, call_ids: list[str]) -> None:
    for start in range(0, len(call_ids), BATCH):
        batch = call_ids[start : start + BATCH]
        with store.write() as connection:
            connection.execute(delete(reuses).where(reuses.c.call_id.in_(batch)))
            connection.execute(delete(calls).where(calls.c.id.in_(batch)))


def delete_old_groups(store: Store, run_id: str, *, keep: int, before: float) -> None:
    old, places = groups_before(store, run_id, "time", before), group_places(store, run_id)
    delete_groups(store, run_id, range(old.start, min(old.stop, places.stop - keep)))


def give_space_back(store: Store) -> None:
    """Without this the file keeps its size, and new rows fill the gaps."""
    with store.engine.connect() as connection:
        store.database.give_space_back(connection)
