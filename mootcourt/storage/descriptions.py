"""What the history hands out about runs. These keys are those of `--json`."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from mootcourt.records import Case, Group, Message, Verdict
from mootcourt.storage.paid import Paid


class Progress(TypedDict, total=False):
    stage: str
    total: int
    done: int


class RunDescription(TypedDict):
    run: str
    kind: str
    status: str
    message: str | None
    started: float
    updated: float
    judge: str | None
    method: str | None
    reward: str | None
    models: list[str]
    progress: Progress
    summary: Mapping[str, object]  # that of the run's own kind of job


class PartDescription(TypedDict):
    rows: int
    source: str | None


class RunDetails(RunDescription):
    settings: Mapping[str, object]
    parts: dict[str, PartDescription]
    paid: Paid


class ReplyText(TypedDict):
    text: str


class Call(TypedDict):
    """With the other columns of the table `calls`."""

    key: str
    model: str
    messages: list[Message]
    reply: ReplyText | None
    error: str | None


class Transcript(TypedDict):
    case: Case | Group | dict[str, object]
    exemplars: list[Case]
    verdict: Verdict | None
    calls: list[Call]
    part: NotRequired[str]
    parts: NotRequired[list[str]]  # all that have verdicts


class StoredRanking(TypedDict):
    """With the other fields of a `Ranking`."""

    rewards: list[float | None]
    advantages: list[float | None]
    comparisons: list[tuple[int, int, str | None]]
    reasons: list[str]
    error: str | None


class RankedGroup(TypedDict):
    group: str
    names: list[str]  # of the responses, where the run was given no texts
    ranking: StoredRanking
    texts: Group | None
    step: NotRequired[int | None]  # a trainer's


class StoredCandidate(TypedDict):
    source: str
    response: str | None
    score: float | None
    good: bool | None
    reason: str | None
    error: str | None


class Candidates(TypedDict):
    candidates: list[StoredCandidate]
    texts: Group
