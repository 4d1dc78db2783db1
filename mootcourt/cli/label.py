"""`moot label`."""

import click

from mootcourt.cli.job import job_command, perform, require_out


@job_command("label", most_used=("out", "judge", "model", "column", "limit", "dry_run"))
@click.argument("data")
def command(data: str, **options: object) -> None:
    """Give every row of the file DATA a verdict.

    DATA needs the columns `prompt` and `response`, or `messages` for a conversation. If the job is interrupted, the
    same command goes on from where it was.

    \b
    Example:
      moot label rows.csv --out labelled.csv --judge groundedness --model gpt-5-mini
    """
    require_out(options)
    perform("label", data, options)
