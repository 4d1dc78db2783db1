"""The columns in which a verdict is written beside its row."""

from typing import Any

from mootcourt.records import Verdict
from mootcourt.run import Plan


def detail_columns(plan: Plan, *, pair: bool) -> list[str]:
    """Those that a rubric or a cascade adds."""
    columns = []
    if rubric := plan.prompts["judge"].rubric:
        names = ["rubric_score", *(criterion.name for criterion in rubric.criteria)]
        columns += [f"moot_{side}{name}" for side in (("", "rival_") if pair else ("",)) for name in names]
    return columns + (["moot_stage", "moot_unsure"] if plan.spec.method == "cascade" else [])


def detail_cells(verdict: Verdict, columns: list[str]) -> dict[str, Any]:
    details = verdict.details
    rival_marks = {f"rival_{name}": mark for name, mark in details.get("rival_marks", {}).items()}
    values = {"unsure": False if verdict.decision else None, **details, **details.get("marks", {}), **rival_marks}
    return {column: values.get(column.removeprefix("moot_")) for column in columns}
