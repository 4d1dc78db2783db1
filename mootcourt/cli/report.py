"""`moot report`."""

import click

from mootcourt.cli.options import db_option, open_store
from mootcourt.cli.output import say


@click.command()
@click.argument("ref", metavar="RUN|JUDGE")
@click.option("--out", required=True, metavar="FILE", help="The HTML file to write.")
@click.option(
    "--rows",
    default=200,
    type=click.IntRange(0, 1_000_000),
    show_default=True,
    metavar="N",
    help="Quote at most N rows or groups. With 0, the report holds no row's text.",
)
@db_option
def command(ref: str, out: str, rows: int, db: str | None) -> None:
    """Write a run, or a judge's whole history, as one HTML file that needs no server and no network.

    RUN is an id, the start of one, or `latest`.

    \b
    Examples:
      moot report latest --out report.html
      moot report support --out support.html
    """
    from mootcourt.web.report import write_report

    say(f"Wrote {write_report(open_store(db), ref, out, rows)} to {out}.")
