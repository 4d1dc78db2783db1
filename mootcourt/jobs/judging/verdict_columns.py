"""The columns in which a verdict is written beside its row."""

from collections.abc import Iterator
from typing import Any

from mootcourt.records import Verdict
from mootcourt.runtime.run import Plan, Run
from mootcourt.storage.runs import read_verdicts

COLUMNS = ("moot_verdict", "moot_score", "moot_reason", "moot_error", "moot_judge")


def verdict_columns(plan: Plan, *, pair: bool) -> list[str]:
    return [*COLUMNS, *_detail_columns(plan, pair=pair)]


def verdict_cells(run: Run, *, pair: bool) -> Iterator[dict[str, Any]]:
    """For each row of the run's data, in order, from what was stored."""
    judge, unreached = run.plan.prompts["judge"].ref, Verdict(error=f"Not judged. {run.stopped}")
    details = _detail_columns(run.plan, pair=pair)
    for stored in read_verdicts(run.store, run.id, "data", len(run.parts["data"])):
        verdict = stored or unreached
        values = (verdict.decision, verdict.score, verdict.reason or None, verdict.error, judge)
        yield dict(zip(COLUMNS, values, strict=True)) | _detail_cells(verdict, details)


def _detail_columns(plan: Plan, *, pair: bool) -> list[str]:
    """Those that a rubric or a cascade adds."""
    columns = []
    if rubric := plan.prompts["judge"].rubric:
        names = ["rubric_score", *(criterion.name for criterion in rubric.criteria)]
        columns += [f"moot_{side}{name}" for side in (("", "rival_") if pair else ("",)) for name in names]
    return columns + (["moot_stage", "moot_unsure"] if plan.spec.method == "cascade" else [])


def _detail_cells(verdict: Verdict, columns: list[str]) -> dict[str, Any]:
    details = verdict.details
    rival_marks = {f"rival_{name}": mark for name, mark in details.get("rival_marks", {}).items()}
    values = {"unsure": False if verdict.decision else None, **details, **details.get("marks", {}), **rival_marks}
    return {column: values.get(column.removeprefix("moot_")) for column in columns}
