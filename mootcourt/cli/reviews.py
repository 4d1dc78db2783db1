"""`moot reviews`."""

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.options import db_option
from mootcourt.cli.output import printable
from mootcourt.errors import InputError


@click.command()
@click.option("--out", required=True, metavar="FILE", help="Where to write them; the extension picks the format.")
@click.option("--run", metavar="RUN", help="Only those given in this run.")
@db_option
def command(out: str, run: str | None, db: str | None) -> None:
    """Export the labels and notes given in `moot ui`, as a file that `eval` and `optimize` read as it is.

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
        raise InputError(f"There are no reviews in {f'run {run}' if run else store.name}. Give some in `moot ui`.")
    write_rows(out, *review_table(found))
    click.echo(printable(f"Wrote {len(found):,} reviewed {'row' if len(found) == 1 else 'rows'} to {out}."), err=True)
