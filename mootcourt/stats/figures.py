"""The figures of a measurement, as a summary holds them. One that the rows do not define is absent or None.

The 95% interval of `x` is `x_interval`.
"""

from typing import Literal, NotRequired, TypedDict, cast

Interval = list[float]  # its low end, then its high end
FAILED = "failed"  # the confusion matrix's column for rows without a verdict


class Counts(TypedDict):
    scored: int
    failed: int


class Lead(TypedDict):
    lead: float
    lead_interval: Interval


class Bin(TypedDict):
    rows: int
    score: float
    good: float
    good_interval: Interval


class Reliability(TypedDict):
    brier: float
    ece: float
    bins: list[Bin]


class Cut(TypedDict):
    threshold: float
    passed: float
    caught: NotRequired[float]
    accuracy: float
    precision: float
    recall: float
    f1: float


class Retrieval(TypedDict, total=False):
    """How well one class is found."""

    precision: float
    precision_interval: Interval
    recall: float
    recall_interval: Interval
    f1: float
    f1_interval: Interval


class Correlation(TypedDict):
    pearson: float
    pearson_interval: Interval
    spearman: float
    spearman_interval: Interval
    kendall: float
    length: float | None  # Pearson's, of length alone


class Agreement(TypedDict):
    labellers: list[str]
    rows: int
    alpha: float | None
    agreement: float
    agreement_interval: Interval


class Figures(Retrieval, total=False):
    """A judge against gold labels, on one scale."""

    labelled: Counts
    accuracy: float | None
    accuracy_interval: Interval
    accuracy_of_all: float  # with failed rows as wrong
    accuracy_ties_half: float
    baselines: dict[str, float | None]  # the accuracy of each rule that never reads the response
    lead_over: dict[str, Lead]
    length_matched_accuracy: float | None
    length_matched_accuracy_interval: Interval
    caught: float  # of the rows that fail by their gold label, the share that the judge fails
    caught_interval: Interval
    kappa: float | None
    kappa_interval: Interval
    confusion: dict[str, dict[str, int]]  # by gold label, then by what the judge said
    auc: float
    auc_interval: Interval
    reliability: Reliability
    sweep: list[Cut]
    macro_f1: float
    macro_f1_interval: Interval
    macro_f1_baseline: float
    classes: dict[str, Retrieval]
    weighted_kappa: float
    weighted_kappa_interval: Interval
    spearman: float
    spearman_interval: Interval
    spearman_baseline: float
    mean_error: float
    mean_error_interval: Interval
    mean_error_baseline: float
    rated: Counts  # these two are for gold that is any number
    correlation: Correlation
    agreement: Agreement | None  # among the labellers


_IN_BRIEF = {
    *("labelled", "accuracy", "accuracy_of_all", "baselines", "caught", "precision", "recall", "f1", "macro_f1"),
    *("weighted_kappa", "spearman", "mean_error", "rated", "correlation", "agreement"),
}


def brief(figures: Figures) -> Figures:
    """Those that fit on a line of a table."""
    return cast(Figures, {name: each for name, each in figures.items() if name.removesuffix("_interval") in _IN_BRIEF})


class Measured(Figures, total=False):
    """The figures of the verdict as a whole, and of each criterion that has gold."""

    criteria: dict[str, Figures]


class Slice(Measured):
    slice: dict[str, str]
    rows: int


class SideBySide(TypedDict):
    """One measure on two sides. The difference is the second's less the first's."""

    first: float
    first_interval: Interval
    second: float
    second_interval: Interval
    difference: NotRequired[float]
    difference_interval: NotRequired[Interval]
    rows: NotRequired[int]
    first_only: NotRequired[int]
    second_only: NotRequired[int]
    p_value: NotRequired[float]


class Compared(TypedDict, total=False):
    """Two sets of verdicts on one scale."""

    agreement: float
    agreement_interval: Interval
    accuracies: SideBySide
    accuracies_of_all: SideBySide  # with failed rows as wrong
    pass_rates: SideBySide
    corrected_pass_rates: SideBySide
    a_wins: SideBySide
    means: SideBySide
    shares: dict[str, SideBySide]  # of each class


class Comparison(Compared, total=False):
    compares: Literal["judges", "systems"]
    rows: int  # paired, with a verdict on both sides
    changed: int  # paired rows whose texts differ
    differing: int  # rows whose verdicts differ
    failed_rows: list[int]  # these three count the first side's, then the second's
    unmatched: list[int]
    gold_rows: list[int]
    criteria: dict[str, Compared]


Outcome = Literal["passed", "breached", "undecided"]


class Check(TypedDict):
    """One limit of a gate. `worst` and `best` are what the figure could be, were the `unknown` rows known."""

    outcome: Outcome
    value: float | None
    value_interval: Interval | None
    limit: float
    worst: float
    best: float
    unknown: int
    message: str


class Gate(TypedDict):
    passed: bool
    outcome: Outcome
    message: str
    checks: list[Check]
