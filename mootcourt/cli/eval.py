"""`moot eval`."""

import click

from mootcourt.cli.job import job_command, perform


@job_command("evaluate", most_used=("judge", "model", "column", "predictions", "by", "out"))
@click.argument("data")
def command(data: str, **options: object) -> None:
    """Score a judge, or a column of existing predictions, against the gold labels in DATA.

    DATA is a file, or the id of a run. For a labelling run (`latest` is the last one), its own verdicts are scored
    unless you give --judge. For an optimisation, RUN scores the best version on the sealed test, and RUN:before
    scores the version that it started from.

    \b
    Examples:
      moot eval gold.csv --judge groundedness --by topic --model gpt-5-mini
      moot eval other-judge.csv --predictions verdict
      moot eval latest
    """
    perform("evaluate", data, options)
