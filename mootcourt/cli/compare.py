"""`moot compare`."""

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.readout import printing
from mootcourt.readouts.compare import readout


@job_command("compare", most_used=("judge", "model", "data", "fail_if_worse", "out"))
@click.argument("first")
@click.argument("second")
def command(first: str, second: str, db: str | None, as_json: bool, **options: object) -> None:
    """Test whether FIRST and SECOND differ on the same rows.

    Each is a run (RUN or RUN:PART), a file of verdicts, or a file of responses for --judge to grade. With --data, each
    is a judge.

    \b
    Examples:
      moot compare 3f9a latest
      moot compare groundedness support@3 --data gold.csv
      moot compare old.csv new.csv --judge rules.md --fail-if-worse 3 --markdown summary.md
      moot compare old-model.csv new-model.csv --judge groundedness --gold checked.csv
    """
    perform("compare", (first, second), printing(readout), db=db, as_json=as_json, **options)
