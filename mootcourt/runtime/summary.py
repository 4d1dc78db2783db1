"""A run's summary: what `--json` prints, and the database keeps. Each job adds its own keys in a subclass."""

from typing import Literal, TypedDict

Status = Literal["done", "failures", "stopped"]


class UsageSummary(TypedDict):
    calls: int
    reused: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None


class Summary(TypedDict, total=False):
    # Set when the run ends.
    run: str
    status: Status
    message: str | None  # why it stopped
    usage: UsageSummary
    batches: list[dict[str, str]]  # the `requests` and `results` files that wait for vllm run-batch
    # Set by the job.
    failed: int  # above 0, the run stays open to resume, and the command exits with 1
    errors: dict[str, int]  # the commonest, with their counts
