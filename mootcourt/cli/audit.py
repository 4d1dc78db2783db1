"""`moot audit`."""

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.readout import printing
from mootcourt.readouts.audit import readout


@job_command("audit")
@click.argument("data")
def command(data: str, db: str | None, as_json: bool, **options: object) -> None:
    """Probe a judge on a sample of DATA for position bias, length bias, instability and worthless passes.

    It needs no labels, and about 16 verdicts for each sampled row. --attacks also looks for holes in its rules.

    \b
    Example:
      moot audit rows.csv --judge groundedness --sample 50 --model gpt-5-mini
    """
    perform("audit", data, printing(readout), db=db, as_json=as_json, **options)
