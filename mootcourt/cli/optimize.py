"""`moot optimize`."""

from collections import Counter
from typing import Any

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.judging_facts import baseline_facts, failure_facts
from mootcourt.cli.output import percent, say, show_facts
from mootcourt.cli.prompt_views import show_trajectory

_ENDINGS = {
    "rounds": "as many as --rounds allows",
    "patience": "ended by --patience",
    "budget": "ended by the budget; a larger one would try more edits",
}


@job_command("optimize")
@click.argument("data")
def command(data: str, **options: Any) -> None:
    """Tune a judge's rules on the gold rows in DATA, and test the result on rows that it never saw.

    With --judge, the same command with more --rounds or --max-calls reuses its calls and goes further. Without,
    each finished run is the start of the next.

    \b
    Example:
      moot optimize gold.csv --name support --judge rules.md --model gpt-5-mini
    """
    perform("optimize", data, present, **options)


def present(summary: dict[str, Any]) -> None:
    if summary["trajectory"]:
        show_trajectory(summary["trajectory"])
        say()
    test, name = summary.get("test"), summary["name"]
    edits = f"{summary['accepted']} accepted, {summary['rejected']} rejected"
    refusals = Counter(reason for each in summary["trajectory"] for reason in each["refused"])
    tested = {summary[which]: test[which] for which in ("first", "best")} if test else {}
    show_facts(
        [
            ("Rows", ", ".join(f"{rows:,} {split}" for split, rows in summary["splits"].items())),
            ("Rounds", "ended" in summary and f"{summary['rounds']}, {_ENDINGS[summary['ended']]}"),
            ("Edits", edits),
            *(("Not tried", f"{count:,} x {reason}") for reason, count in refusals.most_common(3)),
            ("Bank", summary["bank"] and f"{summary['bank']:,} flawed responses, kept to test later versions on"),
            *failure_facts(summary),
            *(
                ("Test", f"{ref}: {percent(each['accuracy'], each['accuracy_interval'])}")
                for ref, each in tested.items()
            ),
            *baseline_facts(summary),
            ("Result", summary.get("conclusion")),
            *(("Limit", limit) for limit in summary.get("limits", ())),
            ("Judge", "judge" in summary and _standing(name, summary["judge"], summary["best"], summary["was"])),
            ("See", summary["accepted"] and f"moot prompts blame {name}; moot report {name} --out {name}.html"),
        ]
    )


def _standing(name: str, judge: str, best: str, was: str) -> str:
    if judge != best:
        return f"--judge {name} stays {judge}, as {best} was not shown to match it. See `moot prompts promote`."
    return f"--judge {name} " + (f"still means {judge}." if judge == was else f"now means {judge}; it was {was}.")
