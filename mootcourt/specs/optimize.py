"""Settings of `moot optimize`."""

from typing import Literal

from pydantic import field_validator

from mootcourt.specs.base import option
from mootcourt.specs.columns import ColumnSpec, ReviewOptions
from mootcourt.specs.judging import WithoutCascade

TUNING_ROLES = ("generator", "checker", "reflector", "editor", "coach")


class OptimizeSpec(ReviewOptions, WithoutCascade, ColumnSpec):
    name: str = option(
        ...,
        "Store the versions under this name. Without --judge, the start is its best one, if it has one.",
        metavar="NAME",
    )
    rounds: int = option(12, "At most N rounds.", metavar="N", ge=1, le=1000)
    patience: int = option(4, "End after N rounds in a row with no accepted edit.", metavar="N", ge=1)
    # Unlike other jobs' budgets these steer: the search ends in time to pay for the sealed test.
    max_calls: int | None = option(None, "Finish within N calls, the sealed test included.", metavar="N", ge=0)
    max_cost: float | None = option(None, "Finish within this many dollars; needs prices.", ge=0)
    max_rules: int = option(10, "Add no rule to a list that has N.", metavar="N", ge=1, le=100)
    ablate: list[Literal["generator", "reflector", "referee"]] = option(
        [], "Switch an agent off. Without the referee, every edit is accepted unmeasured."
    )
    split_by: Literal["prompt", "context", "response"] = option("prompt", "Rows that share this stay in one split.")
    validation_rows: int = option(150, "Compare candidates on at most N rows.", metavar="N", ge=3)
    test_rows: int = option(500, "Seal at most N rows for the test.", metavar="N", ge=3)

    @field_validator("ablate")
    @classmethod
    def _leave_a_teacher(cls, ablate: list[str]) -> list[str]:
        if {"generator", "reflector"} <= set(ablate):
            raise ValueError("the generator or the reflector must stay, or nothing suggests an edit")
        return sorted(set(ablate))

    def roles(self) -> tuple[str, ...]:
        return (*super().roles(), *TUNING_ROLES)
