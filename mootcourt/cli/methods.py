"""`moot methods`."""

from typing import Any

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.judging_facts import (
    baseline_facts,
    failure_facts,
    judging_facts,
    leak_facts,
    points,
    show_findings,
    show_used_columns,
)
from mootcourt.cli.output import percent, say, show_facts
from mootcourt.formats import dollars


@job_command("methods")
@click.argument("data")
def command(data: str, **options: Any) -> None:
    """Judge the labelled rows of DATA in each way, and weigh accuracy against calls, tokens and cost.

    It tries single, vote, debate, and the debate without each of its agents; with --juror also a jury, and with --gold
    also the cascade. That is about 17 calls a row, since a call that several of them need is paid for once.

    \b
    Example:
      moot methods gold.csv --judge groundedness --limit 200 --model gpt-5-mini
    """
    perform("methods", data, present, **options)


def present(summary: dict[str, Any]) -> None:
    rows, methods = summary["rows"], summary["methods"]
    scope = [("Judge", summary["judge"]), ("Rows", f"{rows:,} with gold"), *failure_facts(summary)]
    show_facts([*scope, *judging_facts(summary), *baseline_facts(summary), *leak_facts(summary)])
    if not methods:
        return
    unleaked = summary.get("without_leaks", {})
    table = [
        {
            "Method": method["name"],
            "Accuracy": percent(method.get("accuracy"), method.get("accuracy_interval")),
            "Without leaks": percent(unleaked.get(method["name"], {}).get("accuracy")),
            f"Against {methods[0]['name']}": points(method, "gain"),
            "Calls": f"{method['calls']:,}",
            "Tokens": f"{method['tokens']:,}",
            "Cost": dollars(method["cost"]),
            "Failed": method["failed"] or "",
        }
        for method in methods
    ]
    say()
    show_used_columns(table)
    show_findings(summary["findings"])
