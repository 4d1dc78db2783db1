"""Settings of `moot optimize` and `moot draft`."""

from typing import Literal

from pydantic import field_validator

from mootcourt.specs.base import Spec, option
from mootcourt.specs.columns import ColumnSpec, ReviewOptions
from mootcourt.specs.judging import CallSpec, DryRunOption, WithoutCascade

TUNING_ROLES = ("generator", "checker", "reflector")
SUCCESSORS = {"editor": "reflector", "coach": "generator"}  # of the first release's roles
USUAL_ROUNDS = 3


class ReadingOptions(Spec):
    context_tokens: int = option(
        100_000, "Show the model that writes the rules about N tokens of rows at once.", metavar="N", ge=500
    )


class WritingOptions(ReadingOptions):
    max_words: int = option(280, "Limit the judge to N words, unless it starts with more.", metavar="N", ge=30)
    max_rules: int = option(10, "Limit the judge to N rules, unless it starts with more.", metavar="N", ge=1, le=100)


class OptimizeSpec(WritingOptions, ReviewOptions, WithoutCascade, ColumnSpec):
    name: str = option(
        ...,
        "Store the tuned judge under this name, for --judge NAME to use.",
        metavar="NAME",
    )
    purpose: str | None = option(None, "What the judge is for, if its rules do not say.", metavar="TEXT")
    rounds: int = option(
        USUAL_ROUNDS,
        "Search for at most N rounds. With 0, it drafts a judge and tests it, and makes no attack.",
        metavar="N",
        ge=0,
        le=1000,
    )
    patience: int = option(3, "End after N rounds in a row with nothing accepted.", metavar="N", ge=1)
    # Unlike other jobs' budgets these steer: the search ends in time to pay for the sealed test.
    max_calls: int | None = option(None, "Finish within N calls, the sealed test included.", metavar="N", ge=0)
    max_cost: float | None = option(
        None, "Finish within this cost. The model's prices must be known.", metavar="DOLLARS", ge=0
    )
    ablate: list[Literal["generator", "reflector", "referee"]] = option(
        [], "Switch off a role, to measure what it adds."
    )
    split_by: str | None = option(
        None,
        "Keep rows with the same value in this column together, for training, validation or the test. "
        "[default: group, or prompt]",
        metavar="COLUMN",
    )
    validation_rows: int = option(150, "Compare candidates on at most N rows.", metavar="N", ge=3)
    test_rows: int = option(500, "Keep at most N rows back for the final test.", metavar="N", ge=3)
    dry_run: bool = option(False, "Estimate the calls and their cost, without calling a model.", steers=False)

    @field_validator("ablate")
    @classmethod
    def _leave_a_teacher(cls, ablate: list[str]) -> list[str]:
        if {"generator", "reflector"} <= set(ablate):
            raise ValueError("the generator or the reflector must stay, or there is nothing to learn from")
        return sorted(set(ablate))

    @field_validator("role_model", "template")
    @classmethod
    def _name_successors(cls, by_role: dict[str, str]) -> dict[str, str]:
        for role in by_role.keys() & SUCCESSORS:
            raise ValueError(f"there is no {role} any more. The {SUCCESSORS[role]} does its work")
        return by_role

    def roles(self) -> tuple[str, ...]:
        return (*super().roles(), *TUNING_ROLES)


class DraftSpec(WritingOptions, DryRunOption, CallSpec, ColumnSpec):
    name: str = option(..., "Store the judge under this name, for --judge NAME to use.", metavar="NAME")
    purpose: str = option(..., "What the judge is for, in a sentence or two.", metavar="TEXT")
    sample: int = option(150, "Read N rows, chosen to cover short and long ones.", metavar="N", ge=1, le=5000)
    reviews_of: str | None = option(None, "Also read the reviews that were given for this judge.", metavar="JUDGE")

    @field_validator("purpose")
    @classmethod
    def _say_something(cls, purpose: str) -> str:
        if not purpose.strip():
            raise ValueError("it is blank. Say in a sentence what the judge is for")
        return purpose

    def roles(self) -> tuple[str, ...]:
        return ("reflector",)
