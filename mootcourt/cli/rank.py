"""`moot rank`."""

import click

from mootcourt.cli.job import job_command, perform, require_out


@job_command("rank", most_used=("out", "judge", "model", "reward", "schedule", "verdicts", "dry_run"))
@click.argument("groups", required=False)
def command(groups: str | None, **options: object) -> None:
    """Give each response a reward, by comparing it with the other responses to its prompt.

    GROUPS is a file with several responses to each prompt. The output also has each response's advantage: its reward,
    standardised within its group.

    \b
    Examples:
      moot rank groups.jsonl --out rewards.csv --model gpt-5-mini
      moot rank --verdicts verdicts.csv --out rewards.csv
    """
    require_out(options)
    perform("rank", groups, options)
