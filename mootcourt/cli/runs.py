"""`moot runs`."""

from collections import defaultdict
from datetime import date
from typing import TYPE_CHECKING, cast

import click

from mootcourt.cli.options import db_option, json_option, open_store
from mootcourt.cli.output import say, show_facts, show_json, show_readout, show_table
from mootcourt.cli.transcript_views import show_row
from mootcourt.formats import counted, moment, percent, total_cost
from mootcourt.readouts import readout_of
from mootcourt.readouts.parts import table

if TYPE_CHECKING:
    from mootcourt.jobs.history.runs import RunHistory
    from mootcourt.storage.descriptions import RunDescription, RunDetails


@click.group()
def command() -> None:
    """List, show and delete stored runs. Every job is stored as a run.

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
        _show_runs(runs)


@command.command()
@click.argument("run")
@click.option("--row", type=int, metavar="N", help="Show this row, or this group of responses, counting from 1.")
@click.option(
    "--step", type=int, metavar="N", help="For a training run: show the groups that were rewarded in this step."
)
@click.option("--part", metavar="NAME", help="Take --row from another set of the run's rows, such as gold.")
@click.option("--prompts", is_flag=True, help="With --row, also show each call's exact messages and reply.")
@db_option
@json_option
def show(
    run: str, row: int | None, step: int | None, part: str | None, prompts: bool, db: str | None, as_json: bool
) -> None:
    """Show a run's results, or how one of its rows was judged.

    RUN is an id, the start of one, or `latest`.

    \b
    Example:
      moot runs show latest --row 3 --prompts
    """
    if row is not None and step is not None:
        raise click.UsageError("Give --row or --step, not both.")
    if row is None and (prompts or part):
        raise click.UsageError("--prompts and --part apply to one row. Add --row N.")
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
    """Delete a run, with the stored replies that no other run uses.

    Judges and reviews stay.

    \b
    Example:
      moot runs delete 3fa85c01
    """
    say(f"Deleted run {_history(db).delete(run)}.")


def _history(db: str | None) -> "RunHistory":
    from mootcourt.jobs.history.runs import RunHistory

    return RunHistory(open_store(db))


def _listed(run: "RunDescription") -> dict[str, str]:
    summary = run["summary"]
    kind = " ".join(filter(None, [run["kind"], run["reward"] if run["kind"] == "rewards" else None]))
    started = moment(run["started"]).removeprefix(f"{date.today().year}-")
    facts = {
        "Run": run["run"],
        "Started": started,
        "Kind": kind,
        "Judge": run["judge"] or str(summary.get("judge") or ""),
    }
    accuracy = percent(cast("float | None", summary.get("accuracy")))
    return facts | {"Status": run["status"], "Rows": _rows(run), "Accuracy": accuracy}


def _rows(run: "RunDescription") -> str:
    """The progress is only that of a run's last stage, so the summary's count is used where there is one."""
    match run["summary"]:
        case {"splits": dict(splits)}:
            return f"{sum(splits.values()):,}"
        case {"rows": int(rows) | {"training": int(rows)}} if run["status"] in ("done", "failures"):
            return f"{rows:,}"
    progress = run["progress"]
    return f"{progress['done']:,}/{progress['total']:,}" if progress.get("total") else ""


def _show_runs(runs: "list[RunDescription]") -> None:
    listed = table("", list(map(_listed, runs)))
    show_table(listed.header, listed.texts)


def _show_run(run: "RunDetails") -> None:
    sources = defaultdict[str, list[str]](list)
    for name, part in run["parts"].items():
        if part["source"]:
            sources[part["source"]].append(f"{name}: {part['rows']:,}")
    settings = (f"{name}={value}" for name, value in run["settings"].items() if value)
    readout, paid = readout_of(run["kind"], run["summary"]), run["paid"]
    names_its_judge = any(fact.name == "Judge" for section in readout.sections for fact in section.facts)
    show_facts(
        [
            ("Run", f"{run['run']}, {run['kind']}, started {moment(run['started'])}"),
            ("Status", " ".join(filter(None, [run["status"] + ".", run["message"]]))),
            ("Models", ", ".join(run["models"])),
            *(("Data", f"{source} ({', '.join(parts)})") for source, parts in sources.items()),
            ("Judge", not names_its_judge and run["judge"]),
        ]
    )
    show_readout(readout)
    spent = [counted(paid["calls"], "call"), counted(paid["tokens"], "token"), total_cost(paid)]
    show_facts([("Paid for", ", ".join(filter(None, spent))), ("Settings", ", ".join(settings))])
