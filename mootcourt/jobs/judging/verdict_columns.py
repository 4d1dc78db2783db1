"""The columns in which a verdict is written beside its row."""

from collections.abc import Iterator

from mootcourt.data.cells import is_blank, to_text
from mootcourt.data.table import Table
from mootcourt.readouts.summaries import Judging
from mootcourt.records import Case, Verdict
from mootcourt.runtime.plan import Plan
from mootcourt.runtime.run import Run
from mootcourt.scales.binary import BINARY
from mootcourt.scales.criteria import criteria_scale
from mootcourt.scales.pair import PAIR
from mootcourt.specs.judging import JudgeSpec
from mootcourt.specs.label import LabelSpec
from mootcourt.storage.runs import read_verdicts

COLUMNS = ("moot_verdict", "moot_score", "moot_reason", "moot_error", "moot_judge")
# Only some methods write these. When an output is labelled again, the old ones are dropped as stale.
OCCASIONAL_COLUMNS = tuple(
    f"moot_{name}" for name in ("turn", "answered_by", "stage", "unsure", "case_for", "case_against")
)


def verdicts_are_bare_marks(table: Table) -> bool:
    """Whether a judge with no pass or fail wrote them. Its "yes" is then a class, and must not be taken for good."""
    row = next((row for row in table.rows() if not is_blank(row.get("moot_verdict"))), {})
    verdict, others = to_text(row.get("moot_verdict")), row.keys() - {*COLUMNS, "moot_label", "moot_gold"}
    if verdict in ("", *BINARY.parts[0].choices, *PAIR.parts[0].choices):
        return False
    marks = [(name.removeprefix("moot_"), to_text(row[name])) for name in others if name.startswith("moot_")]
    return any(verdict == mark or verdict.startswith(f"{name}: {mark}") for name, mark in marks)


def verdict_columns(plan: Plan[JudgeSpec], *, pair: bool) -> list[str]:
    traits, first = plan.spec.traits, next(iter(plan.inputs.get("data", ())), None)
    names = [
        *_mark_names(plan, pair),
        *(("turn",) if isinstance(first, Case) and first.whole else ()),
        "score_from",
        *(("answered_by",) if isinstance(plan.spec, LabelSpec) and plan.spec.agreement else ()),
        *(("stage", "unsure") if traits.staged else ()),
        *(("case_for", "case_against") if traits.debates else ()),
    ]
    return [*COLUMNS, *(f"moot_{name}" for name in names)]


def verdict_cells(run: Run[JudgeSpec, Judging], *, pair: bool) -> Iterator[dict[str, object]]:
    """For each row of the run's data, in order, from what was stored."""
    judge, unreached = run.plan.prompts["judge"].ref, Verdict(error=f"Not judged. {run.stopped}")
    columns, threshold = verdict_columns(run.plan, pair=pair), threshold_of(run)
    for stored in read_verdicts(run.store, run.id, "data", len(run.parts["data"])):
        verdict = stored or unreached
        values = {
            **verdict.details,
            **verdict.marks,
            **{f"rival_{name}": mark for name, mark in verdict.details.get("rival_marks", {}).items()},
            **{"verdict": verdict.decision, "score": verdict.score, "reason": verdict.reason or None},
            **{"error": verdict.error, "judge": judge, "unsure": verdict.decision and verdict.is_unsure(threshold)},
        }
        yield {column: values.get(column.removeprefix("moot_")) for column in columns}


def threshold_of(run: Run[JudgeSpec, Judging]) -> float:
    """The lowest score that passed in this run."""
    kept = run.spec.kept_threshold(run.plan.prompts["judge"])
    if "calibration" in run.summary:
        return run.summary["calibration"]["threshold"]
    return 0.5 if kept is None else kept


def _mark_names(plan: Plan[JudgeSpec], pair: bool) -> list[str]:
    if (rubric := plan.prompts["judge"].rubric) is None:
        return []
    names = criteria_scale(rubric).mark_names
    return [*names, *(f"rival_{name}" for name in names if pair)]
