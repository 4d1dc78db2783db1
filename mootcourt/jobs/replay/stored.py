"""A run as the database holds it. It is read as plain JSON, because today's records may have other fields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isclose
from typing import TypedDict

from pydantic import JsonValue

from mootcourt.errors import ReplayDiverged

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


class Details(TypedDict, total=False):
    votes: dict[str, int]
    orders: list[str]
    swapped_from: int
    overridden: bool
    unsure: bool
    marks: dict[str, int]
    rival_marks: dict[str, int]
    rubric_score: float
    rival_rubric_score: float
    reward: float
    rewards: list[float]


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


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ReplayDiverged(otherwise)


def same_score(first: float | None, second: float | None) -> bool:
    return first is second if first is None or second is None else isclose(first, second, abs_tol=1e-9)


def texts_in(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)
