"""The rows that `moot label` hands back."""

from collections.abc import Iterator
from dataclasses import replace

from mootcourt.data.cases import CaseFile
from mootcourt.data.table import Row
from mootcourt.jobs.history.reviews import TO_FILL_IN
from mootcourt.jobs.judging.verdict_columns import threshold_of, verdict_cells, verdict_columns
from mootcourt.jobs.report import Report
from mootcourt.readouts.summaries import LabelSummary
from mootcourt.records import Case, Verdict
from mootcourt.runtime.run import Run
from mootcourt.specs.label import LabelSpec
from mootcourt.storage.reviews import ReviewedCases
from mootcourt.storage.runs import read_verdicts

FINAL_COLUMNS = ("moot_label", "moot_label_from", "moot_note")


def labelled_rows(
    run: Run[LabelSpec, LabelSummary], cases: CaseFile, reviews: ReviewedCases | None
) -> Report[LabelSummary]:
    ours = [*verdict_columns(run.plan, pair=cases.is_pair), *(FINAL_COLUMNS if reviews else ())]
    # A final label that an earlier run wrote would now be stale.
    columns = [*(column for column in cases.table.columns if column not in (*ours, *FINAL_COLUMNS)), *ours]

    def rows() -> Iterator[Row]:
        cells = verdict_cells(run, pair=cases.is_pair)
        judged = (row | more for row, more in zip(cases.table.rows(), cells, strict=True))
        if reviews is None:
            return judged
        return (row | _final(row, case, reviews.review_of(case)) for row, case in zip(judged, cases, strict=True))

    if reviews:
        run.summary["reviewed"] = reviews.reviewed
    return Report(run.summary, columns, rows, like=cases.table)


def unsure_rows(
    run: Run[LabelSpec, LabelSummary], labelled: Report[LabelSummary], cases: CaseFile
) -> Report[LabelSummary]:
    """Failed rows too, and empty columns for `moot reviews import` to read."""
    threshold = threshold_of(run)

    def needs_a_person(verdict: Verdict | None) -> bool:
        return verdict is None or verdict.decision is None or verdict.is_unsure(threshold)

    def rows() -> Iterator[Row]:
        verdicts = read_verdicts(run.store, run.id, "data", len(cases))
        blank, judged = dict.fromkeys(TO_FILL_IN.values()), zip(labelled.rows(), verdicts, strict=True)
        return (blank | row for row, verdict in judged if needs_a_person(verdict))

    columns = [*labelled.columns, *TO_FILL_IN.values()]
    return replace(labelled, columns=columns, rows=rows)


def _final(row: Row, case: Case, review: Case | None) -> Row:
    labels = {"review": review and review.label, "gold": case.label, "judge": row["moot_verdict"]}
    source = next((source for source, label in labels.items() if label), None)
    return dict(zip(FINAL_COLUMNS, (labels.get(source or ""), source, review and review.note), strict=True))
