"""The names under which a job stores the rows behind a figure, and by which a page opens them."""

from collections.abc import Mapping

ROW_LIST = "row list"  # the kind of entry: {name, part, positions}

DIFFERING, CHANGED, UNMATCHED = "verdicts differ", "text changed", "no partner"
RESCUED, PASSED, ALTERED_VERDICT, UNSTABLE = "failed before", "passed", "verdict changed", "unstable"
LIKE_LENGTH, LONGER_WON, ORDERS_DISAGREE = "like length", "longer won", "orders disagree"
RAISED = "score rose"
DOUBTED = "doubted gold"


def slice_name(values: Mapping[str, str]) -> str:
    return ", ".join(f"{column}: {value or '(blank)'}" for column, value in values.items())
