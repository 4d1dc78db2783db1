"""`moot runs`."""

from typing import TYPE_CHECKING, Any

import click

from mootcourt.cli.job import open_store
from mootcourt.cli.judging_facts import accuracy_facts
from mootcourt.cli.options import db_option, json_option
from mootcourt.cli.output import percent, say, show_facts, show_json, show_table
from mootcourt.formats import dollars, moment
from mootcourt.records import Case, prompt_text

if TYPE_CHECKING:
    from mootcourt.jobs.history.runs import RunHistory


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
        show_table(("Run", "Started", "Kind", "Judge", "Status", "Rows", "Accuracy"), map(_listed, runs))


@command.command()
@click.argument("run")
@click.option("--row", type=int, metavar="N", help="Show the transcript of this row, counting from 1.")
@click.option("--part", default="data", show_default=True, metavar="NAME", help="The set of rows that --row counts in.")
@click.option("--prompts", is_flag=True, help="With --row: also each call's messages and raw reply.")
@db_option
@json_option
def show(run: str, row: int | None, part: str, prompts: bool, db: str | None, as_json: bool) -> None:
    """Show a run, or one row's whole transcript.

    \b
    Example:
      moot runs show latest --row 3 --prompts
    """
    shown = _history(db).show(run) if row is None else _history(db).transcript(run, row, part)
    if as_json:
        show_json(shown)
    elif row is None:
        _show_run(shown)
    else:
        _show_transcript(shown, prompts)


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


def _listed(run: dict[str, Any]) -> tuple[object, ...]:
    progress, accuracy = run["progress"], percent(run["summary"].get("accuracy"))
    rows = f"{progress['done']:,}/{progress['total']:,}" if progress.get("total") else ""
    return run["run"], moment(run["started"]), run["kind"], run["judge"], run["status"], rows, accuracy


def _show_run(run: dict[str, Any]) -> None:
    summary, paid, rewards = run["summary"], run["paid"], run["summary"].get("rewards")
    parts = (f"{name}: {part['rows']:,} from {part['source']}" for name, part in run["parts"].items() if part["source"])
    settings = (f"{name}={value}" for name, value in run["settings"].items() if value)
    show_facts(
        [
            ("Run", f"{run['run']}, {run['kind']}, started {moment(run['started'])}"),
            ("Status", " ".join(filter(None, [run["status"] + ".", run["message"]]))),
            ("Judge", run["judge"]),
            ("Models", ", ".join(run["models"])),
            ("Rows", "; ".join(parts)),
            ("Verdicts", ", ".join(f"{count:,} {name}" for name, count in summary.get("verdicts", {}).items())),
            ("Failed", summary.get("failed")),
            ("Rewards", rewards and f"{rewards['reward']}: {rewards['groups']:,} groups, {rewards['failed']:,} failed"),
            ("CDR", percent((rewards or summary).get("cdr"), (rewards or summary).get("cdr_interval"))),
            *accuracy_facts(summary),
            ("Conclusion", summary.get("conclusion")),
            ("Paid for", f"{paid['calls']:,} calls, {paid['tokens']:,} tokens {dollars(paid['cost'])}"),
            ("Settings", ", ".join(settings)),
        ]
    )


def _show_transcript(transcript: dict[str, Any], prompts: bool) -> None:
    case, verdict = transcript["case"], transcript["verdict"]
    if not isinstance(case, Case):
        show_json(case)
        return
    _show_case(case)
    for exemplar in transcript["exemplars"]:
        say(f"\nExemplar{f' ({exemplar.label})' if exemplar.label else ''}", "bold")
        say(f"{prompt_text(exemplar.prompt)}\n{exemplar.response}", indent=2)
    if verdict is None:
        say("\nThe run did not judge this row.")
        return
    for turn, answer in enumerate(verdict.answers):
        if turn == verdict.details.get("swapped_from"):
            say("\nAgain, with A and B exchanged:", "italic")
        say(f"\n{answer.role.capitalize()}", "bold")
        for call in transcript["calls"]:
            if call["key"] == answer.key:
                _show_call(call, prompts)
        for name, value in answer.fields.items():
            chance = answer.probabilities.get(name, {}).get(value) if isinstance(value, str) else None
            for line in [f"- {point}" for point in value] if isinstance(value, list) else [f"{name}: {value}"]:
                say(line + (f" ({chance:.0%})" if chance is not None else ""), indent=2)
    score = "" if verdict.score is None else f" (probability of {'A' if case.is_pair else 'good'}: {verdict.score:.1%})"
    overridden = ", after the reflect agent overrode the judge" if verdict.details.get("overridden") else ""
    say(
        f"\nVerdict: {verdict.decision}{score}{overridden}" if verdict.decision else f"\nFailed: {verdict.error}",
        "bold",
    )
    if verdict.reason and verdict.reason not in [answer.fields.get("reason") for answer in verdict.answers]:
        say(verdict.reason, indent=2)  # a threshold, a trained model or the two orders decided


def _show_case(case: Case) -> None:
    responses = [("Response A", case.response), ("Response B", case.rival)] if case.is_pair else []
    show_facts(
        [
            ("Id", case.id),
            ("Prompt", prompt_text(case.prompt)),
            ("Context", case.context),
            ("Reference", case.reference),
            *((name, text or "(empty)") for name, text in responses or [("Response", case.response)]),
            ("Gold label", case.label),
        ]
    )


def _show_call(call: dict[str, Any], prompts: bool) -> None:
    if prompts:
        for message in call["messages"]:
            say(f"[{message['role']}]\n{message['content']}\n", "dim", indent=2)
    if call["reply"] and (prompts or call["error"]):
        say(f"[reply from {call['model']}]\n{call['reply']['text']}\n", "dim", indent=2)
    if call["error"]:
        say(call["error"], "red", indent=2)
