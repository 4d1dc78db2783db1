"""Which gold a job may use. A row that was reviewed for being hard would make a judge look worse than it is."""

from dataclasses import replace
from typing import TypeVar

from mootcourt.data.cases import CaseFile
from mootcourt.data.cells import is_blank
from mootcourt.data.table import Table
from mootcourt.errors import InputError
from mootcourt.formats import counted
from mootcourt.records import Case, Rows
from mootcourt.specs.columns import FileSpec
from mootcourt.storage.reviews import QUEUE_COLUMN, REVIEWED_COLUMN, ReviewedCases, require_reviews
from mootcourt.storage.store import Store

S = TypeVar("S", bound=FileSpec)


def without_gold(spec: S, *criteria: str) -> S:
    """For a job that uses no gold, and so must not refuse a file over it."""
    return spec.model_copy(
        update={"column": spec.column | dict.fromkeys(("label", "score", *criteria), ""), "labeller": []}
    )


def fair_reviews(store: Store, cases: Rows, source: str, *judges: str | None) -> ReviewedCases:
    """The reviews from the random queue; or all reviews, if every row has one and so none was picked out."""
    found = require_reviews(store, cases, source, *judges)
    return found if found.reviewed == len(cases) else found.measuring()


def picked_rows(table: Table) -> set[int]:
    """In a file of exported reviews, the positions of those that did not come from the random queue."""
    is_bank = "fooled" in table.columns  # exported attacks are laid out as reviews, and are meant to be scored
    if REVIEWED_COLUMN not in table.columns or is_bank:
        return set()
    reviewed = ((at, row) for at, row in enumerate(table.rows()) if not is_blank(row.get(REVIEWED_COLUMN)))
    return {at for at, row in reviewed if row.get(QUEUE_COLUMN) != "random"}


def fair_cases(file: CaseFile) -> tuple[list[Case], int]:
    """The cases, with no gold on the picked rows, and how many those are."""
    picked = picked_rows(file.table)
    cases = [
        replace(case, label=None, marks={}, labellers={}) if at in picked else case for at, case in enumerate(file)
    ]
    return cases, len(picked)


def left_out_findings(left_out: int) -> list[str]:
    said = f"Left out {counted(left_out, 'review')} from outside the random queue, which would bias these figures."
    return [said] if left_out else []


def no_gold(source: str, left_out: int) -> InputError:
    if not left_out:
        return InputError(f"{source} has no labelled row, and this needs gold labels.")
    return InputError(
        f"{source} has {counted(left_out, 'reviewed row')}, but none from the random queue. Rows that were picked out "
        "can teach a judge (`moot optimize --reviews`), but cannot measure it. Label some in `moot ui`'s random queue."
    )
