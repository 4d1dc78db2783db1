"""A result's marks as lines of text, which are small enough for the index. A list by criterion reads only these."""

from typing import Literal

from mootcourt.records import Case, Verdict


def mark_tags(case: Case, verdict: Verdict) -> str | None:
    """A line for each mark given, each gold mark and each criterion on which they differ."""
    given = {} if case.is_pair else verdict.marks
    lines = [f"said {name}={mark}" for name, mark in given.items()]
    for name, gold in case.marks.items():
        # The mean of several ratings may lie between two marks.
        mark = round(float(gold)) if isinstance(given.get(name), int) else gold
        lines += [f"gold {name}={mark}", *([f"wrong {name}"] if given.get(name, mark) != mark else [])]
    return "\n".join(["", *lines, ""]) if lines else None


def marks_in(tags: str | None, kind: Literal["said", "gold"]) -> dict[str, str]:
    """By criterion, read back from `mark_tags`."""
    lines = (line.removeprefix(f"{kind} ") for line in (tags or "").split("\n") if line.startswith(f"{kind} "))
    return {name: mark for name, _, mark in (line.partition("=") for line in lines)}


def is_wrong(case: Case, verdict: Verdict) -> bool:
    """Whether it differs from the file's gold, in its decision or in any mark. A failure is not wrong."""
    if verdict.decision is None:
        return False
    return case.label not in (None, verdict.decision) or "\nwrong " in (mark_tags(case, verdict) or "")
