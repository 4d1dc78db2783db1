"""`moot train`."""

from mootcourt.formats import between, counted, percent, points
from mootcourt.readouts import judging
from mootcourt.readouts.figures import accuracy_facts
from mootcourt.readouts.parts import Fact, Finding, Readout, section
from mootcourt.readouts.served import reward_facts
from mootcourt.readouts.summaries import HeldOut, RowCounts, TrainSummary


def readout(summary: TrainSummary) -> Readout:
    ungraded = summary.get("ungraded")
    facts = [
        judging.judge_fact(summary),
        *(_row_facts(summary["rows"]) if "rows" in summary else ()),
        Fact("Steps", f"{summary['steps']:,}, on {summary['device']}" if "steps" in summary else ""),
        Fact("Model", summary.get("folder", "")),
        *accuracy_facts(summary),
        *reward_facts(summary),
        *(_before_and_after(summary["held_out"]) if "held_out" in summary else ()),
        Fact("Ungraded", f"{counted(ungraded, 'prompt')} on which the grader failed" if ungraded else ""),
    ]
    doubt = ["This run did not converge, or cannot show that it did."] if summary.get("converged") is False else []
    return Readout([section("", facts)], [Finding(text) for text in (*doubt, *summary.get("warnings", ()))])


def _row_facts(rows: RowCounts) -> list[Fact]:
    left_out = (f"{count:,} {cause.replace('_', ' ')}" for cause, count in rows["left_out"].items() if count)
    return [
        Fact("Rows", f"{rows['training']:,} to train on, {rows['held_out']:,} held out"),
        Fact("Left out", ", ".join(left_out)),
    ]


def _before_and_after(graded: HeldOut) -> list[Fact]:
    gain = points(graded["change"], graded["change_interval"], " points")
    growth = f"{graded['length_change']:+z.0f} ({between(graded['length_change_interval'], '+z.0f')})"
    return [
        Fact("Grader", f"{graded['grader']}, on {counted(graded['prompts'], 'held-out prompt')}"),
        Fact("Pass rate", f"{percent(graded['before'])} before, {percent(graded['after'])} after: {gain}"),
        Fact(
            "Length", f"{graded['length_before']:.0f} characters before, {graded['length_after']:.0f} after: {growth}"
        ),
    ]
