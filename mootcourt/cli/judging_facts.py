"""Lines that several commands print: accuracy, failures and rewards."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from mootcourt import formats
from mootcourt.cli.output import show_table
from mootcourt.formats import counted, percent
from mootcourt.readouts import figures, judging
from mootcourt.readouts.parts import Fact
from mootcourt.readouts.summaries import Judging
from mootcourt.stats.figures import Figures, Interval

if TYPE_CHECKING:
    from mootcourt.jobs.rank.summary import RewardedSummary
    from mootcourt.training.summary import TrainSummary


def accuracy_facts(summary: Mapping[str, object]) -> list[Fact]:
    return figures.accuracy_facts(cast(Figures, summary))


def failure_facts(summary: Mapping[str, object]) -> list[Fact]:
    return judging.failure_facts(cast(Judging, summary))


def reward_facts(summary: Mapping[str, object]) -> list[Fact | tuple[str, object]]:
    """What a trainer or a service was given."""
    if not (given := cast("RewardedSummary", summary).get("rewards")):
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


def policy_facts(summary: Mapping[str, object]) -> list[tuple[str, object]]:
    """Before training against after."""
    if not (result := cast("TrainSummary", summary).get("held_out")):
        return []
    gain = formats.points(result["change"], result["change_interval"], " points")
    growth = "{} ({} to {})".format(
        *(f"{each:+z.0f}" for each in (result["length_change"], *result["length_change_interval"]))
    )
    return [
        ("Grader", f"{result['grader']}, on {result['prompts']:,} held-out prompts"),
        ("Pass rate", f"{percent(result['before'])} before, {percent(result['after'])} after: {gain}"),
        ("Length", f"{result['length_before']:.0f} characters before, {result['length_after']:.0f} after: {growth}"),
    ]


def share_of(figures: Mapping[str, object], name: str) -> str:
    return percent(cast(float | None, figures.get(name)), cast(Interval | None, figures.get(f"{name}_interval")))


def show_used_columns(table: Sequence[Mapping[str, object]]) -> None:
    used = [name for name in table[0] if any(row[name] for row in table)]
    show_table(used, ([row[name] for name in used] for row in table))
