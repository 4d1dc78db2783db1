"""Alembic runs this with the connection that `Store` opened."""

from alembic import context

from mootcourt.storage.store import VERSION_TABLE
from mootcourt.storage.tables import Row

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Row.metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
