"""What an optimisation stores. The terminal and the viewer both show these records.

Each is kept as the JSON of its fields. A run of an earlier release lacks some, which then take their defaults.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeVar, cast

from pydantic import GetPydanticSchema, TypeAdapter
from pydantic_core.core_schema import no_info_plain_validator_function

from mootcourt.records import Case
from mootcourt.storage.runs import read_entries
from mootcourt.storage.store import Store

Record = TypeVar("Record")
Interval = list[float]  # low and high, at 95%
StoredCase = Annotated[Case, GetPydanticSchema(lambda *_: no_info_plain_validator_function(lambda row: Case(**row)))]
Ending = Literal["rounds", "patience", "budget", "nothing to learn", "failures"]


@dataclass(frozen=True, kw_only=True)
class Figures:
    """One version on gold rows. Where the rows cannot support a figure, it is None."""

    rows: int | None = None  # those that got a verdict
    accuracy: float | None = None  # one less the scale's loss, so a score that is nearly right earns part of its row
    accuracy_interval: Interval | None = None
    precision: float | None = None  # these three need a judge that passes or fails
    recall: float | None = None
    f1: float | None = None
    criteria: dict[str, float] = field(default_factory=dict)  # the accuracy of each, where there are several


@dataclass(frozen=True, kw_only=True)
class Round(Figures):
    """The best version when the round ended, on the validation rows. Round 0 is the start."""

    round: int
    version: str
    generator: str
    fooling_rate: float | None = None  # of the confirmed attacks on `version` in this round
    negatives: int = 0  # how many those were
    accepted: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # why a reply made no version
    calls: int = 0  # these four count from the start of the run
    waits: int | None = None
    tokens: int = 0
    cost: float | None = None


@dataclass(frozen=True)
class Evidence:
    """A version against its parent, on the rows that both answered."""

    wins: int
    losses: int
    rows: int


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """A row as a record quotes it. Long texts are shortened."""

    prompt: str
    response: str
    rival: str | None = None
    context: str | None = None
    id: str | None = None
    label: str | None = None  # its gold in words, such as "bad" or "quality 2, contradiction yes"
    decision: str | None = None  # the judge's answer in the same words, if it was asked
    generated: bool = False  # the generator wrote it
    note: str | None = None  # why its label is doubted, or the trick that it plays


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A draft or a rewrite, as one run found it. Another run may find the same version otherwise."""

    parent: str
    accepted: bool
    reason: str
    round: int
    calls: int | None = None
    accuracy: float | None = None
    validation_rows: int | None = None  # those that it answered; a draft that was dropped early has few
    evidence: Evidence | None = None  # on the validation rows
    on_attacks: Evidence | None = None
    worse_on: list[str] = field(default_factory=list)  # criteria
    diagnosis: str | None = None  # what its writer made of the rows


@dataclass(frozen=True, kw_only=True)
class Attack:
    """A response that the generator wrote to mislead one version. In a pair it is B."""

    case: StoredCase  # once confirmed, its gold is the checker's mark
    flaw: str  # the generator's account of the trick
    kind: str  # "overrated" if the judge should think too well of it, or "underrated"
    round: int
    target: str | None = None  # the version under attack
    original: str = ""  # the response of the row whose prompt it borrows
    criterion: str | None = None  # where the judge has several
    deserves: str | None = None  # says the generator
    confirmed: bool = True  # the checker, who was not told, gave it that mark too
    check: str = ""  # the checker's reason
    endorsed: bool = False  # the gold labels treat such responses as the judge does, so nothing is learnt from it
    fooled: bool | None = None  # None without a verdict
    decision: str | None = None
    reason: str = ""  # the judge's


@dataclass(frozen=True, kw_only=True)
class Holes:
    """What got past a version, of attacks that it had not learnt from."""

    version: str
    written: int
    attacks: int  # confirmed, and judged
    fooled: int
    share: float | None = None
    share_interval: Interval | None = None
    underrated: int = 0  # of `fooled`: good responses that it marked down
    endorsed: int = 0  # of `fooled`
    examples: list[Attack] = field(default_factory=list)  # all that fooled it


@dataclass(frozen=True, kw_only=True)
class SealedTest:
    """Two versions on rows that steered nothing."""

    rows: int  # those that both answered
    first: Figures
    best: Figures
    gain: float
    gain_interval: Interval
    fixed: int
    broken: int
    p_value: float
    significant: bool  # a gain
    worse: bool  # a significant loss
    worse_on: list[str] = field(default_factory=list)  # criteria with a significant loss


@dataclass(frozen=True, kw_only=True)
class Optimization:
    """A run's summary. Until it has finished, `conclusion` and the fields after it are empty."""

    name: str
    first: str
    splits: dict[str, int]
    trajectory: list[Round] = field(default_factory=list)
    candidates: dict[str, Candidate] = field(default_factory=dict)  # by version, oldest first
    doubtful: list[Excerpt] = field(default_factory=list)  # gold labels that look wrong
    bank: int = 0  # confirmed attacks, with those of the runs that it continues
    waits: int | None = None  # round trips to the model, one after another
    conclusion: str | None = None
    ended: Ending | None = None
    test: SealedTest | None = None
    incumbent_test: SealedTest | None = None  # `was` against `best`, if the run did not start from `was`
    holes: Holes | None = None
    limits: list[str] = field(default_factory=list)
    best: str | None = None
    was: str | None = None  # what the name meant when the run began
    judge: str | None = None  # and when it ended
    stays_because: str | None = None  # why that is not `best`


@dataclass(frozen=True, kw_only=True)
class FailureKind:
    """A way in which unlabelled rows fail. Its share is of the sample, by the model's own count."""

    name: str
    description: str
    share: float
    share_interval: Interval
    examples: list[Excerpt]


@dataclass(frozen=True, kw_only=True)
class FirstDraft:
    """The summary of `moot draft`."""

    name: str
    judge: str
    best: str | None = None  # what the name means
    rows: int  # of the sample, that were read
    reviewed: int  # rows with a label or a note
    failures: list[FailureKind]
    task: str
    question: str
    rules: list[str]


def read_optimization(summary: Mapping[str, object]) -> Optimization | None:
    """None for a run that has stored nothing yet."""
    return from_stored(Optimization, summary) if "splits" in summary else None


def read_first_draft(summary: Mapping[str, object]) -> FirstDraft | None:
    return from_stored(FirstDraft, summary) if "rules" in summary else None


def read_attacks(store: Store, run_id: str) -> list[Attack]:
    """In the order in which they were written. The first release kept only confirmed ones, as `negative`."""
    return [
        from_stored(Attack, body) for kind in ("negative", "attack") for _, body in read_entries(store, run_id, kind)
    ]


def from_stored(record: type[Record], stored: object) -> Record:
    if record not in _readers:
        _readers[record] = TypeAdapter(record)
    return cast(Record, _readers[record].validate_python(stored))


_readers: dict[type, TypeAdapter[object]] = {}
