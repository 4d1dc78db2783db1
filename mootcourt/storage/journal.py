"""One run's reads and writes, batched on a thread of their own so that the event loop never waits for the disk."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import NamedTuple, TypeVar

from sqlalchemy import Table, and_, bindparam, select

from mootcourt.errors import Stopped
from mootcourt.records import Reply, Shape
from mootcourt.storage.seals import logic_version, note_row_counts, sealed
from mootcourt.storage.store import Store
from mootcourt.storage.tables import calls, reuses, run_logic, shapes
from mootcourt.storage.threads import LastingThreads
from mootcourt.storage.unsaved import keep_unsaved, store_unsaved

FLUSH_SECONDS = 0.02  # the most that kill -9 can take from replies already received
USABLE, RETRIED, FAILED = "usable", "retried", "failed"

T = TypeVar("T")

_CALLS = (
    select(calls.c.key, calls.c.id, calls.c.outcome, calls.c.reply, calls.c.error, calls.c.run_id, reuses.c.run_id)
    .outerjoin(reuses, and_(reuses.c.call_id == calls.c.id, reuses.c.run_id == bindparam("run_id")))
    .order_by(calls.c.created)
)
_LOOK_UP = _CALLS.where(calls.c.key.in_(bindparam("keys", expanding=True)))
_LOOK_UP_ONE = _CALLS.where(calls.c.key == bindparam("keys"))  # it needs no new text for each use


class StoredCall(NamedTuple):
    id: str
    outcome: str
    reply: object  # a Reply as JSON, or what other work returned
    error: str | None
    own: bool  # this run paid for it or has used it
    payer: str  # the id of the run that paid

    def models_reply(self) -> Reply:
        assert isinstance(self.reply, dict)
        return Reply(**self.reply)


class Journal:
    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self.run_id = store, run_id
        self._loop = asyncio.get_running_loop()
        self._thread = LastingThreads(1, "moot-journal")  # one, so that a read follows the writes before it
        self._writer, self._serial = secrets.token_hex(5), count()
        self._wanted: dict[str, asyncio.Future[list[StoredCall]]] = {}
        self._reading = False
        self._pending: dict[Table, list[dict[str, object]]] = defaultdict(list)
        self._unwritten: dict[str, StoredCall] = {}
        self._write_error: BaseException | None = None
        self._shapes: set[tuple[str, str]] = set()
        self._has_written = False
        self._thread.submit(store_unsaved, store)  # if this fails, they wait for the next job

    async def look_up(self, key: str) -> list[StoredCall]:
        """Every call stored under `key`, oldest first. Ask for one key at most once at a time."""
        if self._write_error:
            raise self._write_error  # so that no further call is paid for and then lost
        if unwritten := self._unwritten.get(key):
            return [unwritten]
        found = self._wanted[key] = self._loop.create_future()
        if not self._reading:
            self._reading = True
            self._loop.call_soon(self._read_wanted)
        return await found

    def add_call(self, call: dict[str, object]) -> None:
        call["id"], call["run_id"] = f"{self._writer}{next(self._serial):08x}", self.run_id
        if call["outcome"] == USABLE:
            self._unwritten[str(call["key"])] = StoredCall(
                str(call["id"]), USABLE, call["reply"], None, True, self.run_id
            )
        self.add(calls, call)

    def note_shape(self, role: str, shape: Shape) -> None:
        if (role, shape.hash) not in self._shapes:
            self._shapes.add((role, shape.hash))
            asked = {"role": role, "hash": shape.hash, "name": shape.name, "fields": shape.fields}
            self.add(shapes, {"run_id": self.run_id, **asked})

    def add(self, table: Table, row: dict[str, object]) -> None:
        if not self._pending:
            self._loop.call_later(FLUSH_SECONDS, self._write_pending)
        self._pending[table].append(row)

    async def after_writes(self, work: Callable[..., T], *arguments: object) -> T:
        """Do blocking database work once all that was added so far is stored."""
        self._write_pending()
        result = await self._loop.run_in_executor(self._thread, work, *arguments)
        if self._write_error:
            raise self._write_error
        return result

    async def flush(self) -> None:
        """Wait until all that was added so far is stored."""
        await self.after_writes(lambda: None)

    def close(self) -> None:
        """Blocks, so that a second Ctrl-C cannot cancel the last write."""
        self._write_pending()
        self._thread.shutdown()
        if self._write_error:
            raise self._write_error
        if self._has_written:
            note_row_counts(self.store, self.run_id)

    def _write_pending(self) -> None:
        if self._pending:
            self._thread.submit(self._write, self._pending)
            self._pending, self._unwritten = defaultdict(list), {}

    def _write(self, batches: dict[Table, list[dict[str, object]]]) -> None:
        rows: dict[Table, list[Mapping[str, object]]] = {}
        try:
            rows = {table: [sealed(table, row) for row in batch] for table, batch in batches.items()}
            if not self._has_written:
                rows[run_logic] = [{"run_id": self.run_id, "version": logic_version()}]
            self.store.upsert(rows, patiently=self._write_error is None)
            self._has_written = True
        except Exception as error:
            self._write_error = self._write_error or error
            with suppress(OSError):  # the local disk may be the one that is full
                if paid := rows.get(calls):
                    folder = keep_unsaved(self.store, paid)
                    if isinstance(error, Stopped):
                        self._write_error = Stopped(f"{error} The last replies wait in {folder} for the next job.")

    def _read_wanted(self) -> None:
        wanted, self._wanted = self._wanted, {}
        self._reading = bool(wanted)
        if wanted:
            reading = self._loop.run_in_executor(self._thread, self._read, list(wanted))
            reading.add_done_callback(lambda _: self._deliver(wanted, reading))

    def _read(self, keys: list[str]) -> dict[str, list[StoredCall]]:
        found = defaultdict(list)
        query, wanted = (_LOOK_UP, keys) if len(keys) > 1 else (_LOOK_UP_ONE, keys[0])
        rows = self.store.read(query, {"keys": wanted, "run_id": self.run_id})
        for key, call_id, outcome, reply, error, payer, reuser in rows:
            found[key].append(StoredCall(call_id, outcome, reply, error, self.run_id in (payer, reuser), payer))
        return found

    def _deliver(
        self, wanted: dict[str, asyncio.Future[list[StoredCall]]], reading: asyncio.Future[dict[str, list[StoredCall]]]
    ) -> None:
        error = reading.exception()
        for key, waiter in wanted.items():
            if waiter.cancelled():
                continue
            if error:
                waiter.set_exception(error)
            else:
                waiter.set_result(reading.result()[key])
        self._read_wanted()
