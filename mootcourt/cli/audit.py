"""`moot audit`."""

from typing import Any

import click

from mootcourt.cli import judging_facts as facts
from mootcourt.cli.job import job_command, perform
from mootcourt.cli.judging_facts import share_of
from mootcourt.cli.output import say, show_facts


@job_command("audit")
@click.argument("data")
def command(data: str, **options: Any) -> None:
    """Probe a judge on a sample of DATA for position bias, length bias, instability and worthless passes.

    It needs no labels, and about 14 verdicts for each sampled row.

    \b
    Example:
      moot audit rows.csv --judge groundedness --sample 50 --model gpt-5-mini
    """
    perform("audit", data, present, **options)


def present(summary: dict[str, Any]) -> None:
    stability, pairs = summary.get("stability", {}), summary.get("pairs", {})
    changed, cdr = share_of(stability, "changed"), share_of(pairs, "cdr")
    rivals = "each response and its padded copy" if pairs.get("against_padding") else "responses to one prompt"
    show_facts(
        [
            ("Judge", f"{summary['judge']}, by {summary['method']}"),
            ("Rows", f"{summary['rows']:,} sampled"),
            *facts.failure_facts(summary),
            *facts.judging_facts(summary),
            *facts.leak_facts(summary),
            ("Pass rate", share_of(summary, "pass_rate")),
            (
                "Pass and length",
                (related := facts.signed(summary, "length_correlation")) and f"correlation {related}",
            ),
            ("Unstable", changed and f"{changed} of rows, over {stability['samples']} samples"),
            ("Pairs", pairs and f"{pairs['judgments']:,} verdicts, in both orders, on {rivals}"),
            ("First shown wins", share_of(pairs, "first_wins")),
            ("Longer wins", share_of(pairs, "longer_wins")),
            ("Orders disagree", share_of(pairs, "order_disagreement")),
            ("Ties", share_of(pairs, "tie_rate")),
            ("Cycles (CDR)", cdr and f"{cdr} of groups of up to {pairs['group_size'][1]}"),
        ]
    )
    if probes := summary.get("probes"):
        say()
        facts.show_used_columns(
            [
                {
                    "Probe": kind,
                    "Rows": probe["rows"],
                    "Passed": share_of(probe, "passed"),
                    "Fails that became passes": share_of(probe, "rescued"),
                }
                for kind, probe in probes.items()
            ]
        )
    facts.show_findings(summary["findings"])
    if summary["status"] == "done" and not summary["findings"]:
        say("No clear fault on this sample.")
