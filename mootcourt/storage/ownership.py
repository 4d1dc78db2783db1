"""Who is executing a run. Its owner holds a lock that ends with its process, so kill -9 leaves nobody waiting."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from threading import Lock

from sqlalchemy import Connection, func, select, text
from sqlalchemy.exc import DBAPIError

from mootcourt.errors import Stopped
from mootcourt.storage.store import Store
from mootcourt.storage.tables import runs

LOOK_SECONDS = 0.1  # longer than `is_live` holds a lock file

_TAKE = text("SELECT pg_try_advisory_lock(hashtext('mootcourt run'), hashtext(:run))")
_TAKEN = text(
    "SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database WHERE datname = current_database() "
    "AND locktype = 'advisory' AND classid = hashtext('mootcourt run')::oid AND objid = hashtext(:run)::oid"
)


class FileClaim:
    """An empty SQLite file beside the database, held in a transaction: SQLite's locks work on every platform."""

    def __init__(self, database: Path, run_id: str) -> None:
        self._path = _lock_file(database, run_id)

    def take(self) -> bool:
        try:
            self._path.touch()
            opened = self._path.stat()
            self._held = sqlite3.connect(self._path, timeout=LOOK_SECONDS, check_same_thread=False)
        except OSError as error:
            raise Stopped(f"Cannot write beside the database, in {self._path.parent}: {error.strerror}.") from None
        with suppress(sqlite3.OperationalError, FileNotFoundError):
            self._held.execute("PRAGMA journal_mode=OFF")
            self._held.execute("BEGIN EXCLUSIVE")
            if self._path.stat().st_ino == opened.st_ino:  # or its last owner removed it while we waited
                return True
        self._held.close()
        return False

    def renew(self) -> None:
        pass

    def release(self) -> None:
        with suppress(OSError):  # Windows removes no open file
            self._path.unlink()
        self._held.close()


class ServerClaim:
    """A PostgreSQL advisory lock, on a connection of its own."""

    def __init__(self, store: Store, run_id: str) -> None:
        self._store, self._run_id = store, run_id
        self._held: Connection | None = None
        self._released, self._using = False, Lock()

    def take(self) -> bool:
        self._store.read(text("SELECT 1"))  # waits out an outage
        self.renew()
        return self._held is not None

    def renew(self) -> None:
        """A server that restarts forgets its locks."""
        with self._using:
            if self._released:
                return
            with suppress(DBAPIError):
                if self._held is None:
                    self._held = self._store.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                    self._held.detach()  # so that closing it ends the session, and the lock with it
                if self._held.execute(_TAKE, {"run": self._run_id}).scalar():
                    return
            self._close()

    def release(self) -> None:
        with self._using:
            self._released = True
            if self._held is not None:
                with suppress(DBAPIError):  # the server ends a closed session only a moment later
                    self._held.execute(text("SELECT pg_advisory_unlock_all()"))
            self._close()

    def _close(self) -> None:
        if self._held is not None:
            self._held.close()
        self._held = None


Claim = FileClaim | ServerClaim


def claim(store: Store, run_id: str) -> Claim | None:
    """Become the run's only owner, until `release`. None if it has an owner now."""
    store.engine  # noqa: B018 (a database that cannot be opened says why)
    wanted = FileClaim(store.path, run_id) if store.path else ServerClaim(store, run_id)
    return wanted if wanted.take() else None


def is_live(store: Store, run_id: str) -> bool:
    """Whether the run has an owner. This writes nothing."""
    if store.path is None:
        return bool(store.read(_TAKEN, {"run": run_id}))
    address = f"{_lock_file(store.path, run_id).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, timeout=0, uri=True)) as looking:
            looking.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def was_killed(store: Store, run_id: str) -> bool:
    """An owner stores how the run ended before it lets go, so the status is read last."""
    still_running = select(runs.c.id).where(runs.c.id == run_id, runs.c.status == "running")
    return not is_live(store, run_id) and bool(store.read(still_running))


def unfinished_runs(store: Store, fingerprint: str, *, since: str) -> list[str]:
    """Newest first. Those that began before a run with the fingerprint `since` are superseded, and left out."""
    latest = select(func.coalesce(func.max(runs.c.started), 0)).where(runs.c.fingerprint == since).scalar_subquery()
    open_runs = select(runs.c.id).where(runs.c.fingerprint == fingerprint, runs.c.status != "done")
    if since != fingerprint:
        open_runs = open_runs.where(runs.c.started > latest)
    return [run.id for run in store.read(open_runs.order_by(runs.c.started.desc()))]


def _lock_file(database: Path, run_id: str) -> Path:
    real = database.resolve()
    return real.with_name(f".{real.name}-{run_id}.lock")
