"""`moot reviews`."""

from typing import TYPE_CHECKING, Any

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.options import SpecCommand, db_option, spec_options
from mootcourt.cli.output import printable, say
from mootcourt.formats import counted
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.config import read_config

if TYPE_CHECKING:
    from mootcourt.jobs.history.reviews import Reviews


@click.group()
def command() -> None:
    """Move people's labels and notes out of the database, or into it. `moot label --reviews` puts them in its output.

    \b
    Example:
      moot reviews export --out reviewed.csv
    """


@command.command()
@click.option("--out", required=True, metavar="FILE", help="Where to write them; the extension picks the format.")
@click.option("--run", metavar="RUN", help="Only those of this run's rows.")
@db_option
def export(out: str, run: str | None, db: str | None) -> None:
    """Write the reviewed rows, with their labels and notes.

    \b
    Example:
      moot reviews export --out reviewed.jsonl
    """
    click.echo(printable(f"Wrote {counted(_reviews(db).export(out, run), 'reviewed row')} to {out}."), err=True)


@command.command("import", cls=SpecCommand)
@click.argument("data")
@spec_options(ColumnSpec)
@db_option
def import_command(data: str, db: str | None, **options: Any) -> None:
    """Store the labels and notes typed into DATA's columns `review` and `review_note`, as if given in the viewer.

    \b
    Example:
      moot reviews import unsure.xlsx
    """
    say(f"Stored {counted(_reviews(db).import_(data, **options), 'review')}.")


def _reviews(db: str | None) -> "Reviews":
    from mootcourt.jobs.history.reviews import Reviews

    return Reviews(open_store(db), read_config())
