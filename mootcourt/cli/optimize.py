"""`moot optimize`."""

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.readout import printing


@job_command("optimize")
@click.argument("data")
def command(data: str, *, db: str | None, as_json: bool, **options: object) -> None:
    """Write a better judge from the gold rows in DATA, attack it, and test it on rows that it never saw.

    With --judge, the same command with more --rounds reuses its calls and goes further. Without, each finished run is
    the start of the next.

    \b
    Example:
      moot optimize gold.csv --name support --judge rules.md --model gpt-5-mini
    """
    from mootcourt.readouts.optimize import estimate_readout, readout

    present = printing(estimate_readout) if options.get("dry_run") else printing(readout)
    perform("optimize", data, present, db=db, as_json=as_json, **options)
