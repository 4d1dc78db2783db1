"""What the reviews say so far: how far reviewers agree, and how well the random ones measure the judge."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from math import ceil
from statistics import fmean

from mootcourt.scales.gold import criteria_of
from mootcourt.stats.intervals import Estimate, proportion
from mootcourt.storage.browse import JudgedRows
from mootcourt.storage.reviews import LABEL, RowReviews, answers_of

USEFUL, PRECISE = 10, 5  # points either way, in a 95% interval
Z_SQUARED = 1.96**2


@dataclass(frozen=True, slots=True)
class Agreement:
    criterion: str
    rows: int  # that two or more reviewers have labelled
    share: Estimate  # of the pairs of reviewers on a row, those who say the same


@dataclass(frozen=True, slots=True)
class Sample:
    """The random queue's labels for one criterion."""

    criterion: str
    rows: int
    accuracy: Estimate


@dataclass(frozen=True, slots=True)
class SampleProgress:
    labelled: int
    samples: list[Sample]
    to_go: dict[int, int]  # how many more labels would bring every estimate within so many points


def agreements(rows: Iterable[RowReviews]) -> list[Agreement]:
    shares = defaultdict[str, list[float]](list)
    for row in rows:
        for criterion, given in row.labellers.items() if len(row.by_reviewer) > 1 else ():
            if len(given) > 1:
                shares[criterion].append(fmean(one == other for one, other in combinations(given.values(), 2)))
    return [Agreement(name, len(each), proportion(sum(each), len(each))) for name, each in shares.items()]


def sample_progress(rows: JudgedRows) -> SampleProgress:
    drawn = {at: row.settled() for at, row in rows.reviewed.items() if row.is_random}
    verdicts, hits = rows.verdicts(drawn), defaultdict[str, list[bool]](list)
    for at, verdict in verdicts.items():
        if verdict.decision and (review := drawn[at]):
            said = {LABEL: verdict.decision} if rows.scale.ends else {}
            said |= {part.name: part.given(verdict) or "" for part in criteria_of(rows.scale)}
            for criterion, answer in answers_of(review).items():
                if criterion in said:
                    hits[criterion].append(answer == said[criterion])
    counts: list[tuple[float, int]] = [(sum(each), len(each)) for each in hits.values()] or [
        (len(drawn) / 2, len(drawn))
    ]
    to_go = {
        points: min(max(labels_to_go(right, total, points) for right, total in counts), rows.stored.size - len(drawn))
        for points in (USEFUL, PRECISE)
    }
    samples = [Sample(name, len(each), proportion(sum(each), len(each))) for name, each in hits.items()]
    return SampleProgress(len(drawn), samples, to_go)


def labels_to_go(hits: float, total: int, points: int) -> int:
    """Until the interval reaches no further than this either way, if the share stays near what it has been.

    Two imagined hits and two misses keep a short perfect run from promising a perfect judge (Agresti and Coull).
    """
    share = (hits + 2) / (total + 4)
    return max(0, ceil(Z_SQUARED * share * (1 - share) / (points / 100) ** 2 - Z_SQUARED) - total)
