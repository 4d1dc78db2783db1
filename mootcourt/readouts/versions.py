"""A judge's versions in words: what one is, why it was made, and which verdicts changed between two."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from mootcourt.formats import counted
from mootcourt.readouts.parts import Fact

if TYPE_CHECKING:  # the database's libraries take long to load
    from mootcourt.storage.changes import Flips
    from mootcourt.storage.lineage import Described


def version_facts(version: "Described") -> list[Fact]:
    """What it is told besides its rules and criteria, and how it was measured."""
    method, model = version["method"], version["measured_with"]
    return [
        Fact("Task", version["task"]),
        Fact("Question", "" if version["rubric"] else version["question"]),
        Fact("Rows need", ", ".join(version["needs"])),
        Fact("Measured", ", ".join(filter(None, [method and f"by {method}", model and f"with {model}"]))),
        Fact("Threshold", "" if version["threshold"] is None else f"{version['threshold']:.3f}"),
    ]


def why(reason: str, evidence: Mapping[str, int] | None) -> str:
    """Why a version was made, accepted or rejected, with the counts unless the reason already gives them."""
    if not evidence or not evidence["rows"] or f"of {evidence['rows']}" in reason.replace(",", ""):
        return reason
    return f"{reason}; it fixed {evidence['wins']} and broke {evidence['losses']} of {counted(evidence['rows'], 'row')}"


def flips_text(diff: "Flips") -> str:
    if not diff["compared"]:
        return (
            "No row has a verdict from both versions. "
            "Run `moot eval` on one file with each of them to see which verdicts flip."
        )
    effects = f": {diff['fixed']:,} fixed, {diff['broken']:,} broken" if diff["fixed"] or diff["broken"] else ""
    flipped = f"{diff['flips']:,} of the {diff['compared']:,} {diff['source']} flipped{effects}."
    return " ".join(filter(None, [flipped, diff["caveat"]]))
