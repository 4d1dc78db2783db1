"""`moot optimize`."""

import click

from mootcourt.cli.job import job_command, perform


@job_command("optimize", most_used=("name", "judge", "purpose", "model", "role_model", "column", "rounds", "dry_run"))
@click.argument("data")
def command(data: str, **options: object) -> None:
    """Write a better judge from the labelled rows of DATA, attack it, and test it on rows that it never saw.

    It starts from --judge, or else from the best version of --name. With neither, it works out any classes or scores
    from the labels. To search for longer, repeat the command with more --rounds.

    DATA is a file, or the id of a run. With a run whose rows were reviewed, add --reviews.

    \b
    Example:
      moot optimize gold.csv --name support --judge rules.md --model gpt-5-mini
    """
    perform("optimize", data, options)
