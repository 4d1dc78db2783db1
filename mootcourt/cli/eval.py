"""`moot eval`."""

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.readout import printing
from mootcourt.readouts.evaluate import readout


@job_command("evaluate", most_used=("judge", "model", "column", "predictions", "by", "out"))
@click.argument("data")
def command(data: str, db: str | None, as_json: bool, **options: object) -> None:
    """Score a judge, or a column of existing predictions, against the gold labels in DATA.

    DATA may be a labelling run, or `latest` for the last one. Without --judge, its own verdicts are then scored.
    A tuning's run gives its sealed rows as the best version judged them, and RUN:before as the first did.

    \b
    Examples:
      moot eval gold.csv --judge groundedness --by topic --model gpt-5-mini
      moot eval other-judge.csv --predictions verdict
      moot eval latest
    """
    perform("evaluate", data, printing(readout), db=db, as_json=as_json, **options)
