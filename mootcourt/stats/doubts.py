"""Gold labels that deserve a second look."""

from collections import Counter
from statistics import fmean

from mootcourt.records import LEAN
from mootcourt.stats.sheet import Sheet


def doubted_labels(sheet: Sheet, *, ask_judge: bool) -> dict[int, str]:
    """Why each one, by its position, most doubtful first. A judge that is no better than chance is not to be asked."""
    doubts = {at: "the same text has another label too" for at, flag in enumerate(sheet.contradicted or ()) if flag}
    for at, given in enumerate(zip(*sheet.labellers.values(), strict=True)):
        votes = Counter(label for label in given if isinstance(label, str))
        for label, count in votes.most_common(1):
            if sheet.gold[at] not in (None, label) and count > votes.total() / 2:
                doubts.setdefault(at, f"{count} of {votes.total()} labellers said {label}")
    if ask_judge:
        doubts |= {at: why for at, why in _against_the_judge(sheet).items() if at not in doubts}
    return doubts


def _against_the_judge(sheet: Sheet) -> dict[int, str]:
    """With scores, only where the judge is as sure as on the average row that it gets right (confident learning)."""
    decisions, scores = sheet.decisions or [], sheet.scores or [None] * len(sheet.gold)
    differing = [at for at, decision in enumerate(decisions) if decision and sheet.gold[at] not in (None, decision)]
    if all(score is None for score in scores):
        return {at: f"the judge said {decisions[at]}" for at in differing}
    sureness = [
        None if decision is None or score is None else LEAN[decision] * score
        for decision, score in zip(decisions, scores, strict=True)
    ]
    agreed: dict[str | None, list[float]] = {}
    for decision, label, sure in zip(decisions, sheet.gold, sureness, strict=True):
        if sure is not None and decision == label and LEAN[decision or ""]:
            agreed.setdefault(decision, []).append(sure)
    usual = {decision: fmean(values) - 1e-9 for decision, values in agreed.items()}
    margins = {
        at: sure - usual[decisions[at]]
        for at in differing
        if (sure := sureness[at]) is not None and decisions[at] in usual
    }
    surest = sorted((at for at, margin in margins.items() if margin >= 0), key=lambda at: -margins[at])
    return {at: f"the judge is sure of {decisions[at]} (score {scores[at]:.3g})" for at in surest}
