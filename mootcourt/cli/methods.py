"""`moot methods`."""

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.readout import printing
from mootcourt.readouts.methods import readout


@job_command("methods")
@click.argument("data")
def command(data: str, db: str | None, as_json: bool, **options: object) -> None:
    """Judge the labelled rows of DATA in each way, and weigh accuracy against calls, tokens and cost.

    It tries single, auto, vote, debate, and the debate without each of its agents; with --juror also a jury, and with
    --gold also the cascade. That is about 17 calls a row, since a call that several of them need is paid for once.

    \b
    Example:
      moot methods gold.csv --judge groundedness --limit 200 --model gpt-5-mini
    """
    perform("methods", data, printing(readout), db=db, as_json=as_json, **options)
