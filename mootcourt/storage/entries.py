"""Counting, filtering and searching what a run recorded besides verdicts, such as its ranked groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue
from sqlalchemy import Row, Text, exists, func, select, type_coerce

from mootcourt.storage.inputs import StoredRows
from mootcourt.storage.search import first_confirmed, may_mention, mentions
from mootcourt.storage.store import Store
from mootcourt.storage.tables import entries, inputs

ShowGroups = Literal["all", "cyclic", "unranked"]
_GROUP_MARKS = {"cyclic": '"cyclic":true', "unranked": '"error":"'}


def entry_counts(store: Store, run_id: str) -> dict[str, int]:
    found = store.read(
        select(entries.c.kind, func.count().label("size")).where(entries.c.run_id == run_id).group_by(entries.c.kind)
    )
    return {row.kind: row.size for row in found}


def read_entry(store: Store, run_id: str, kind: str, step: int) -> JsonValue:
    wanted = (entries.c.run_id == run_id, entries.c.kind == kind, entries.c.step == step)
    found = store.read(select(entries.c.body).where(*wanted))
    return found[0].body if found else None


@dataclass(frozen=True, slots=True)
class EntryFilter:
    show: ShowGroups = "all"
    step: int | None = None  # a trainer's, with which each of its groups begins
    search: str = ""
    at: int | None = None  # one position alone
    after: int | None = None  # only later positions
    before: int | None = None  # only earlier positions, the nearest first


def page_of_entries(
    store: Store, run_id: str, kind: str, wanted: EntryFilter, given: StoredRows | None, offset: int, limit: int | None
) -> Sequence[Row]:
    """Positions and bodies. `given` holds the texts of entries that lack their own."""
    position, body = entries.c.step, type_coerce(entries.c.body, Text)
    query = select(position, entries.c.body).where(entries.c.run_id == run_id, entries.c.kind == kind)
    if wanted.show != "all":  # quotes inside stored text are escaped, so only a key can match
        query = query.where(body.contains(_GROUP_MARKS[wanted.show]))
    if wanted.step is not None:
        query = query.where(body.startswith(f'{{"step":{wanted.step},'))
    if wanted.at is not None:
        query = query.where(position == wanted.at)
    if wanted.after is not None:
        query = query.where(position > wanted.after)
    if wanted.before is not None:
        query = query.where(position < wanted.before).order_by(position.desc())
    query = query.order_by(position)
    if not wanted.search:
        return store.read(query.offset(offset).limit(limit))

    def confirmed(positions: Sequence[int]) -> set[int]:
        texts = given.bodies(positions) if given else {}
        found = store.read(query.where(position.in_(positions)))
        return {at for at, entry in found if mentions([entry, texts.get(at)], wanted.search)}

    its_texts = (inputs.c.dataset == (given.dataset if given else ""), inputs.c.position == position)
    in_texts = exists().where(*its_texts, may_mention(store, inputs.c.body, wanted.search))
    likely = query.with_only_columns(position).where(may_mention(store, entries.c.body, wanted.search) | in_texts)
    found = first_confirmed(store, likely, confirmed, limit and offset + limit)[offset:]
    return store.read(query.where(position.in_(found)))
