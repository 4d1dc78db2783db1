"""`moot rank`."""

from typing import TYPE_CHECKING, cast

import click

from mootcourt.cli.job import job_command, perform, require_out
from mootcourt.cli.judging_facts import failure_facts, share_of
from mootcourt.cli.output import say, show_facts, show_table

if TYPE_CHECKING:
    from mootcourt.jobs.rank.summary import RankSummary, Rates

RATES = {
    "cdr": "Cycles (CDR)",
    "order_disagreement": "Orders disagree",
    "tie_rate": "Ties",
    "first_wins": "First shown wins",
}
EDGES = {"dropped_wrong": "Wrong if dropped", "kept_wrong": "Wrong if kept"}


@job_command("rank")
@click.argument("groups", required=False)
def command(groups: str | None, **options: object) -> None:
    """Give each response in GROUPS a reward and an advantage among the responses to its prompt.

    \b
    Examples:
      moot rank groups.jsonl --out rewards.csv --model gpt-5-mini
      moot rank --verdicts verdicts.csv --out rewards.csv
    """
    require_out(options)
    perform("rank", groups, present, **options)


def present(summary: "RankSummary") -> None:
    lacking = {
        "not reached": summary["rows"] - summary["groups"],
        "with too little evidence": summary["unranked_groups"],
        "inexact": summary["inexact_groups"],
    }
    sizes = " to ".join(map(str, dict.fromkeys(summary["group_size"] or ())))
    groups = f"{summary['rows']:,}" + (f" of {sizes} responses" if sizes else "")
    failed = summary.get("missing", summary["failed"])
    show_facts(
        [
            ("Judge", summary.get("judge")),
            ("Reward", ", ".join(filter(None, [summary["reward"], summary.get("schedule")]))),
            ("Groups", ", ".join([groups, *(f"{count:,} {name}" for name, count in lacking.items() if count)])),
            ("Judgments", f"{summary['judgments']:,}" + (f", {failed:,} failed" if failed else "")),
            ("No reward", summary["unranked_responses"] and f"{summary['unranked_responses']:,} of the responses"),
            *failure_facts(summary),
        ]
    )
    judges = summary.get("judges", {})
    if len(judges) > 1:
        rates = {name: title for name, title in RATES.items() if summary.get(name) is not None}
        say()
        show_table(
            ["Judge", *rates.values()],
            ([judge, *(share_of(own, name) for name in rates)] for judge, own in judges.items()),
        )
        for judge, own in judges.items():
            _present_gold(own, f"{judge}'s agreement")
    else:
        show_facts((title, share_of(summary, name)) for name, title in RATES.items())
        _present_gold(summary, "Agreement")


def _present_gold(summary: "Rates", title: str) -> None:
    if gold := summary.get("gold"):
        say()
        rows = [
            (name, share_of(own, "agreement"))
            for name, own in cast("dict[str, dict[str, object]]", gold["rewards"]).items()
        ]
        show_table(["Reward", f"{title} with {gold['pairs']:,} gold preferences"], rows)
        show_facts((title, share_of(gold, name)) for name, title in EDGES.items())
