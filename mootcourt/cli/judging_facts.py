"""Lines that several commands print: accuracy, failures, rewards and a dry run's estimate."""

from collections.abc import Mapping
from typing import Any, cast

from mootcourt import formats
from mootcourt.cli.output import say, show_facts, show_table
from mootcourt.formats import counted, dollars, percent
from mootcourt.readouts import figures, judging
from mootcourt.readouts.parts import Fact
from mootcourt.readouts.summaries import Judging
from mootcourt.stats.figures import Figures


def accuracy_facts(summary: Mapping[str, object]) -> list[Fact]:
    return figures.accuracy_facts(cast(Figures, summary))


def baseline_facts(summary: Mapping[str, object]) -> list[Fact]:
    return [Fact("Baselines", figures.baselines_text(cast(Figures, summary).get("baselines", {})))]


def failure_facts(summary: Mapping[str, object]) -> list[Fact]:
    return judging.failure_facts(cast(Judging, summary))


def reward_facts(summary: dict[str, Any]) -> list[Fact | tuple[str, object]]:
    """What a trainer or a service was given."""
    if not (given := summary.get("rewards")):
        return []
    unranked = f", {given['unranked_responses']:,} of them without a reward" if given["unranked_responses"] else ""
    return [
        ("Rewards", f"{given['reward']}, for {counted(given['responses'], 'response')}{unranked}"),
        (
            "Judgments",
            f"{given['judgments']:,} in {counted(given['groups'], 'group')}; {given['failed']:,} judgments failed",
        ),
        *failure_facts(given),
        ("Cycles (CDR)", share_of(given, "cdr") and f"in {share_of(given, 'cdr')} of the groups"),
    ]


def policy_facts(summary: dict[str, Any]) -> list[tuple[str, object]]:
    """Before training against after."""
    if not (result := summary.get("held_out")):
        return []
    gain = formats.points(result["change"], result["change_interval"], " points")
    growth = "{:+z.0f} ({:+z.0f} to {:+z.0f})".format(result["length_change"], *result["length_change_interval"])
    return [
        ("Grader", f"{result['grader']}, on {result['prompts']:,} held-out prompts"),
        ("Pass rate", f"{percent(result['before'])} before, {percent(result['after'])} after: {gain}"),
        ("Length", f"{result['length_before']:.0f} characters before, {result['length_after']:.0f} after: {growth}"),
    ]


def share_of(figures: dict[str, Any], name: str) -> str:
    return percent(figures.get(name), figures.get(f"{name}_interval"))


def show_used_columns(table: list[dict[str, Any]]) -> None:
    used = [name for name in table[0] if any(row[name] for row in table)]
    show_table(used, ([row[name] for name in used] for row in table))


def show_estimate(summary: dict[str, Any]) -> None:
    for prompt in summary["prompts"]:
        for message in prompt["messages"]:
            say(f"--- {prompt['role']}: {message['role']} message ---", "bold")
            say(message["content"] + "\n")
    estimate = summary["estimate"]
    show_facts(
        [
            ("Rows", f"{summary['rows']:,}; above is each agent's first prompt"),
            ("Calls", f"at most {estimate['calls']:,}, unless replies must be asked for again; none was made"),
            ("Tokens", f"about {estimate['input_tokens']:,} in, {estimate['output_tokens']:,} out, besides reasoning"),
            ("Cost", estimate["cost"] and f"about {dollars(estimate['cost'])}"),
        ]
    )
