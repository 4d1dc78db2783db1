"""`moot draft`."""

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.readout import printing


@job_command("draft")
@click.argument("data")
def command(data: str, *, db: str | None, as_json: bool, **options: object) -> None:
    """Read a sample of DATA, report the ways in which it fails, and store a first judge. It needs no labels.

    \b
    Example:
      moot draft logs.jsonl --name support --purpose "Answers must follow the help pages." --model gpt-5
    """
    from mootcourt.readouts.draft import readout

    perform("draft", data, printing(readout), db=db, as_json=as_json, **options)
