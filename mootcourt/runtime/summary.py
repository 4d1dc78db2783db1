"""A run's summary: what `--json` prints, and the database keeps. Each job adds its own keys in a subclass."""

from typing import Literal, NotRequired, TypedDict

from mootcourt.storage.paid import Paid

Status = Literal["done", "failures", "stopped"]


class UsageSummary(Paid):
    """What one command has used."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int
    whole_run: NotRequired[Paid]  # of a run that was resumed


class StudentSummary(TypedDict):
    """Of `moot label --agreement`."""

    agreement: float  # at least this share of all the rows have the judge's answer
    confidence: float  # that they do
    rows: int  # that the student answered
    checked: int  # of its answers, drawn at random and put to the judge
    wrong: int  # of those


class Spent(TypedDict):
    calls: int
    tokens: int
    cost: float | None


class Calibration(Spent):
    threshold: float
    rows: int


class CascadeStage(TypedDict):
    high: float | None
    low: float | None
    gold_rows: int
    gold_sure: int
    gold_wrong: int


class Cascade(TypedDict):
    answered: dict[str, int]
    stages: dict[str, CascadeStage]
    max_error: float
    confidence: float
    threshold: float | None
    calibration: Spent


class Summary(TypedDict, total=False):
    # Set when the run ends.
    run: str
    status: Status
    message: str | None  # why it stopped
    usage: UsageSummary
    batches: list[dict[str, str]]  # the `requests` and `results` files that wait for vllm run-batch
    # Set by the judge, as it learns from gold rows.
    calibration: Calibration
    cascade: Cascade
    gold_left_out: int
    # Set by the job.
    failed: int  # above 0, the run stays open to resume, and the command exits with 1
    errors: dict[str, int]  # the commonest, with their counts
