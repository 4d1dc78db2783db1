"""`moot replay`."""

import sys
from typing import TYPE_CHECKING

import click

from mootcourt.cli.job import in_court
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.output import say, show_json
from mootcourt.formats import counted

if TYPE_CHECKING:
    from mootcourt.jobs.replay.job import ReplaySummary


@click.command()
@click.argument("run")
@db_option
@json_option
def command(run: str, db: str | None, as_json: bool) -> None:
    """Check that a run's results follow from its stored replies. It needs no model, network or input file.

    RUN is an id, the start of one, or `latest`. The job is executed again from those replies, and must give the same
    results. If another version of mootcourt made the run, it only checks that nothing stored was altered.

    \b
    Example:
      moot replay latest
    """
    summary = in_court(db, lambda court: court.replay(run)).summary
    (show_json if as_json else _present)(summary)
    if summary["difference"]:
        sys.exit(1)


def _present(summary: "ReplaySummary") -> None:
    run, executed = summary["run"], summary["mode"] == "executed"
    how = "executed again" if executed else "verified, since another version of mootcourt made it"
    if summary["difference"]:
        say(f"Run {run} does not replay ({how}). {summary['difference']}", "red")
        return
    extent = "" if summary["finished"] else " as far as it got"
    checked = f"{counted(summary['results'] + summary['entries'], 'result')} from {counted(summary['calls'], 'call')}"
    say(f"Run {run} replays{extent} ({how}): {checked}, {'all the same' if executed else 'whole and in agreement'}.")
    if count := summary["read_differently"]:
        places = ", ".join(summary["read_differently_at"])
        say(f"This version would read {count:,} of the replies differently, which is no failure: {places}.")
    if count := summary["unconfirmed_calls"]:
        say(
            f"The first release kept no second copy of the answers of {counted(count, 'call')}, so some changes made "
            "to them before this database was upgraded would not show."
        )
