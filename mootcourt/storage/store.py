"""Opening the database, and the two ways to touch it: `read` and `write`."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from sqlalchemy import URL, Connection, Engine, Executable, Row, Table, create_engine, event, inspect, text
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DatabaseError, OperationalError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random

from mootcourt.errors import InputError, Stopped

FORMATS = ("0001",)  # every migration, oldest first; listed so that an up-to-date database opens without Alembic
VERSION_TABLE = "moot_format"
LOCK_WAIT_SECONDS = 60


class Store:
    """One database. It opens on first use, and reading one that does not exist yet creates nothing."""

    def __init__(self, location: str | Path) -> None:
        self.path = Path(location).expanduser().absolute()
        self.name = str(location)
        self._engine: Engine | None = None
        self._opening = Lock()

    @property
    def exists(self) -> bool:
        return self._engine is not None or self.path.exists()

    @property
    def engine(self) -> Engine:
        with self._opening:
            if self._engine is None:
                self._engine = self._open()
            return self._engine

    def read(self, query: Executable, parameters: Mapping[str, Any] | None = None) -> Sequence[Row[Any]]:
        if not self.exists:
            return []
        with self.engine.connect() as connection:
            return connection.execute(query, parameters).all()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction."""
        try:
            with self.engine.begin() as connection:
                yield connection
        except OperationalError as error:
            raise Stopped(f"Cannot write to {self.name}: {error.orig}.") from None

    def upsert(self, batches: Mapping[Table, Sequence[Mapping[str, Any]]]) -> None:
        """Write whole rows in one transaction, replacing any with the same primary key."""
        with self.write() as connection:
            for table, rows in batches.items():
                if rows:
                    connection.execute(_upsert(table), rows)

    def close(self) -> None:
        if self._engine is not None:
            self._engine.dispose()

    def _open(self) -> Engine:
        url = URL.create("sqlite", database=str(self.path))
        engine = create_engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS}, hide_parameters=True)
        # With write-ahead logging this survives any crash of the process, without a disk sync for each commit.
        event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=NORMAL"))
        try:
            with engine.connect() as connection:
                if self._format(connection) != FORMATS[-1]:
                    self._migrate(connection)
        except DatabaseError as error:
            raise InputError(f"Cannot open {self.name} as a database: {error.orig}. Pass another --db.") from None
        return engine

    def _format(self, connection: Connection) -> str | None:
        tables = inspect(connection).get_table_names()
        if not tables:
            return None
        if VERSION_TABLE not in tables:
            raise InputError(f"{self.name} is another program's database. Pass another --db.")
        found: str = connection.execute(text(f"SELECT version_num FROM {VERSION_TABLE}")).scalar_one()
        if found not in FORMATS:
            raise InputError(f"{self.name} was written by a newer mootcourt (format {found}). Upgrade to open it.")
        return found

    def _migrate(self, connection: Connection) -> None:
        from alembic.command import upgrade
        from alembic.config import Config

        # SQLite does not wait for its lock when it changes the journal mode.
        busy = retry_if_exception_type(sqlite3.OperationalError)
        patiently = Retrying(retry=busy, wait=wait_random(0, 0.1), stop=stop_after_delay(5), reraise=False)
        patiently(connection.connection.execute, "PRAGMA journal_mode=WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # of two jobs that start together, one migrates
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "mootcourt.storage:migrations")
        with _migrating:
            upgrade(config, "head")
        connection.commit()


_migrating = Lock()  # Alembic keeps its context in module globals


@cache
def _upsert(table: Table) -> Executable:
    statement = sqlite.insert(table)
    values = {column.name: statement.excluded[column.name] for column in table.columns if not column.primary_key}
    if not values:
        return statement.on_conflict_do_nothing()
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
