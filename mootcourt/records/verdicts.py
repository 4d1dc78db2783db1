"""What a judge says of a case."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Self, Unpack

from typing_extensions import TypedDict  # pydantic reads judge files, and needs this one before Python 3.12

from mootcourt.records.calls import Answer
from mootcourt.records.cases import Case


class Details(TypedDict, total=False):
    """What a scale or a method adds to a verdict."""

    score_from: Literal["probabilities", "votes", "confidence"]
    marks: dict[str, str | int]  # by criterion; of response A, in a pair
    rubric_score: float  # the weighted mean of the marks that are scores
    rival_marks: dict[str, str | int]
    rival_rubric_score: float
    turn: int  # the turn at fault, in a whole conversation
    exemplars: list[int]  # positions in their file
    votes: dict[str, int]  # how many gave each decision, or "failed"
    orders: list[str]  # a pair's winner as given, and with the responses exchanged
    swapped_from: int  # the first answer that belongs to the exchanged order
    stage: str  # who answered, where a method has several stages
    answered_by: Literal["judge", "student"]  # under --agreement
    unsure: bool
    overridden: bool  # the debate changed the first ruling
    case_for: str  # each advocate's strongest point
    case_against: str
    reward: float  # a trained model's
    rewards: list[float]


@dataclass(frozen=True, slots=True)
class Verdict:
    """A decision, or an explicit failure: exactly one of `decision` and `error` is set.

    A judge whose criteria neither pass nor fail has its marks as the decision, and its confidence in them as the score.
    """

    decision: str | None = None
    score: float | None = None  # the probability of good, or of A
    reason: str = ""
    error: str | None = None
    answers: tuple[Answer, ...] = field(default=(), repr=False)
    details: Details = field(default_factory=lambda: Details())

    @property
    def marks(self) -> dict[str, str | int]:
        """By criterion: a class, or a number for a score."""
        return self.details.get("marks", {})

    @property
    def turn(self) -> int | None:
        """The turn at fault, where the judge of a whole conversation cites one."""
        return self.details.get("turn")

    @property
    def contested(self) -> bool:
        """Its votes or its two orders disagree, or its method is unsure of it."""
        split = len(self.details.get("votes", ())) > 1 or len(set(self.details.get("orders", ()))) > 1
        return split or self.details.get("unsure", False)

    def is_unsure(self, threshold: float = 0.5) -> bool:
        low, high = unsure_scores(threshold)
        return self.details.get("unsure", self.contested or (self.score is not None and low < self.score < high))

    def noting(self, **details: Unpack[Details]) -> "Verdict":
        return Verdict(self.decision, self.score, self.reason, self.error, self.answers, {**self.details, **details})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{**stored, "answers": tuple(Answer(**answer) for answer in stored["answers"])})


def unsure_scores(threshold: float) -> tuple[float, float]:
    """They reach halfway from the threshold to either end."""
    return threshold / 2, (1 + threshold) / 2


Judge = Callable[[Case], Awaitable[Verdict]]
