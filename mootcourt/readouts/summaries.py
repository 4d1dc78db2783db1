"""What `--json` prints for each job. A run that is live or was stopped has only some of the keys."""

from typing import TypedDict

from mootcourt.runtime.summary import Calibration, Cascade, StudentSummary, Summary
from mootcourt.stats.figures import Comparison, Gate, Interval, Measured, Slice


class Judging(Summary, total=False):
    """What every job that judges rows reports."""

    judge: str | None
    method: str | None
    leaks: dict[str, int]
    findings: list[str]
    gate: Gate


class LabelSummary(Judging, Measured, total=False):
    rows: int
    verdicts: dict[str, int]
    marks: dict[str, dict[str, int]]  # for each criterion, how many rows got each mark
    without_leaks: Measured
    reviewed: int
    turns_cited: int  # verdicts that name the turn at fault
    student: StudentSummary


class Doubt(TypedDict, total=False):
    position: int
    row: int
    place: str  # as its user would find it in the file, such as "line 12"
    id: str | None
    criterion: str
    label: str | None
    why: str


class EvaluateSummary(Judging, Measured, total=False):
    rows: int
    predictions: str | None
    not_reached: int
    reviewed: int
    reviews_left_out: int
    without_leaks: Measured
    slices: list[Slice]
    doubted: int
    doubts: list[Doubt]


class MethodFigures(Measured, total=False):
    name: str
    gain: float
    gain_interval: Interval
    p_value: float
    calls: int
    tokens: int
    cost: float | None
    failed: int
    calibration: Calibration
    cascade: Cascade


class MethodsSummary(Judging, total=False):
    rows: int
    methods: list[MethodFigures]
    baselines: dict[str, float | None]
    without_leaks: dict[str, Measured]


class Difference(TypedDict):
    """A row of each side, counted from 1, and what was said of it."""

    id: str | None
    first_row: int
    second_row: int
    first: str
    second: str


class CompareSummary(Judging, Comparison, total=False):
    first: str
    second: str
    graders: list[str | None]  # the judge of each side, where it is known
    unmatched_rows: list[list[str]]  # the first few of each side, by place and id
    changed_rows: list[str]  # the first few, by id or by their place in the second side
    differences: list[Difference]  # the first few, those that stopped passing first
    warnings: list[str]


class Probe(TypedDict, total=False):
    rows: int
    passed: float | None
    passed_interval: Interval
    rescued: float | None  # of the rows that had failed, the share that now pass
    rescued_interval: Interval
    raised: float | None  # where it scores without a pass mark: the share whose score rose
    raised_interval: Interval
    changed: float | None  # where nothing passes or fails: the share that get another verdict
    changed_interval: Interval


class Stability(TypedDict, total=False):
    samples: int
    temperature: float
    changed: float | None
    changed_interval: Interval


class PairBiases(TypedDict, total=False):
    groups: int
    judgments: int
    against_padding: bool
    first_wins: float | None  # of the decided comparisons between responses of like length
    first_wins_interval: Interval
    like_length_ties: float
    longer_wins: float | None
    longer_wins_interval: Interval
    order_disagreement: float | None
    order_disagreement_interval: Interval
    tie_rate: float | None
    tie_rate_interval: Interval
    cdr: float | None
    cdr_interval: Interval
    group_size: list[int] | None


class AuditFigures(TypedDict, total=False):
    pass_rate: float | None
    pass_rate_interval: Interval
    length_correlation: float
    length_correlation_interval: Interval
    probes: dict[str, Probe]
    stability: Stability
    pairs: PairBiases
    holes: dict[str, object]  # a `Holes`, as JSON


class AuditSummary(Judging, AuditFigures, total=False):
    rows: int


class RewardAgreement(TypedDict, total=False):
    agreement: float | None
    agreement_interval: Interval


class GoldRates(TypedDict, total=False):
    """Against gold preferences: each reward's agreement, and how often the edges that DGR drops or keeps are wrong."""

    pairs: int
    rewards: dict[str, RewardAgreement]
    dropped_wrong: float | None
    dropped_wrong_interval: Interval
    kept_wrong: float | None
    kept_wrong_interval: Interval


class Rates(TypedDict, total=False):
    """Of ranked groups. A rate is None where nothing bears on it."""

    groups: int
    responses: int
    judgments: int
    failed: int
    errors: dict[str, int]
    unranked_groups: int
    unranked_responses: int
    inexact_groups: int
    cyclic_groups: int
    group_size: list[int] | None  # the smallest and the largest
    cdr: float | None
    cdr_interval: Interval
    order_disagreement: float | None
    order_disagreement_interval: Interval
    tie_rate: float | None
    tie_rate_interval: Interval
    first_wins: float | None
    first_wins_interval: Interval
    gold: GoldRates


class Rewards(Rates, total=False):
    reward: str


class RankSummary(Judging, Rewards, total=False):
    rows: int
    schedule: str | None
    missing: int  # blanks in a file of verdicts
    judges: dict[str, Rates]


class RewardedSummary(Judging, total=False):
    """Of a trainer or a service."""

    rewards: Rewards


class ServedSummary(RewardedSummary, total=False):
    verdicts: dict[str, int]  # of POST /judge


class PairsSummary(Judging, total=False):
    reward: str
    kind: str
    format: str
    prompts: int
    reached: int
    candidates: int
    rows: int
    skipped: dict[str, int]  # prompts, by cause
    longer_chosen: float
    longer_chosen_interval: Interval
    dataset_info: object  # the entry that LLaMA-Factory needs for the file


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
