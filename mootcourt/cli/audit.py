"""`moot audit`."""

import click

from mootcourt.cli.job import job_command, perform


@job_command("audit", most_used=("judge", "model", "sample", "attacks", "column", "dry_run"))
@click.argument("data")
def command(data: str, **options: object) -> None:
    """Look for a judge's biases, on a sample of the file DATA. It needs no labels.

    It tests whether the judge favours the first or the longer response, changes its mind when asked again, or passes
    worthless responses. This takes about 16 verdicts for each sampled row.

    \b
    Example:
      moot audit rows.csv --judge groundedness --sample 50 --model gpt-5-mini
    """
    perform("audit", data, options)
