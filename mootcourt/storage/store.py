"""Opening the database, and the ways to touch it: `read`, `upsert`, and `write` for anything else."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TypeVar

from sqlalchemy import Column, Connection, Engine, Executable, Row, Select, Table, inspect, text
from sqlalchemy.exc import DatabaseError, OperationalError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_random

from mootcourt.errors import InputError, Stopped
from mootcourt.storage.databases import Sqlite, database_at

FORMATS = ("0002", "0003")  # every migration, oldest first; listed so that an up-to-date database opens without Alembic
VERSION_TABLE = "moot_format"

T = TypeVar("T")

_migrating = Lock()  # Alembic keeps its context in module globals


class Store:
    """A SQLite file or a PostgreSQL URL. It opens on first use, and reading a missing file creates nothing."""

    def __init__(self, location: str | Path, *, in_use: bool = False) -> None:
        """A database `in_use` by another process has the right address, so failing to connect is an outage."""
        self._in_use = in_use
        self.location, self.database = location, database_at(location)
        self.name, self.path = self.database.name, self.database.path  # the name holds no password
        self._engine: Engine | None = None
        self._opening = Lock()
        self._upsert_into = cache(self._upsert_statement)

    @property
    def exists(self) -> bool:
        return self._engine is not None or self.path is None or self.path.exists()

    @property
    def engine(self) -> Engine:
        with self._opening:
            if self._engine is None:
                self._engine = self._open()
            return self._engine

    def folder_for(self, what: str) -> Path:
        """For files that belong with the database: beside it, or for a server's in the working folder."""
        database = self.path or Path("moot").absolute()
        return database.with_name(f"{database.stem}-{what}")

    def read(self, query: Executable, parameters: Mapping[str, object] | None = None) -> Sequence[Row]:
        def attempt() -> Sequence[Row]:
            with self.engine.connect() as connection:
                return connection.execute(query, parameters).all()

        return self._through_outage(attempt) if self.exists else []

    def upsert(self, batches: Mapping[Table, Sequence[Mapping[str, object]]], *, patiently: bool = True) -> None:
        """Write whole rows in one transaction, replacing any with the same primary key."""

        def attempt() -> None:
            with self.engine.begin() as connection:
                for table, rows in batches.items():
                    if rows:
                        connection.execute(self._upsert_into(table), rows)

        self._through_outage(attempt, patiently=patiently)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction."""
        self._through_outage(lambda: self.engine.connect().close())
        try:
            with self.engine.begin() as connection:
                yield connection
        except OperationalError as error:
            raise self._unusable(error) from None

    def close(self) -> None:
        if self._engine is not None:
            self._engine.dispose()

    def _through_outage(self, attempt: Callable[[], T], *, patiently: bool = True) -> T:
        try:
            return attempt()  # nearly always, and without the cost of setting up retries
        except OperationalError:
            patience = stop_after_delay(self.database.outage_seconds if patiently else 0)
        retrying = Retrying(retry=retry_if_exception_type(OperationalError), stop=patience, reraise=True)
        try:
            return retrying.copy(wait=wait_random(0.1, 1))(attempt)
        except OperationalError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: OperationalError) -> Stopped:
        return Stopped(f"Cannot use the database {self.name}: {_cause(error)}.")

    def _upsert_statement(self, table: Table) -> Executable:
        statement = self.database.insert(table)
        values = {column.name: statement.excluded[column.name] for column in table.columns if not column.primary_key}
        if not values:
            return statement.on_conflict_do_nothing()
        return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)

    def _open(self) -> Engine:
        try:
            if isinstance(self.database, Sqlite) and self.database.is_read_only:
                return self._open_to_read(self.database)
            return self._upgraded(self.database.create_engine())
        except DatabaseError as error:
            if self._in_use and isinstance(error, OperationalError):
                raise
            raise InputError(f"Cannot open {self.name} as a database: {_cause(error)}. Check --db.") from None
        except OSError as error:
            raise InputError(f"Cannot open {self.name}: {error.strerror}.") from None

    def _open_to_read(self, database: Sqlite) -> Engine:
        """An earlier format, or a log that a killed job left, can only be brought up to date in a copy."""
        engine = database.create_reading_engine()
        with suppress(OperationalError), engine.connect() as connection:
            if self._format(connection) == FORMATS[-1]:
                return engine
        copy = database.private_copy()
        self._upgraded(copy.create_engine()).dispose()
        return copy.create_reading_engine()

    def _upgraded(self, engine: Engine) -> Engine:
        with engine.connect() as connection:
            if self._format(connection) != FORMATS[-1]:
                self._migrate(connection)
        return engine

    def _format(self, connection: Connection) -> str | None:
        tables = inspect(connection).get_table_names()
        if VERSION_TABLE not in tables:
            if self.database.belongs_to_another(tables):
                raise InputError(f"{self.name} is another program's database. Pass another --db.")
            return None
        found: str = connection.execute(text(f"SELECT version_num FROM {VERSION_TABLE}")).scalar_one()
        if found not in FORMATS:
            raise InputError(f"{self.name} was written by a newer mootcourt (format {found}). Upgrade to open it.")
        return found

    def _migrate(self, connection: Connection) -> None:
        from alembic.command import upgrade
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "mootcourt.storage:migrations")
        with _migrating:
            self.database.lock_for_migration(connection)  # of two jobs that start together, one migrates
            upgrade(config, "head")
            connection.commit()


def pages(store: Store, query: Select, key: Column, size: int = 1000) -> Iterator[Sequence[Row]]:
    """The query's rows in the order of `key`, a column of theirs that is unique among them, a page at a time."""
    first = query.order_by(key).limit(size)
    page = store.read(first)
    while page:
        yield page
        page = store.read(first.where(key > getattr(page[-1], key.name))) if len(page) == size else ()


def _cause(error: DatabaseError) -> str:
    return str(error.orig).partition("\n")[0]
