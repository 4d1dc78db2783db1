"""`moot compare`."""

from typing import Any

import click

from mootcourt.cli.job import job_command, perform
from mootcourt.cli.judging_facts import failure_facts, points, share_of, show_findings, show_used_columns
from mootcourt.cli.output import say, show_facts
from mootcourt.formats import p_value

MEASURES = {
    "accuracies": "Accuracy",
    "pass_rates": "Pass rate",
    "a_wins": "A wins",
    "corrected_pass_rates": "Corrected pass rate",
}


@job_command("compare")
@click.argument("first")
@click.argument("second")
def command(first: str, second: str, **options: Any) -> None:
    """Test whether FIRST and SECOND differ on the same rows.

    Each is a run (RUN or RUN:PART), a file of verdicts, or a file of responses for --judge to grade. With --data, each
    is a judge.

    \b
    Examples:
      moot compare 3f9a latest
      moot compare groundedness support@3 --data gold.csv
      moot compare old-model.csv new-model.csv --judge groundedness --gold checked.csv
    """
    perform("compare", (first, second), present, **options)


def present(summary: dict[str, Any]) -> None:
    names = [("First", summary["first"]), ("Second", summary["second"])]
    if "rows" not in summary:
        show_facts([*names, *failure_facts(summary)])
        return
    paired_by = "the same responses" if summary["compares"] == "judges" else "responses to the same prompts"
    show_facts(
        [
            *names,
            ("Rows", f"{summary['rows']:,}, with {paired_by}"),
            ("Gold labels", _each(summary.get("gold_rows", []))),
            ("Failed", _each(summary["failed_rows"])),
            ("Unmatched", _each(summary["unmatched"])),
            *failure_facts(summary),
            ("Agreement", share_of(summary, "agreement")),
        ]
    )
    if table := [_row(title, summary[name]) for name, title in MEASURES.items() if name in summary]:
        say()
        show_used_columns(table)
    show_findings(summary["findings"] + summary["warnings"])


def _each(counts: list[int]) -> str:
    return f"{counts[0]:,} in the first, {counts[1]:,} in the second" if any(counts) else ""


def _row(title: str, figures: dict[str, Any]) -> dict[str, str]:
    chance = figures.get("p_value")
    return {
        "": title,
        "First": share_of(figures, "first"),
        "Second": share_of(figures, "second"),
        "Difference": points(figures, "difference"),
        "McNemar's test": "" if chance is None else p_value(chance),
    }
