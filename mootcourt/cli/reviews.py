"""`moot reviews`."""

from typing import TYPE_CHECKING

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.options import SpecCommand, db_option, spec_options
from mootcourt.cli.output import printable, say
from mootcourt.formats import counted
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.config import read_config

if TYPE_CHECKING:
    from mootcourt.jobs.history.reviews import Kind, Reviews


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
@click.option("--kind", type=click.Choice(["singles", "pairs"]), help="A file holds only one of the two.")
@db_option
def export(out: str, run: str | None, kind: "Kind | None", db: str | None) -> None:
    """Write the reviewed rows, with their labels and notes.

    \b
    Example:
      moot reviews export --out reviewed.jsonl
    """
    click.echo(printable(f"Wrote {counted(_reviews(db).export(out, run, kind), 'reviewed row')} to {out}."), err=True)


@command.command("import", cls=SpecCommand)
@click.argument("data")
@click.option("--reviewer", metavar="NAME", help="Whose labels these are. [default: the file's name]")
@click.option("--judge", metavar="NAME", help="The judge whose question they answer. [default: the file's moot_judge]")
@click.option(
    "--random", is_flag=True, help="The rows were drawn by chance and labelled blind, so they can measure the judge."
)
@spec_options(ColumnSpec)
@db_option
def import_command(
    data: str, reviewer: str | None, judge: str | None, random: bool, db: str | None, **options: object
) -> None:
    """Store the labels and notes typed into DATA's columns `review` and `review_note`, as if given in the viewer.

    \b
    Example:
      moot reviews import unsure.xlsx --reviewer dana
    """
    done = _reviews(db).store_file(data, ColumnSpec.build(options, read_config()), reviewer, judge, random=random)
    say(f"Stored {counted(done.stored, 'review')}. Reviewer: {done.reviewer}.")
    if done.kept_apart:
        say(
            f"An earlier file of this name says otherwise on {counted(done.kept_apart, 'row')}, so both are kept, the "
            f"new as '{done.second_reviewer}'. For corrections, import again with --reviewer '{done.reviewer}'."
        )


def _reviews(db: str | None) -> "Reviews":
    from mootcourt.jobs.history.reviews import Reviews

    return Reviews(open_store(db), read_config())
