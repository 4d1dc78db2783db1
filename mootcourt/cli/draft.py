"""`moot draft`."""

import click

from mootcourt.cli.job import job_command, perform


@job_command("draft", most_used=("name", "purpose", "model", "column", "dry_run"))
@click.argument("data")
def command(data: str, **options: object) -> None:
    """Write a first judge from the rows of DATA. It needs no labels.

    A model reads a sample of the rows, lists the ways in which they fail, and writes rules that catch them.

    DATA is a file, or the id of a run.

    \b
    Example:
      moot draft logs.jsonl --name support --purpose "Answers must follow the help pages." --model gpt-5
    """
    perform("draft", data, options)
