"""What `moot train --json` prints."""

from typing import TypedDict

from mootcourt.jobs.rank.summary import RewardedSummary
from mootcourt.stats.figures import Interval, Measured


class RowCounts(TypedDict):
    training: int
    held_out: int
    left_out: dict[str, int]  # by cause


class Conclusion(TypedDict, total=False):
    converged: bool
    warnings: list[str]


class HeldOut(TypedDict):
    """A policy's pass rate and length, before and after training."""

    grader: str
    prompts: int
    before: float
    before_interval: Interval
    after: float
    after_interval: Interval
    change: float
    change_interval: Interval
    p_value: float
    length_before: float
    length_after: float
    length_change: float
    length_change_interval: Interval


class TrainSummary(RewardedSummary, Measured, Conclusion, total=False):
    rows: RowCounts
    steps: int
    folder: str
    device: str
    policy: str  # the trained model's identity in the journal
    held_out: HeldOut
    ungraded: int
