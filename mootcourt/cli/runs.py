"""`moot runs`."""

from datetime import date
from typing import TYPE_CHECKING, cast

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.judging_facts import accuracy_facts, policy_facts, reward_facts, share_of, show_used_columns
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.output import percent, say, show_facts, show_json
from mootcourt.cli.transcript_views import show_row
from mootcourt.formats import moment, total_cost

if TYPE_CHECKING:
    from mootcourt.jobs.history.runs import RunHistory
    from mootcourt.storage.descriptions import RunDescription, RunDetails


@click.group()
def command() -> None:
    """List, show and delete stored runs. RUN is an id, the start of one, or `latest`.

    \b
    Example:
      moot runs show latest --row 3
    """


@command.command("list")
@click.option("--limit", default=50, type=click.IntRange(1), show_default=True, help="Show the newest N.", metavar="N")
@db_option
@json_option
def list_command(limit: int, db: str | None, as_json: bool) -> None:
    """List runs, newest first.

    \b
    Example:
      moot runs list
    """
    from mootcourt.storage.runs import list_runs

    store = open_store(db)
    runs = list_runs(store, limit)
    if as_json:
        show_json(runs)
    elif not runs:
        say(f"There are no runs in {store.name} yet.")
    else:
        show_used_columns(list(map(_listed, runs)))


@command.command()
@click.argument("run")
@click.option("--row", type=int, metavar="N", help="Show this row, or this group of responses, counting from 1.")
@click.option("--step", type=int, metavar="N", help="Show the groups that were rewarded in this step of training.")
@click.option("--part", metavar="NAME", help="Count --row in another of the run's sets, such as gold.")
@click.option(
    "--prompts", is_flag=True, help="With the --row of one response or pair: also each call's messages and raw reply."
)
@db_option
@json_option
def show(
    run: str, row: int | None, step: int | None, part: str | None, prompts: bool, db: str | None, as_json: bool
) -> None:
    """Show a run, or one row's whole transcript.

    \b
    Example:
      moot runs show latest --row 3 --prompts
    """
    history = _history(db)
    if step is None and row is None:
        (show_json if as_json else _show_run)(history.show(run))
        return
    shown = [history.transcript(run, row or 0, part)] if step is None else history.step(run, step)
    if as_json:
        show_json(shown[0] if step is None else shown)
    else:
        for each in shown:
            show_row(each, prompts)


@command.command()
@click.argument("run")
@db_option
def delete(run: str, db: str | None) -> None:
    """Delete a run, and the calls that no other run uses. Prompt versions and reviews stay.

    \b
    Example:
      moot runs delete 3fa85c01
    """
    say(f"Deleted run {_history(db).delete(run)}.")


def _history(db: str | None) -> "RunHistory":
    from mootcourt.jobs.history.runs import RunHistory

    return RunHistory(open_store(db))


def _listed(run: "RunDescription") -> dict[str, object]:
    progress, accuracy = run["progress"], percent(cast("float | None", run["summary"].get("accuracy")))
    rows = f"{progress['done']:,}/{progress['total']:,}" if progress.get("total") else ""
    if run["status"] == "done" and isinstance(total := run["summary"].get("rows"), int):
        rows = f"{total:,}"  # the progress is only that of its last stage
    kind = " ".join(filter(None, [run["kind"], run["reward"] if run["kind"] == "rewards" else None]))
    started = moment(run["started"]).removeprefix(f"{date.today().year}-")
    facts: dict[str, object] = {"Run": run["run"], "Started": started, "Kind": kind, "Judge": run["judge"]}
    return facts | {"Status": run["status"], "Rows": rows, "Accuracy": accuracy}


def _show_run(run: "RunDetails") -> None:
    summary, paid = run["summary"], run["paid"]
    verdicts, warnings = (
        cast("dict[str, int]", summary.get("verdicts", {})),
        cast("list[str]", summary.get("warnings", [])),
    )
    parts = (f"{name}: {part['rows']:,} from {part['source']}" for name, part in run["parts"].items() if part["source"])
    settings = (f"{name}={value}" for name, value in run["settings"].items() if value)
    show_facts(
        [
            ("Run", f"{run['run']}, {run['kind']}, started {moment(run['started'])}"),
            ("Status", " ".join(filter(None, [run["status"] + ".", run["message"]]))),
            ("Judge", run["judge"]),
            ("Models", ", ".join(run["models"])),
            ("Rows", "; ".join(parts)),
            ("Verdicts", ", ".join(f"{count:,} {name}" for name, count in verdicts.items())),
            ("Failed", "rewards" not in summary and summary.get("failed")),
            *reward_facts(summary),
            ("Cycles (CDR)", share_of(summary, "cdr")),
            *accuracy_facts(summary),
            *policy_facts(summary),
            ("Model", summary.get("folder")),
            ("Conclusion", summary.get("conclusion")),
            *(("Warning", warning) for warning in warnings),
            ("Paid for", f"{paid['calls']:,} calls, {paid['tokens']:,} tokens {total_cost(paid)}"),
            ("Settings", ", ".join(settings)),
        ]
    )
