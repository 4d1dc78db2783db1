"""The rows that `moot label` hands back."""

from collections.abc import Iterator
from dataclasses import replace

from mootcourt.data.cases import CaseFile
from mootcourt.data.cells import is_blank
from mootcourt.data.table import Row
from mootcourt.jobs.history.reviews import review_columns
from mootcourt.jobs.judging.verdict_columns import OCCASIONAL_COLUMNS, threshold_of, verdict_cells, verdict_columns
from mootcourt.jobs.report import Report
from mootcourt.readouts.summaries import LabelSummary
from mootcourt.records import Case, Verdict
from mootcourt.runtime.run import Run
from mootcourt.scales import Scale, scale_of
from mootcourt.scales.gold import criteria_of, label_from_marks
from mootcourt.specs.label import LabelSpec
from mootcourt.storage.reviews import ReviewedCases
from mootcourt.storage.runs import read_verdicts

FINAL_COLUMNS = ("moot_label", "moot_label_from", "moot_note")


def labelled_rows(
    run: Run[LabelSpec, LabelSummary], cases: CaseFile, reviews: ReviewedCases | None
) -> Report[LabelSummary]:
    scale = scale_of(run.plan.prompts["judge"], cases.is_pair)
    final = [*FINAL_COLUMNS, *(f"moot_label_{part.name}" for part in criteria_of(scale))]
    ours = [*verdict_columns(run.plan, pair=cases.is_pair), *(final if reviews else ())]
    # A final label that an earlier run wrote would now be stale.
    columns = [*(column for column in cases.table.columns if column not in (*ours, *final, *OCCASIONAL_COLUMNS)), *ours]

    def rows() -> Iterator[Row]:
        cells = verdict_cells(run, pair=cases.is_pair)
        judged = (row | more for row, more in zip(cases.table.rows(), cells, strict=True))
        if reviews is None:
            return judged
        lined_up = zip(judged, cases, strict=True)
        return (row | final_label(scale, row, case, reviews.review_of(case)) for row, case in lined_up)

    if reviews:
        run.summary["reviewed"] = reviews.reviewed
    return Report(run.summary, columns, rows, like=cases.table)


def unsure_rows(
    run: Run[LabelSpec, LabelSummary], labelled: Report[LabelSummary], cases: CaseFile
) -> Report[LabelSummary]:
    """Failed rows too, and empty columns for `moot reviews import` to read."""
    threshold = threshold_of(run)
    to_fill_in = review_columns(scale_of(run.plan.prompts["judge"], cases.is_pair)).values()

    def needs_a_person(verdict: Verdict | None) -> bool:
        return verdict is None or verdict.decision is None or verdict.is_unsure(threshold)

    def rows() -> Iterator[Row]:
        verdicts = read_verdicts(run.store, run.id, "data", len(cases))
        blank, judged = dict.fromkeys(to_fill_in), zip(labelled.rows(), verdicts, strict=True)
        return (blank | row for row, verdict in judged if needs_a_person(verdict))

    columns = [*labelled.columns, *to_fill_in]
    return replace(labelled, columns=columns, rows=rows)


def final_label(scale: Scale, row: Row, case: Case, review: Case | None = None) -> Row:
    """The final columns of a judged row. Each criterion takes a review's mark, else the gold, else the judge's.

    The label then agrees with those marks.
    """
    reviewed, parts = review.marks if review else {}, criteria_of(scale)
    judged = {part.name: part.read(mark) for part in parts if not is_blank(mark := row.get(f"moot_{part.name}"))}
    marks = judged | case.marks | reviewed
    whole = bool(parts) and all(part.name in marks for part in parts)
    of_marks = label_from_marks(scale, marks) if scale.gates else scale.decide(marks)[0] if whole else None
    labels = {
        "review": (review.label if review and scale.ends else None) or (of_marks if reviewed else None),
        "gold": case.label or (of_marks if case.marks else None),
        "judge": row.get("moot_verdict"),
    }
    source = next((source for source, label in labels.items() if not is_blank(label)), None)
    final: Row = dict(zip(FINAL_COLUMNS, (labels.get(source or ""), source, review and review.note), strict=True))
    return final | {
        f"moot_label_{part.name}": part.cell(marks[part.name]) if part.name in marks else None for part in parts
    }
