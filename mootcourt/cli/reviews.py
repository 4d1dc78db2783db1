"""`moot reviews`."""

from typing import TYPE_CHECKING

import click

from mootcourt.cli.options import db_option, open_store
from mootcourt.cli.output import printable, say
from mootcourt.cli.spec_options import spec_command
from mootcourt.formats import counted
from mootcourt.specs.columns import ColumnSpec
from mootcourt.specs.config import read_config

if TYPE_CHECKING:
    from mootcourt.jobs.history.reviews import Kind, Reviews


@click.group()
def command() -> None:
    """Export or import reviews: the labels and notes that people give in the viewer.

    To get one file with each row's final label, use `moot label --reviews` instead.

    \b
    Example:
      moot reviews export --out reviewed.csv
    """


@command.command()
@click.option("--out", required=True, metavar="FILE", help="The file to write; its extension picks the format.")
@click.option("--run", metavar="RUN", help="Write only the reviews of this run's rows.")
@click.option(
    "--kind",
    type=click.Choice(["singles", "pairs"]),
    help="Which to write, if both single responses and pairs were reviewed.",
)
@db_option
def export(out: str, run: str | None, kind: "Kind | None", db: str | None) -> None:
    """Write the reviewed rows, with their labels and notes.

    \b
    Example:
      moot reviews export --out reviewed.jsonl
    """
    click.echo(printable(f"Wrote {counted(_reviews(db).export(out, run, kind), 'reviewed row')} to {out}."), err=True)


@spec_command(ColumnSpec, most_used=("reviewer", "judge", "random"), name="import")
@click.argument("data")
@click.option("--reviewer", metavar="NAME", help="Whose labels these are. [default: the file's name]")
@click.option("--judge", metavar="NAME", help="The judge that they are for. [default: the file's moot_judge]")
@click.option(
    "--random",
    is_flag=True,
    help="The rows were drawn by chance and labelled without seeing the verdict. Only such labels measure a judge.",
)
@db_option
def import_command(
    data: str, reviewer: str | None, judge: str | None, random: bool, db: str | None, **options: object
) -> None:
    """Store reviews that were typed into a spreadsheet.

    It reads the columns `review` and `review_note` of the file DATA, such as one that `moot label --unsure` wrote.

    \b
    Example:
      moot reviews import unsure.xlsx --reviewer dana
    """
    done = _reviews(db).store_file(data, ColumnSpec.build(options, read_config()), reviewer, judge, random=random)
    say(f"Stored {counted(done.stored, 'review')}. Reviewer: {done.reviewer}.")
    if done.kept_apart:
        say(
            f"An earlier file of this name gave other labels to {counted(done.kept_apart, 'row')}. Both are kept, and "
            f"the new ones are by '{done.second_reviewer}'. To replace the earlier ones, import again with "
            f"--reviewer '{done.reviewer}'."
        )


command.add_command(import_command)


def _reviews(db: str | None) -> "Reviews":
    from mootcourt.jobs.history.reviews import Reviews

    return Reviews(open_store(db), read_config())
