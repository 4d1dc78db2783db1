"""Columns that hold someone's verdicts: a judge's or a labeller's, as labels or as numbers."""

from copy import copy
from typing import Any

from mootcourt.data.labels import is_missing, number_of, parse_labels
from mootcourt.data.names import quoted
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.records import BAD, GOOD, TIE, A, B, Verdict
from mootcourt.specs.columns import ColumnSpec

Labels = list[str | None]
Numbers = list[float | None]


def with_columns(table: Table, columns: list[str]) -> Table:
    """The same rows, of which only these columns are looked at.

    A column of predictions is often called `verdict` or `prediction`, and would be taken for the gold or the response.
    """
    view = copy(table)
    view.columns = columns
    return view


def read_predictions(
    table: Table, name: str, scores: str | None = None, threshold: float | None = None, *, pair: bool
) -> tuple[Labels | None, Numbers | None]:
    """Decisions and scores. Numbers that are not probabilities give no decisions without a `threshold`."""
    values = table.column(name)
    if threshold is None:
        decisions, numbers = labels_or_numbers(table, name, values, ColumnSpec(), pair=pair)
    else:
        decisions, numbers = None, read_numbers(table, name, values)
    if numbers and threshold is None and all(0 <= number <= 1 for number in numbers if number is not None):
        threshold = 0.5
    if numbers and threshold is not None:
        decisions = [decide(number, threshold, pair=pair) for number in numbers]
    if scores is None and name == "moot_verdict" and "moot_score" in table.columns:
        scores = "moot_score"
    return decisions, read_numbers(table, scores, table.column(scores)) if scores else numbers


def predicted(decision: str | None, score: float | None) -> Verdict:
    return Verdict(decision, score) if decision else Verdict(error="The prediction is blank.")


def labels_or_numbers(
    table: Table, name: str, values: list[Any], spec: ColumnSpec, *, pair: bool
) -> tuple[Labels, None] | tuple[None, Numbers]:
    try:
        return parse_labels(values, spec, pair=pair, where=lambda at: f"{table.where(at)}, column {name!r}"), None
    except InputError:
        if all(number_of(value) in (None, -1, 0, 1) for value in values):
            raise
        return None, read_numbers(table, name, values)


def read_numbers(table: Table, name: str, values: list[Any]) -> Numbers:
    numbers = list(map(number_of, values))
    for at, number in enumerate(numbers):
        if number is None and not is_missing(values[at]):
            problem = f"{quoted(values[at])} is not a number, and other values there are"
            raise InputError(f"{table.where(at)}, column {name!r}: {problem}.")
    return numbers


def decide(number: float | None, threshold: float, *, pair: bool) -> str | None:
    if number is None:
        return None
    if pair:
        return A if number > threshold else B if number < threshold else TIE
    return GOOD if number >= threshold else BAD
