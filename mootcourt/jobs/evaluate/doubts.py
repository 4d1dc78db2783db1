"""Gold labels that deserve a second look."""

from collections import Counter, defaultdict
from math import inf
from statistics import fmean
from typing import NamedTuple

from mootcourt.jobs.evaluate.sheet import Sheet
from mootcourt.scales import Scale
from mootcourt.scales.scale import SURE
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
            reasons += _against_the_judge(sheet, marking, scale)
        for at, why in reasons:
            doubts.setdefault(at, Doubted(name, gold[at], why))
    return doubts


def _beats_baselines(figures: Figures) -> bool:
    """Only such a judge's disagreement is a reason to doubt a label."""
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


def _against_the_judge(sheet: Sheet, marking: Marking, scale: Scale) -> list[tuple[int, str]]:
    """Rows where the judge gives another mark, with which it is usually right. The surest come first.

    With scores, it must be as sure as on the average row that it gets right with that mark (confident learning).
    """
    said, contested = marking.said, sheet.contested or [False] * len(marking.gold)
    marked = [(at, mark) for at, mark in enumerate(said) if mark and marking.gold[at]]
    right, wrong = ([(at, mark) for at, mark in marked if (mark == marking.gold[at]) == hit] for hit in (True, False))
    trusted = Counter(mark for _, mark in right) - Counter(mark for _, mark in wrong)
    differing = [(at, mark) for at, mark in wrong if mark in trusted and not contested[at]]
    if not (sureness := _sureness(sheet, scale)):
        return [(at, f"the judge said {mark}") for at, mark in differing]
    when_right = defaultdict[str, list[float]](list)
    for at, mark in right:
        when_right[mark] += [sureness[at]] if at in sureness else []
    are_probabilities = all(0 <= sure <= 1 for sure in sureness.values())
    least = SURE if are_probabilities else -inf
    usual = {mark: max(least, fmean(values)) - 1e-9 for mark, values in when_right.items() if values}
    margins = {at: sureness[at] - usual[mark] for at, mark in differing if at in sureness and mark in usual}
    surest = sorted((at for at, margin in margins.items() if margin >= 0), key=lambda at: -margins[at])
    # A criterion has no score of its own to show.
    notes = {at: f" (score {marking.scores[at]:.3g})" for at in surest} if marking.scores else {}
    return [(at, f"the judge is sure of {said[at]}{notes.get(at, '')}") for at in surest]


def _sureness(sheet: Sheet, scale: Scale) -> dict[int, float]:
    """By position, how far the score bears out the decision. Where nothing passes, the score is itself that."""
    sureness = {}
    for at, (decision, score) in enumerate(zip(sheet.decisions or (), sheet.scores or (), strict=False)):
        lean = scale.lean(decision or "") if scale.ends else 1
        if decision and score is not None and lean:
            sureness[at] = score if lean > 0 else 1 - score
    return sureness
