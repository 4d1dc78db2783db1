"""Copying a whole history from one database to another."""

from sqlalchemy import insert, select

from mootcourt.errors import InputError
from mootcourt.storage.inputs import PAGE
from mootcourt.storage.store import Store
from mootcourt.storage.tables import Row


def copy_history(source: Store, target: Store) -> dict[str, int]:
    """All of it or none, as it stood at one moment. Returns each table's rows."""
    if not source.exists:
        raise InputError(f"There is no database {source.name}.")
    tables, copied = Row.metadata.tables, dict.fromkeys(Row.metadata.tables, 0)
    if any(target.read(select(table).limit(1)) for table in tables.values()):
        raise InputError(
            f"{target.name} has a history of its own, whose version numbers would clash. Use an empty one."
        )
    with source.engine.connect() as reader, target.write() as writer:
        source.database.begin_snapshot(reader)
        for name, table in tables.items():
            for page in reader.execute(select(table).execution_options(yield_per=PAGE)).mappings().partitions():
                writer.execute(insert(table), [dict(row) for row in page])
                copied[name] += len(page)
    return copied
