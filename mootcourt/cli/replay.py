"""`moot replay`."""

from typing import TYPE_CHECKING

import click

from mootcourt.cli.job import conclude, in_court
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.output import say
from mootcourt.formats import counted

if TYPE_CHECKING:
    from mootcourt.jobs.replay.job import ReplaySummary


@click.command()
@click.argument("run")
@db_option
@json_option
def command(run: str, db: str | None, as_json: bool) -> None:
    """Check RUN against its journal, with no model, network or input file.

    A run of this version of mootcourt is executed again. A run of another version is verified: its replies, verdicts
    and prompt versions must be whole, and agree with one another.

    \b
    Example:
      moot replay latest
    """
    conclude(in_court(db, lambda court: court.replay(run)).summary, present, as_json=as_json)


def present(summary: "ReplaySummary") -> None:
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
