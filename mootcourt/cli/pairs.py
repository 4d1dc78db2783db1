"""`moot pairs`."""

import json
from typing import TYPE_CHECKING

import click

from mootcourt.cli.job import job_command, perform, require_out
from mootcourt.cli.judging_facts import failure_facts
from mootcourt.cli.output import percent, say, show_facts

if TYPE_CHECKING:
    from mootcourt.jobs.pairs.job import PairsSummary

SKIPPED = {
    "no_contrast": "with no candidate better than another",
    "filtered": "with no pair that passed --min-margin and --match-lengths",
    "none_good": "with no good candidate",
    "unjudged": "with no candidate with a verdict",
}


@job_command("pairs")
@click.argument("data")
def command(data: str, **options: object) -> None:
    """Make training rows from DATA's prompts: sample candidates, or take its own, and judge them.

    \b
    Example:
      moot pairs prompts.csv --out pairs.jsonl --samples 4 --policy local:Qwen/Qwen3-0.6B --model gpt-5-mini
    """
    require_out(options)
    perform("pairs", data, present, **options)


def present(summary: "PairsSummary") -> None:
    method = f", by {summary['method']}" if summary["method"] else ""
    ranked = "" if summary["reward"] == "binary" else f", ranked by {summary['reward']}"
    unreached = summary["prompts"] - summary["reached"]
    longer = percent(summary.get("longer_chosen"), summary.get("longer_chosen_interval"))
    show_facts(
        [
            ("Judge", f"{summary['judge']}{method}{ranked}"),
            ("Prompts", f"{summary['prompts']:,}" + (f", of which {unreached:,} not reached" if unreached else "")),
            ("Candidates", f"{summary['candidates']:,} distinct, {summary['failed']:,} failed"),
            *failure_facts(summary),
            ("Rows", f"{summary['rows']:,} {summary['kind']} rows, for {summary['format']}"),
            *(("No row", f"{count:,} x a prompt {SKIPPED[cause]}") for cause, count in summary["skipped"].items()),
            ("Length", longer and f"the longer response was chosen in {longer}"),
        ]
    )
    if longer and summary["longer_chosen_interval"][0] > 0.5:
        say("A model trained on these may learn that longer is better. --match-lengths weakens that cue.", "yellow")
    if "dataset_info" in summary:
        say(f"Its entry in LLaMA-Factory's dataset_info.json: {json.dumps(summary['dataset_info'])}")
