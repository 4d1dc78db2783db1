"""The options that most commands share."""

from typing import TYPE_CHECKING

import click

from mootcourt.specs.config import configured_db, read_config

if TYPE_CHECKING:
    from mootcourt.storage.store import Store

db_option = click.option(
    "--db", metavar="FILE|URL", help="The database of runs and judges: a file, or a PostgreSQL URL. [default: moot.db]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def open_store(db: str | None) -> "Store":
    """For commands that only look at history, and should not wait for the model libraries to load."""
    from mootcourt.storage.store import Store

    return Store(db or configured_db(read_config()))
