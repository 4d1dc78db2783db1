"""Gold labels that deserve a second look."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from mootcourt.jobs.evaluate.sheet import Sheet
from mootcourt.scales import Scale
from mootcourt.stats.figures import Figures, Measured
from mootcourt.stats.marks import Marking, Marks


class Doubted(NamedTuple):
    criterion: str  # "" for the verdict as a whole
    label: str | None
    why: str


def doubted_labels(sheet: Sheet, scale: Scale, measured: Measured) -> dict[int, Doubted]:
    """One doubt at most for each position, the most doubtful first."""
    doubts: dict[int, Doubted] = {}
    for name in ("", *sheet.criteria):
        marking = sheet.marking(name)
        gold = marking.gold if name else sheet.gold
        reasons = [*_contradicted(gold, sheet.texts), *_outvoted(gold, marking)]
        if _beats_baselines(measured.get("criteria", {}).get(name, {}) if name else measured):
            reasons += _against_the_judge(marking, scale)
        for at, why in reasons:
            doubts.setdefault(at, Doubted(name, gold[at], why))
    return doubts


def _beats_baselines(figures: Figures) -> bool:
    """A judge that is no better than chance is not to be asked."""
    leads = figures.get("lead_over", {})
    return (
        bool(leads) and leads["majority"]["lead_interval"][0] > 0 and all(each["lead"] > 0 for each in leads.values())
    )


def _contradicted(gold: Marks, texts: list[int] | None) -> list[tuple[int, str]]:
    labelled = [(at, text) for at, text in enumerate(texts or ()) if gold[at] is not None]
    labels = defaultdict[int, set[str | None]](set)
    for at, text in labelled:
        labels[text].add(gold[at])
    return [(at, "the same text has another label too") for at, text in labelled if len(labels[text]) > 1]


def _outvoted(gold: Marks, marking: Marking) -> list[tuple[int, str]]:
    tallies = (Counter(filter(None, given)) for given in zip(*marking.labellers.values(), strict=True))
    return [
        (at, f"{count} of {votes.total()} labellers said {label}")
        for at, votes in enumerate(tallies)
        for label, count in votes.most_common(1)
        if gold[at] not in (None, label) and count > votes.total() / 2
    ]


def _against_the_judge(marking: Marking, scale: Scale) -> list[tuple[int, str]]:
    """With scores, only where the judge is as sure as on the average row that it gets right (confident learning)."""
    said, scores = marking.said, marking.scores or [None] * len(marking.gold)
    differing = [at for at, mark in enumerate(said) if mark and marking.gold[at] not in (None, mark)]
    if all(score is None for score in scores):
        return [(at, f"the judge said {said[at]}") for at in differing]
    sureness = [
        None if mark is None or score is None else scale.lean(mark) * score
        for mark, score in zip(said, scores, strict=True)
    ]
    agreed: dict[str | None, list[float]] = {}
    for mark, label, sure in zip(said, marking.gold, sureness, strict=True):
        if sure is not None and mark == label and scale.lean(mark or ""):
            agreed.setdefault(mark, []).append(sure)
    usual = {mark: fmean(values) - 1e-9 for mark, values in agreed.items()}
    margins = {
        at: sure - usual[said[at]] for at in differing if (sure := sureness[at]) is not None and said[at] in usual
    }
    surest = sorted((at for at, margin in margins.items() if margin >= 0), key=lambda at: -margins[at])
    return [(at, f"the judge is sure of {said[at]} (score {scores[at]:.3g})") for at in surest]
