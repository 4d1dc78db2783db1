"""`moot report`."""

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.options import db_option
from mootcourt.cli.output import say
from mootcourt.errors import InputError


@click.command()
@click.argument("run")
@click.option("--out", required=True, metavar="FILE", help="The HTML file to write.")
@click.option(
    "--rows",
    default=200,
    type=click.IntRange(0, 1_000_000),
    show_default=True,
    metavar="N",
    help="Include at most N rows or groups; 0 leaves them out.",
)
@db_option
def command(run: str, out: str, rows: int, db: str | None) -> None:
    """Write RUN as one HTML file that needs no server and no network. RUN is an id, the start of one, or `latest`.

    \b
    Example:
      moot report latest --out report.html
    """
    from mootcourt.data.write import check_destination, replacing
    from mootcourt.web.report import write_report
    from mootcourt.web.run_view import RunView

    store = open_store(db)
    if not out.lower().endswith((".html", ".htm")):
        raise InputError(f"--out: a report is an HTML file, so end its name in .html, not '{out}'.")
    check_destination(out, store.path)
    view = RunView(store, run)
    with replacing(out) as file:
        write_report(view, file, rows)
    say(f"Wrote run {view.id} to {out}.")
