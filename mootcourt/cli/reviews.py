"""`moot reviews`."""

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.options import db_option
from mootcourt.cli.output import printable
from mootcourt.errors import InputError
from mootcourt.formats import counted


@click.command()
@click.option("--out", required=True, metavar="FILE", help="Where to write them; the extension picks the format.")
@click.option("--run", metavar="RUN", help="Only those given in this run.")
@db_option
def command(out: str, run: str | None, db: str | None) -> None:
    """Export the rows that were labelled in `moot ui`, with their notes.

    For all of a file's rows with your labels among them, run its `moot label` command again with --reviews.

    \b
    Example:
      moot reviews --out reviewed.jsonl
    """
    from mootcourt.data.write import check_output, write_rows
    from mootcourt.storage.reviews import read_reviews, review_table
    from mootcourt.storage.runs import find_run

    store = open_store(db)
    check_output(out, store.path)
    found = read_reviews(store, run and find_run(store, run).id)
    if not found:
        where, advice = (
            (f"run {run}", "Without --run, those of every run are written")
            if run
            else (store.name, "Give some in `moot ui`")
        )
        raise InputError(f"No review was given in {where}. {advice}.")
    write_rows(out, *review_table(found))
    click.echo(printable(f"Wrote {counted(len(found), 'reviewed row')} to {out}."), err=True)
