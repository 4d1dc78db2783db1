"""`moot replay`."""

from typing import Any

import click

from mootcourt.cli.job import conclude, in_court
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.output import say


@click.command()
@click.argument("run")
@db_option
@json_option
def command(run: str, db: str | None, as_json: bool) -> None:
    """Execute RUN again from its journal, with no model, network or input file, and check the results.

    \b
    Example:
      moot replay latest
    """
    conclude(in_court(db, lambda court: court.replay(run)).summary, present, as_json=as_json)


def present(summary: dict[str, Any]) -> None:
    if summary["difference"]:
        say(f"Run {summary['run']} does not replay. {summary['difference']}", "red")
        return
    extent = "" if summary["finished"] else ", as far as it got"
    checked = summary["results"] + summary["entries"]
    say(f"Run {summary['run']} replays{extent}: {checked:,} results from {summary['calls']:,} calls are the same.")
