"""All that differs between SQLite and PostgreSQL."""

import os
import shutil
import sqlite3
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from sqlalchemy import URL, Connection, Engine, NullPool, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random

from mootcourt.errors import InputError, require_extra
from mootcourt.storage.tables import Row

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

LOCK_WAIT_SECONDS = 60


class Sqlite:
    outage_seconds = 0  # a full disk does not mend itself

    def __init__(self, location: str | Path) -> None:
        self.name = str(location)
        self.path: Path = Path(location).expanduser().absolute()
        self._copy: TemporaryDirectory[str] | None = None

    @property
    def is_read_only(self) -> bool:
        """SQLite also writes its log beside the file."""
        real = self.path.resolve()
        return real.is_file() and not (os.access(real, os.W_OK) and os.access(real.parent, os.W_OK))

    def private_copy(self) -> "Sqlite":
        """One that may be written to. It lasts as long as this object."""
        self._copy, real = TemporaryDirectory(prefix="moot-"), self.path.resolve()
        for file in (real, Path(f"{real}-wal")):
            if file.exists():
                shutil.copyfile(file, Path(self._copy.name, file.name))
        return Sqlite(Path(self._copy.name, real.name))

    def create_reading_engine(self) -> Engine:
        def connect() -> sqlite3.Connection:
            # With no log nobody is writing, and `immutable` spares SQLite the files that it could not create.
            real = self.path.resolve()
            address = f"{real.as_uri()}?mode=ro{'' if Path(f'{real}-wal').exists() else '&immutable=1'}"
            return sqlite3.connect(address, timeout=LOCK_WAIT_SECONDS, uri=True)

        return create_engine("sqlite://", creator=connect, poolclass=NullPool, hide_parameters=True)

    def create_engine(self) -> Engine:
        url = URL.create("sqlite", database=str(self.path))
        engine = create_engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS}, hide_parameters=True)
        # With write-ahead logging this survives any crash of the process, without a disk sync for each commit.
        event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=NORMAL"))
        return engine

    def belongs_to_another(self, tables: Collection[str]) -> bool:
        return bool(tables)

    def lock_for_migration(self, connection: Connection) -> None:
        # SQLite does not wait for its lock when it changes the journal mode.
        busy = retry_if_exception_type(sqlite3.OperationalError)
        patiently = Retrying(retry=busy, wait=wait_random(0, 0.1), stop=stop_after_delay(LOCK_WAIT_SECONDS))
        patiently(connection.connection.execute, "PRAGMA journal_mode=WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def begin_snapshot(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def give_space_back(self, connection: Connection) -> None:
        connection.exec_driver_sql("VACUUM")
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def insert(self, table: Table) -> "sqlite.Insert":
        from sqlalchemy.dialects.sqlite import insert

        return insert(table)


class Postgres:
    outage_seconds = 120  # long enough for a restart or a failover
    path = None

    def __init__(self, location: str) -> None:
        require_extra("postgres", "psycopg")
        try:
            url = make_url(location)
        except (ArgumentError, ValueError):
            raise InputError("--db: expected a URL such as postgresql://USER@HOST/NAME") from None
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self._url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})

    def create_engine(self) -> Engine:
        return create_engine(self._url, pool_pre_ping=True, hide_parameters=True, client_encoding="utf8")

    def belongs_to_another(self, tables: Collection[str]) -> bool:
        return any(table in Row.metadata.tables for table in tables)  # a server's database may be shared

    def lock_for_migration(self, connection: Connection) -> None:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('mootcourt'))")

    def begin_snapshot(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    def give_space_back(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM calls, reuses")

    def insert(self, table: Table) -> "postgresql.Insert":
        from sqlalchemy.dialects.postgresql import insert

        return insert(table)


def database_at(location: str | Path) -> Sqlite | Postgres:
    scheme, is_url, rest = str(location).partition("://")
    if not is_url:
        return Sqlite(location)
    if scheme == "sqlite":
        return Sqlite(rest.removeprefix("/"))
    if scheme.startswith("postgres"):
        return Postgres(str(location))
    raise InputError(f"--db takes a file or a postgresql:// URL, not {scheme}://.")
