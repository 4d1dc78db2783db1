"""`moot db`."""

import time

import click

from mootcourt.cli.options import db_option, json_option, open_store
from mootcourt.cli.output import say, show_json
from mootcourt.errors import InputError

DAY = 86_400


@click.group()
def command() -> None:
    """Copy the database, or make it smaller.

    \b
    Example:
      moot db prune --older-than 7
    """


@command.command()
@click.argument("target")
@db_option
@json_option
def copy(target: str, db: str | None, as_json: bool) -> None:
    """Copy the whole database.

    TARGET is a new file, or the URL of an empty PostgreSQL database.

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


@command.command()
@click.option(
    "--older-than", type=click.FloatRange(0), metavar="DAYS", help="Delete only calls that are at least this old."
)
@click.option("--keep-calls", type=click.IntRange(0), metavar="N", help="Keep each run's newest N calls and groups.")
@click.option("--shrink", is_flag=True, help="Also make the file smaller. Other jobs wait meanwhile.")
@click.option("--dry-run", is_flag=True, help="Count the calls, and delete none.")
@db_option
@json_option
def prune(
    older_than: float | None, keep_calls: int | None, shrink: bool, dry_run: bool, db: str | None, as_json: bool
) -> None:
    """Delete old calls of trainers and services.

    It is safe while they run. Summaries, training curves and judges stay, and so does every call that a replay needs.

    \b
    Example:
      moot db prune --older-than 7 --shrink
    """
    from mootcourt.jobs.registry import JOBS
    from mootcourt.storage import prune as pruning

    if older_than is None and keep_calls is None:
        raise click.UsageError("Say which calls to delete: --older-than DAYS, --keep-calls N, or both.")
    store = open_store(db)
    if not store.exists:
        raise InputError(f"There is no database {store.name}.")
    run_ids, before, count = pruning.runs_other_than(store, JOBS), time.time() - (older_than or 0) * DAY, 0
    for run_id in run_ids:
        old = pruning.prunable_calls(store, run_id, run_ids, keep=keep_calls or 0, before=before)
        count += len(old)
        if not dry_run:
            pruning.delete_calls(store, old)
            pruning.delete_old_groups(store, run_id, keep=keep_calls or 0, before=before)
    if shrink and not dry_run:
        pruning.give_space_back(store)
    store.close()
    if as_json:
        show_json({"calls": count, "deleted": not dry_run})
    else:
        say(f"{'Would delete' if dry_run else 'Deleted'} {count:,} of the calls of trainers and services.")
