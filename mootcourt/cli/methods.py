"""`moot methods`."""

import click

from mootcourt.cli.job import job_command, perform


@job_command("methods", most_used=("judge", "model", "limit", "skip", "dry_run"))
@click.argument("data")
def command(data: str, **options: object) -> None:
    """Find out which --method is worth its cost, by judging the labelled rows of DATA with each.

    It tries single, auto, vote and debate, and the debate without each of its agents. --juror adds a jury, and --gold
    adds the cascade. This takes about 17 calls a row.

    \b
    Example:
      moot methods gold.csv --judge groundedness --limit 200 --model gpt-5-mini
    """
    perform("methods", data, options)
