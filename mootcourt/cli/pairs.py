"""`moot pairs`."""

import click

from mootcourt.cli.job import job_command, perform, require_out


@job_command("pairs", most_used=("out", "judge", "model", "kind", "policy", "samples", "dry_run"))
@click.argument("data")
def command(data: str, **options: object) -> None:
    """Make training rows from the prompts in the file DATA: by default, a chosen and a rejected response for each.

    The candidates are the file's own responses, and any that --policy writes. The judge decides between them.

    \b
    Example:
      moot pairs prompts.csv --out pairs.jsonl --samples 4 --policy local:Qwen/Qwen3-0.6B --model gpt-5-mini
    """
    require_out(options)
    perform("pairs", data, options)
