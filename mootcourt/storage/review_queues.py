"""Which row a reviewer is offered next."""

import time
from collections.abc import Collection, Iterator
from typing import Literal

import numpy as np
from sqlalchemy import delete, select

from mootcourt.records import Case
from mootcourt.storage.browse import JudgedRows, RowQuery
from mootcourt.storage.inputs import case_hash
from mootcourt.storage.store import Store
from mootcourt.storage.tables import holds, inputs, parts, runs

# The least sure first; by chance; or those that only others have labelled.
QueueName = Literal["unsure", "random", "second"]

HOLD_SECONDS = 15 * 60  # after this a row that somebody left open is offered to others
LOOK_AHEAD = 100
_REVIEWABLE = ("label", "evaluate", "review", "judge", "serve")  # kinds of run


def next_row(rows: JudgedRows, queue: QueueName, reviewer: str, passed: Collection[int]) -> int | None:
    """The queue is read from its start each time, so that a less sure row that has just arrived comes first."""
    for position in waiting(rows, queue, reviewer, passed):
        if hold(rows.store, rows.cases([position])[0], reviewer):
            return position
    return None


def waiting(rows: JudgedRows, queue: QueueName, reviewer: str, passed: Collection[int] = ()) -> Iterator[int]:
    if queue == "second":
        theirs = (at for at, row in rows.reviewed.items() if reviewer not in row.by_reviewer and at not in passed)
        yield from sorted(theirs, key=lambda at: (len(rows.reviewed[at].by_reviewer), at))
    elif queue == "random":
        # A row that was reviewed for being hard is drawn like any other, or the sample would be too easy.
        done = {*passed, *(at for at, row in rows.reviewed.items() if row.is_random)}
        drawn = np.random.default_rng(list(rows.stored.dataset.encode())).permutation(rows.stored.size)
        yield from (int(at) for at in drawn if at not in done)
    else:
        done, offset = {*passed, *rows.reviewed}, 0
        while page := rows.positions(RowQuery(sort="unsure"), offset, len(done) + LOOK_AHEAD):
            yield from (at for at in page if at not in done)
            offset += len(page)


def hold(store: Store, case: Case, reviewer: str) -> bool:
    """Take the case in place of the one that the reviewer had. False if somebody else has it open."""
    now = time.time()
    taken = store.database.insert(holds).on_conflict_do_nothing().returning(holds.c.reviewer)
    with store.write() as connection:
        connection.execute(delete(holds).where((holds.c.until < now) | (holds.c.reviewer == reviewer)))
        mine = {"case_hash": case_hash(case), "reviewer": reviewer, "until": now + HOLD_SECONDS}
        return connection.execute(taken, mine).first() is not None


def places_of(store: Store, hashes: Collection[str]) -> list[tuple[str, str, int, str]]:
    """Where these texts can be opened: the hash, the run, the position and the judge's name. The newest run is last."""
    found = (
        select(inputs.c.case_hash, parts.c.run_id, inputs.c.position, parts.c.judge)
        .join(parts, parts.c.dataset == inputs.c.dataset)
        .join(runs, runs.c.id == parts.c.run_id)
        .where(inputs.c.case_hash.in_(hashes), parts.c.name == "data", runs.c.kind.in_(_REVIEWABLE))
    )
    places = store.read(found.order_by(runs.c.started, inputs.c.position.desc()))
    return [(hashed, run, position, (judge or "").partition("@")[0]) for hashed, run, position, judge in places]
