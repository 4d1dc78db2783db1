"""`moot label`."""

import click

from mootcourt.cli.job import job_command, perform, require_out
from mootcourt.cli.readout import printing
from mootcourt.readouts.label import readout


@job_command("label", most_used=("out", "judge", "model", "column", "limit", "dry_run"))
@click.argument("data")
def command(data: str, db: str | None, as_json: bool, **options: object) -> None:
    """Give every row of DATA a verdict. If it is interrupted, the same command goes on where it was.

    \b
    Example:
      moot label rows.csv --out labelled.csv --judge groundedness --model gpt-5-mini
    """
    require_out(options)
    perform("label", data, printing(readout), db=db, as_json=as_json, **options)
