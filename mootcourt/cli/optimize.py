"""`moot optimize`."""

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.readout import printing


@job_command("optimize", most_used=("name", "judge", "purpose", "model", "role_model", "column", "dry_run"))
@click.argument("data")
def command(data: str, *, db: str | None, as_json: bool, **options: object) -> None:
    """Write a better judge from the gold rows in DATA, attack it, and test it on rows that it never saw.

    It starts from --judge, or else from the best version of --name. With neither, it works out any classes or scores
    from the labels. To search for longer, repeat the command with more --rounds.

    \b
    Example:
      moot optimize gold.csv --name support --judge rules.md --model gpt-5-mini
    """
    from mootcourt.readouts.optimize import estimate_readout, readout

    present = printing(estimate_readout) if options.get("dry_run") else printing(readout)
    perform("optimize", data, present, db=db, as_json=as_json, **options)
