"""A run as the database holds it. It is read as plain JSON, because today's records may have other fields."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict

from pydantic import JsonValue

from mootcourt.errors import ReplayDiverged
from mootcourt.records import Details

Json = Mapping[str, JsonValue]
Odds = dict[str, dict[str, float]]  # by field, then choice


class StoredReply(TypedDict):
    text: str
    probabilities: Odds
    input_tokens: int
    output_tokens: int


class StoredAnswer(TypedDict):
    role: str
    key: str
    fields: dict[str, JsonValue]
    probabilities: Odds
    error: str | None


class StoredVerdict(TypedDict):
    decision: str | None
    score: float | None
    reason: str
    error: str | None
    answers: list[StoredAnswer]
    details: Details


@dataclass(frozen=True, slots=True)
class StoredRun:
    id: str
    kind: str
    finished: bool
    settings: Json
    summary: Json
    progress: Json
    has_rubric: bool
    has_own_templates: bool


@dataclass(slots=True)
class Tally:
    """Of one part's results."""

    decisions: Counter[str | None]
    labelled: int = 0  # those with both a decision and a gold label
    right: int = 0


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ReplayDiverged(otherwise)
