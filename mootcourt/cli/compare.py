"""`moot compare`."""

import click

from mootcourt.cli.job import job_command, perform


@job_command("compare", most_used=("judge", "model", "data", "fail_if_worse", "markdown", "out"))
@click.argument("first")
@click.argument("second")
def command(first: str, second: str, **options: object) -> None:
    """Test whether FIRST and SECOND differ on the same rows.

    \b
    Each of them is one of these:
      a file of responses, which --judge grades
      a file of verdicts, such as `moot label` writes
      the id of a run, or RUN:PART for one set of its rows
      a judge, if --data gives the rows to judge

    \b
    Examples:
      moot compare baseline.csv new.csv --judge rules.md --fail-if-worse 5 --markdown summary.md
      moot compare old-model.csv new-model.csv --judge groundedness --gold checked.csv
      moot compare 3f9a latest
      moot compare groundedness support@3 --data gold.csv
    """
    perform("compare", (first, second), options)
