"""`moot label`."""

from typing import Any

import click

from mootcourt.cli.job import job_command, perform, require_out
from mootcourt.cli.judging_facts import accuracy_facts, failure_facts, judging_facts, leak_facts
from mootcourt.cli.output import show_facts


@job_command("label")
@click.argument("data")
def command(data: str, **options: Any) -> None:
    """Give every row of DATA a verdict. If it is interrupted, the same command goes on where it was.

    \b
    Example:
      moot label rows.csv --out labelled.csv --judge groundedness --model gpt-5-mini
    """
    require_out(options)
    perform("label", data, present, **options)


def present(summary: dict[str, Any]) -> None:
    counts = {**summary["verdicts"], "failed": summary["failed"]}
    if unreached := summary["rows"] - sum(counts.values()):
        counts["not reached"] = unreached
    show_facts(
        [
            ("Judge", f"{summary['judge']}, by {summary['method']}"),
            ("Rows", f"{summary['rows']:,}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())),
            *failure_facts(summary),
            *judging_facts(summary),
            *accuracy_facts(summary),
            *leak_facts(summary),
            (
                "Reviews",
                "reviewed" in summary and f"{summary['reviewed']:,} in moot_label; the figures above do not use them",
            ),
        ]
    )
