"""`moot db copy`."""

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.output import say, show_json


@click.command()
@click.argument("target")
@db_option
@json_option
def copy(target: str, db: str | None, as_json: bool) -> None:
    """Copy the whole history into TARGET, an empty PostgreSQL database or a new file.

    \b
    Example:
      moot db copy postgresql://moot@dbhost/moot
    """
    from mootcourt.storage.copy import copy_history

    destination = open_store(target)
    copied = copy_history(open_store(db), destination)
    destination.close()
    if as_json:
        show_json(copied)
    else:
        counts = ", ".join(f"{copied[table]:,} {table}" for table in ("runs", "calls", "results", "versions"))
        say(f"Copied {counts} to {destination.name}.")
